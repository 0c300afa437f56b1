"""Room-relative features."""

from msgspec import Struct

from occedge.core.minute import Minute


class Features(Struct):
    co2_floor: float = 1e9

    def update(self, minute: Minute) -> dict[str, float]:
        features, readings = {}, minute.readings
        if "co2" in readings:
            self.co2_floor = min(self.co2_floor + 0.01, readings["co2"])
            features["co2.excess"] = min(3.0, (readings["co2"] - self.co2_floor) / 100)
        if "light" in readings:
            features["light.level"] = float(readings["light"] > 200)
        if "motion" in readings:
            features["motion.now"] = readings["motion"]
        return features
