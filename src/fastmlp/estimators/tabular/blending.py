"""Each member's share of the answer, from its predictions on rows that it did not learn."""

from collections.abc import Sequence

import numpy as np

from fastmlp.core.arrays import Array

ROUNDS = 20
MIN_PROBABILITY = 1e-12


def out_of_fold(answers: Array, Y: Array, spread: Array) -> Array:
    """All that the blend's loss needs, linear in the answers: the true class's probability, or the errors."""
    if Y.ndim == 1:
        return np.asarray(answers[np.arange(len(Y)), Y][:, None])
    return np.asarray((answers - Y) / np.where(spread > 0, spread, 1))


def shares(predictions: Sequence[Array], classifies: bool, weights: Array | None, sizes: Array | None = None) -> Array:
    """Add the member that helps most, again and again (Caruana et al., 2004).

    With the targets' `sizes`, in the errors' units, the loss is the squared error times the relative error. The first
    alone would heed only the largest rows of a target that spans orders of magnitude.
    """
    stacked = np.array(predictions)
    picks = np.zeros(len(predictions))
    total = np.zeros_like(stacked[0])
    for count in range(1, ROUNDS + 1):
        blends = (total + stacked) / count
        terms = -np.log(blends + MIN_PROBABILITY) if classifies else blends**2
        losses = np.average(terms.sum(axis=2), axis=1, weights=weights)
        if sizes is not None:
            losses *= np.average(np.log1p(np.abs(blends) / sizes).sum(axis=2), axis=1, weights=weights)
        best = np.argmin(losses)
        picks[best] += 1
        total += stacked[best]
    return picks / ROUNDS
