"""How well predictions match the truth."""

import numpy as np

from fastmlp.engines.contract import Array

LEAST_PROBABILITY = 1e-15


def classification_scores(probabilities: Array, truth: Array) -> dict[str, float]:
    """`truth` holds columns of `probabilities`, and -1 for a class that the model does not know."""
    of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0).astype(np.float64)
    return {
        "rows": len(truth),
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == truth)),
        "log_loss": float(-np.log(np.maximum(of_truth, LEAST_PROBABILITY)).mean()),
    }


def r_squared(predicted: Array, truth: Array, weights: Array | None = None) -> float:
    """The mean over columns. A constant column scores 1 if it is met exactly, and otherwise 0."""
    missed = np.average(np.square(predicted - truth, dtype=np.float64), axis=0, weights=weights)
    spread = np.average((truth - np.average(truth, axis=0, weights=weights)) ** 2, axis=0, weights=weights)
    return float(np.mean(np.where(spread > 0, 1 - missed / np.where(spread > 0, spread, 1), missed == 0)))


def class_columns(classes: Array, labels: Array) -> Array:
    """Each label's place in `classes`, or -1. They are compared as text: a folder named 7 is the class 7."""
    places = {str(label): place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(str(label), -1) for label in labels.tolist()])
