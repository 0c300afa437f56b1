"""A limit on each room's messages, so that one runaway publisher does not cost the work of many."""

import logging
from collections import Counter
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

MAX_PER_SECOND = 100
Item = TypeVar("Item")


class Throttle(Generic[Item]):
    """Beyond a room's rate, only the latest message on each of its topics is kept, until the second ends."""

    def __init__(self) -> None:
        self._second = 0.0
        self._counts: Counter[str] = Counter()
        self._held: dict[tuple[str, str], Item] = {}

    def holds(self, room: str, leaf: str, item: Item) -> bool:
        self._counts[room] += 1
        if self._counts[room] <= MAX_PER_SECOND:
            return False
        if self._counts[room] == MAX_PER_SECOND + 1:
            log.warning(
                "%(room)r sends over %(most)d messages a second, so some are skipped.",
                {"room": room, "most": MAX_PER_SECOND},
            )
        # To the back of the queue, so that a last `offline` still comes after the last state.
        self._held.pop((room, leaf), None)
        self._held[room, leaf] = item
        return True

    def release(self, now: float) -> list[Item]:
        """What was held, in the order in which it came, once a second has passed."""
        if now - self._second < 1:
            return []
        held, self._held, self._counts, self._second = self._held, {}, Counter(), now
        return list(held.values())

    def clear(self) -> None:
        self._held.clear()
