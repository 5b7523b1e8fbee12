"""Permutation importance (Breiman, 2001): how much worse a model does when one column is shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.explanations import require_table
from fastmlp.model import Model
from fastmlp.model.inputs import DataCheck

SCORED_ROWS = 10_000  # more are sampled, and fewer are shuffled several times
MAX_REPEATS = 10
MIN_PROBABILITY = 1e-15


def importances(
    model: Model, X: Any, y: Sequence[Array], threads: int | None = None, check: DataCheck | None = None
) -> dict[str, float]:
    """How much the loss rises when each column is shuffled: the log loss, or the mean squared error.

    Parameters
    ----------
    model : the `Model` of a table.
    X : a frame, an array or a `Table`.
    y : an array of true values for each target. Several targets of numbers count in units of their variances.
    threads, check : as for `Model.answers`.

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
    inputs = require_table(model)
    table = model.checked(X, check)
    truth = _truth(model, y, table.rows)
    known = np.flatnonzero((truth >= 0 if model.head.classifies else np.isfinite(truth)).all(axis=1))
    if len(known) < 2:
        raise ValueError("importances need two or more rows whose target is a number, or a class that the model knows")
    rng = np.random.default_rng(0)
    repeats = int(np.clip(SCORED_ROWS // len(known), 1, MAX_REPEATS))
    chosen = np.tile(rng.permutation(known)[:SCORED_ROWS], repeats)
    table = table.take(chosen)
    truth = truth[chosen]
    usual = _loss(model, table, truth, threads)
    rises = dict.fromkeys(inputs.columns, 0.0)
    columns = {name: table.find(name) for name in inputs.used}
    for name, column in columns.items():
        shuffled = columns | {name: column.take(rng.permutation(table.rows))}
        rises[name] = _loss(model, replace(table, columns=list(shuffled.values())), truth, threads) - usual
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def _truth(model: Model, y: Sequence[Array], rows: int) -> Array:
    """(rows, targets) of numbers, or of the classes' columns."""
    targets = len(model.head.classes) or model.main_member.outputs
    if len(y) != targets or any(np.shape(each) != (rows,) for each in y):
        raise ValueError(f"y must hold {targets} target(s), each with a value for all {rows:,} rows of X")
    if model.head.classifies:
        return np.column_stack(list(map(class_indices, model.head.classes, y)))
    return np.column_stack(y).astype(np.float64)


def _loss(model: Model, table: Table, truth: Array, threads: int | None) -> float:
    answers = model.unchecked_answers(table, threads)
    if model.head.classifies:
        of_truth = [each[np.arange(len(each)), columns] for each, columns in zip(answers, truth.T, strict=True)]
        return float(-np.log(np.maximum(of_truth, MIN_PROBABILITY)).mean())
    errors = np.mean((np.column_stack(answers) - truth) ** 2, axis=0)
    variances = truth.var(axis=0) if len(errors) > 1 else np.ones(1)
    return float(np.mean(errors / np.where(variances > 0, variances, 1)))
