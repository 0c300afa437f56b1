"""Sensirion SHT40, SHT41 and SHT45: temperature and humidity over I2C."""

from adafruit_sht4x import SHT4x

from occedge.sensors.driver import Driver, Link, Values
from occedge.sensors.i2c import I2cBus, opening
from occedge.sensors.settings import SensorSettings


class Sht4x(Driver):
    def __init__(self, bus: I2cBus) -> None:
        self._chip = SHT4x(bus, bus.address)

    def read(self) -> Values:
        temperature, humidity = self._chip.measurements
        return {"temperature": temperature, "humidity": humidity}


def connect(settings: SensorSettings, link: Link) -> Sht4x:
    with opening(settings, link) as bus:
        return Sht4x(bus)
