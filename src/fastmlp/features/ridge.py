"""Ridge regression on a sparse design, for many subsets of its rows at once."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.normal_equations import RIGHT_HAND_SIDES, SparseDesign, side_by_side

ITERATIONS = 25
TOLERANCE = 1e-4  # of the squared residual
PENALTIES = np.array([0.1, 0.3, 1.0, 3.0, 10.0], np.float32)


def ridge(design: SparseDesign, Y: Array, weights: Array, penalties: Array) -> Array:
    """Coefficients (fits, inputs, outputs). `weights` is (rows, fits), and `penalties` has one for each fit."""
    fits = weights.shape[1]
    outputs = Y.shape[1]
    coefficients = np.empty((fits, design.width, outputs), np.float32)
    for start in range(0, fits * outputs, RIGHT_HAND_SIDES):
        systems = np.arange(start, start + RIGHT_HAND_SIDES).clip(max=fits * outputs - 1)  # the last fills up
        fit, output = np.divmod(systems, outputs)
        own_weights = weights.take(fit, axis=1)
        weighted = Y.take(output, axis=1)
        weighted *= own_weights
        coefficients[fit, :, output] = _conjugate_gradients(design, weighted, own_weights, penalties[fit]).T
    return coefficients


def best_penalty(design: SparseDesign, Y: Array, weights: Array, is_held: Array) -> float:
    """The one with the least error on the held rows."""
    learning = np.tile((weights * ~is_held)[:, None], len(PENALTIES))
    fits = ridge(design, Y, learning, PENALTIES)
    errors = [(weights * is_held) @ ((design @ fit - Y) ** 2).sum(axis=1) for fit in fits]
    return float(PENALTIES[np.argmin(errors)])


def _conjugate_gradients(design: SparseDesign, weighted: Array, weights: Array, penalties: Array) -> Array:
    """Solves (Dᵀ W D + λ) x = Dᵀ W y for each column of `weighted`, which is W y.

    The root of the diagonal is the preconditioner. The whole diagonal would fit the rarest inputs first, which a run
    that stops early could not take back.
    """
    solution = side_by_side(design.width)
    scales = 1 / np.sqrt(design.normal_product(solution, weights, weights, power=2) + penalties)
    residual = design.normal_product(solution, weights, weighted)
    no_offsets = side_by_side(design.rows)
    direction = np.multiply(scales, residual, out=side_by_side(design.width))
    size = _dots(residual, direction)
    goal = TOLERANCE * size
    for _ in range(ITERATIONS):
        if (size <= goal).all():
            break
        image = design.normal_product(direction, weights, no_offsets)
        image += penalties * direction
        step = _ratios(size, _dots(direction, image))
        solution += step * direction
        residual -= step * image
        scaled = scales * residual
        last_size = size
        size = _dots(residual, scaled)
        direction *= _ratios(size, last_size)
        direction += scaled
    return solution


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _ratios(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-20)
