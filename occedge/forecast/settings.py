"""The `[room.forecast]` table."""

from typing import Annotated

from msgspec import Meta, Struct

MOST_EXTRAS = 8


class ForecastSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    holidays: str | None = None
    """Whose public holidays the room keeps: a country such as "DE", or with its region, "DE-BY"."""
    extras: Annotated[tuple[str, ...], Meta(max_length=MOST_EXTRAS)] = ()
    """Channels of the room's inputs, such as the weather, that may bear on its use."""
