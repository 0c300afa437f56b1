"""How long a departure from the routine lasts.

The room is taken as a chain of two states that follows the routine's chances. A surprise, such as an empty
office at ten, fades a little with each half-hour, and much faster across a time when the routine itself has
people come or go: that a lecture was cancelled says little about the next one.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

from occedge.forecast.slots import Day, Slot

USUAL_KEPT = 0.93  # each half-hour
MOST_KEPT, LEAST_KEPT = 0.96, 0.2
PRIOR_SURPRISES = 10.0  # what the usual rate is worth
EVIDENCE_KEPT = 0.95  # each day
ESTIMATES_TRUSTED = 0.6  # a surprising estimate is sometimes just a wrong one
LAST_MOMENT = 0.75  # of the present; the rest is its half-hour, so that one passer-by is no arrival


class Surprise:
    """Learns the room's own rate, which is quick in a kitchen and slow in an office."""

    def __init__(self) -> None:
        self.kept = USUAL_KEPT
        self._products = self._squares = 0.0

    def learn(self, day: Day, expected: Sequence[float]) -> None:
        """Regress each surprise on the one an hour before."""
        self._products *= EVIDENCE_KEPT
        self._squares *= EVIDENCE_KEPT
        steady = _steadiness(expected)
        for index, (now, later) in enumerate(zip(day, day[2:], strict=False)):
            if now and later:
                carried = (_present(now) - expected[index]) * steady[index] * steady[index + 1]
                self._products += carried * (later.share - expected[index + 2])
                self._squares += carried**2
        slope = (self._products + PRIOR_SURPRISES * USUAL_KEPT**2) / (self._squares + PRIOR_SURPRISES)
        self.kept = min(MOST_KEPT, sqrt(max(LEAST_KEPT**2, slope)))

    def carry(self, now: Slot, expected: Sequence[float]) -> list[float]:
        """`expected`, whose first half-hour is `now`, with what is left of the present surprise in each."""
        surprise = _present(now) - expected[0]
        chances = [expected[0] + surprise]
        if not now.labelled:
            surprise *= ESTIMATES_TRUSTED
        for chance, steady in zip(expected[1:], _steadiness(expected), strict=True):
            surprise *= self.kept * steady
            chances.append(chance + surprise)
        return chances


def _present(slot: Slot) -> float:
    return LAST_MOMENT * slot.last + (1 - LAST_MOMENT) * slot.share


def _steadiness(expected: Sequence[float]) -> list[float]:
    """For each step, from the share of rooms that can stay as they are while the routine moves as it does.

    The root is because people also come early and late, which the chain alone does not allow for.
    """
    return [sqrt((1 - b) / (1 - a) if b > a else b / a) for a, b in pairwise(expected)]
