"""The one reader of recordings, which every command uses."""

import csv
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from occedge.core.channels import CHANNELS
from occedge.recording.base import Notice, Recording, Row
from occedge.text import stream_text
from occedge.zones import zone_named

__all__ = ["Notice", "Recording", "Row", "open_recording"]


class _Plain(Recording):
    def __init__(self, path: Path, zone: tzinfo, extras: Sequence[str]) -> None:
        super().__init__(path, zone, wall_time=True)
        with path.open("rb") as file:
            header, *rows = csv.reader(stream_text(file, path))
        names = [{"date": "time", "occupancy": "occupied"}.get(n.lower(), n.lower()) for n in header]
        self.channels = tuple(name for name in names if name in CHANNELS or name in extras)
        self.labelled = "occupied" in names or "occupants" in names
        self._rows = []
        for row in rows:
            cells = {name: cell for name, cell in zip(names, row[-len(names) :], strict=True) if cell}
            moment = datetime.fromisoformat(cells["time"])
            self.wall_time = moment.tzinfo is None
            count = int(float(cells["occupants"])) if "occupants" in cells else None
            label = float(cells["occupied"]) if "occupied" in cells else count
            values = {name: float(cells[name]) for name in self.channels if name in cells}
            at = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
            self._rows.append(Row(at, values, None if label is None else label > 0, count))
        self.start, self.end = self._rows[0].at, self._rows[-1].at

    def rows(self) -> Iterator[Row]:
        return iter(self._rows)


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
    """Open a CSV file of readings."""
    return _Plain(Path(path), zone if isinstance(zone, tzinfo) else zone_named(zone), extras)
