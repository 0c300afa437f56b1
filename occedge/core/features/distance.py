"""Evidence from a range finder: something nearer than the empty room's wall."""

from math import exp

from msgspec import Struct

from occedge.core.features.curves import LONGEST_PAUSE_MIN, NEVER

STEADY_M, NEARER_M = 0.03, 0.2
FARTHER_IS_WALL_MIN, NEARER_IS_FURNITURE_MIN = 3.0, 20.0


class RangeFinder(Struct):
    """One stray echo brings `near` to a half; it takes a second to count for much."""

    wall_m: float
    steady_m: float
    at: float = NEVER
    steady_min: float = 0.0
    near: float = 0.0

    def update(self, at: float, metres: float) -> None:
        minutes = (at - self.at) / 60
        if not 0 < minutes <= LONGEST_PAUSE_MIN:
            minutes, self.near, self.steady_min = 1.0, 0.0, 0.0
        self.at = at
        # The speed of sound follows the temperature, so the tolerance grows with the distance.
        moved = abs(metres - self.steady_m) > STEADY_M + 0.01 * metres
        if moved:
            self.steady_m, self.steady_min = metres, 0.0
        else:
            self.steady_min += minutes
        if self.steady_min >= (FARTHER_IS_WALL_MIN if metres > self.wall_m else NEARER_IS_FURNITURE_MIN):
            self.wall_m = metres
        self.near *= exp(-minutes / 8)
        if metres < self.wall_m - NEARER_M:
            self.near += (1 - self.near) / 2
        elif moved and metres > self.wall_m + NEARER_M:
            self.near += (1 - self.near) / 4  # what we took for the wall may be someone, moving
