"""Each member's share of the answer, from its predictions on rows that it did not learn."""

from collections.abc import Sequence

import numpy as np

from fastmlp.core.arrays import Array

ROUNDS = 20
MIN_PROBABILITY = 1e-12


def evidence(answers: Array, Y: Array, spread: Array) -> Array:
    """All that the blend's loss needs, linear in the answers: the true class's probability, or the errors."""
    if Y.ndim == 1:
        return np.asarray(answers[np.arange(len(Y)), Y][:, None])
    return np.asarray((answers - Y) / np.where(spread > 0, spread, 1))


def shares(evidences: Sequence[Array], classifies: bool, weights: Array | None) -> Array:
    """Add the member that helps most, again and again (Caruana et al., 2004)."""
    stacked, picks = np.array(evidences), np.zeros(len(evidences))
    total = np.zeros_like(stacked[0])
    for count in range(1, ROUNDS + 1):
        blends = (total + stacked) / count
        losses = -np.log(blends + MIN_PROBABILITY) if classifies else blends**2
        best = np.argmin(np.average(losses.sum(axis=2), axis=1, weights=weights))
        picks[best] += 1
        total += stacked[best]
    return picks / ROUNDS
