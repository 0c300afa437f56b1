"""The MCP3008 converter on hardware SPI, through gpiozero. Analogue sensors each take a channel."""

import os
import warnings
from typing import Any

from gpiozero import MCP3008, SPISoftwareFallback

from occedge.errors import SensorError
from occedge.sensors import gpio, host
from occedge.sensors.settings import SensorSettings

FULL_SCALE = 1023


def open_channel(settings: SensorSettings) -> Any:
    """A gpiozero `MCP3008`. With no chip there it raises nothing, and reads 0."""
    assert settings.adc_channel is not None and settings.chip_select is not None
    gpio.header_chip()  # off a Pi, turning SPI on is no remedy
    node = host.DEV / f"spidev0.{settings.chip_select}"
    if not node.exists():
        raise SensorError(f"there is no {node}. Turn SPI on with `sudo raspi-config nonint do_spi 0`.")
    if not os.access(node, os.R_OK | os.W_OK):
        raise host.not_allowed(node, "spi")
    # SPI in software is too slow to follow sound, and would hide the real fault.
    warnings.filterwarnings("error", category=SPISoftwareFallback)
    return gpio.gpiozero_device(MCP3008, settings.adc_channel, port=0, device=settings.chip_select)
