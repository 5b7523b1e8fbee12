"""A network with no hidden layer has one best set of weights: those of least squares, or of logistic regression."""

from collections.abc import Callable, Iterable

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from fastmlp.core.arrays import Array, Inputs
from fastmlp.engines.contract import Examples
from fastmlp.network import Network

MAX_WHITENED = 2000  # inputs; more are only scaled, and take more iterations
MAX_ITERATIONS = 500
NEGLIGIBLE = 1e-11  # the variance of a direction that is no more than the rounding of the inputs to float32
LOGISTIC_PENALTY = 0.01  # for all rows together: it keeps the weights finite where a plane separates the classes

Pieces = Callable[[], Iterable[Examples]]


def solve(net: Network, pieces: Pieces) -> float:
    """Give the network those weights, and return its cost.

    L-BFGS works on whitened inputs, where least squares takes one step and logistic regression a few dozen.
    """
    inputs, outputs = net.sizes
    mass, means, scales, rotation = _whitening(pieces, inputs)
    classifies = net.architecture.loss.name == "cross_entropy"
    penalty = LOGISTIC_PENALTY * classifies

    def unpacked(flat: Array) -> tuple[Array, Array]:
        whitened = flat[outputs:].reshape(-1, outputs)
        W = scales[:, None] * (rotation @ whitened)
        return W, flat[:outputs] - means @ W

    def cost_and_gradient(flat: Array) -> tuple[float, Array]:
        W, b = unpacked(flat)
        cost = penalty / 2 * (W**2).sum()
        for_W = penalty * W
        for_b = np.zeros(outputs)
        for piece in pieces():
            losses, slopes = (_cross_entropy if classifies else _squares)(piece.X @ W + b, piece.Y)
            weights = _weights(piece)
            cost += weights @ losses
            for_W += piece.X.T @ (weights[:, None] * slopes)
            for_b += weights @ slopes
        whitened = rotation.T @ (scales[:, None] * (for_W - np.outer(means, for_b)))
        return cost / mass, np.r_[for_b, whitened.ravel()] / mass

    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-14, "gtol": 1e-7}
    start = np.zeros((rotation.shape[1] + 1) * outputs)
    found = scipy.optimize.minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    W, b = unpacked(found.x)
    net.weights = [W.T]
    net.biases = [b]
    return float(found.fun)


def _whitening(pieces: Pieces, inputs: int) -> tuple[float, Array, Array, Inputs]:
    """The rows' total weight, the inputs' means and reciprocal spreads, and a matrix that undoes their correlations."""
    is_narrow = inputs <= MAX_WHITENED
    mass = 0.0
    sums = np.zeros(inputs)
    squares = np.zeros(inputs)
    products = np.zeros((inputs, inputs) if is_narrow else 0)
    for piece in pieces():
        weights = _weights(piece)
        weighted = piece.X * weights[:, None]
        mass += weights.sum()
        sums += weighted.sum(axis=0)
        squares += (weighted * piece.X).sum(axis=0)
        if is_narrow:
            products += weighted.T @ piece.X
    means = sums / mass
    variances = squares / mass - means**2
    varies = variances > NEGLIGIBLE * squares / mass
    scales = varies / np.sqrt(np.where(varies, variances, 1))
    if not is_narrow:
        return mass, means, scales, scipy.sparse.eye_array(inputs, format="csr")
    strengths, directions = np.linalg.eigh((products / mass - np.outer(means, means)) * np.outer(scales, scales))
    kept = strengths > NEGLIGIBLE
    return mass, means, scales, directions[:, kept] / np.sqrt(strengths[kept])


def _weights(piece: Examples) -> Array:
    return np.ones(len(piece.Y)) if piece.weights is None else piece.weights.astype(np.float64)


def _squares(outputs: Array, Y: Array) -> tuple[Array, Array]:
    """Each row's loss, and its derivatives."""
    errors = outputs - Y
    return (errors**2).sum(axis=1), 2 * errors


def _cross_entropy(logits: Array, classes: Array) -> tuple[Array, Array]:
    logs = scipy.special.log_softmax(logits, axis=1)
    rows = np.arange(len(classes))
    slopes = np.exp(logs)
    slopes[rows, classes] -= 1
    return -logs[rows, classes], slopes
