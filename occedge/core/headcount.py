"""How many people, from the CO2 mass balance."""

from math import ceil, sqrt

from occedge.core.features.air import Air
from occedge.core.physics import PERSON_PPM_M3_PER_H

USUAL_AIR_CHANGES_PER_H = 1.8
SHOWN_AFTER_MIN, TRUSTED_AFTER_MIN = (
    30.0,
    120.0,
)  # of decay; at the second, the room's own rate counts for half
LEAD_H = 7 / 60  # the excess is smoothed over 5 minutes and the slope over 12; both must speak of one moment
AIR_CHANGES_DOUBT, BREATH_DOUBT = 1.7, 1.25  # factors, either way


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
    (4, (1, 9))
    """
    own = air.decay_min / (air.decay_min + TRUSTED_AFTER_MIN)
    changes = own * air.brisk_changes_per_h + (1 - own) * USUAL_AIR_CHANGES_PER_H
    vented = changes * max(0.0, air.excess - air.fast * LEAD_H)
    people_per_ppm_h, noise = volume_m3 / PERSON_PPM_M3_PER_H, 4 * air.noise
    fewest = people_per_ppm_h * (air.fast - noise + vented / AIR_CHANGES_DOUBT) / BREATH_DOUBT
    most = people_per_ppm_h * (air.fast + noise + vented * AIR_CHANGES_DOUBT) * BREATH_DOUBT
    people = max(1, round(people_per_ppm_h * (air.fast + vented)))
    return people, (max(1, min(people, int(fewest))), max(people, ceil(most)))
