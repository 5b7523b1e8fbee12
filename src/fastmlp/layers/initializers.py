"""Random starting parameters."""

import math
from collections.abc import Callable
from numbers import Real
from typing import TypeAlias

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, Shape
from fastmlp.formulas.activations import Activation

# (rng, the weights' shape, activation) -> (weights, biases)
Initializer: TypeAlias = Callable[[np.random.Generator, Shape, Activation], tuple[Array, Array]]


def scaled(rng: np.random.Generator, shape: Shape, activation: Activation) -> tuple[Array, Array]:
    """Normal weights that keep the size of a signal from layer to layer (LeCun; He for ReLU), and zero biases."""
    return rng.normal(0, activation.gain / math.sqrt(math.prod(shape[1:])), shape), np.zeros(shape[0])


def glorot(rng: np.random.Generator, shape: Shape, activation: Activation) -> tuple[Array, Array]:
    places = math.prod(shape[1:-1])  # in a filter
    limit = math.sqrt(6 / (places * (shape[0] + shape[-1])))
    return rng.uniform(-limit, limit, shape), np.zeros(shape[0])


def zeros(rng: np.random.Generator, shape: Shape, activation: Activation) -> tuple[Array, Array]:
    return np.zeros(shape), np.zeros(shape[0])


def normal(deviation: float) -> Initializer:
    """Weights and biases alike from N(0, deviation²), as in the textbooks."""
    if not 0 <= deviation < math.inf:
        raise ValueError(f"a number given as init is a standard deviation, so it cannot be {deviation}")
    return lambda rng, shape, activation: (rng.normal(0, deviation, shape), rng.normal(0, deviation, shape[0]))


def initializer(init: str | float | Initializer) -> Initializer:
    if callable(init):
        return init
    if isinstance(init, Real):
        return normal(float(init))
    return checks.choose("init", init, {"scaled": scaled, "glorot": glorot, "normal": normal(1), "zeros": zeros})
