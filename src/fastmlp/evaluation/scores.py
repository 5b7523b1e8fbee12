"""How well predictions match the truth."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array

MIN_PROBABILITY = 1e-15


def classification_scores(probabilities: Array, truth: Array) -> dict[str, float]:
    """`truth` holds columns of `probabilities`, and -1 for a class that the model does not know."""
    of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0).astype(np.float64)
    return {
        "rows": len(truth),
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == truth)),
        "log_loss": float(-np.log(np.maximum(of_truth, MIN_PROBABILITY)).mean()),
    }


def regression_scores(predicted: Array, truth: Array) -> dict[str, float]:
    """With several columns, the mean of their scores."""
    return pooled_scores([moments(predicted, truth)])


def r_squared(predicted: Array, truth: Array, weights: Array | None = None) -> float:
    return pooled_scores([moments(predicted, truth, weights)])["r2"]


class Moments(NamedTuple):
    """Of some rows: for each column the mean squared error, and the truth's mean and variance."""

    rows: int
    missed: Array
    mean: Array
    spread: Array


def moments(predicted: Array, truth: Array, weights: Array | None = None) -> Moments:
    mean = partial(np.average, axis=0, weights=weights)
    missed = mean(np.square(predicted - truth, dtype=np.float64))
    return Moments(len(truth), missed, mean(truth), mean((truth - mean(truth)) ** 2))


def pooled_scores(parts: Sequence[Moments]) -> dict[str, float]:
    """The R² of a constant column is 1 if it is met exactly, and otherwise 0."""
    rows, errors, means, spreads = map(np.array, zip(*parts, strict=True))
    mean = partial(np.average, axis=0, weights=rows)
    shifts = means - means[0]  # exactly 0 for a constant column
    missed, spread = mean(errors), mean(spreads) + mean((shifts - mean(shifts)) ** 2)
    explained = np.where(spread > 0, 1 - missed / np.where(spread > 0, spread, 1), missed == 0)
    return {"rows": int(rows.sum()), "rmse": float(np.sqrt(missed).mean()), "r2": float(explained.mean())}


def class_columns(classes: Array, labels: Array) -> Array:
    """Each label's place in `classes`, or -1. A folder named 7, the cell 7.0 and the number 7 are one class."""
    names = classes.tolist()
    places = {_meaning(name): place for place, name in enumerate(names)}
    exact = {str(name): place for place, name in enumerate(names)}
    found = {label: exact.get(str(label), places.get(_meaning(label), -1)) for label in set(labels.tolist())}
    return np.array([found[label] for label in labels.tolist()])


def _meaning(label: object) -> object:
    try:
        return float({"true": 1, "false": 0}.get(str(label).lower(), str(label)))
    except ValueError:
        return str(label).strip()
