"""Fitting the head count, by least absolute error."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from occedge.core.features import FEATURES
from occedge.core.headcount import AIR_TERMS, FittedCount
from occedge.core.physics import PERSON_PPM_M3_PER_H
from occedge.training.data import Data
from occedge.training.logistic import Floats
from occedge.training.predictors import channel_of
from occedge.training.table import Mask, Table
from occedge.training.validation import ALIKE_S, clearly_better

PENALTIES = (10.0, 1.0)
LEAST_OCCASIONS = 3  # half-hours with a count above zero
MOST_ROWS = 5000
ROUNDS = 25
HEADROOM = 2  # times the greatest count seen


class Counted(NamedTuple):
    model: FittedCount
    error: float | None
    """People, on held-out days, over the minutes that are occupied by the labels or by the model."""
    better: bool
    """Whether it is clearly better than the rival on those days."""


def count_by_volume(volume_m3: float | None) -> FittedCount | None:
    """The core's mass balance, which serves a room whose model has no head count."""
    if not volume_m3:
        return None
    weights = {"air.source": 100 * volume_m3 / PERSON_PPM_M3_PER_H}
    return FittedCount(needs=("co2",), bias=0, weights=weights, most=1_000_000)


def fit_count(data: Data, said: Mask, rival: FittedCount | None) -> Counted | None:
    """A head count for the minutes `said` to be occupied; None if too few labels give a number of people."""
    known = ~np.isnan(data.table.occupants)
    if data.table.has("air.source"):
        known &= ~np.isnan(data.table.column("air.source"))
    known &= said | (data.table.occupants > 0)
    table, said = data.table[known], said[known]
    if len(np.unique(table.at[table.occupants > 0] // ALIKE_S)) < LEAST_OCCASIONS:
        return None
    air, features = list(filter(table.has, AIR_TERMS)), list(filter(table.has, FEATURES))
    recipes = list(product([air[:1], air, air + features], PENALTIES))
    folds = [table.day == day for day in table.days] if len(table.days) <= 5 else _dealt(table)
    if not all((table.occupants[~fold] > 0).any() for fold in folds):
        return Counted(_fit(table, *recipes[1]), None, False)

    def errors(names: Sequence[str], penalty: float) -> Floats:
        people = np.zeros(len(table))
        for fold in folds:
            people[fold] = people_in(table[fold], _fit(table[~fold], names, penalty))
        return np.asarray(np.abs(people * said - table.occupants))

    after, recipe = min(((errors(*recipe), recipe) for recipe in recipes), key=lambda pair: pair[0].sum())
    before = np.abs((people_in(table, rival) * said if rival else 0) - table.occupants)
    return Counted(_fit(table, *recipe), float(after.mean()), clearly_better(table, before, after))


def people_in(table: Table, count: FittedCount) -> Floats:
    """What the core would count in each minute, if the room were occupied."""
    fitted = count.bias + table.design(list(count.weights), {}) @ np.array(list(count.weights.values()))
    return np.asarray(fitted.round().clip(1, count.most))


def _dealt(table: Table) -> list[Mask]:
    return [np.isin(table.day, table.days[first::5]) for first in range(5)]


def _fit(table: Table, names: Sequence[str], penalty: float) -> FittedCount:
    """Reweighted least squares, which ends at the least absolute error. More labels, less penalty."""
    table = table[np.arange(0, len(table), -(-len(table) // MOST_ROWS))]
    rows, people = table.design(names, {}), table.occupants
    sizes = np.where([name in AIR_TERMS for name in names], rows.std(axis=0) + 0.01, 0.5)
    design = np.column_stack([np.ones(len(rows)), rows / sizes])
    typical, occasions = people[people > 0].mean(), len(np.unique(table.at // ALIKE_S))
    ridge = np.diag(np.r_[0, np.full(len(names), penalty / (typical * occasions))])
    shares = np.full(len(rows), 1 / typical)
    for _ in range(ROUNDS):
        weighted = design.T * shares / len(rows)
        theta = np.linalg.solve(weighted @ design + ridge, weighted @ people)
        shares = 1 / np.maximum(np.abs(design @ theta - people), 0.25)
    ratios = (people / (design @ theta).round().clip(1))[people > 0]
    low, high = np.quantile(ratios, [0.1, 0.9]).round(2).tolist()
    sensing = {"co2"} if AIR_TERMS.keys() & set(names) else set(map(channel_of, names)) - {"routine"}
    return FittedCount(
        needs=tuple(sorted(sensing)),
        bias=round(float(theta[0]), 3),
        weights=dict(zip(names, (theta[1:] / sizes).round(3).tolist(), strict=True)),
        most=int(min(HEADROOM * people.max(), 1e6)),
        low=min(low, 1.0),
        high=max(high, 1.0),
    )
