"""Check the estimators' parameters, and turn them into fastmlp's own objects."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.formulas.activations import ACTIVATIONS, Activation
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.optimizers import SGD, Adam, Optimizer, Settings
from fastmlp.training.batches import TrustedShuffler

HIDDEN_ACTIVATIONS = {**ACTIVATIONS, "logistic": ACTIVATIONS["sigmoid"]}
OPTIONS = {
    "solver": ("lbfgs", "sgd", "adam"),
    "learning_rate": ("constant", "invscaling", "adaptive", "cosine", "one_cycle"),
    "loss": ("squared_error", "poisson", "absolute_error", "huber", "quantile"),
    "precision": (None, "float32", "float64", "bfloat16", "auto"),
}
# Each range is (lowest, highest, brackets).
RANGES = {
    "alpha": (0, math.inf, "[)"),
    "learning_rate_init": (0, math.inf, "()"),
    "power_t": (0, math.inf, "[)"),
    "tol": (0, math.inf, "[)"),
    "momentum": (0, 1, "[]"),
    "validation_fraction": (0, 1, "[)"),
    "beta_1": (0, 1, "[)"),
    "beta_2": (0, 1, "[)"),
    "epsilon": (0, math.inf, "()"),
    "n_iter_no_change": (1, math.inf, "[]"),
}
FLAGS = ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping")
# What a run is built from. Training follows a change in any of them.
NETWORK_SETTINGS = ("activation", "dropout", "precision", "loss", "delta", "quantile", "out_activation_")
OPTIMIZER_SETTINGS = ("solver", "learning_rate_init", "momentum", "nesterovs_momentum", "beta_1", "beta_2", "epsilon")
RUN_SETTINGS = ("alpha", "batch_size", "n_jobs", "learning_rate", "hidden_layer_sizes", "random_state")
SETTINGS = (*NETWORK_SETTINGS, *OPTIMIZER_SETTINGS, *RUN_SETTINGS)
CHANGED_IN_PLACE = (list, np.ndarray)


def check_parameters(mlp: BaseEstimator) -> None:
    def refuse(name: str, wanted: str) -> ValueError:
        return ValueError(
            f"The {name!r} parameter of {type(mlp).__name__} must be {wanted}. Got {getattr(mlp, name)!r} instead."
        )

    for name, options in OPTIONS.items():
        if vars(mlp).get(name, options[0]) not in options:
            raise refuse(name, f"one of {options}")
    for name, (low, high, (left, right)) in RANGES.items():  # type: ignore[str-unpack]
        value: Any = getattr(mlp, name)
        at_closed_end = (value, left) == (low, "[") or (value, right) == (high, "]")
        if not (isinstance(value, Real) and (low < float(value) < high or at_closed_end)):
            raise refuse(name, f"a number in the range {left}{low}, {high}{right}")
    for name in FLAGS:
        if not isinstance(getattr(mlp, name), bool | np.bool_):
            raise refuse(name, "True or False")
    for name in ("max_iter", "max_fun"):
        checks.whole_number(name, getattr(mlp, name))
    if mlp.solver == "lbfgs" and (np.any(mlp.dropout) or mlp.precision == "bfloat16"):
        raise ValueError("solver='lbfgs' needs exact gradients, so it takes neither dropout nor bfloat16")


def hidden_sizes(mlp: BaseEstimator) -> list[int]:
    sizes = mlp.hidden_layer_sizes
    return [checks.whole_number("hidden_layer_sizes", size) for size in ([sizes] if np.ndim(sizes) == 0 else sizes)]


def hidden_activations(mlp: BaseEstimator, layers: int) -> list[Activation]:
    shared = isinstance(mlp.activation, str | Activation)
    named = [
        each if isinstance(each, Activation) else checks.choose("activation", each, HIDDEN_ACTIVATIONS)
        for each in ([mlp.activation] if shared else mlp.activation)
    ]
    if not shared and len(named) != layers:
        raise ValueError(f"{layers} hidden layers need one activation each, not {len(named)}")
    return named * layers if shared else named


def settings(mlp: BaseEstimator) -> list[Any]:
    """The values of `SETTINGS`, in a form that can be kept and compared."""
    values = map(vars(mlp).get, SETTINGS)
    return [np.array(value, object).tolist() if isinstance(value, CHANGED_IN_PLACE) else value for value in values]


def has_settings(mlp: BaseEstimator, kept: list[Any] | None) -> bool:
    try:
        return list(map(vars(mlp).get, SETTINGS)) == kept  # which `partial_fit` can afford each time
    except ValueError:  # one is an array
        return settings(mlp) == kept


def changed_settings(before: list[Any], now: list[Any]) -> set[str]:
    return {name for name, old, new in zip(SETTINGS, before, now, strict=True) if old != new}


def batch_size(mlp: BaseEstimator) -> int:
    size = mlp.batch_size
    return 200 if isinstance(size, str) and size == "auto" else checks.whole_number("batch_size", size)


@dataclass(frozen=True)
class UncorrectedAdam(Adam):
    """scikit-learn adds epsilon to the root before correcting its bias."""

    def settings(self, rates: Numbers, steps: Numbers) -> Settings:
        rate, _, *rest = super().settings(rates, steps)
        return Settings(rate, self.epsilon, *rest)


def optimizer(mlp: BaseEstimator) -> Optimizer:
    if mlp.solver == "sgd":
        return SGD(mlp.learning_rate_init, mlp.momentum, mlp.nesterovs_momentum)
    return UncorrectedAdam(mlp.learning_rate_init, mlp.beta_1, mlp.beta_2, mlp.epsilon)


def draw_parameters(random: np.random.RandomState, weights: list[Any], biases: list[Any], logistic: list[bool]) -> None:
    """Glorot's uniform start for weights and biases alike, drawn in scikit-learn's order."""
    for W, b, narrow in zip(weights, biases, logistic, strict=True):
        bound = math.sqrt((2.0 if narrow else 6.0) / sum(W.shape))
        W.T[:] = random.uniform(-bound, bound, W.T.shape)
        b[:] = random.uniform(-bound, bound, b.shape)


class RepeatedShuffle(TrustedShuffler):
    """scikit-learn's row order: each epoch shuffles the last one's, and each call of `fit` starts afresh."""

    def __init__(self, random: np.random.RandomState, rows: int) -> None:
        self.random = random
        self.order = np.arange(rows)

    def __call__(self, rows: int, first: int, epochs: int) -> Array:
        assert epochs == 1, "the estimators look at every epoch"
        self.random.shuffle(self.order)
        return self.order
