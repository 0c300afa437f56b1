"""From labelled recordings to a model."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from occedge.core.channels import CHANNELS
from occedge.core.estimate import Model
from occedge.models import load_model
from occedge.models.fourpl import FourPL
from occedge.recording import Recording
from occedge.training.decision import balanced_accuracy, choose_decision, costs, verdicts
from occedge.training.logistic import Floats
from occedge.training.table import BLANK, Collector, Table
from occedge.training.validation import clearly_better, day_folds
from occedge.training.validation_map import fit_room_4pl


class Refinement(NamedTuple):
    model: FourPL
    better: bool
    summary: str


def refine(
    recording: Recording, current: Model, *, without: Collection[str] = (), teacher: str | None = None
) -> Refinement:
    """A 4PL fitted to a recording's labels, and whether it is clearly better than `current`."""
    prior = load_model()
    assert isinstance(prior, FourPL)
    hidden = tuple(sorted({*without, *current.tailoring.without, *filter(None, [teacher])}))
    channels = [name for name in recording.channels if name in CHANNELS and name not in hidden]
    extras = [name for name in current.extras if name not in hidden]
    collector = Collector([*channels, *extras], teacher)
    collector.add(recording.new_room(BLANK, without=hidden), recording.rows())
    table = collector.table()
    if not all(table.classes):
        return Refinement(prior, False, "It needs labels of both a vacant and an occupied room.")

    def fitted(table: Table) -> FourPL:
        model, held_out, _ = fit_room_4pl(table, day_folds(table), prior, channels, extras)
        decision = choose_decision(table, held_out, 1, (model.guessing, 1 - model.forgetting))
        tailoring = replace(model.tailoring, without=hidden, days=table.dates)
        return replace(model, about="Refitted to this room's labels.", decision=decision, tailoring=tailoring)

    model = fitted(table)
    new = np.isin(table.day, table.days[~np.isin(table.dates, current.tailoring.days)])
    folds = day_folds(table, 3, new)
    if len(folds) < 2:
        return Refinement(model, False, "It needs labels on more days to be validated.")
    after = np.zeros(len(table), bool)
    for fold in folds:
        rival = fitted(table[~fold])
        after[fold] = verdicts(table[fold], _chances(rival, table[fold]), rival.decision)
    table, after = table[new], after[new]
    before = verdicts(table, _chances(current, table), current.decision)
    return Refinement(
        model,
        clearly_better(table, costs(table, before), costs(table, after)),
        f"Balanced accuracy on {len(table.days)} held-out days: {balanced_accuracy(table, after):.1%} "
        f"refitted, {balanced_accuracy(table, before):.1%} as it is.",
    )


def _chances(model: Model, table: Table) -> Floats:
    from occedge.core.features import FEATURES
    from occedge.core.tailoring import READING

    names = [*FEATURES, *(channel + READING for channel in model.tailoring.readings)]
    rows = table.design(names, model.tailoring.readings).tolist()
    return np.array([model.probability(dict(zip(names, row, strict=True))) for row in rows])
