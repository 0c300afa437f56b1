"""Logs that stay small however long a fault lasts."""

import logging
import time
from collections.abc import Callable

MOST_PER_HOUR = 6


class RateLimit(logging.Filter):
    """Counts each kind of message apart for each subject, which is a message's first argument."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._now = now
        self._seen: dict[tuple[str, str], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        key = record.msg, str(record.args[0]) if isinstance(record.args, tuple) and record.args else ""
        now = self._now()
        since, count = self._seen.get(key, (now, 0))
        if now - since >= 3600:
            if count > MOST_PER_HOUR:
                record.msg += f" ({count - MOST_PER_HOUR} more like this were left out.)"
            since, count = now, 0
        self._seen[key] = since, count + 1
        return count < MOST_PER_HOUR


def log_to_stderr() -> None:
    """With no times, which the journal adds."""
    handler = logging.StreamHandler()
    handler.addFilter(RateLimit())
    logger = logging.getLogger("occedge")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
