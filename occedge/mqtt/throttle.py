"""A limit on each sender's messages, so that one runaway publisher does not cost the work of many."""

from collections import Counter
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Throttle(Generic[Item]):
    """Beyond a sender's rate, only its latest message on each topic is kept, until the second ends."""

    def __init__(self) -> None:
        self.ends = 0.0
        """When the second that is being counted is over."""
        self._counts: Counter[str] = Counter()
        self._held: dict[str, Item] = {}

    def excess(self, sender: str, topic: str, item: Item, per_second: int) -> int:
        """How far this message takes `sender` over its rate. Unless that is 0, the message is held."""
        self._counts[sender] += 1
        if excess := max(0, self._counts[sender] - per_second):
            # To the back of the queue, so that a last `offline` still comes after the last state.
            self._held.pop(topic, None)
            self._held[topic] = item
        return excess

    def next_second(self, now: float) -> list[Item]:
        """Count afresh, and give what was held, in the order in which it came."""
        held, self._held, self._counts, self.ends = self._held, {}, Counter(), now + 1
        return list(held.values())

    def clear(self) -> None:
        self._held.clear()
