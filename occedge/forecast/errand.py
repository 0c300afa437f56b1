"""What the daemon asks of the forecast's child process, and its answer."""

import msgspec

from occedge.forecast.days_off import DaysOff
from occedge.forecast.outlook import RuleTexts
from occedge.forecast.slots import Slot


class Errand(msgspec.Struct, kw_only=True):
    zone: str
    key: int
    """The present half-hour."""
    slots: dict[int, Slot]
    history: str | None
    """Where to recall the minutes up to `until` from, if they are still wanted."""
    until: float
    extras: tuple[str, ...]
    holidays: str | None


class Answer(msgspec.Struct, kw_only=True):
    recalled: dict[int, Slot] | None = None
    days_off: DaysOff = DaysOff()
    rules: RuleTexts = {}
    problem: str | None = None
