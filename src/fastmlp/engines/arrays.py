"""Backpropagation in plain array code: the version to read, the oracle of the compiled engine, and what a GPU runs.

Each row of a matrix is one example, so the book's z = W a + b reads `times_plus(a, W.T, b)`.
`xp` is a `Backend` of NumPy or of PyTorch.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.engines.backend import Backend
from fastmlp.engines.contract import Architecture, Examples, Method, NotFiniteError, Report, Stepper, Steps
from fastmlp.formulas.activations import SOFTMAX, Activation
from fastmlp.formulas.distortion import NUMBERS_DRAWN, Geometry, Pixel, distorted
from fastmlp.formulas.draws import draw, dropout_factor, row_key, threshold
from fastmlp.formulas.losses import PROJECTION, Objective, objective
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.optimizers import Settings, update

# exp overflows harmlessly inside the sigmoid, and a loss that is not finite is reported by name.
quietly = np.errstate(over="ignore", invalid="ignore", under="ignore")


class Batch(NamedTuple):
    """The rows of one step, ready to descend on."""

    X: Inputs
    Y: Numbers
    row_factors: Numbers  # on each row's loss
    kept: Sequence[Numbers]  # the dropout factors of each hidden layer, or of none


class ArrayEngine:
    def __init__(self, architecture: Architecture, parameters: Numbers, xp: Backend | None = None) -> None:
        self.architecture, self.parameters, self.xp = architecture, parameters, xp or Backend(parameters.dtype)
        self.weights, self.biases = architecture.split(parameters)

    @quietly
    def forward(self, X: Inputs, last: Activation, kept: Sequence[Array] = ()) -> tuple[list[Array], list[Array]]:
        """Every layer's a, the input first, and every layer's σ'(z)."""
        xp = self.xp
        a = xp.reals(X) * self.architecture.input_scale
        xp.require_finite(a)
        values, slopes = [a], []
        layers = zip(self.weights, self.biases, (*self.architecture.activations[:-1], last), strict=True)
        for layer, (W, b, sigma) in enumerate(layers):
            z = xp.times_plus(a, W.T, b)
            a = sigma.value(xp, z)
            slope = xp.reals(1.0 if sigma is SOFTMAX else sigma.derivative(xp, z, a))
            if layer < len(kept):
                a, slope = a * kept[layer], slope * kept[layer]
            values.append(a)
            slopes.append(slope)
        return values, slopes

    def backward(self, slopes: list[Array], output_slope: Array) -> list[Array]:
        """Every layer's δ = ∂C/∂z, given ∂C/∂a of the last one."""
        deltas = [self.xp.reals(output_slope * slopes[-1])]
        for W, slope in zip(self.weights[:0:-1], slopes[-2::-1], strict=True):
            deltas.insert(0, self.xp.times(deltas[0], W) * slope)
        return deltas

    @quietly
    def gradient(self, batch: Batch) -> tuple[Numbers, Numbers]:
        """Each row's loss, and the flat gradient of Σ row_factor · loss."""
        xp, goal = self.xp, self.architecture.objective
        values, slopes = self.forward(batch.X, goal.activation, batch.kept)
        losses, output_slope = score(goal, values[-1], batch.Y, xp)
        deltas = self.backward(slopes, output_slope * batch.row_factors[:, None])
        gradient = xp.empty_like(self.parameters)
        for a, delta, dW, db in zip(values, deltas, *self.architecture.split(gradient), strict=False):
            xp.times_into(dW.T, a.T, delta)
            xp.times_into(db[None], xp.row_of_ones(len(delta)), delta)  # a bias is a weight whose input is 1
        return losses, gradient

    def activations(self, X: Inputs, threads: int | None = None) -> Array:
        return np.hstack(self.forward(X, self.architecture.activations[-1])[0][1:])

    def predict(self, X: Inputs, threads: int | None = None) -> Array:
        return self.forward(X, self.architecture.activations[-1])[0][-1]

    def predict_plain(self, X: Array, threads: int | None = None) -> None:
        return None

    def scored_outputs(self, X: Inputs, threads: int | None = None) -> Array:
        return self.forward(X, self.architecture.objective.activation)[0][-1]

    def input_gradient(self, X: Array, output: int, threads: int | None = None) -> Array:
        goal = objective(PROJECTION, self.architecture.activations[-1])
        values, slopes = self.forward(X, goal.activation)
        deltas = self.backward(slopes, score(goal, values[-1], np.full(len(X), output))[1])
        return np.asarray(deltas[0] @ self.weights[0] * self.architecture.input_scale)

    def stepper(self, method: Method, threads: int | None) -> Stepper:
        xp = Backend(self.parameters.dtype, method.bfloat16)
        return ArrayStepper(ArrayEngine(self.architecture, self.parameters, xp), method)


