"""What the core answers, and what it asks of a model."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from occedge.core.tailoring import Tailoring


class Estimate(Struct):
    """The answer for one moment. None means that nothing can tell."""

    at: float
    readings: dict[str, float]
    """Fresh readings by channel; a stale channel is absent."""
    removed: dict[str, float]
    """The latest value that the outlier filter removed from each channel in this minute."""
    features: dict[str, float]
    """What the model was given."""
    occupied: bool | None = None
    probability: float | None = None
    occupants: int | None = None
    occupants_range: tuple[int, int] | None = None
    air_changes_per_h: float | None = None


class Decision(Struct, frozen=True, forbid_unknown_fields=True):
    """Hysteresis: a room becomes occupied above `enter`, and vacant again below `leave`."""

    enter: float = 0.6
    leave: float = 0.4

    def __post_init__(self) -> None:
        if not 0 <= self.leave <= self.enter <= 1:
            raise ValueError("it must hold that 0 <= leave <= enter <= 1")


class Model(Protocol):
    """Turns features into the chance that someone is there. Features of a missing channel are absent."""

    @property
    def decision(self) -> Decision: ...

    @property
    def tailoring(self) -> Tailoring: ...

    @property
    def extras(self) -> tuple[str, ...]:
        """The quantities outside `CHANNELS` that it takes, such as the weather."""
        ...

    def probability(self, features: Mapping[str, float]) -> float: ...

    def evidence(self, features: Mapping[str, float]) -> dict[str, float]:
        """What each channel, and the routine, adds to the log-odds."""
        ...
