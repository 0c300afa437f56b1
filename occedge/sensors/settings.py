"""A `[[room.sensor]]` table of the configuration."""

from msgspec import Struct


class SensorSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    type: str
    name: str | None = None
    interval_s: float | None = None
