"""What a model is fitted on: the room-relative features, and raw readings on a scale set by the labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from occedge.core.features import FEATURES
from occedge.core.tailoring import READING, Scale
from occedge.training.logistic import Floats, fit_4pl
from occedge.training.table import Table
from occedge.training.validation import importance, independent_labels

BLINDED_EVERY = 8
NARROWEST_SPREAD, WIDEST_SPREAD = 1.0, 2.0  # standard deviations; a sharper step fails when a lamp dims


@dataclass(frozen=True)
class Examples:
    """A row of predictors for each label."""

    names: tuple[str, ...]
    scales: dict[str, Scale]
    rows: Floats
    labels: Floats
    worth: float
    """How many independent labels they are worth."""


def examples(table: Table, readings: Iterable[str], known: Mapping[str, Scale]) -> Examples:
    """The rows of a table in which every minute is labelled. A `known` scale is not fitted again.

    Some appear a second time with one channel blanked. A model that had only ever seen every sensor at work
    could rest on one of them, and call the room empty for good on the day that one fails.
    """
    scales = {
        channel: scale for channel in readings if (scale := known.get(channel) or scale_of(table, channel))
    }
    names = (*filter(table.has, FEATURES), *(channel + READING for channel in scales))
    rows, again = table.design(names, scales), np.arange(len(table))[BLINDED_EVERY - 1 :: BLINDED_EVERY]
    sensing = sorted(set(map(channel_of, names)) - {"routine"})
    if len(sensing) < 2:
        return Examples(names, scales, rows, table.occupied, independent_labels(table))
    blanked = np.resize(sensing, len(again))[:, None] == np.array([channel_of(name) for name in names])
    return Examples(
        names,
        scales,
        np.vstack([rows, np.where(blanked, 0.0, rows[again])]),
        np.r_[table.occupied, table.occupied[again]],
        independent_labels(table),
    )


def channel_of(name: str) -> str:
    return name.removesuffix(READING) if name.endswith(READING) else name.partition(".")[0]


def scale_of(table: Table, channel: str) -> Scale | None:
    """The curve of a logistic regression on this reading alone; None if the reading never varies."""
    known = ~np.isnan(table.column(channel))
    values, labels = table.column(channel)[known], table.occupied[known]
    if len(set(labels)) < 2:
        return None
    low, high = np.quantile(values, [0.01, 0.99])
    values = values.clip(low, high) if high > low else values
    mean, deviation = float(values.mean()), float(values.std())
    if deviation <= 1e-6 * abs(mean):
        return None
    bias, slope = fit_4pl(
        (values[:, None] - mean) / deviation,
        labels,
        importance(labels),
        guessing=0.01,
        forgetting=0.01,
        penalty=0.01 / max(1.0, independent_labels(table)),
        tolerance=1e-8,
    )
    if abs(slope) < 2 / WIDEST_SPREAD:  # too flat to say where it turns
        return tidy_scale(mean, WIDEST_SPREAD * deviation)
    return tidy_scale(mean - deviation * bias / slope, deviation * max(2 / abs(slope), NARROWEST_SPREAD))


def tidy_scale(centre: float, spread: float) -> Scale:
    """Rounded to a hundredth of the spread or finer, for people who read the model file."""
    digits = 2 - int(np.floor(np.log10(spread)))
    return Scale(round(float(centre), digits), round(float(spread), digits))
