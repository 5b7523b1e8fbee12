"""Whether a column tells something about the target, judged on rows that were held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.stats

from fastmlp.core.arrays import Array
from fastmlp.engines.normal_equations import SparseDesign
from fastmlp.features.ridge import ridge
from fastmlp.features.statistics import one_hots, smoothing

MAX_SEGMENTS = 8  # of one quantity's curve
MAX_TERMS = 600  # of an additive model
ROWS_FOR_A_TERM = 4
MAX_FITTED_ROWS = 20_000
MUCH_SMALLER = 0.25  # a share of the squared error that counts however few the rows are
ORDERED = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class Ramps:
    """The terms of a line with a few bends, (rows, segments). They are worked out only for the rows asked for."""

    values: Array
    edges: Array

    def __getitem__(self, rows: slice) -> Array:
        ramps = (self.values[rows] - self.edges[:-1, None]) / np.diff(self.edges)[:, None]
        return np.asarray(ramps.clip(0, 1).T)

    def __matmul__(self, coefficients: Array) -> Array:
        heights = np.vstack([np.zeros(coefficients.shape[1]), coefficients.cumsum(axis=0)])
        return np.column_stack([np.interp(self.values, self.edges, each) for each in heights.T])


class AdditiveModel(NamedTuple):
    """A sum of one simple function of each column, fitted by least squares. It is the yardstick for the rest."""

    effects: list[Array]  # of each block of terms, (rows, channels)
    residuals: Array

    @classmethod
    def fit(cls, blocks: Sequence[Array | Ramps], Y: Array) -> "AdditiveModel":
        """With too many terms for the rows, nothing is fitted."""
        widths = [block[:0].shape[1] for block in blocks]
        Y = Y - Y.mean(axis=0)
        if not 0 < sum(widths) <= min(2 * MAX_TERMS, len(Y) / 2):
            return cls([np.zeros_like(Y)] * len(blocks), Y)
        stride = len(Y) // MAX_FITTED_ROWS + 1
        design = np.hstack([block[::stride] for block in blocks], dtype=np.float64)
        centres = design.mean(axis=0)
        design -= centres
        gram = design.T @ design
        gram[np.diag_indices_from(gram)] += 1e-4 * gram.diagonal() + 1e-6
        coefficients = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), design.T @ Y[::stride])
        bounds = np.cumsum(widths)[:-1]
        parts = zip(blocks, np.split(coefficients, bounds), np.split(centres, bounds), strict=True)
        effects = [(block @ own - centre @ own).astype(Y.dtype) for block, own, centre in parts]
        # Residuals of the rows that were fitted are smaller than those of new rows.
        return cls(effects, (Y - sum(effects)) / (1 - sum(widths) / len(design)))


def curves(z: Array) -> list[Array | Ramps]:
    """One for each quantity."""
    terms = min(MAX_TERMS, len(z) // ROWS_FOR_A_TERM, 2**25 // len(z))
    segments = int(np.clip(terms // max(1, z.shape[1]), 1, MAX_SEGMENTS))
    places = np.rint(np.linspace(0, 1, segments + 1) * (len(z) - 1)).astype(int)
    return [Ramps(values, np.unique(np.sort(values)[places])) for values in z.T]


def significance(guesses: Array, residuals: Array) -> float:
    """By how many standard errors out-of-fold guesses agree with the residuals.

    Two rows of a level each guess the other, which counts their agreement twice.
    """
    agreement = (guesses * residuals).sum(axis=1, dtype=np.float64)
    return float(agreement.sum() / np.sqrt(2 * agreement @ agreement + 1e-30))


def lead(errors: Array, rival_errors: Array) -> float:
    """By how many standard errors the first are the smaller. Infinite if they are much smaller."""
    if errors @ errors < MUCH_SMALLER * (rival_errors @ rival_errors):
        return np.inf
    gains = rival_errors**2 - errors**2
    gains /= np.abs(gains).max(initial=0) or 1
    return float(gains.sum() / np.sqrt(gains @ gains + 1e-300))


def level_guesses(levels: Array, Y: Array, folds: Array, is_held: Array | None = None) -> Array:
    """For each row, the smoothed mean of its level's rows in the other folds. Held rows count for none."""
    count = int(folds.max()) + 1
    size = (int(levels.max()) + 1) * count
    members = one_hots(levels * count + folds, size).T
    terms = np.column_stack([np.ones(len(Y), Y.dtype), Y])
    if is_held is not None:
        terms[is_held] = 0
    sums = (members @ terms).reshape(size // count, count, -1)
    others = sums.sum(axis=1)[levels] - sums[levels, folds]
    return np.asarray(others[:, 1:] / (others[:, :1] + smoothing(levels, Y)))


def word_guesses(design: SparseDesign, Y: Array, folds: Array) -> Array:
    """For each row, the answer of a ridge regression on the other folds."""
    weights = (folds[:, None] != np.arange(folds.max() + 1)).astype(np.float32)
    fits = ridge(design, Y.astype(np.float32), weights, np.ones(weights.shape[1], np.float32))
    return np.array([design @ fit for fit in fits], Y.dtype)[folds, np.arange(len(Y))]


def order_strength(levels: Array, Y: Array) -> float:
    """The rank correlation of a level's mean with its neighbours', near or far, or 0 if chance explains it.

    The levels are numbered in order.
    """
    counts = np.bincount(levels)
    means = one_hots(levels, len(counts)).T @ (Y - Y.mean(axis=0)) / (counts + smoothing(levels, Y))[:, None]
    ranks = scipy.stats.rankdata(means, axis=0) - (len(means) + 1) / 2
    totals = np.vstack([np.zeros_like(ranks[:1]), ranks.cumsum(axis=0)])
    places = np.arange(len(ranks))
    strength = 0.0
    for reach in (1, len(ranks) // 5):
        around = totals[np.minimum(places + reach + 1, len(ranks))] - totals[np.maximum(places - reach, 0)] - ranks
        if significance(around, ranks) > ORDERED:
            strength = max(strength, (around * ranks).sum() / np.linalg.norm(around) / np.linalg.norm(ranks))
    return strength
