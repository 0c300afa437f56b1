"""How many people: from the CO2 mass balance, or as fitted to a room's own counts."""

from collections.abc import Mapping
from math import ceil, floor, sqrt
from typing import Annotated

from msgspec import Meta, Struct

from occedge.core.features.air import Air
from occedge.core.physics import PERSON_PPM_M3_PER_H

USUAL_AIR_CHANGES_PER_H = 1.8
SHOWN_AFTER_MIN = 30.0  # of decay
TRUSTED_AFTER_MIN = 120.0  # when the room's own rate counts for half
LEAD_H = 7 / 60  # the excess is smoothed over 5 minutes and the slope over 12; both must speak of one moment
AIR_CHANGES_DOUBT, BREATH_DOUBT = 1.7, 1.25  # factors, either way
UNKNOWN_ROOM_DOUBT = 3.0  # and this much more before the room has shown any decay

AIR_TERMS = {
    "air.source": "the CO2 source, per 100 ppm an hour",
    "air.excess": "CO2 above the baseline, per 100 ppm",
    "air.brisk": "the CO2 slope over 3 minutes, per 100 ppm an hour",
    "air.fast": "the CO2 slope over 12 minutes, per 100 ppm an hour",
    "air.slow": "the CO2 slope over 40 minutes, per 100 ppm an hour",
}
"""What a fitted head count may use beside the features, in words."""

People = Annotated[float, Meta(ge=-1e6, le=1e6)]


class FittedCount(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """people = bias + w·x, over the features and `AIR_TERMS`. It needs no volume.

    >>> FittedCount(needs=("co2",), bias=1, weights={"air.source": 2}, most=30).count({"air.source": 1.6})
    (4, (2, 8))
    """

    needs: tuple[str, ...]
    """The channels without which it cannot tell."""
    bias: People
    weights: dict[str, People]
    most: Annotated[int, Meta(ge=1, le=1_000_000)]
    low: Annotated[float, Meta(ge=0, le=1)] = 0.5
    high: Annotated[float, Meta(ge=1, le=1e6)] = 2.0
    """The range, as factors."""

    def count(self, terms: Mapping[str, float]) -> tuple[int, tuple[int, int]]:
        """People in a room known to be occupied, and their range."""
        fitted = self.bias + sum(weight * terms.get(name, 0.0) for name, weight in self.weights.items())
        people = min(self.most, max(1, round(fitted)))
        return people, (max(1, floor(people * self.low)), ceil(people * self.high))


def air_terms(air: Air) -> dict[str, float]:
    values = (air.fast + _vented(air), air.excess, air.brisk, air.fast, air.slow)
    return {name: value / 100 for name, value in zip(AIR_TERMS, values, strict=True)}


def air_changes_per_h(air: Air) -> float | None:
    """The room's typical rate, once it has shown some decay."""
    return (
        sqrt(air.gentle_changes_per_h * air.brisk_changes_per_h) if air.decay_min >= SHOWN_AFTER_MIN else None
    )


def head_count(air: Air, volume_m3: float) -> tuple[int, tuple[int, int]]:
    """People in a room known to be occupied, and the range that the doubts allow.

    people = volume × (slope + air changes × excess) / what one person gives

    The air changes are those of the room's brisker decays, since ventilation runs while people are there.

    >>> head_count(Air(excess=360), volume_m3=100)
    (4, (1, 26))
    """
    vented = _vented(air)
    people_per_ppm_h, noise = volume_m3 / PERSON_PPM_M3_PER_H, 4 * air.noise
    doubt = AIR_CHANGES_DOUBT * UNKNOWN_ROOM_DOUBT ** (1 - _known(air))
    fewest = people_per_ppm_h * (air.fast - noise + vented / doubt) / BREATH_DOUBT
    most = people_per_ppm_h * (air.fast + noise + vented * doubt) * BREATH_DOUBT
    people = max(1, round(people_per_ppm_h * (air.fast + vented)))
    return people, (max(1, min(people, int(fewest))), max(people, ceil(most)))


def _known(air: Air) -> float:
    """How far the room's own air changes are trusted, from 0 to 1."""
    return air.decay_min / (air.decay_min + TRUSTED_AFTER_MIN)


def _vented(air: Air) -> float:
    """What ventilation takes away, in ppm an hour."""
    own = _known(air)
    changes = own * air.brisk_changes_per_h + (1 - own) * USUAL_AIR_CHANGES_PER_H
    return changes * max(0.0, air.excess - air.fast * LEAD_H)
