"""From a minute's readings to room-relative features, each between 0 and 1 and named `channel.what`.

Every channel calibrates itself, and then they check one another:

- What an empty room can also show (a lamp, sunshine, the hour) counts only while there are signs of *life*.
- What a full room can also show (darkness, silence, stillness, an odd hour) stops counting given *proof*.
- CO2 and the routine, which are slow, yield to each quick channel that is there.
"""

from math import exp

from msgspec import Struct, field

from occedge.core.features.climate import Swell, vapour_g_per_m3
from occedge.core.features.co2 import Co2
from occedge.core.features.curves import NEVER, ramp
from occedge.core.features.distance import RangeFinder
from occedge.core.features.light import Light
from occedge.core.features.routine import Routine
from occedge.core.features.sound import Sound

FEATURES = {
    "co2.breath": "a CO2 source too strong to be anything but people",
    "co2.source": "the CO2 source, against the room's greatest",
    "co2.share": "CO2 above the baseline, against the room's greatest",
    "co2.rising": "CO2 rising over the last hour",
    "co2.surging": "CO2 rising over the last minutes",
    "co2.unrest": "CO2 more restless than in the empty room",
    "co2.emptying": "CO2 falling as fast as it does in the empty room",
    "co2.calm": "no sign of life, in the air or elsewhere, for hours",
    "light.lamp": "a lamp is on",
    "light.level": "brightness, against the room's brightest",
    "light.dark": "darkness",
    "sound.loud": "sound above the room's quiet level",
    "sound.varying": "a varying sound level",
    "sound.silent": "no varying sound",
    "motion.now": "motion in this minute",
    "motion.recent": "motion in the last minutes",
    "motion.still": "no recent motion",
    "distance.near": "something nearer than the wall",
    "temperature.rising": "temperature rising",
    "humidity.rising": "moisture rising",
    "routine.busy": "an hour when the room is usually in use",
    "routine.idle": "an hour when the room is usually empty",
}
"""Each feature in words. A missing channel's features are left out, which to a model is the same as 0."""

AGAINST = {"co2.emptying", "co2.calm", "light.dark", "sound.silent", "motion.still", "routine.idle"}
"""The features that speak for an empty room."""

QUICK_CHANNEL_DISCOUNT = 0.65
LIFE_S, MOTION_S = 5400.0, 420.0  # how fast each is forgotten
MOST_RANGE_FINDERS = 16


