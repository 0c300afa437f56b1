"""What a further quantity, such as the weather, says about a room's use."""

from math import sqrt

from occedge.forecast.slots import PER_DAY, Day
from occedge.forecast.table import Curve, Table

KEPT = 0.97  # each day
LEAST_DAYS = 5
CHANCE_T_SQUARED = 4.0  # two standard errors
MOST_DEVIATIONS = 3.0
RIDGE = 2.0


class Extra:
    """One slope on the log-odds, for how far the quantity is from what is usual at that time of day.

    The slope is a Newton step of logistic regression from the routine. It stays at zero until it stands out
    from chance, judged on whole days because a day's half-hours are much alike.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._table = Table(half_life=14)
        self._usual: Curve | None = None
        self._days = 0
        self._squares = self._count = 0.0
        self._score = self._score_squares = self._information = 0.0

    def learn(self, day: Day, expected: Curve) -> None:
        seen = [
            (index, slot.extras[self.name], slot.share)
            for index, slot in enumerate(day)
            if slot and slot.extras and self.name in slot.extras
        ]
        if not seen:
            return
        if usual := self._usual:
            rows = [(value - usual[index], share, expected[index]) for index, value, share in seen]
            score = sum(x * (share - p) for x, share, p in rows)
            self._score = KEPT * self._score + score
            self._score_squares = KEPT**2 * self._score_squares + score**2
            self._information = KEPT * self._information + sum(x * x * p * (1 - p) for x, _, p in rows)
            self._squares = KEPT * self._squares + sum(x * x for x, _, _ in rows)
            self._count = KEPT * self._count + len(rows)
            self._days += 1
        values, weights = [0.0] * PER_DAY, [0.0] * PER_DAY
        for index, value, _ in seen:
            values[index], weights[index] = value, 1.0
        self._table.add(values, weights)
        self._usual = self._table.means([sum(values) / len(seen)] * PER_DAY, 1e-6)

    def log_odds(self, index: int, value: float) -> float:
        """What `value`, in half-hour `index` of a day, adds to the log-odds."""
        chance = CHANCE_T_SQUARED * self._score_squares
        if self._days < LEAST_DAYS or self._usual is None or self._score**2 <= chance:
            return 0.0
        variance = self._squares / self._count
        slope = self._score / (self._information + RIDGE * variance) * (1 - chance / self._score**2)
        reach = MOST_DEVIATIONS * sqrt(variance)
        return slope * max(-reach, min(reach, value - self._usual[index]))
