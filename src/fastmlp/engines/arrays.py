"""Backpropagation in plain array code: the version to read, and the oracle of the compiled engine.

Each row of a matrix is one example, so the book's z = W a + b reads `times(a, W.T) + b`.
"""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from fastmlp.engines.contract import Architecture, Array, Examples, Inputs, Method, NotFiniteError, Report, Steps
from fastmlp.formulas.activations import SOFTMAX, Activation
from fastmlp.formulas.bfloat16 import nearest_bfloat16
from fastmlp.formulas.distortion import NUMBERS_DRAWN, Geometry, Pixel, distorted
from fastmlp.formulas.draws import draw, dropout_factor, row_key, threshold
from fastmlp.formulas.losses import PROJECTION, Objective, objective
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.formulas.optimizers import Settings, update

# exp overflows harmlessly inside the sigmoid, and a loss that is not finite is reported by name.
quietly = np.errstate(over="ignore", invalid="ignore", under="ignore")
Product = Callable[[Inputs, Inputs], Array]


class ArrayEngine:
    def __init__(self, architecture: Architecture, parameters: Array, times: Product = operator.matmul) -> None:
        self.architecture, self.parameters, self.times = architecture, parameters, times
        self.weights, self.biases = architecture.split(parameters)

    @quietly
    def forward(self, X: Inputs, last: Activation, kept: Sequence[Array] = ()) -> tuple[list[Array], list[Array]]:
        """Every layer's a, the input first, and every layer's σ'(z). `kept` holds the dropout factors."""
        a = X.astype(self.parameters.dtype) * self.architecture.input_scale
        if isinstance(a, np.ndarray) and not np.isfinite(a).all():
            raise NotFiniteError
        values, slopes = [a], []
        layers = zip(self.weights, self.biases, (*self.architecture.activations[:-1], last), strict=True)
        for layer, (W, b, sigma) in enumerate(layers):
            z = self.times(a, W.T) + b
            a = sigma.value(xp, z)
            slope = 1.0 if sigma is SOFTMAX else sigma.derivative(xp, z, a)
            if layer < len(kept):
                a, slope = a * kept[layer], slope * kept[layer]
            values.append(a)
            slopes.append(np.asarray(slope, z.dtype))
        return values, slopes

    def backward(self, slopes: list[Array], output_slope: Array) -> list[Array]:
        """Every layer's δ = ∂C/∂z, given ∂C/∂a of the last one."""
        deltas = [(output_slope * slopes[-1]).astype(self.parameters.dtype)]
        for W, slope in zip(self.weights[:0:-1], slopes[-2::-1], strict=True):
            deltas.insert(0, self.times(deltas[0], W) * slope)
        return deltas

    @quietly
    def gradient(self, X: Inputs, Y: Array, row_factors: Array, kept: Sequence[Array]) -> tuple[Array, Array]:
        """Each row's loss, and the flat gradient of Σ row_factor · loss."""
        goal = self.architecture.objective
        values, slopes = self.forward(X, goal.activation, kept)
        losses, output_slope = score(goal, values[-1], Y)
        deltas = self.backward(slopes, output_slope * row_factors[:, None])
        gradient = np.empty_like(self.parameters)
        for a, delta, dW, db in zip(values, deltas, *self.architecture.split(gradient), strict=False):
            dW[:] = self.times(delta.T, a)
            db[:] = self.times(delta.T, np.ones(len(delta), delta.dtype))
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

    def stepper(self, method: Method, threads: int | None) -> "ArrayStepper":
        rounding = ArrayEngine(self.architecture, self.parameters, times_in_bfloat16)
        return ArrayStepper(rounding if method.bfloat16 else self, method)


def times_in_bfloat16(left: Inputs, right: Inputs) -> Array:
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):  # sparse rows stay float32
        left, right = (nearest_bfloat16(each.view(np.int32)).view(np.float32) for each in (left, right))
    return np.asarray(left @ right)


