"""The table of sensor types. It imports no driver, so reading a configuration stays cheap."""

import re
from collections.abc import Mapping
from typing import NamedTuple


class Chip(NamedTuple):
    driver: str
    """The module of this package whose `connect(settings, link)` opens the chip."""
    ranks: Mapping[str, int]
    """The channels it gives. Where two sensors give the same one, the lower rank serves."""
    interval_s: float
    shortest_s: float = 0.5
    needs: tuple[str, ...] = ()
    takes: Mapping[str, object] = {}
    """Optional settings, with their defaults."""
    addresses: tuple[int, ...] = ()
    """Where it can sit on an I2C bus."""
    tries: int = 3
    """Failed reads in a row before it counts as lost; isolated ones are normal."""
    noisy: bool = False
    """Its last digits always flicker, so a run of identical readings means that it has frozen."""


def _i2c(driver: str, ranks: Mapping[str, int], interval_s: float, shortest_s: float, *at: int) -> Chip:
    takes = {"bus": 1, "address": at[0]}
    return Chip(driver, ranks, interval_s, shortest_s, takes=takes, addresses=at, noisy=len(ranks) > 1)


def _air(rank: int) -> dict[str, int]:
    return {"temperature": rank, "humidity": rank}


def _dht(rank: int) -> Chip:
    # Read without the kernel's driver, a DHT costs 0.25 s of CPU a time and often fails its checksum.
    return Chip("dht", _air(rank), 30, 2, needs=("pin",), takes={"power_pin": None}, tries=6)


def _adc(driver: str, channel: str, **takes: object) -> Chip:
    takes |= {"chip_select": 0, "calibrated": False}
    return Chip(driver, {channel: 2}, 5, needs=("adc_channel",), takes=takes)


def _digital(channel: str, pull: str | None) -> Chip:
    return Chip("digital", {channel: 1}, 10, needs=("pin",), takes={"pull": pull, "invert": False})


# CO2 modules warm themselves, and a BME280 does a little, so their temperatures come late in the order.
CHIPS = {
    "sht4x": _i2c("sht4x", _air(1), 10, 1, 0x44, 0x45, 0x46),
    "bme280": _i2c("bme280", _air(2), 10, 1, 0x77, 0x76),
    "dht22": _dht(3),
    "dht11": _dht(6),
    "scd30": _i2c("scd30", {"co2": 1, **_air(5)}, 10, 2, 0x61),
    "scd4x": _i2c("scd4x", {"co2": 2, **_air(4)}, 10, 5, 0x62),
    "bh1750": _i2c("bh1750", {"light": 1}, 5, 0.5, 0x23, 0x5C),
    "photoresistor": _adc("photoresistor", "light", invert=False),
    "analog_microphone": _adc("analog_microphone", "sound"),
    "microphone": Chip("microphone", {"sound": 1}, 5, 2, takes={"device": None, "calibrated": False}),
    "hcsr04": Chip(
        "hcsr04", {"distance": 1}, 2, needs=("trigger_pin", "echo_pin"), takes={"max_distance_m": 4.0}
    ),
    "motion": _digital("motion", None),
    "window": _digital("window", "up"),
    "door": _digital("door", "up"),
}

_PARTS = {
    "sht4x": ("sht40", "sht41", "sht45"),
    "dht22": ("am2302",),
    "scd4x": ("scd40", "scd41", "scd43"),
    "bh1750": ("gy30", "gy302"),
    "photoresistor": ("ldr",),
    "analog_microphone": ("analoguemicrophone", "max4466", "max9814"),
    "microphone": ("alsa", "inmp441"),
    "motion": ("pir", "radar", "hcsr501", "ld2410"),
}
_SPELLINGS = {word: kind for kind in CHIPS for word in (kind.replace("_", ""), *_PARTS.get(kind, ()))}


def type_named(word: str) -> str | None:
    """The type that a word means, as it may be printed on the part.

    >>> type_named("HC-SR04"), type_named("SCD41"), type_named("camera")
    ('hcsr04', 'scd4x', None)
    """
    return _SPELLINGS.get(re.sub(r"[-_\s]", "", word.lower()))
