"""A progress bar that costs nothing, not even an import, until a job has run for a second on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

QUIET_S = 1.0


@contextmanager
def progress(what: str, total: float, *, wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much of `total` is done."""
    due = time.monotonic() + QUIET_S if wanted and total and sys.stderr.isatty() else None
    bar: Any = None

    def reach(done: float) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(min(done, total) - bar.n)
        elif due is not None and time.monotonic() > due:
            from tqdm import tqdm

            shape = "{l_bar}{bar}| {remaining} left"
            bar = stack.enter_context(
                tqdm(desc=what, total=total, initial=min(done, total), bar_format=shape, leave=False)
            )

    with ExitStack() as stack:
        yield reach
