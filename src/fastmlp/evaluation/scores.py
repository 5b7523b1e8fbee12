"""How well predictions match the truth."""

import numpy as np

from fastmlp.core.arrays import Array

MIN_PROBABILITY = 1e-15


def classification_scores(probabilities: Array, truth: Array) -> dict[str, float]:
    """`truth` holds columns of `probabilities`, and -1 for a class that the model does not know."""
    return {
        "rows": len(truth),
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == truth)),
        "log_loss": float(log_losses(probabilities, truth).mean()),
    }


def log_losses(probabilities: Array, truth: Array) -> Array:
    of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0).astype(np.float64)
    return np.asarray(-np.log(np.maximum(of_truth, MIN_PROBABILITY)))


def regression_scores(predicted: Array, truth: Array) -> dict[str, float]:
    """With several columns, the mean of their scores."""
    missed = np.square(predicted - truth, dtype=np.float64).mean(axis=0)
    return {"rows": len(truth), "rmse": float(np.sqrt(missed).mean()), "r2": r_squared(predicted, truth)}


def r_squared(predicted: Array, truth: Array, weights: Array | None = None) -> float:
    missed = np.average(np.square(predicted - truth, dtype=np.float64), axis=0, weights=weights)
    centred = truth - np.average(truth, axis=0, weights=weights)
    return float(explained(missed, np.average(centred**2, axis=0, weights=weights)).mean())


def explained(missed: Array, spread: Array) -> Array:
    """R², from the mean squared error and the variance. For a constant it is 1 if that is met, and otherwise 0."""
    return np.where(spread > 0, 1 - missed / np.where(spread > 0, spread, 1), missed == 0)
