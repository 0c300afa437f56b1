"""A `[[room.sensor]]` table of the configuration."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class SensorSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the user wrote. `catalog.describe` fills in the type's defaults, and pins are BCM numbers."""

    type: str
    name: str | None = None
    interval_s: float | None = None
    # A reading is raw × scale + offset. A chip with several channels takes a table, by channel.
    offset: float | dict[str, float] | None = None
    scale: float | dict[str, float] | None = None
    calibrated: bool | None = None

    bus: Annotated[int, Meta(ge=0, le=255)] | None = None
    address: int | None = None

    pin: int | None = None
    power_pin: int | None = None
    pull: Literal["up", "down", "none"] | None = None
    invert: bool | None = None

    trigger_pin: int | None = None
    echo_pin: int | None = None
    max_distance_m: Annotated[float, Meta(ge=0.1, le=6)] | None = None

    adc_channel: Annotated[int, Meta(ge=0, le=7)] | None = None
    chip_select: Annotated[int, Meta(ge=0, le=1)] | None = None

    device: str | None = None
