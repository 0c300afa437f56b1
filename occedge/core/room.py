"""One room: the whole core behind one object."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from math import inf, isnan, tanh

import msgspec

from occedge.core.estimate import Estimate, Model
from occedge.core.features import Features
from occedge.core.headcount import air_changes_per_h, air_terms, head_count
from occedge.core.minute import Minute, Sample, Summariser, minute_of
from occedge.core.tailoring import READING

STATE_VERSION = 1
LONGEST_MEMORY_S = 3600.0  # an older verdict has no say in the next
NOBODY = (0, (0, 0))


class Learned(msgspec.Struct):
    """All that a room keeps across restarts."""

    version: int
    features: Features
    occupied: bool = False  # the model's latest verdict
    occupied_at: float | None = None
    clock_steps_s: float = 0.0  # taken off every time, so that a step of the clock is not time passing


class Room:
    """Give it samples with `add`, and ask for each minute's estimate with `close_minute`.

    It stays occupied for `hold_s` after the model last said so. Channels in `without`, and those that the
    model was trained without, are read and reported, but kept from the features.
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
        self.kind, self.zone, self.volume_m3, self.hold_s = kind, zone, volume_m3, hold_s
        self._without = frozenset(without)
        self.model = model
        self._learned = Learned(STATE_VERSION, Features())
        self._quarter_hour = (-inf, 0.0)
        self._summariser = Summariser()
        self.declare = self._summariser.declare
        self.add = self._summariser.add
        self.faults = self._summariser.faults

    @property
    def model(self) -> Model:
        """It may be replaced at any time; what the room has learned stays."""
        return self._model

    @model.setter
    def model(self, model: Model) -> None:
        self._model, self._tailoring = model, model.tailoring
        self.without = self._without.union(model.tailoring.without)

    def air_terms(self) -> dict[str, float]:
        """What a fitted head count would be told of the air, as of the last closed minute."""
        return air_terms(self._learned.features.co2.air)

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
        self._learned.clock_steps_s += seconds

    def hour_of_week(self, at: float) -> float:
        """Hours on the room's wall clock since Monday began."""
        start, hour = self._quarter_hour
        if not 0 <= at - start < 900:  # offsets change only on quarter-hours
            start = at - at % 900
            local = datetime.fromtimestamp(start, self.zone)
            hour = 24 * local.weekday() + local.hour + local.minute // 15 / 4
            self._quarter_hour = start, hour
        return hour + (at - start) / 3600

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
        readings, distances, at = minute.readings, minute.distances, minute.at - learned.clock_steps_s
        if self.without:
            readings = {name: value for name, value in readings.items() if name not in self.without}
            distances = distances if "distance" in readings else {}
        features = learned.features.update(at, readings, distances, self.kind, self.hour_of_week(minute.at))
        estimate = Estimate(minute.at, minute.readings, minute.removed, features)
        if not features:
            return estimate

        model, tailoring, air = self._model, self._tailoring, learned.features.co2.air
        if air.frozen:
            readings = {name: value for name, value in readings.items() if name != "co2"}
        if tailoring.readings:
            for channel, scale in tailoring.readings.items():
                if channel in readings:
                    features[channel + READING] = tanh((readings[channel] - scale.centre) / scale.spread)
        if isnan(chance := model.probability(features)):
            return estimate  # a broken model cannot tell
        estimate.probability = chance
        decision = model.decision
        since_s = inf if learned.occupied_at is None else abs(at - learned.occupied_at)
        was_occupied = learned.occupied and since_s <= LONGEST_MEMORY_S
        learned.occupied = estimate.probability > (decision.leave if was_occupied else decision.enter)
        if learned.occupied:
            learned.occupied_at = at
        estimate.occupied = learned.occupied or since_s < self.hold_s
        fitted = tailoring.head_count
        if "co2" in readings:
            estimate.air_changes_per_h = air_changes_per_h(air)
        if fitted and all(channel in readings for channel in fitted.needs):
            counted = fitted.count(features | air_terms(air)) if estimate.occupied else NOBODY
            estimate.occupants, estimate.occupants_range = counted
        elif self.volume_m3 and "co2" in readings:
            counted = head_count(air, self.volume_m3) if estimate.occupied else NOBODY
            estimate.occupants, estimate.occupants_range = counted
        return estimate
