"""The MCP3008 converter on hardware SPI, through gpiozero. Analogue sensors each take a channel."""

import os
import threading
import warnings
from typing import Any

from gpiozero import MCP3008, SPISoftwareFallback

from occedge.errors import SensorError
from occedge.sensors import gpio, host
from occedge.sensors.driver import Link
from occedge.sensors.settings import SensorSettings

FULL_SCALE = 1023
SPI_ON = "Turn SPI on with `sudo raspi-config nonint do_spi 0`."

# Channels share one SPI handle, whose users gpiozero counts without a lock.
_sharing = threading.Lock()


def open_channel(settings: SensorSettings, link: Link) -> Any:
    """A gpiozero `MCP3008`. With no chip there it raises nothing, and reads 0."""
    factory = gpio.pin_factory()
    node = host.DEV / f"spidev0.{settings.chip_select}"
    if not node.exists():
        raise SensorError(f"there is no {node}. {SPI_ON}")
    if not os.access(node, os.R_OK | os.W_OK):
        raise host.not_allowed(node, "spi")
    # SPI in software is too slow to follow sound, and would hide the real fault.
    warnings.filterwarnings("error", category=SPISoftwareFallback)
    with _sharing:
        try:
            adc = MCP3008(settings.adc_channel, port=0, device=settings.chip_select, pin_factory=factory)
        except SPISoftwareFallback as warning:
            raise SensorError(f"{node} does not open ({warning.__context__}). {SPI_ON}") from None
    link.callback(_close, adc)
    return adc


def _close(adc: Any) -> None:
    with _sharing:
        adc.close()
