"""The one reader of recordings, which every command uses.

A CSV file goes through `source` (bytes to lines), `table` (lines to cells), `parse` (cells to numbers on disk)
and `csvfile` (time order and units). The first two, with `times`, `timecolumn` and `clock`, know nothing of
sensors and can read any table.
"""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

from occedge.recording.base import Notice, Recording, Row
from occedge.recording.choices import Wishes
from occedge.recording.csvfile import CsvRecording
from occedge.recording.parse import Parser
from occedge.recording.source import Source
from occedge.zones import zone_named

__all__ = ["Notice", "Recording", "Row", "open_recording"]


def open_recording(
    path: Path | str,
    *,
    zone: tzinfo | str | None = None,
    columns: Sequence[str] = (),
    extras: Sequence[str] = (),
    notice: Notice | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    where: Sequence[str] = (),
    room: str | None = None,
) -> Recording:
    """Open a CSV file, a pipe (`-` is standard input), a history database, or a state folder's `room`.

    `columns`, `dates`, `decimal` and `where` are the flags of those names. `extras` names further columns to
    carry beside the channels. `notice` is told how the file was understood. Whatever is wrong with a file is
    raised here, and not while its rows are read.
    """
    path = Path(path)
    zone = zone_named(zone) if isinstance(zone, str) else zone
    wishes = Wishes(columns, extras)
    zone = zone or zone_named(None)
    with Source(path, notice) as source:
        parser = Parser(source, wishes, where, decimal)
        parser.run(zone, dates)
        return CsvRecording(parser, zone)
