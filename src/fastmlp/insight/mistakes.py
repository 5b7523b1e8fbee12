"""Where a model goes wrong.

Examples
--------
>>> from fastmlp import Network
>>> net = Network([2, 2], loss="cross_entropy")
>>> net.weights = [np.eye(2)]
>>> judge(net, [[3, 1], [0, 2], [5, 0]], [0, 1, 1]).confusion().counts.tolist()
[[1, 0], [1, 1]]
"""

from typing import Any, NamedTuple

import numpy as np

from fastmlp.core import Array
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.scores import classification_scores, regression_scores
from fastmlp.model import Classes, Model, ModelSource, model_of
from fastmlp.model.inputs import DataCheck

MAX_CLASSES = 30


class Confusion(NamedTuple):
    """`counts[i, j]` rows of class `shown[i]` were taken for class `shown[j]`."""

    shown: Array
    counts: Array


class Verdict(NamedTuple):
    """A model's answers beside the truth: numbers, or places in `classes` with -1 for a class that it never saw."""

    classes: Array | None
    given: Array  # numbers, or rows of probabilities
    predicted: Array
    truth: Array

    @property
    def scores(self) -> dict[str, float]:
        if self.classes is None:
            return regression_scores(self.given, self.truth)
        accuracy = float(np.mean(self.predicted == self.truth))  # which follows the model's threshold
        return classification_scores(self.given, self.truth) | {"accuracy": accuracy}

    def confusion(self, most: int = MAX_CLASSES) -> Confusion:
        """Of more than `most` classes, those that take part in the most mistakes."""
        count = self.given.shape[1]
        truth = self.truth[self.truth >= 0]
        predicted = self.predicted[self.truth >= 0]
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
        return np.asarray(rows[np.argsort(-self.given[rows, self.predicted[rows]], kind="stable")])


def judge(source: ModelSource, X: Any, y: Any, target: int = 0, check: DataCheck | None = None) -> Verdict:
    """`y` holds the labels or numbers of one target, or a column for each target or class."""
    model = model_of(source)
    answers = model.answers(X, check=check)
    y = np.asarray(y)
    if len(y) != len(answers[target]):
        raise ValueError(f"X has {len(answers[target]):,} rows, but y has {len(y):,}")
    if y.ndim == 2 and model.head.classifies and y.shape[1] > len(answers):
        if (y.sum(axis=1) != 1).any():
            raise ValueError("this needs one class for each row, but y has rows with several or none")
        y = model.head.classes[target][y.argmax(axis=1)]
    return verdict_on(model, answers[target], y[:, target] if y.ndim == 2 else y, target)


def verdict_on(model: Model, given: Array, y: Array, target: int = 0) -> Verdict:
    """Of the answers that the model has given for one target."""
    if not model.head.classifies:
        return Verdict(None, given, given, y.astype(np.float64))
    classes = model.head.classes[target]
    return Verdict(classes, given, choices(model, given), class_indices(classes, y))


def choices(model: Model, probabilities: Array) -> Array:
    """The column of each row's predicted class, which follows the model's threshold."""
    return model.head.choices(probabilities) if isinstance(model.head, Classes) else probabilities.argmax(axis=1)
