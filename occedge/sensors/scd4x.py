"""Sensirion SCD40, SCD41 and SCD43: CO2, temperature and humidity over I2C."""

from collections.abc import Iterator
from contextlib import contextmanager

from adafruit_scd4x import SCD4X

from occedge.sensors.co2 import Co2Driver
from occedge.sensors.driver import Link
from occedge.sensors.i2c import I2cBus, opening
from occedge.sensors.settings import SensorSettings


class Scd4x(Co2Driver):
    """It is left measuring when closed, because another process may be reading it too."""

    HIGHEST_M = 3000
    PERIOD_S = 5
    SETTLING_S = 180

    def __init__(self, bus: I2cBus) -> None:
        self.chip = SCD4X(bus, bus.address)  # stops measuring
        self.chip.start_periodic_measurement()

    def ready(self) -> bool:
        return bool(self.chip.data_ready)

    @contextmanager
    def adjustable(self) -> Iterator[None]:
        self.chip.stop_periodic_measurement()  # it refuses most commands while it measures
        try:
            yield
        finally:
            self.chip.start_periodic_measurement()

    def persist(self) -> None:
        self.chip.persist_settings()

    def recalibrate(self, ppm: int) -> None:
        with self.adjustable():
            self.chip.force_calibration(ppm)


def connect(settings: SensorSettings, link: Link) -> Scd4x:
    with opening(settings, link) as bus:
        return Scd4x(bus)
