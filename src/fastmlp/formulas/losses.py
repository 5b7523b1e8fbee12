"""Losses. A row's loss is the sum of one term per output, and the cost is the mean over rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from fastmlp.formulas.activations import IDENTITY, SOFTMAX, Activation, log_softmax, sigmoid
from fastmlp.formulas.namespace import Formula, Namespace, Numbers

# (xp, outputs, y, *parameters) -> (terms, their derivatives with respect to the outputs)
Scorer: TypeAlias = Callable[..., tuple[Numbers, Numbers]]
SMALLEST = 1e-37  # stands in for 0 under a logarithm that 0 multiplies


@dataclass(frozen=True)
class Loss:
    """A loss of your own. A network with one runs on the array engine, and cannot be saved.

    Parameters
    ----------
    name : what messages call it.
    value : `value(xp, a, y, *parameters)`, each output's term, as arithmetic over the namespace `xp`.
    derivative : takes the same, and gives the term's derivative with respect to the output a.
    parameters : numbers that both are given.
    output : the activation that a network with this loss ends in, unless it names another.

    Examples
    --------
    >>> from fastmlp import Network
    >>> quartic = Loss("quartic", lambda xp, a, y: (a - y) ** 4, lambda xp, a, y: 4 * (a - y) ** 3)
    >>> Network([1, 1], loss=quartic, init="zeros").cost([[1]], [2])
    16.0
    """

    name: str
    value: Formula | None = None
    derivative: Formula | None = None
    parameters: tuple[float, ...] = ()
    output: str = "identity"

    @property
    def is_built_in(self) -> bool:
        known = LOSSES.get(self.name)
        return known is not None and (known.value, known.derivative) == (self.value, self.derivative)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_built_in:
            return built_in_loss, (self.name, self.parameters)
        return Loss, (self.name, self.value, self.derivative, self.parameters, self.output)


def built_in_loss(name: str, parameters: tuple[float, ...]) -> Loss:
    with_parameter: dict[str, Callable[..., Loss]] = {"huber": huber, "quantile": quantile}
    return with_parameter[name](*parameters) if parameters else LOSSES[name]


def _huber(xp: Namespace, a: Numbers, y: Numbers, delta: Numbers) -> Numbers:
    gap = xp.abs(a - y)
    return xp.where(gap < delta, 0.5 * gap * gap, delta * (gap - 0.5 * delta))


def _quantile_slope(xp: Namespace, a: Numbers, y: Numbers, level: Numbers) -> Numbers:
    return xp.where(a > y, 1 - level, xp.where(a < y, -level, 0.0))


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("quadratic", lambda xp, a, y: (a - y) * (a - y), lambda xp, a, y: 2 * (a - y)),
        Loss("absolute", lambda xp, a, y: xp.abs(a - y), lambda xp, a, y: 2 * _quantile_slope(xp, a, y, 0.5)),
        Loss("huber", _huber, lambda xp, a, y, delta: xp.maximum(xp.minimum(a - y, delta), -delta), (1.0,)),
        Loss("quantile", lambda xp, a, y, level: (a - y) * _quantile_slope(xp, a, y, level), _quantile_slope, (0.5,)),
        # These two are written in terms of z, in FUSED.
        Loss("cross_entropy", output="softmax"),
        Loss("poisson", output="exp"),
        Loss("ctc", output="softmax"),  # of a whole row of positions: see `ctc.py`
    )
}
# Σ y·a has the derivative y, so a one-hot y carries one row of the Jacobian back through the network.
PROJECTION = Loss("projection", lambda xp, a, y: a * y, lambda xp, a, y: y)


def huber(delta: float = 1.0) -> Loss:
    """The Huber loss: half the squared error near the target, and linear further out.

    Parameters
    ----------
    delta : the error at which it turns linear.

    Returns
    -------
    A `Loss` for a `Network`.

    Examples
    --------
    >>> from fastmlp import Network
    >>> Network([1, 1], loss=huber(1), init="zeros").cost([[1]], [10])
    9.5
    """
    if not 0 < delta < float("inf"):
        raise ValueError(f"the Huber loss needs a delta above 0, not {delta}")
    return replace(LOSSES["huber"], parameters=(float(delta),))


def quantile(level: float = 0.5) -> Loss:
    """The pinball loss, with which a network learns a quantile of its target.

    Parameters
    ----------
    level : the quantile, between 0 and 1. The median is 0.5.

    Returns
    -------
    A `Loss` for a `Network`.

    Examples
    --------
    >>> from fastmlp import Network
    >>> Network([1, 1], loss=quantile(0.75), init="zeros").cost([[1]], [4])
    3.0
    """
    if not 0 < level < 1:
        raise ValueError(f"a quantile lies between 0 and 1, not at {level}")
    return replace(LOSSES["quantile"], parameters=(float(level),))


def _softmax_cross_entropy(xp: Namespace, z: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
    log_a = log_softmax(xp, z)
    return -y * log_a, xp.exp(log_a) - y


def _sigmoid_cross_entropy(xp: Namespace, z: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
    return xp.maximum(z, 0) - y * z + xp.log1p(xp.exp(-xp.abs(z))), sigmoid(xp, z) - y


def _half_poisson_deviance(xp: Namespace, z: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
    a = xp.exp(z)
    return y * (xp.log(xp.maximum(y, SMALLEST)) - z) + a - y, a - y


# A logarithm undoes these output activations, so the pair is exact in z where a would round to 0 or 1.
FUSED: dict[tuple[str, str], Scorer] = {
    ("cross_entropy", "softmax"): _softmax_cross_entropy,
    ("cross_entropy", "sigmoid"): _sigmoid_cross_entropy,
    ("poisson", "exp"): _half_poisson_deviance,
}


class Objective(NamedTuple):
    """A loss joined to an output activation: the last layer applies `activation`, then `score` takes over."""

    name: str
    activation: Activation
    score: Scorer
    parameters: tuple[float, ...]


def _of_whole_rows(xp: Namespace, z: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
    raise TypeError("the CTC loss has no term for each output, so each engine works through a row itself")


CTC = Objective("ctc", IDENTITY, _of_whole_rows, ())


def objective(loss: Loss, output: Activation) -> Objective:
    if loss == LOSSES["ctc"]:
        if output is not SOFTMAX:
            raise ValueError(f"the CTC loss needs a softmax output, not {output.name}")
        return CTC
    if loss.value is None or loss.derivative is None:
        return _fused_objective(loss, output)
    value = loss.value
    derivative = loss.derivative

    def score(xp: Namespace, a: Numbers, y: Numbers, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        return value(xp, a, y, *parameters), derivative(xp, a, y, *parameters)

    def score_softmax(xp: Namespace, z: Numbers, y: Numbers, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        a = SOFTMAX.value(xp, z)
        terms, slope = score(xp, a, y, *parameters)
        return terms, SOFTMAX.derivative(xp, a, slope)

    if output is SOFTMAX:
        return Objective(f"softmax_{loss.name}", IDENTITY, score_softmax, loss.parameters)
    return Objective(loss.name, output, score, loss.parameters)


def _fused_objective(loss: Loss, output: Activation) -> Objective:
    outputs = [name for loss_name, name in FUSED if loss_name == loss.name]
    if not outputs:
        raise ValueError(f"the loss {loss.name!r} needs both a value and a derivative")
    if output.name not in outputs:
        raise ValueError(f"the {loss.name} loss needs a {' or '.join(outputs)} output, not {output.name}")
    return Objective(f"{output.name}_{loss.name}", IDENTITY, FUSED[loss.name, output.name], ())


def built_in_objectives() -> dict[str, Objective]:
    """Every way in which a built-in loss can score a layer."""
    plain = [loss for loss in (*LOSSES.values(), PROJECTION) if loss.value]
    joined = [objective(loss, output) for loss in plain for output in (IDENTITY, SOFTMAX)]
    joined += [Objective(f"{output}_{loss}", IDENTITY, score, ()) for (loss, output), score in FUSED.items()]
    return {each.name: each for each in joined}
