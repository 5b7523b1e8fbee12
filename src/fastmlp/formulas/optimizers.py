"""Optimizers: how a gradient g changes a parameter p."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple, TypeAlias

from fastmlp.formulas.namespace import Namespace, Numbers

State: TypeAlias = tuple[Numbers, ...]


class Settings(NamedTuple):
    """The numbers of one step. `beta1` is also SGD's momentum."""

    rate: Numbers
    epsilon: Numbers
    beta1: Numbers
    beta2: Numbers
    one_minus_beta1: Numbers  # subtracted in float64: 1 - 0.999 keeps only four digits in float32
    one_minus_beta2: Numbers
    l2: Numbers
    decay: Numbers


class Rule(NamedTuple):
    """`change(xp, g, state, settings)` returns what to add to p, or None, and the new state."""

    name: str
    states: int
    change: Callable[[Namespace, Numbers, State, Settings], tuple[Numbers, State]]


def _descend(xp: Namespace, g: Numbers, state: State, s: Settings) -> tuple[Numbers, State]:
    return -s.rate * g, ()


def _momentum(xp: Namespace, g: Numbers, state: State, s: Settings) -> tuple[Numbers, State]:
    velocity = s.beta1 * state[0] - s.rate * g
    return velocity, (velocity,)


def _nesterov(xp: Namespace, g: Numbers, state: State, s: Settings) -> tuple[Numbers, State]:
    velocity, state = _momentum(xp, g, state, s)
    return _momentum(xp, g, state, s)[0], (velocity,)


def _adam(xp: Namespace, g: Numbers, state: State, s: Settings) -> tuple[Numbers, State]:
    mean = s.beta1 * state[0] + s.one_minus_beta1 * g
    square = s.beta2 * state[1] + s.one_minus_beta2 * g * g
    return -s.rate * (mean / (xp.sqrt(square) + s.epsilon)), (mean, square)


def _accumulate(xp: Namespace, g: Numbers, state: State, s: Settings) -> tuple[Numbers, State]:
    return None, (state[0] + g,)


RULES = {
    rule.name: rule
    for rule in (
        Rule("descend", 0, _descend),
        Rule("momentum", 1, _momentum),
        Rule("nesterov", 1, _nesterov),
        Rule("adam", 2, _adam),
        Rule("accumulate", 1, _accumulate),  # leaves p alone and sums the gradient in its state
    )
}


def update(
    xp: Namespace, rule: Rule, p: Numbers, g: Numbers, state: State, s: Settings, regularised: bool
) -> tuple[Numbers, State]:
    """The new p (None if the rule leaves it) and state. L2 joins the gradient; decay shrinks p directly."""
    change, state = rule.change(xp, g + s.l2 * p if regularised else g, state, s)
    if change is None:
        return None, state
    return p + (change - s.decay * p if regularised else change), state


def _require(name: str, value: float, low: float, high: float, low_allowed: bool = True) -> None:
    if not (low <= value < high and (low_allowed or value > low)):
        limit = "" if high == inf else f" and below {high}"
        raise ValueError(f"{name} must be {'at least' if low_allowed else 'above'} {low}{limit}, not {value}")


@dataclass(frozen=True)
class SGD:
    """Stochastic gradient descent: v ← momentum·v − rate·g, then p ← p + v.

    Parameters
    ----------
    rate : the learning rate.
    momentum : the share of the last step that the next one keeps.
    nesterov : whether p gets momentum·v − rate·g instead of v.

    Examples
    --------
    >>> from fastmlp import Network, train
    >>> net = Network([1, 1], init="zeros")
    >>> history = train(net, [[1]], [1], optimizer=SGD(0.25), epochs=2)
    >>> history.loss
    [1.0, 0.0]
    """

    rate: float = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def __post_init__(self) -> None:
        _require("the rate", self.rate, 0, inf)
        if not 0 <= self.momentum <= 1:
            raise ValueError(f"momentum must lie between 0 and 1, not at {self.momentum}")

    @property
    def rule(self) -> Rule:
        return RULES["descend" if not self.momentum else "nesterov" if self.nesterov else "momentum"]

    def settings(self, rates: Numbers, steps: Numbers) -> Settings:
        """The settings of the steps numbered `steps` (from 1), given their scheduled rates."""
        return Settings(rates, 0.0, self.momentum, 0.0, 0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Adam:
    """Adam: p ← p − rate·m̂ / (√v̂ + epsilon), with m̂ and v̂ the bias-corrected running means of g and g².

    Parameters
    ----------
    rate : the learning rate.
    beta1, beta2 : the shares of the two means that each step keeps.
    epsilon : keeps the divisor above zero.

    Examples
    --------
    >>> Adam(0.01)
    Adam(rate=0.01, beta1=0.9, beta2=0.999, epsilon=1e-08)
    """

    rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        _require("the rate", self.rate, 0, inf)
        _require("beta1", self.beta1, 0, 1)
        _require("beta2", self.beta2, 0, 1)
        _require("epsilon", self.epsilon, 0, inf, low_allowed=False)

    @property
    def rule(self) -> Rule:
        return RULES["adam"]

    def settings(self, rates: Numbers, steps: Numbers) -> Settings:
        # Both bias corrections fold into the rate and epsilon, which saves two divisions per weight.
        root = (1 - self.beta2**steps) ** 0.5
        rates = rates * root / (1 - self.beta1**steps)
        return Settings(rates, self.epsilon * root, self.beta1, self.beta2, 1 - self.beta1, 1 - self.beta2, 0.0, 0.0)


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam with weight decay: each step also shrinks the weights by rate·weight_decay.

    Parameters
    ----------
    rate, beta1, beta2, epsilon : as for `Adam`.
    weight_decay : the strength of the decay, which spares biases and scales.

    Examples
    --------
    >>> AdamW(0.01, weight_decay=0.05).weight_decay
    0.05
    """

    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("weight_decay", self.weight_decay, 0, inf)

    def settings(self, rates: Numbers, steps: Numbers) -> Settings:
        return super().settings(rates, steps)._replace(decay=rates * self.weight_decay)


Optimizer: TypeAlias = SGD | Adam