def one_hot(xp: Backend, labels: Numbers, classes: int) -> Numbers:
    return xp.reals(labels[..., None] == xp.arange(classes))


@quietly
def score(goal: Objective, outputs: Array, Y: Array, xp: Backend | None = None) -> tuple[Array, Array]:
    """Each row's loss, and its derivative with respect to `outputs`."""
    xp = xp or Backend(outputs.dtype)
    terms, slope = goal.score(xp, outputs, one_hot(xp, Y, outputs.shape[1]) if Y.ndim == 1 else Y, *goal.parameters)
    return terms.sum(1), slope


class ArrayStepper:
    """`batch` and `totals` also work on a stack of steps: arrays, and a step's own numbers, then gain a first axis."""

    def __init__(self, engine: ArrayEngine, method: Method) -> None:
        self.engine, self.method, self.xp, self.sizes = engine, method, engine.xp, engine.architecture.sizes
        self.moving = engine.architecture.spans(method.frozen)
        self.is_weight = self.xp.ones_like(engine.parameters)  # L2 and decay spare the biases
        for biases in engine.architecture.split(self.is_weight)[1]:
            biases[:] = 0

    def attach(self, examples: Examples, steps: int) -> None:
        self.examples = examples

    def detach(self) -> None:
        del self.examples

    def run(self, steps: Steps) -> Report:
        (X, Y, weights), report = self.examples, Report(*np.zeros((3, len(steps.table))))
        regularised = steps.regularised
        for step, (*settings, row_scale, strength) in enumerate(steps.table.tolist()):
            rows = steps.order[steps.bounds[step] : steps.bounds[step + 1]]
            factors = row_scale * (np.ones(len(rows)) if weights is None else weights[rows])
            batch = self.batch(X[rows], Y[rows], factors, steps.first + step, strength)
            losses, gradient = self.engine.gradient(batch)
            report.losses[step], report.capped_losses[step] = self.totals(losses, factors)
            if not np.isfinite(report.losses[step]):
                raise NotFiniteError
            report.squares[step] = self.descend(gradient, Settings(*settings), regularised)
        return report

    @quietly
    def batch(self, X: Inputs, Y: Numbers, factors: Numbers, step: Numbers, strength: Numbers) -> Batch:
        targets = one_hot(self.xp, Y, self.sizes[-1]) if Y.ndim == factors.ndim else Y
        kept = self.dropout_factors(step, factors.shape[-1])
        return Batch(self.distorted(X, step, strength), targets, self.xp.reals(factors), kept)

    @quietly
    def totals(self, losses: Numbers, factors: Numbers) -> tuple[Numbers, Numbers]:
        """The step's loss, without and with the cap on each row's."""
        return (losses * factors).sum(-1), (self.xp.minimum(losses, self.method.loss_cap) * factors).sum(-1)

    @quietly
    def descend(self, gradient: Array, settings: Settings, regularised: bool) -> Numbers:
        """Update the layers that are not frozen. Returns their Σ w² from before, if `regularised`."""
        method, squares, s = self.method, 0.0, settings
        if method.mask is not None:
            gradient *= method.mask
        for span in self.moving:
            p, state, is_weight = self.engine.parameters[span], method.state[:, span], self.is_weight[span]
            if regularised:
                squares = squares + (p * is_weight) @ p
                s = settings._replace(l2=settings.l2 * is_weight, decay=settings.decay * is_weight)
            moved, new_state = update(self.xp, method.rule, p, gradient[span], tuple(state), s, regularised)
            for old, new in zip(state, new_state, strict=True):
                old[:] = new
            if moved is not None:
                p[:] = moved
        return squares

    def keys(self, step: Numbers, layer: int, rows: int) -> Numbers:
        return row_key(int(self.method.seed), step, layer, self.xp.arange(rows)[:, None])

    def dropout_factors(self, step: Numbers, rows: int) -> list[Array]:
        xp, factors = self.xp, []
        for layer, rate in enumerate(self.method.dropout if any(self.method.dropout) else (), 1):
            keys, units = self.keys(step, layer, rows), xp.arange(self.sizes[layer])
            factors.append(xp.reals(dropout_factor(xp, keys, units, threshold(rate), 1 / (1 - rate))))
        return factors

    def distorted(self, X: Inputs, step: Numbers, strength: Numbers) -> Inputs:
        if self.method.distortion is None:
            return X
        xp, (shape, places, fields) = self.xp, self.method.distortion
        X, keys = xp.reals(X), self.keys(step, 0, X.shape[-2])
        *drawn, field_x, field_y = (draw(keys, number) for number in range(NUMBERS_DRAWN + 2))
        pixel = Pixel._make([*places, *(fields[field[..., 0] % len(fields)] for field in (field_x, field_y))])
        return distorted(xp, partial(xp.pick, X), Geometry(*shape), pixel, [xp.reals(each) for each in drawn], strength)
