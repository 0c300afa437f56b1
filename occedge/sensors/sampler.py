"""Keeps one sensor read for years: notices when it fails, hangs or freezes, and reopens it."""

import threading
from collections import Counter
from collections.abc import Callable
from time import monotonic

from occedge.errors import SensorError
from occedge.sensors.catalog import STARTING, SensorInfo
from occedge.sensors.connection import Connection
from occedge.sensors.driver import Missing, Values

FIRST_BACKOFF_S = 2.0
LONGEST_BACKOFF_S = 60.0
MOST_STUCK_THREADS = 3
MOST_REPEATS = 20
HUNG = "a read did not return. Check its wiring; if this lasts, turn the power off and on."
FROZEN = "it repeats one measurement exactly. Turn its power off and on."

Deliver = Callable[[str, dict[str, float | None]], None]


class Sampler:
    """Calls `deliver(name, values)` from its own threads; a value of None says that the channel is lost.

    One thread reads and another watches it. Python cannot kill a thread, so a hung one is cut off from
    its hardware and left behind, and once a few are stuck no more are started until one returns.
    """

    def __init__(self, info: SensorInfo, deliver: Deliver) -> None:
        self.info, self._deliver = info, deliver
        self._fault: str | None = STARTING
        self._backoff_s = FIRST_BACKOFF_S
        self._connection: Connection | None = None
        self._last: Values = {}
        self._repeats = 0
        self._misses: Counter[str] = Counter()
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name=f"watch {info.name}", daemon=True)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        """Deliver nothing more, and give the driver a moment to let go of its hardware."""
        with self._lock:
            self._stopped.set()
            connection = self._connection
        if connection:
            connection.link.cancel()
            connection.thread.join(0.3)

    def fault(self) -> str | None:
        """None while the sensor is healthy, else why it is not, with the remedy."""
        return self._fault

    def _watch(self) -> None:
        stuck: list[threading.Thread] = []
        while True:
            stuck = [thread for thread in stuck if thread.is_alive()]
            if len(stuck) < MOST_STUCK_THREADS:
                with self._lock:
                    if self._stopped.is_set():
                        return
                    connection = self._connection = Connection(self.info, self._take)
                while connection.thread.is_alive() and (left_s := connection.deadline - monotonic()) > 0:
                    connection.thread.join(left_s)
                self._lose(str(connection.error or HUNG))
                connection.link.cancel()
                stuck.append(connection.thread)
            if self._stopped.wait(self._backoff_s):
                return
            self._backoff_s = min(2 * self._backoff_s, LONGEST_BACKOFF_S)

    def _lose(self, why: str) -> None:
        with self._lock:
            self._connection = None
            if not self._stopped.is_set() and why != self._fault:
                self._fault = why
                self._deliver(self.info.name, dict.fromkeys(self.info.ranks))

    def _take(self, raw: Values) -> None:
        with self._lock:
            current = self._connection
            if self._stopped.is_set() or not current or current.thread is not threading.current_thread():
                return  # a late answer from a connection that was given up
            self._repeats = self._repeats + 1 if raw == self._last else 0
            self._last = raw
            if self.info.chip.noisy and self._repeats >= MOST_REPEATS:
                raise SensorError(FROZEN)
            values: dict[str, float | None] = {}
            fault = None
            for channel, value in raw.items():
                if not isinstance(value, Missing):
                    self._misses[channel] = 0
                    values[channel] = self.info.corrected(channel, value)
                    continue
                self._misses[channel] += 1
                if self._misses[channel] >= self.info.chip.tries:
                    values[channel], fault = None, value.why
                elif self._fault:
                    fault = STARTING  # an SCD30's first sample often has all but its CO2
            if values:
                self._fault, self._backoff_s = fault, FIRST_BACKOFF_S
                self._deliver(self.info.name, values)


def read_once(info: SensorInfo, timeout_s: float = 20.0) -> dict[str, float]:
    """One reading of every channel. Raises SensorError, or SensorBusyError if another program has it."""
    good: dict[str, float] = {}
    missing: list[Missing] = []

    def take(raw: Values) -> None:
        for channel, value in raw.items():
            if isinstance(value, Missing):
                missing.append(value)
            else:
                good[channel] = info.corrected(channel, value)
        if len(good) == len(raw) or len(missing) >= info.chip.tries:
            raise SensorError("it was closed")

    connection = Connection(info._replace(interval_s=min(info.interval_s, info.chip.shortest_s)), take)
    connection.thread.join(timeout_s)
    error = connection.error
    connection.link.cancel()
    if len(good) == len(info.ranks):
        return good
    if missing:
        raise SensorError(missing[-1].why)
    raise error or SensorError(f"it gave no reading in {timeout_s:g} s. Check its wiring and power.")
