"""Bosch BME280: temperature and humidity over I2C. Its pressure is not used."""

from adafruit_bme280.basic import OVERSCAN_X1, Adafruit_BME280_I2C

from occedge.errors import SensorError
from occedge.sensors.driver import Driver, Link, Values
from occedge.sensors.i2c import I2cBus, opening
from occedge.sensors.settings import SensorSettings


class Bme280(Driver):
    """The library waits for a measurement with no time limit; cancelling the link ends that wait."""

    def __init__(self, bus: I2cBus) -> None:
        try:
            self._chip = Adafruit_BME280_I2C(bus, bus.address)
        except RuntimeError as error:
            raise SensorError(
                f"the chip at {bus.address:#04x} is no BME280. Fit one; a BMP280 looks the same."
            ) from error
        self._chip.overscan_pressure = OVERSCAN_X1  # a shorter measurement warms the chip less

    def read(self) -> Values:
        return {"temperature": self._chip.temperature, "humidity": self._chip.humidity}


def connect(settings: SensorSettings, link: Link) -> Bme280:
    with opening(settings, link) as bus:
        return Bme280(bus)
