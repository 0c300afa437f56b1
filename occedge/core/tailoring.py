"""What a model trained on a room's own labels asks of the core, beyond the room-relative features."""

from typing import Annotated

from msgspec import Meta, Struct

from occedge.core.channels import CHANNELS
from occedge.core.headcount import FittedCount

READING = ".reading"
"""How the name of a raw reading's feature ends: `light.reading`."""


class Scale(Struct, frozen=True, forbid_unknown_fields=True):
    """A raw reading enters a model as tanh((reading − centre) / spread).

    The centre is a reading that speaks neither way, so a missing reading, whose feature is left out, is
    neutral. No reading, however far from those seen in training, counts for more than 1.
    """

    centre: Annotated[float, Meta(ge=-1e13, le=1e13)]
    spread: Annotated[float, Meta(gt=0, le=1e13)]


class Tailoring(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    readings: dict[str, Scale] = {}
    """The raw readings that the model takes, by channel."""
    without: tuple[str, ...] = ()
    """Channels that it was trained without. They are kept out of every feature and gate."""
    head_count: FittedCount | None = None
    days: tuple[str, ...] = ()
    """The dates whose labels it has seen, and on which it therefore cannot be judged."""

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(channel for channel in self.readings if channel not in CHANNELS)
