"""Temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017): one factor on the logits makes probabilities honest."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from fastmlp.core.arrays import Array
from fastmlp.features.pixels import ImageSpec
from fastmlp.network import Network

MIN_TEMPERATURE = 1 / 4
MAX_TEMPERATURE = 50


def view_logits(net: Network, spec: ImageSpec, rows: Array, threads: int | None) -> Array:
    """Of the shape (views, rows, classes), for a network that ends in softmax."""
    outputs = np.array([net(view, threads=threads) for view in spec.views(rows)], np.float64)
    return np.asarray(np.log(np.maximum(outputs, np.finfo(net.dtype).tiny)))


def log_probabilities(logits: Array, temperature: float) -> Array:
    """Of the mean over the views."""
    return np.asarray(logsumexp(log_softmax(logits / temperature, axis=2), axis=0) - np.log(len(logits)))


def best_temperature(logits: Array, labels: Array) -> float:
    """The one with the least log loss. As in Platt's method, n right answers earn a trust of only 1 − 1/(n + 2)."""
    doubt = 1 / (len(labels) + 2)

    def loss(temperature: float) -> float:
        logs = log_probabilities(logits, temperature)
        return float(-(1 - doubt) * logs[np.arange(len(labels)), labels].mean() - doubt * logs.mean())

    return _least(loss)


def honest_temperature(logits: Array, labels: Array) -> float:
    """The best one whose mean confidence is within a standard error of the accuracy.

    Wrong labels make the log loss prefer so high a temperature that the answers are surer than they say.
    """
    right = np.count_nonzero(log_probabilities(logits, 1).argmax(axis=1) == labels)
    accuracy = (right + 1) / (len(labels) + 2)
    error = np.sqrt(accuracy * (1 - accuracy) / len(labels))

    def confidence(temperature: float) -> float:
        return float(np.exp(log_probabilities(logits, temperature).max(axis=1)).mean())

    best = best_temperature(logits, labels)
    found = confidence(best)
    wanted = np.clip(found, accuracy - error, accuracy + error)
    return best if wanted == found else _least(lambda temperature: abs(confidence(temperature) - wanted))


def _least(cost: Callable[[float], float]) -> float:
    bounds = np.log([MIN_TEMPERATURE, MAX_TEMPERATURE])
    found = minimize_scalar(lambda log: cost(np.exp(log)), bounds=bounds, method="bounded", options={"xatol": 1e-3})
    return float(np.exp(found.x))


def divide_logits(net: Network, temperature: float) -> None:
    net.weights[-1][:] /= temperature
    net.biases[-1][:] /= temperature
