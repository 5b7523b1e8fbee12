"""Check the estimators' parameters, and turn them into fastmlp's own objects."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.formulas.activations import ACTIVATIONS, Activation
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.optimizers import SGD, Adam, Optimizer, Settings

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
CHANGED_IN_PLACE = (list, np.ndarray)


def check_parameters(model: Any) -> None:
    def refuse(name: str, wanted: str) -> ValueError:
        return ValueError(
            f"The {name!r} parameter of {type(model).__name__} must be {wanted}. Got {getattr(model, name)!r} instead."
        )

    for name, options in OPTIONS.items():
        if vars(model).get(name, options[0]) not in options:
            raise refuse(name, f"one of {options}")
    for name, (low, high, (left, right)) in RANGES.items():  # type: ignore[str-unpack]
        value: Any = getattr(model, name)
        at_closed_end = (value, left) == (low, "[") or (value, right) == (high, "]")
        if not (isinstance(value, Real) and (low < float(value) < high or at_closed_end)):
            raise refuse(name, f"a number in the range {left}{low}, {high}{right}")
    for name in FLAGS:
        if not isinstance(getattr(model, name), bool | np.bool_):
            raise refuse(name, "True or False")
    for name in ("max_iter", "max_fun"):
        checks.whole_number(name, getattr(model, name))
    if model.solver == "lbfgs" and (np.any(model.dropout) or model.precision == "bfloat16"):
        raise ValueError("solver='lbfgs' needs exact gradients, so it takes neither dropout nor bfloat16")


def hidden_sizes(model: Any) -> list[int]:
    sizes = model.hidden_layer_sizes
    return [checks.whole_number("hidden_layer_sizes", size) for size in ([sizes] if np.ndim(sizes) == 0 else sizes)]


def hidden_activations(model: Any, layers: int) -> list[Activation]:
    shared = isinstance(model.activation, str | Activation)
    named = [
        each if isinstance(each, Activation) else checks.choose("activation", each, HIDDEN_ACTIVATIONS)
        for each in ([model.activation] if shared else model.activation)
    ]
    if not shared and len(named) != layers:
        raise ValueError(f"{layers} hidden layers need one activation each, not {len(named)}")
    return named * layers if shared else named


def network_settings(model: Any) -> tuple[Any, ...]:
    """The parameters that shape the network and its step, in a form that can be compared."""
    values = map(model.__dict__.get, ("activation", "dropout", "precision", "loss", "delta", "quantile"))
    return tuple([tuple(value) if isinstance(value, CHANGED_IN_PLACE) else value for value in values])


def batch_size(model: Any) -> int:
    size = model.batch_size
    return 200 if isinstance(size, str) and size == "auto" else checks.whole_number("batch_size", size)


@dataclass(frozen=True)
class UncorrectedAdam(Adam):
    """scikit-learn adds epsilon to the root before correcting its bias."""

    def settings(self, rates: Numbers, steps: Numbers) -> Settings:
        rate, _, *rest = super().settings(rates, steps)
        return Settings(rate, self.epsilon, *rest)


def optimizer(model: Any) -> Optimizer:
    if model.solver == "sgd":
        return SGD(model.learning_rate_init, model.momentum, model.nesterovs_momentum)
    return UncorrectedAdam(model.learning_rate_init, model.beta_1, model.beta_2, model.epsilon)


def draw_parameters(random: np.random.RandomState, weights: list[Any], biases: list[Any], logistic: list[bool]) -> None:
    """Glorot's uniform start for weights and biases alike, drawn in scikit-learn's order."""
    for W, b, narrow in zip(weights, biases, logistic, strict=True):
        bound = math.sqrt((2.0 if narrow else 6.0) / sum(W.shape))
        W.T[:] = random.uniform(-bound, bound, W.T.shape)
        b[:] = random.uniform(-bound, bound, b.shape)


class RepeatedShuffle:
    """scikit-learn's row order: each epoch shuffles the last one's, and each call of `fit` starts afresh."""

    def __init__(self, random: np.random.RandomState) -> None:
        self.random = random
        self.order: Any = None

    def __call__(self, rows: int, epochs: int) -> Any:
        assert epochs == 1, "the estimators look at every epoch"
        if self.order is None:
            self.order = np.arange(rows)
        self.random.shuffle(self.order)
        return self.order
