"""Permutation importance (Breiman, 2001): how much worse a model does when one column is shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table, table_from_frame
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.scores import log_losses
from fastmlp.model import Model
from fastmlp.model.inputs import DataCheck

SCORED_ROWS = 10_000  # more are sampled, and fewer are shuffled several times
MAX_REPEATS = 10
# Each column costs a prediction from all columns, so a wide table gets fewer rows.
MAX_VALUES = 10**8  # rows × columns²
MIN_ROWS = 200
MAX_COLUMNS = 5000


def importances(
    model: Model,
    X: Any,
    y: Sequence[Array],
    threads: int | None = None,
    check: DataCheck | None = None,
    target: int | None = None,
) -> dict[str, float]:
    """How much the loss rises when each column is shuffled: the log loss, or the mean squared error.

    Parameters
    ----------
    model : a `Model` of a table, or of rows of numbers.
    X : a frame, an array or a `Table`.
    y : an array of true values for each target. Several targets of numbers count in units of their variances.
    threads, check : as for `Model.answers`.
    target : one of several targets, counted from 0. Then y holds only its values, and only its loss counts.

    Returns
    -------
    A dict from each column to the rise, the largest first.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> X = [[x % 7, x] for x in range(100)]
    >>> model = TabularRegressor("fast", random_state=0).fit(X, range(100)).model_
    >>> list(importances(model, X, [np.arange(100)]))
    ['2', '1']
    """
    table, names, used = _columns(model, X, check)
    if len(used) > MAX_COLUMNS:
        raise ValueError(f"importances take up to {MAX_COLUMNS:,} columns, not {len(used):,}; `explain` takes more")
    count = len(model.head.classes) or model.main_member.outputs
    targets = list(range(count)) if target is None else [target]
    truth = _truth(model, y, targets, table.rows)
    known = np.flatnonzero((truth >= 0 if model.head.classifies else np.isfinite(truth)).all(axis=1))
    if len(known) < 2:
        raise ValueError("importances need two or more rows whose target is a number, or a class that the model knows")
    rng = np.random.default_rng(0)
    scored = int(np.clip(MAX_VALUES // max(len(used), 1) ** 2, MIN_ROWS, SCORED_ROWS))
    repeats = int(np.clip(scored // len(known), 1, MAX_REPEATS))
    chosen = np.tile(rng.permutation(known)[:scored], repeats)
    # One prediction serves several columns, each of which is shuffled in a copy of the rows of its own.
    at_once = max(1, min(SCORED_ROWS // scored, len(used)))
    table = table.take(np.tile(chosen, at_once))
    columns = {name: table.find(name) for name in used}
    copies = np.arange(table.rows).reshape(at_once, -1)

    def losses(shuffled: Sequence[str]) -> list[float]:
        changed = dict(columns)
        for name, own in zip(shuffled, copies, strict=False):
            order = np.arange(table.rows)
            order[own] = rng.permutation(own)
            changed[name] = columns[name].take(order)
        answers = model.unchecked_answers(replace(table, columns=list(changed.values())), threads)
        return [_loss([answers[each][own] for each in targets], truth[chosen], model.head.classifies) for own in copies]

    usual = losses([])
    rises = dict.fromkeys(names, 0.0)
    for start in range(0, len(used), at_once):
        some = used[start : start + at_once]
        rises.update(zip(some, np.subtract(losses(some), usual).tolist(), strict=False))
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def _columns(model: Model, X: Any, check: DataCheck | None) -> tuple[Table, Sequence[str], Sequence[str]]:
    """X as a table, the names of its columns, and those of the ones that the model reads."""
    if model.table:
        return model.checked(X, check), model.table.columns, model.table.used
    if model.pixels:
        raise ValueError("importances are for the columns of a table, but this model reads pictures")
    table = X if isinstance(X, Table) else table_from_frame(X)
    names = [column.name for column in table.columns]
    return table, names, names


def _truth(model: Model, y: Sequence[Array], targets: list[int], rows: int) -> Array:
    """(rows, targets) of numbers, or of the classes' columns."""
    if len(y) != len(targets) or any(np.shape(each) != (rows,) for each in y):
        raise ValueError(f"y must hold {len(targets)} target(s), each with a value for all {rows:,} rows of X")
    if not model.head.classifies:
        return np.column_stack(y).astype(np.float64)
    pairs = zip(targets, y, strict=True)
    return np.column_stack([class_indices(model.head.classes[target], labels) for target, labels in pairs])


def _loss(answers: list[Array], truth: Array, classifies: bool) -> float:
    if classifies:
        return float(np.mean(list(map(log_losses, answers, truth.T))))
    errors = np.mean((np.column_stack(answers) - truth) ** 2, axis=0)
    variances = truth.var(axis=0) if len(errors) > 1 else np.ones(1)
    return float(np.mean(errors / np.where(variances > 0, variances, 1)))
