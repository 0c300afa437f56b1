"""The CO2 mass balance of a well-mixed room."""

SEATED_ADULT_CO2_L_PER_S = 0.0045
PERSON_PPM_M3_PER_H = SEATED_ADULT_CO2_L_PER_S * 3600 * 1000
"""One person raises one cubic metre by this many ppm an hour."""


def settled_excess_ppm(people: float, *, volume_m3: float, air_changes_per_h: float) -> float:
    """CO2 above the outdoor level once breathing and ventilation balance.

    >>> round(settled_excess_ppm(2, volume_m3=50, air_changes_per_h=1))
    648
    """
    return people * PERSON_PPM_M3_PER_H / (volume_m3 * air_changes_per_h)
