"""Ridge regression on a sparse design, for many subsets of its rows at once."""

import numpy as np
import scipy.sparse

from fastmlp.core.arrays import Array

ITERATIONS = 25
TOLERANCE = 1e-4  # of the squared residual
SOLVED_AT_ONCE = 16  # right-hand sides: one pass over the design serves them all
PENALTIES = np.array([0.1, 0.3, 1.0, 3.0, 10.0], np.float32)


def ridge(design: scipy.sparse.csr_array, Y: Array, weights: Array, penalties: Array) -> Array:
    """Coefficients (fits, inputs, outputs). `weights` is (rows, fits), and `penalties` has one for each fit."""
    fits = weights.shape[1]
    outputs = Y.shape[1]
    diagonals = design.power(2).T @ weights + penalties
    coefficients = np.empty((fits, design.shape[1], outputs), np.float32)
    for start in range(0, fits * outputs, SOLVED_AT_ONCE):
        fit, output = np.divmod(np.arange(start, min(start + SOLVED_AT_ONCE, fits * outputs)), outputs)
        own = [np.ascontiguousarray(each) for each in (Y[:, output], weights[:, fit], diagonals[:, fit])]
        coefficients[fit, :, output] = _conjugate_gradients(design, *own, penalties=penalties[fit]).T
    return coefficients


def best_penalty(design: scipy.sparse.csr_array, Y: Array, weights: Array, is_held: Array) -> float:
    """The one with the least error on the held rows."""
    learning = np.tile((weights * ~is_held)[:, None], len(PENALTIES))
    held = design[np.flatnonzero(is_held)]
    fits = ridge(design, Y, learning, PENALTIES)
    errors = [weights[is_held] @ ((held @ fit - Y[is_held]) ** 2).sum(axis=1) for fit in fits]
    return float(PENALTIES[np.argmin(errors)])


def _conjugate_gradients(
    design: scipy.sparse.csr_array, Y: Array, weights: Array, diagonals: Array, *, penalties: Array
) -> Array:
    """Solves (Dᵀ W D + λ) x = Dᵀ W y for each column. The root of the diagonal is the preconditioner.

    The whole diagonal would fit the rarest inputs first, which a run that stops early could not take back.
    """
    scales = 1 / np.sqrt(diagonals)
    residual = design.T @ (weights * Y)
    solution = np.zeros_like(residual)
    direction = scales * residual
    size = _dots(residual, direction)
    goal = TOLERANCE * size
    for _ in range(ITERATIONS):
        if (size <= goal).all():
            break
        image = design.T @ (weights * (design @ direction)) + penalties * direction
        step = _ratios(size, _dots(direction, image))
        solution += step * direction
        residual -= step * image
        scaled = scales * residual
        last_size = size
        size = _dots(residual, scaled)
        direction = scaled + _ratios(size, last_size) * direction
    return np.asarray(solution)


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _ratios(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-20)
