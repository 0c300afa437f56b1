"""A room's routine: how likely each half-hour of a day is to be in use, before that day is seen.

Rooms differ in what repeats. A lecture hall keeps a weekly timetable to the minute, while an office does
roughly the same on every working day. So several tables of the same past compete, and each is trusted by how
well it foretold recent days (exponential weights). The short-lived ones take over when the routine changes.
"""

from functools import cache
from math import exp

from occedge.forecast.days_off import DaysOff
from occedge.forecast.slots import PER_DAY
from occedge.forecast.table import Curve, Table, blurred

SHORT_DAYS, LONG_DAYS = 2.5, 12.0  # half-lives, in days of one kind: working days, or days off
SHORT_WEEKS, LONG_WEEKS = 0.7, 4.0
START_DAYS = 0.7  # what the starting routine is worth at first
START_HALF_LIFE_DAYS = 14
LEAST_START_DAYS = 0.05
WEEKDAY_PRIOR_WEEKS = 0.3
TRUST_PER_ERROR = 0.5
ERROR_KEPT = 0.85  # each time another day's is added
OWN_WEEKDAY = 0.5  # errors on the same weekday count again, as a change may touch only that day


@cache
def starting_routine(kind: str, *, off: bool) -> Curve:
    """Office hours; or for a home, whose room may be a bedroom or a kitchen, little more than a shrug."""
    working = [8.5 <= slot / 2 < 17.5 for slot in range(PER_DAY)]
    if kind == "home":
        return blurred([0.3 if hours and not off else 0.5 for hours in working])
    return blurred([(0.08 if off else 0.7) if hours else 0.03 for hours in working])


class Routine:
    """`scale` lowers the starting routine, for a routine that covers only part of a room's use."""

    def __init__(self, kind: str, days_off: DaysOff, scale: float = 1.0) -> None:
        self._kind, self._days_off = kind, days_off
        self._scale = scale
        self._by_kind = {
            off: [Table(days, blur=blur) for days in (SHORT_DAYS, LONG_DAYS) for blur in (False, True)]
            for off in (False, True)
        }
        self._by_weekday = [[Table(SHORT_WEEKS), Table(LONG_WEEKS)] for _ in range(7)]
        self._errors = [0.0] * (len(self._by_kind[False]) + len(self._by_weekday[0]))
        self._weekday_errors = [self._errors.copy() for _ in range(7)]
        self._days = {False: 0, True: 0}

    def learn(self, ordinal: int, shares: Curve, weights: Curve) -> None:
        """The share of each half-hour that was occupied on a day, with weight 0 where it is unknown."""
        if not any(weights):
            return
        off, weekday = self._days_off.is_off(ordinal), self._days_off.weekday(ordinal)
        for number, view in enumerate(self._views(ordinal)):
            error = sum(w * (p - y) ** 2 for p, y, w in zip(view, shares, weights, strict=True))
            for errors in (self._errors, self._weekday_errors[weekday]):
                errors[number] = ERROR_KEPT * errors[number] + error
        self._days[off] += 1
        for table in (*self._by_kind[off], *self._by_weekday[weekday]):
            table.add(shares, weights)

    def chances(self, ordinal: int) -> list[float]:
        own = self._weekday_errors[self._days_off.weekday(ordinal)]
        errors = [recent + OWN_WEEKDAY * weekly for recent, weekly in zip(self._errors, own, strict=True)]
        trust = [exp(TRUST_PER_ERROR * (min(errors) - error)) for error in errors]
        total = sum(trust)
        return [
            sum(map(float.__mul__, trust, views)) / total for views in zip(*self._views(ordinal), strict=True)
        ]

    def _views(self, ordinal: int) -> list[list[float]]:
        off = self._days_off.is_off(ordinal)
        prior = [self._scale * chance for chance in starting_routine(self._kind, off=off)]
        if self._kind == "home":
            # A home's first weekend is more like its own weekdays than like any guess of ours.
            prior = self._by_kind[not off][-1].means(prior, START_DAYS)
        strength = max(LEAST_START_DAYS, START_DAYS * 0.5 ** (self._days[off] / START_HALF_LIFE_DAYS))
        views = [table.means(prior, strength) for table in self._by_kind[off]]
        weekday = self._by_weekday[self._days_off.weekday(ordinal)]
        return views + [table.means(views[-1], WEEKDAY_PRIOR_WEEKS) for table in weekday]
