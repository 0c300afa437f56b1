"""Which columns besides the channels are worth reading: a fan's level, and other numbers such as weather."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from occedge.recording import _is_database
from occedge.recording.choices import same_name
from occedge.recording.layouts import is_known
from occedge.recording.names import VOC, meaning_of, words_of
from occedge.recording.source import Source
from occedge.recording.table import Table
from occedge.recording.times import is_time

MOST_EXTRAS = 12
_FAN = {"fan", "ventilation", "ventilator", "extractor", "lufter", "luftung", "luftungsstufe", "lufterstufe"}
_NO_CONDITION = {
    "id",
    "index",
    "row",
    "seq",
    "column",
    "unnamed",
    "estimate",
    "battery",
    "rssi",
    "serial",
    "table",
}
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?|on|off|true|false", re.IGNORECASE)


def fan_among(names: Iterable[str]) -> str | None:
    """
    >>> fan_among(["outdoor_temperature", "Fan level"])
    'Fan level'
    """
    return next((name for name in names if _FAN.intersection(words_of(name))), None)


def extras_in(path: Path, named: Sequence[str], flags: Sequence[str]) -> list[str]:
    """The `named` columns, and then a CSV file's other numbers, judged by its first rows.

    Columns that `--column` flags speak of are left to them.
    """
    extras = list(dict.fromkeys(named))
    if not path.is_file() or _is_database(path):  # a pipe can be read only once
        return extras
    taken = [*extras, *(part.partition(":")[0] for flag in flags for part in flag.split("="))]
    with Source(path) as source:
        block = next(Table(source, is_known).blocks(), None)
    # With no channel in the header, each row names its own reading, and other numbers are only tags.
    if block is None or not (any(meaning_of(name).role for name in block.header) or fan_among(block.header)):
        return extras
    for name, cells in zip(block.header, block.columns, strict=True):
        if not any(same_name(name, each) for each in taken) and _is_condition(name, cells):
            extras.append(name)
    return extras[: len(named) + MOST_EXTRAS]


def _is_condition(name: str, cells: Sequence[str]) -> bool:
    meaning = meaning_of(name)
    if (is_known(name) and meaning.role != VOC) or _NO_CONDITION.intersection(words_of(name)):
        return False
    if meaning.reason and "room's air" not in meaning.reason:  # derived from a channel, or doubtful
        return False
    filled = [cell.strip() for cell in cells if cell.strip()]
    if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) <= len(filled):
        return bool(fan_among([name])) and not filled
    if is_time(filled[0]):
        return False
    counts = [int(cell) for cell in filled[:50] if cell.isdecimal() and len(cell) < 20]
    return len(counts) < 10 or {later - earlier for earlier, later in pairwise(counts)} not in ({1}, {-1})
