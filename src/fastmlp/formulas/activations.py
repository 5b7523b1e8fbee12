"""Activations: a = σ(z), each beside its derivative σ'(z). To add one, add it to `ACTIVATIONS`."""

from dataclasses import dataclass
from typing import Any

from fastmlp.formulas.namespace import Formula, Namespace, Numbers

LEAK = 0.01
# Klambauer et al. (2017): the two constants that keep a layer's mean at 0 and its variance at 1.
SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772


@dataclass(frozen=True)
class Activation:
    """An activation of your own, a = σ(z). A network with one runs on the array engine, and cannot be saved.

    Parameters
    ----------
    name : what messages call it.
    value : `value(xp, z)`, as arithmetic over the namespace `xp`. Each a must depend on its own z alone.
    derivative : `derivative(xp, z, a)`, which gives σ'(z).
    gain : scales the random starting weights, whose variance is gain² / inputs.

    Examples
    --------
    >>> from fastmlp import Network
    >>> softsign = Activation("softsign", lambda xp, z: z / (1 + xp.abs(z)), lambda xp, z, a: (1 - xp.abs(a)) ** 2)
    >>> Network([4, 8, 1], softsign)
    Network([4, 8, 1], activation=['softsign', 'identity'], loss='quadratic')
    """

    name: str
    value: Formula
    derivative: Formula
    gain: float = 1.0

    def __reduce__(self) -> tuple[Any, ...]:
        # A built-in one is pickled and copied by name: the compiled engine knows it by identity.
        if BY_NAME.get(self.name) is self:
            return _built_in, (self.name,)
        return Activation, (self.name, self.value, self.derivative, self.gain)


def _built_in(name: str) -> Activation:
    return BY_NAME[name]


def sigmoid(xp: Namespace, z: Numbers) -> Numbers:
    return 1 / (1 + xp.exp(-z))


def log_softmax(xp: Namespace, z: Numbers) -> Numbers:
    shifted = z - xp.row_max(z)
    return shifted - xp.log(xp.row_sum(xp.exp(shifted)))


def softmax(xp: Namespace, z: Numbers) -> Numbers:
    powers = xp.exp(z - xp.row_max(z))
    return powers / xp.row_sum(powers)


def softmax_pull_back(xp: Namespace, a: Numbers, slope: Numbers) -> Numbers:
    """Turn ∂C/∂a into ∂C/∂z. Every output depends on every z, so there is no σ' to multiply by."""
    return a * (slope - xp.row_sum(a * slope))


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("identity", lambda xp, z: z, lambda xp, z, a: 1.0),
        Activation("relu", lambda xp, z: xp.maximum(z, 0), lambda xp, z, a: xp.where(z > 0, 1.0, 0.0), gain=2**0.5),
        Activation("sigmoid", sigmoid, lambda xp, z, a: a * (1 - a)),
        Activation("tanh", lambda xp, z: xp.tanh(z), lambda xp, z, a: 1 - a**2),
        Activation(
            "leaky_relu",
            lambda xp, z: xp.where(z > 0, z, LEAK * z),
            lambda xp, z, a: xp.where(z > 0, 1.0, LEAK),
            gain=2**0.5,
        ),
        Activation(
            "selu",
            lambda xp, z: SELU_SCALE * xp.where(z > 0, z, SELU_ALPHA * xp.expm1(xp.minimum(z, 0))),
            lambda xp, z, a: xp.where(z > 0, SELU_SCALE, a + SELU_SCALE * SELU_ALPHA),
        ),
        Activation(
            "silu",
            lambda xp, z: z * sigmoid(xp, z),
            lambda xp, z, a: a + sigmoid(xp, z) * (1 - a),
            gain=2**0.5,
        ),
        Activation("exp", lambda xp, z: xp.exp(z), lambda xp, z, a: a),
    )
}
IDENTITY = ACTIVATIONS["identity"]
# For the output layer only. Its `derivative` takes (xp, a, ∂C/∂a).
SOFTMAX = Activation("softmax", softmax, softmax_pull_back)
BY_NAME = {**ACTIVATIONS, SOFTMAX.name: SOFTMAX}