class Features(Struct):
    """The state behind the features. Its size does not grow with time."""

    co2: Co2 = field(default_factory=Co2)
    light: Light = field(default_factory=Light)
    sound: Sound = field(default_factory=Sound)
    range_finders: dict[str, RangeFinder] = field(default_factory=dict)
    temperature: Swell = field(default_factory=Swell)
    humidity: Swell = field(default_factory=Swell)
    routine: Routine = field(default_factory=Routine)
    at: float = NEVER
    moved_at: float = NEVER
    contacts: tuple[float | None, float | None] = (None, None)
    life: float = 0.0
    seen_to_enter: bool = False  # whether a quick channel has shown life since the CO2 left its baseline

    def update(
        self,
        at: float,
        readings: dict[str, float],
        distances: dict[str, float],
        kind: str,
        hour_of_week: float,
    ) -> dict[str, float]:
        """This minute's features: none if no channel can tell whether someone is there."""
        features: dict[str, float] = {}
        signs: list[float] = []  # of life, one from each channel that can show it
        proof = emptying = 0.0
        slow = QUICK_CHANNEL_DISCOUNT ** (
            ("light" in readings) + ("sound" in readings) + ("motion" in readings)
        )

        if "co2" in readings:
            co2 = self.co2
            co2.update(at, readings["co2"], window_open=bool(readings.get("window")))
            features = {
                "co2.breath": co2.breath,
                "co2.source": co2.source * slow,
                "co2.share": co2.share * slow,
                "co2.rising": co2.rising * slow,
                "co2.surging": co2.surging * slow,
                "co2.unrest": co2.unrest * slow,
            }
            signs.append(co2.life)
            proof, emptying = self._proof_by_co2(at, kind, alone=slow == 1), co2.emptying
        if "sound" in readings:
            self.sound.update(at, readings["sound"])
            signs.append(self.sound.life)
        if "motion" in readings or distances:
            proof = max(proof, self._movement(at, readings.get("motion"), distances, features, signs))
        instructive = bool(signs) or "light" in readings
        if "light" in readings:
            self.light.update(at, readings["light"])
        elif not signs:
            self._climate(at, readings, features, signs)
            if not signs:
                return features

        life, activity = self._remember_life(at, readings, signs, emptying)
        doubt, lively = 1 - proof, ramp(life, 0.2, 0.9)
        if "co2" in readings:
            features["co2.emptying"] = emptying * doubt * slow
            features["co2.calm"] = 1 - lively
        if "light" in readings:
            features["light.lamp"] = self.light.lamp * life
            features["light.level"] = self.light.level * life
            features["light.dark"] = self.light.dark * doubt
        if "sound" in readings:
            features["sound.loud"] = self.sound.loud
            features["sound.varying"] = self.sound.varying
            features["sound.silent"] = (1 - self.sound.life) * doubt
        if "motion" in readings:
            features["motion.still"] = doubt
        expected = self.routine.update(kind, hour_of_week, activity if instructive else None) * slow
        if expected > 0:
            features["routine.busy"] = expected * lively * (1 - 0.65 * emptying)
        else:
            features["routine.idle"] = -expected * doubt
        return features

    def _proof_by_co2(self, at: float, kind: str, *, alone: bool) -> float:
        """At home people sleep, so a hint of breath will do. Elsewhere, CO2 that crept up while the room was
        dark, quiet and still is more likely a failing sensor, or air from next door."""
        co2 = self.co2
        if kind == "home":
            return co2.life
        self.seen_to_enter = (co2.life > 0 or co2.air.excess > 100) and (
            self.seen_to_enter or self.light.level > 0.1 or self.sound.life > 0.5 or at - self.moved_at < 600
        )
        return co2.breath if alone or self.seen_to_enter else co2.breath * co2.surging

    def _movement(
        self,
        at: float,
        motion: float | None,
        distances: dict[str, float],
        features: dict[str, float],
        signs: list[float],
    ) -> float:
        """Add the features of motion and distance, and return how far they prove presence."""
        recent = near = 0.0
        if motion is not None:
            if motion:
                self.moved_at = at
            recent = exp((self.moved_at - at) / MOTION_S) if at >= self.moved_at else 0.0
            features["motion.now"], features["motion.recent"] = motion, recent
            signs.append(recent)
        if distances:
            for source, metres in distances.items():
                if source not in self.range_finders:
                    if len(self.range_finders) >= MOST_RANGE_FINDERS:
                        self.range_finders.clear()
                    self.range_finders[source] = RangeFinder(metres, metres)
                finder = self.range_finders[source]
                finder.update(at, metres)
                near = max(near, ramp(finder.near, 0.4, 0.7))
            features["distance.near"] = near
            signs.append(near)
        return max(recent, near)

    def _climate(
        self, at: float, readings: dict[str, float], features: dict[str, float], signs: list[float]
    ) -> None:
        """Warmth and moisture mislead more than they help beside any other channel, so they serve only alone."""
        for name, swell, typical_rise in (
            ("temperature", self.temperature, 0.2),
            ("humidity", self.humidity, 0.13),
        ):
            value = readings.get(name)
            if value is not None:
                if name == "humidity":
                    value = vapour_g_per_m3(
                        value, readings.get("temperature", self.temperature.level or 21.0)
                    )
                rise = swell.update(at, value) / typical_rise
                features[f"{name}.rising"] = ramp(rise, 0.3, 1.5)
                signs.append(
                    ramp(abs(rise), 0.3, 0.9)
                )  # air conditioning makes a room in use cooler and drier

    def _remember_life(
        self, at: float, readings: dict[str, float], signs: list[float], emptying: float
    ) -> tuple[float, float]:
        """The signs of life of late, and this minute's mean activity over the channels."""
        life, activity, channels = max(signs, default=0.0), sum(signs), len(signs)
        if "light" in readings:
            # With no other channel to ask, a lit lamp has to pass for life.
            life = max(life, self.light.life if signs else self.light.lamp)
            activity, channels = activity + self.light.lamp, channels + 1
        contacts = (readings.get("door"), readings.get("window"))
        if contacts != self.contacts:
            if any(
                None not in pair and pair[0] != pair[1] for pair in zip(contacts, self.contacts, strict=True)
            ):
                life = 1.0
            self.contacts = contacts
        elapsed, self.at = abs(at - self.at) * (1 + 2.5 * emptying), at
        self.life = max(life, self.life * exp(-elapsed / LIFE_S))
        return self.life, activity / channels
