"""Incoming messages: limited in size and rate, then handed to whoever listens."""

import logging
from collections.abc import Callable

from occedge.mqtt.loop import Loop, Timer
from occedge.mqtt.throttle import Throttle

log = logging.getLogger(__name__)

MAX_PAYLOAD_BYTES = 65_536
MAX_PER_SECOND = 20
MAX_COMMANDS_PER_SECOND = 200  # a later command does not stand in for an earlier one, as a later reading does

Listener = Callable[[bytes, bool], None]
"""Given the payload, and whether it was retained and so is of unknown age."""


class Inbox:
    """Beyond a topic's rate, only its latest message is kept, and handed over when the second ends."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._listeners: dict[str, list[Listener]] = {}
        self._echoed: set[str] = set()
        self._limits: dict[str, int] = {}
        self._throttle: Throttle[tuple[str, bytes, bool]] = Throttle()
        self._release = Timer(loop, self._next_second)

    @property
    def topics(self) -> list[str]:
        return list(self._listeners)

    def listen(
        self, topic: str, listener: Listener, *, echoed: bool = False, per_second: int = MAX_PER_SECOND
    ) -> None:
        """Before connecting. An `echoed` topic is one we publish too: MQTT 3.1.1 sends it all back."""
        self._listeners.setdefault(topic, []).append(listener)
        self._limits[topic] = per_second
        if echoed:
            self._echoed.add(topic)

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic not in self._listeners:
            return
        if len(payload) > MAX_PAYLOAD_BYTES:
            log.warning("%s: a message over the limit of %d bytes was ignored.", topic, MAX_PAYLOAD_BYTES)
            return
        if self._loop.now() >= self._throttle.ends:
            self._next_second()
        limit = self._limits[topic]
        if not (excess := self._throttle.excess(topic, topic, (topic, payload, retained), limit)):
            self._hand_over(topic, payload, retained)
        elif excess == 1:
            self._release.start(self._throttle.ends - self._loop.now())
            if topic not in self._echoed:
                log.warning("%s: over %d messages a second, so some are skipped.", topic, limit)

    def clear(self) -> None:
        self._throttle.clear()

    def _next_second(self) -> None:
        for message in self._throttle.next_second(self._loop.now()):
            self._hand_over(*message)

    def _hand_over(self, topic: str, payload: bytes, retained: bool) -> None:
        for listener in self._listeners[topic]:
            try:
                listener(payload, retained)
            except Exception:  # a retained message would otherwise end the daemon at every start
                log.exception("%s: a message could not be handled.", topic)
