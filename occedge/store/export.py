"""A range of history as a recording."""

import csv
from collections.abc import Callable, Iterator
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import IO, Any

from occedge.core.channels import CHANNELS
from occedge.store.history import CHUNK, StoredMinute, count_minutes, read_minutes

# Not `occupied` and `occupants`, which a recording's readers take for the truth.
ESTIMATES = ("estimate_state", "estimate_probability", "estimate_heads")
STATES = {True: "occupied", False: "vacant", None: "unknown"}

Progress = Callable[[float], object]


class Export:
    """The minutes that end after `since` and up to `until`, so that adjoining ranges share none.

    Sensors come and go over the years, so `survey` first finds the columns.
    """

    def __init__(self, path: Path, zone: tzinfo, since: float | None, until: float | None) -> None:
        self._range = path, None if since is None else since + 1, until
        self._zone = zone
        self._columns: list[tuple[str, bool]] = []
        self.count = count_minutes(*self._range)

    def survey(self, progress: Progress) -> None:
        shapes = {(tuple(minute.readings), minute.uncalibrated) for minute in self._minutes(progress)}
        found = {(name, name in relative) for names, relative in shapes for name in names}
        order = {name: place for place, name in enumerate(CHANNELS)}
        self._columns = sorted(found, key=lambda column: (order.get(column[0], len(order)), column))

    def write(self, file: IO[Any], progress: Progress, *, estimates: bool) -> None:
        writer = csv.writer(file, lineterminator="\n")
        names = (f"{name}_uncalibrated" if relative else name for name, relative in self._columns)
        writer.writerow(["time", *names, *(ESTIMATES if estimates else ())])
        for minute in self._minutes(progress):
            row: list[object] = [datetime.fromtimestamp(minute.at, self._zone).isoformat()]
            for name, relative in self._columns:
                value = minute.readings.get(name) if relative == (name in minute.uncalibrated) else None
                row.append(value if value is None or value % 1 else int(value))
            if estimates:
                row += STATES[minute.occupied], minute.probability, minute.occupants
            writer.writerow(row)

    def _minutes(self, progress: Progress) -> Iterator[StoredMinute]:
        for done, minute in enumerate(islice(read_minutes(*self._range), self.count)):
            if done % CHUNK == 0:
                progress(done)
            yield minute
