"""What `train` and `evaluate` need to know of data, whether it is a table or pictures."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import ReadOptions, Table
from fastmlp.evaluation.splits import held_out_rows


class TableOptions(NamedTuple):
    reading: ReadOptions
    targets: list[str]
    drop: list[str]
    weight: str | None = None
    task: str | None = None


def table_options(
    sheet: str | None,
    sep: str | None,
    encoding: str | None,
    header: bool | None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: list[str] | None = None,
    targets: list[str] | None = None,
) -> TableOptions:
    return TableOptions(ReadOptions(sheet, sep, encoding, header, decimal, dates, missing or ()), targets or [], [])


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
    """`data` is all the rows, or a sample if `large` is there to read them all."""

    model: Any  # an estimator, as yet unfitted
    targets: list[str]  # a table's
    data: Labelled
    test: Callable[[], Iterable[Labelled]] | None  # piece by piece
    contents: Callable[[], Array]  # one row of numbers for each example: all that a model sees of it
    large: Callable[[], Iterable[Labelled]] | None = None

    @property
    def classifies(self) -> bool:
        return hasattr(self.model, "predict_proba")


def hold_out(job: Job, seed: int) -> tuple[Labelled, Labelled] | None:
    """Rows to learn from and rows to score on; None if there are too few."""
    held = held_out_rows(job.contents(), job.data.y[0] if job.classifies else None, seed)
    return (job.data.take(np.flatnonzero(~held)), job.data.take(np.flatnonzero(held))) if held.any() else None
