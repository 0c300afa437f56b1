"""Reading a value out of what other devices publish."""

from contextlib import suppress
from math import isfinite

import msgspec

from occedge.core.channels import CHANNELS
from occedge.mqtt.settings import InputSettings

ON = frozenset({"on", "true", "yes", "open", "opened", "detected", "motion", "occupied", "active", "online"})
OFF = frozenset({"off", "false", "no", "closed", "close", "clear", "vacant", "inactive", "offline"})
NO_VALUE = frozenset({"", "nan", "null", "none", "unknown", "unavailable"})


def read_value(payload: bytes, field: str | None, *, binary: bool | None) -> float | None:
    """A bare value, or `field` of a JSON object; dots lead into nested objects and lists.

    It is on or off if `binary`, a number if that is false, and either if that is None.
    A result of None means that the device says it has no value. Raises KeyError if the field is not in
    this message, and ValueError if the message makes no sense.

    >>> read_value(b"21.5", None, binary=False), read_value(b"ON", None, binary=True)
    (21.5, 1.0)
    >>> read_value(b'{"SCD30": {"CarbonDioxide": 612}}', "SCD30.CarbonDioxide", binary=False)
    612.0
    """
    text = payload.decode("utf-8-sig", "replace").strip("\0 \t\r\n")
    value: object = text.strip('"')
    if field is not None and value not in NO_VALUE:
        try:
            value = _find(msgspec.json.decode(text), field)
        except (msgspec.DecodeError, RecursionError):
            raise ValueError('it is not JSON. Remove "field" if the value comes bare') from None
    elif text.startswith("{"):
        raise ValueError('it is JSON. Name the value with "field"')
    return _number(value, binary)


def read_input(payload: bytes, settings: InputSettings) -> float | None:
    """The reading that a message gives an input, after `invert`, `scale` and `offset`. As `read_value`."""
    binary = CHANNELS[settings.channel].binary if settings.channel in CHANNELS else None
    if (value := read_value(payload, settings.field, binary=binary)) is None:
        return None
    return 1 - value if binary and settings.inverted else value * settings.scale + settings.offset


def read_availability(payload: bytes) -> bool | None:
    """Whether a device is there, from `online` or `{"state": "online"}`. None if it cannot be told."""
    with suppress(KeyError, ValueError):
        return bool(read_value(payload, "state" if payload.lstrip().startswith(b"{") else None, binary=True))
    return None


def _find(value: object, path: str) -> object:
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        raise KeyError(path)
    if path in value:
        return value[path]
    first, _, rest = path.partition(".")
    return _find(value[first], rest)


def _number(value: object, binary: bool | None) -> float | None:
    word = str(value).strip().lower() if not isinstance(value, dict | list) else "?"
    if word in NO_VALUE:
        return None
    if binary is not False and (word in ON or word in OFF):
        return float(word in ON)
    with suppress(ValueError):
        number = float(word)
        if isfinite(number) and (not binary or number in (0, 1)):
            return number
    raise ValueError("it is not ON or OFF" if binary else "it is not a plain number")
