"""Means that hold for only some half-hours: the head count while occupied, and attendance while booked."""

from occedge.forecast.days_off import DaysOff
from occedge.forecast.routine import LONG_DAYS, LONG_WEEKS
from occedge.forecast.slots import PER_DAY
from occedge.forecast.table import Curve, Table


class Levels:
    """Each mean leans on a broader one while it has few days: weekday, then time of day, then the room.

    So the standing Tuesday booking that nobody attends is learned as such, and one at a new hour is
    expected to go as the room's other bookings do.
    """

    def __init__(self, days_off: DaysOff) -> None:
        self._days_off = days_off
        self._room = Table(LONG_DAYS / 2)
        self._by_time = Table(LONG_DAYS / 2, blur=True)
        self._by_weekday = [Table(LONG_WEEKS / 2) for _ in range(7)]
        self.latest: float | None = None
        """The mean of the last day that had one."""

    def learn(self, ordinal: int, values: Curve, weights: Curve) -> None:
        if not (total := sum(weights)):
            return
        self.latest = sum(value * weight for value, weight in zip(values, weights, strict=True)) / total
        self._room.add([self.latest] * PER_DAY, [min(1.0, total)] * PER_DAY)
        self._by_time.add(values, weights)
        self._by_weekday[self._days_off.weekday(ordinal)].add(values, weights)

    def means(self, ordinal: int, prior: Curve) -> list[float]:
        by_time = self._by_time.means(self._room.means(prior, 1.0), 1.0)
        return self._by_weekday[self._days_off.weekday(ordinal)].means(by_time, 1.0)
