"""Where a model goes wrong, and which columns it leans on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.evaluation.scores import class_columns, classification_scores, regression_scores
from fastmlp.insight.models import answers, classes_of, some_rows

MAX_CLASSES = 30
IMPORTANCE_ROWS, MAX_COLUMNS = 1000, 500


class Confusion(NamedTuple):
    """`counts[i, j]` rows of class `shown[i]` were taken for class `shown[j]`."""

    shown: Array
    counts: Array


class Verdict(NamedTuple):
    """A model's answers beside the truth: numbers, or places in `classes` with -1 for a class that it never saw."""

    classes: Array | None
    given: Array
    truth: Array

    @property
    def predicted(self) -> Array:
        return self.given if self.classes is None else np.asarray(self.given.argmax(axis=1))

    @property
    def scores(self) -> dict[str, float]:
        return (regression_scores if self.classes is None else classification_scores)(self.given, self.truth)

    @property
    def error(self) -> float:
        return self.scores["rmse" if self.classes is None else "log_loss"]

    def confusion(self, most: int = MAX_CLASSES) -> Confusion:
        """Of more than `most` classes, those that take part in the most mistakes."""
        known, count = self.truth >= 0, self.given.shape[1]
        truth, predicted = self.truth[known], self.predicted[known]
        wrong = truth != predicted
        trouble = np.bincount(np.append(truth[wrong], predicted[wrong]), minlength=count)
        shown = np.sort(np.argsort(-trouble, kind="stable")[:most])
        places = np.full(count, len(shown))
        places[shown] = np.arange(len(shown))
        counts = np.zeros((len(shown) + 1,) * 2, int)
        np.add.at(counts, (places[truth], places[predicted]), 1)
        return Confusion(shown, counts[:-1, :-1])

    def cell(self, truth: int, predicted: int) -> Array:
        """The rows in one cell of the matrix, the surest first."""
        rows = np.flatnonzero((self.truth == truth) & (self.predicted == predicted))
        return np.asarray(rows[np.argsort(-self.given[rows, predicted], kind="stable")])

    def worst(self) -> Array:
        """The rows that are wrong, the worst first."""
        if self.classes is None:
            return np.argsort(-np.abs(self.given - self.truth), kind="stable")
        rows = np.flatnonzero(self.predicted != self.truth)
        return np.asarray(rows[np.argsort(-self.given[rows].max(axis=1), kind="stable")])


def judge(model: Any, X: Any, y: Any, target: int = 0) -> Verdict:
    """`y` holds the labels or numbers of one target, or a column for each target or class."""
    classes, given, y = classes_of(model, target), answers(model, X, target), np.asarray(y)
    if len(y) != len(given):
        raise ValueError(f"X has {len(given):,} rows, but y has {len(y):,}")
    if y.ndim == 2:
        one_hot = classes is not None and y.shape[1] == len(classes) and not hasattr(model, "ensembles_")
        if one_hot and (y.sum(axis=1) != 1).any():
            raise ValueError("this needs one class for each row, but y has rows with several or none")
        y = y.argmax(axis=1) if one_hot else y[:, target]
    return Verdict(classes, given, y.astype(np.float64) if classes is None else class_columns(classes, y))


def column_importance(
    model: Any, table: Table, y: Array, target: int = 0, carry_on: Callable[[], None] = lambda: None
) -> dict[str, float]:
    """How much the log loss or the RMSE rises when one column is shuffled, the largest rise first."""
    columns = used_columns(model, table)
    if len(columns) > MAX_COLUMNS:
        raise ValueError(f"importance is measured for up to {MAX_COLUMNS} columns, not {len(columns):,}")
    rows = some_rows(table.rows, IMPORTANCE_ROWS)
    sample, order = table.take(rows), np.random.default_rng(0).permutation(len(rows))
    verdict, rises = judge(model, sample, y[rows], target), {}
    for name in columns:
        carry_on()
        shuffled = replace(sample, columns=[each.take(order) if each.name == name else each for each in sample.columns])
        rises[name] = verdict._replace(given=answers(model, shuffled, target)).error - verdict.error
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def used_columns(model: Any, table: Table) -> list[str]:
    """In the order that the user's table had them."""
    if not hasattr(model, "encoder_"):
        return [column.name for column in table.columns]
    places = {column["name"]: place for place, column in enumerate(model.schema_["columns"])}
    return sorted(model.encoder_.used, key=lambda name: places[name])
