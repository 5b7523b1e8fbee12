"""Temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017): one factor on the logits makes probabilities honest."""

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
    return np.log(np.maximum(outputs, np.finfo(net.dtype).tiny))


def log_probabilities(logits: Array, temperature: float) -> Array:
    """Of the mean over the views."""
    return np.asarray(logsumexp(log_softmax(logits / temperature, axis=2), axis=0) - np.log(len(logits)))


def best_temperature(logits: Array, labels: Array) -> float:
    """The one with the least log loss. As in Platt's method, n right answers earn a trust of only 1 − 1/(n + 2)."""
    doubt = 1 / (len(labels) + 2)

    def loss(log_temperature: float) -> float:
        logs = log_probabilities(logits, np.exp(log_temperature))
        return float(-(1 - doubt) * logs[np.arange(len(labels)), labels].mean() - doubt * logs.mean())

    bounds = np.log([MIN_TEMPERATURE, MAX_TEMPERATURE])
    return float(np.exp(minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-3}).x))


def divide_logits(net: Network, temperature: float) -> None:
    net.weights[-1][:] /= temperature
    net.biases[-1][:] /= temperature
