"""ROHM BH1750: light in lux over I2C."""

from occedge.sensors.driver import Driver, Link, Values
from occedge.sensors.i2c import I2cBus, opening
from occedge.sensors.settings import SensorSettings

POWER_ON = b"\x01"
MEASURE_ONCE = b"\x20"
CONVERSION_S = 0.18  # the datasheet's worst case; a read before then gets the previous result
COUNTS_PER_LUX = 1.2


class Bh1750(Driver):
    def __init__(self, bus: I2cBus) -> None:
        self._bus = bus

    def read(self) -> Values:
        self._bus.write(POWER_ON)
        self._bus.write(MEASURE_ONCE)
        self._bus.link.sleep(CONVERSION_S)
        return {"light": int.from_bytes(self._bus.read(2)) / COUNTS_PER_LUX}


def connect(settings: SensorSettings, link: Link) -> Bh1750:
    with opening(settings, link) as bus:
        return Bh1750(bus)
