"""One room: the whole core behind one object."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, tzinfo

import msgspec

from occedge.core.estimate import Estimate, Model
from occedge.core.features import Features
from occedge.core.minute import Minute, Sample, Summariser, minute_of

STATE_VERSION = 1


class Learned(msgspec.Struct):
    """All that a room keeps across restarts."""

    version: int
    features: Features
    occupied: bool | None = None
    held_until: float = 0.0


class Room:
    """Give it samples with `add`, and ask for each minute's estimate with `close_minute`.

    Channels in `without` are read and reported, but kept from the model.
    """

    def __init__(
        self,
        model: Model,
        *,
        kind: str = "workplace",
        zone: tzinfo = UTC,
        volume_m3: float | None = None,
        hold_s: float = 0.0,
        without: Collection[str] = (),
    ) -> None:
        self.model = model
        self.kind, self.zone, self.volume_m3, self.hold_s, self.without = (
            kind,
            zone,
            volume_m3,
            hold_s,
            without,
        )
        self._learned = Learned(STATE_VERSION, Features())
        self._summariser = Summariser()
        self.declare = self._summariser.declare
        self.add = self._summariser.add
        self.faults = self._summariser.faults

    def close_minute(self, at: float) -> Estimate:
        """The estimate for the minute that ends at `at`. A minute with no fresh reading teaches nothing."""
        return self._estimate(self._summariser.summary(at, close=True), self._learned)

    def present(self, at: float) -> Estimate:
        """The answer part-way through a minute. Asking changes no later estimate."""
        scratch = msgspec.json.decode(self.snapshot(), type=Learned)
        return self._estimate(self._summariser.summary(at, close=False), scratch)

    def replay(self, samples: Iterable[Sample]) -> Iterator[Estimate]:
        """An estimate for each minute that has fresh readings, from samples in time order."""
        end: float | None = None
        for at, values, source in samples:
            while end is not None and end < at:
                estimate = self.close_minute(end)
                if not estimate.readings:
                    break  # and so would every minute be until the next sample
                yield estimate
                end += 60
            end = minute_of(at)
            self.add(at, values, source)
        if end is not None and (estimate := self.close_minute(end)).readings:
            yield estimate

    def shift(self, seconds: float) -> None:
        """The clock has stepped by `seconds`, although no time has passed."""
        self._summariser.shift(seconds)

    def snapshot(self) -> bytes:
        """What the room has learned, as versioned JSON of a fixed greatest size."""
        return msgspec.json.encode(self._learned)

    def restore(self, snapshot: bytes) -> None:
        """Take up from a `snapshot`. Raises ValueError, and changes nothing, if it is not one."""
        try:
            learned = msgspec.json.decode(snapshot, type=Learned)
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from error
        if learned.version != STATE_VERSION:
            raise ValueError(f"it has version {learned.version}, and this occedge reads {STATE_VERSION}")
        self._learned = learned

    def _estimate(self, minute: Minute, learned: Learned) -> Estimate:
        features = learned.features.update(minute)
        estimate = Estimate(minute.at, minute.readings, minute.removed, features)
        if features:
            estimate.probability = p = self.model.probability(features)
            decision = self.model.decision
            estimate.occupied = learned.occupied = p > (
                decision.leave if learned.occupied else decision.enter
            )
        return estimate
