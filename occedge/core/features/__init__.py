"""From a minute's readings to room-relative features, each between 0 and 1 and named `channel.what`.

A file per channel calibrates it to the room, and `fusion` has the channels check one another.
"""

from occedge.core.features.fusion import Features

__all__ = ["AGAINST", "FEATURES", "Features"]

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
