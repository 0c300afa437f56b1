"""Finding the Pi's header pins, and getting at them through gpiod or gpiozero."""

import errno
import os
import sys
import tempfile
import threading
from contextlib import chdir
from pathlib import Path
from typing import Any

import gpiod

from occedge.errors import SensorError
from occedge.sensors import host
from occedge.sensors.driver import Link, SensorBusyError

HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")

_factory: Any = None
_factory_lock = threading.Lock()


def header_chip() -> Path:
    """The header's GPIO controller, found by label: its number differs between Pis and kernels."""
    refused = None
    for node in sorted(host.DEV.glob("gpiochip*")):
        try:
            with gpiod.Chip(str(node)) as chip:
                if chip.get_info().label in HEADER_LABELS:
                    return node.resolve()
        except PermissionError:
            refused = node
    if refused:
        raise host.not_allowed(refused, "gpio")
    raise SensorError("there is no Raspberry Pi header here. To try the set-up, use `occedge run --emulate`.")


def busy(pin: int) -> SensorBusyError:
    return SensorBusyError(
        f"GPIO{pin} is in use: by the running occedge service, another program, or an overlay in config.txt."
    )


def request_line(pin: int, settings: gpiod.LineSettings, link: Link) -> gpiod.LineRequest:
    try:
        return link.enter_context(
            gpiod.request_lines(str(header_chip()), {pin: settings}, consumer="occedge")
        )
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise busy(pin) from None
        raise


def pin_factory() -> Any:
    """gpiozero's lgpio back end on the right chip. Left to choose, it falls back with only a warning."""
    global _factory
    with _factory_lock:
        if _factory is None:
            number = int(header_chip().name.removeprefix("gpiochip"))
            import_lgpio()
            from gpiozero.pins.lgpio import LGPIOFactory

            _factory = LGPIOFactory(chip=number)
        return _factory


def close_pin_factory() -> None:
    global _factory
    with _factory_lock:
        if _factory is not None:
            _factory.close()
        _factory = None


def import_lgpio() -> None:
    """Import lgpio in a scratch folder: it makes a pipe in the working directory, and fails if it cannot."""
    if "lgpio" not in sys.modules:
        os.environ.pop("LG_WD", None)
        with tempfile.TemporaryDirectory(prefix="occedge-") as folder, chdir(folder):
            import lgpio  # noqa: F401
