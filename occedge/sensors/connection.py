"""One spell of use of one sensor, from opening to closing, on a thread of its own."""

import importlib
import threading
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from time import monotonic

from occedge.errors import SensorError
from occedge.sensors.catalog import SensorInfo
from occedge.sensors.driver import Driver, Link, Missing, Values

HANG_S = 20.0  # the slowest honest step, a first import from an SD card at boot, takes a few seconds
RETRY_S = 0.5


class Connection:
    """Opens the sensor and hands each reading to `take`, until it is cancelled or the sensor fails.

    A call into a driver may never return, so whoever starts a connection watches its `deadline`.
    """

    def __init__(self, info: SensorInfo, take: Callable[[Values], None]) -> None:
        self.info, self._take = info, take
        self.link = Link()
        self.error: SensorError | None = None
        self.deadline = monotonic() + HANG_S
        self.thread = threading.Thread(target=self._run, name=f"read {info.name}", daemon=True)
        self.thread.start()

    def _run(self) -> None:
        try:
            module = importlib.import_module(f"occedge.sensors.{self.info.chip.driver}")
            driver: Driver = module.connect(self.info.settings, self.link)
            while True:
                began = monotonic()
                self._take(self._read(driver))
                rest_s = max(0.0, began + self.info.interval_s - monotonic())
                self.deadline = monotonic() + rest_s + HANG_S
                driver.rest(self.link, rest_s)
        except Exception as error:
            self.error = explain(error)
        finally:
            with suppress(Exception):  # closing what is already broken
                self.link.close()

    def _read(self, driver: Driver) -> Values:
        began, failures = monotonic(), 0
        while True:
            self.deadline = monotonic() + HANG_S
            try:
                with self.link.guard():
                    values = driver.read()
            except Exception:
                failures += 1
                if failures >= self.info.chip.tries:
                    raise
            else:
                if values is not None:
                    self.link.check()
                    return {channel: _finite(channel, value) for channel, value in values.items()}
                if monotonic() - began > driver.patience_s:
                    raise SensorError("it answers but has stopped measuring. Check its power supply.")
            pause_s = min(max(RETRY_S, (monotonic() - began) / 8), 10 * RETRY_S)
            self.deadline = monotonic() + pause_s + HANG_S
            self.link.sleep(pause_s)


def explain(error: Exception) -> SensorError:
    """Whatever a library raised, as a fault with a remedy."""
    # Some libraries wrap the bus's own, clearer error in one of theirs.
    for each in (error, error.__cause__):
        if isinstance(each, SensorError):
            return each
    if isinstance(error, ImportError):
        return SensorError(f"its library does not load ({error}). Install occedge again, on Linux.")
    return SensorError(f"{str(error).rstrip('.') or type(error).__name__}. Check its wiring and power.")


def _finite(channel: str, value: float | Missing) -> float | Missing:
    if isinstance(value, Missing) or isfinite(value):
        return value
    return Missing(f"its {channel} is not a number. Check its power supply.")
