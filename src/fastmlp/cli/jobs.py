"""What `train` and `evaluate` need to know of data, whether it is a table or pictures."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmlp.data.tables import ReadOptions, Table
from fastmlp.engines.contract import Array

HELD_OUT_EVERY, FEWEST_ROWS_TO_HOLD_OUT = 5, 10


class TableOptions(NamedTuple):
    reading: ReadOptions
    targets: list[str]
    drop: list[str]
    weight: str | None = None
    task: str | None = None


def table_options(
    sheet: str | None, sep: str | None, encoding: str | None, header: bool | None, targets: list[str] | None = None
) -> TableOptions:
    return TableOptions(ReadOptions(sheet, sep, encoding, header), targets or [], [])


class Labelled(NamedTuple):
    X: Any  # a Table, or an array of pictures
    y: list[Array]  # one array for each target
    weights: Array | None = None

    @property
    def rows(self) -> int:
        return len(self.y[0])

    def take(self, rows: Array) -> "Labelled":
        X = self.X.take(rows) if isinstance(self.X, Table) else self.X[rows]
        return Labelled(X, [each[rows] for each in self.y], None if self.weights is None else self.weights[rows])


class Job(NamedTuple):
    fit: Callable[[Labelled], Any]  # returns a fitted estimator
    data: Labelled
    test: Labelled | None
    contents: Callable[[], Array]  # one row of numbers for each example: all that a model sees of it
    classifies: bool


def hold_out(job: Job, seed: int) -> tuple[Labelled, Labelled] | None:
    """Rows to learn from and a fifth to score on, with identical rows on one side; None if there are too few."""
    contents = np.ascontiguousarray(job.contents())
    as_bytes = contents.view(f"V{contents[0].nbytes}").ravel() if contents.size else np.arange(job.data.rows)
    _, firsts, groups = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) < FEWEST_ROWS_TO_HOLD_OUT:
        return None
    order = np.random.default_rng(seed).permutation(len(firsts))
    chosen = np.arange(len(order)) % HELD_OUT_EVERY == 1
    if job.classifies:
        # Dealt class by class, and never a class's first row, so that the model has seen every class.
        classes = np.unique(job.data.y[0], return_inverse=True)[1][firsts]
        order = order[np.argsort(classes[order], kind="stable")]
        chosen &= np.diff(classes[order], prepend=-1) == 0
    held = np.isin(groups, order[chosen])
    return (job.data.take(np.flatnonzero(~held)), job.data.take(np.flatnonzero(held))) if held.any() else None