@quietly
def score(goal: Objective, outputs: Array, Y: Array) -> tuple[Array, Array]:
    """Each row's loss, and its derivative with respect to `outputs`."""
    if Y.ndim == 1:
        Y = (Y[:, None] == np.arange(outputs.shape[1])).astype(outputs.dtype)
    terms, slope = goal.score(xp, outputs, Y, *goal.parameters)
    return terms.sum(axis=1), slope


class ArrayStepper:
    def __init__(self, engine: ArrayEngine, method: Method) -> None:
        self.engine, self.method = engine, method

    def attach(self, examples: Examples, steps: int) -> None:
        self.examples = examples

    def detach(self) -> None:
        del self.examples

    def run(self, steps: Steps) -> Report:
        examples = self.examples
        report = Report(*np.zeros((3, len(steps.table))))
        for step, (*settings, row_scale, strength) in enumerate(steps.table.tolist()):
            rows = steps.order[steps.bounds[step] : steps.bounds[step + 1]]
            factors = row_scale * (np.ones(len(rows)) if examples.weights is None else examples.weights[rows])
            kept = self.dropout_factors(steps.first + step, len(rows))
            X = self.distorted(examples.X[rows], steps.first + step, strength)
            losses, gradient = self.engine.gradient(X, examples.Y[rows], factors, kept)
            report.losses[step] = losses @ factors
            report.capped_losses[step] = np.minimum(losses, self.method.loss_cap) @ factors
            if not np.isfinite(report.losses[step]):
                raise NotFiniteError
            report.squares[step] = self.descend(gradient, Settings(*settings))
        return report

    @quietly
    def descend(self, gradient: Array, settings: Settings) -> float:
        """Update the layers that are not frozen. Returns their Σ w² from before, if there is L2."""
        architecture, method, squares = self.engine.architecture, self.method, 0.0
        if method.mask is not None:
            gradient *= method.mask
        for layer in set(range(len(architecture.activations))) - method.frozen:
            start, stop = architecture.offsets[layer : layer + 2]
            biases = stop - architecture.sizes[layer + 1]
            for part, regularised in ((slice(start, biases), True), (slice(biases, stop), False)):
                p, state = self.engine.parameters[part], method.state[:, part]
                squares += float(p @ p) if regularised and settings.l2 else 0.0
                moved, new_state = update(xp, method.rule, p, gradient[part], tuple(state), settings, regularised)
                for old, new in zip(state, new_state, strict=True):
                    old[:] = new
                if moved is not None:
                    p[:] = moved
        return squares

    def keys(self, step: int, layer: int, rows: int) -> Array:
        seed, number, place = np.array([[self.method.seed], [step], [layer]]).astype(np.uint32)
        return np.asarray(row_key(seed, number, place, np.arange(rows, dtype=np.uint32))[:, None])

    def dropout_factors(self, step: int, rows: int) -> list[Array]:
        factors = []
        for layer, rate in enumerate(self.method.dropout if any(self.method.dropout) else (), 1):
            units = np.arange(self.engine.architecture.sizes[layer], dtype=np.uint32)
            factor = dropout_factor(xp, self.keys(step, layer, rows), units, threshold(rate), 1 / (1 - rate))
            factors.append(factor.astype(self.engine.parameters.dtype))
        return factors

    def distorted(self, X: Inputs, step: int, strength: float) -> Inputs:
        if self.method.distortion is None:
            return X
        (shape, places, fields), X = self.method.distortion, X.astype(self.engine.parameters.dtype)
        *drawn, field_x, field_y = (draw(self.keys(step, 0, len(X)), number) for number in range(NUMBERS_DRAWN + 2))
        pixel = Pixel._make([*places, *(fields[field[:, 0] % len(fields)] for field in (field_x, field_y))])

        def read(indices: Array) -> Array:
            return np.take_along_axis(X, indices.astype(int), axis=1)

        return distorted(xp, read, Geometry(*shape), pixel, drawn, strength)
