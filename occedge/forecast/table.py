"""A mean for each half-hour of the day, in which old days fade."""

from collections.abc import Sequence
from copy import copy
from math import exp

from occedge.forecast.slots import PER_DAY

Curve = Sequence[float]
"""A number for each half-hour of a day."""

_REACH = 4
_WEIGHTS = [exp(-abs(offset) / 2) for offset in range(-_REACH, _REACH + 1)]
_KERNEL = [weight / sum(_WEIGHTS) for weight in _WEIGHTS]


def blurred(curve: Curve) -> list[float]:
    """Each half-hour shared with those up to two hours around it, as people are early or late."""
    ring = [*curve[-_REACH:], *curve, *curve[:_REACH]]
    return [sum(map(float.__mul__, _KERNEL, ring[start : start + len(_KERNEL)])) for start in range(PER_DAY)]


class Table:
    """`half_life` counts the days added to this table, so a gap in the history forgets nothing.

    >>> table = Table(half_life=1)
    >>> table.add([0.0] * 48, [1.0] * 48)
    >>> table.add([1.0] * 48, [1.0] * 48)
    >>> table.means([0.0] * 48, strength=0.5)[0]
    0.5
    """

    def __init__(self, half_life: float, *, blur: bool = False) -> None:
        self._keep, self._blur = 0.5 ** (1 / half_life), blur
        self._sums = self._weights = [0.0] * PER_DAY

    def __deepcopy__(self, memo: object) -> "Table":
        return copy(self)  # its lists are replaced, never changed

    def add(self, values: Curve, weights: Curve) -> None:
        """One day. A half-hour of weight 0 is unknown."""
        sums = [value * weight for value, weight in zip(values, weights, strict=True)]
        if self._blur:
            sums, weights = blurred(sums), blurred(weights)
        self._sums = [self._keep * old + new for old, new in zip(self._sums, sums, strict=True)]
        self._weights = [self._keep * old + new for old, new in zip(self._weights, weights, strict=True)]

    def means(self, prior: Curve, strength: float) -> list[float]:
        """The means, with `prior` counted as `strength` further days."""
        return [
            (total + strength * guess) / (weight + strength)
            for total, weight, guess in zip(self._sums, self._weights, prior, strict=True)
        ]
