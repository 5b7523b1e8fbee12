"""The array engine's front."""

from collections.abc import Callable

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.backpropagation import Backpropagation, LayerTrace
from fastmlp.engines.arrays.scoring import score
from fastmlp.engines.arrays.stepper import ArrayStepper
from fastmlp.engines.contract import Method, Stepper
from fastmlp.formulas.activations import Activation
from fastmlp.formulas.losses import PROJECTION, objective
from fastmlp.layers import Architecture

VALUES_AT_ONCE = 2**21  # of all layers together, so that memory does not grow with the rows


class ArrayEngine:
    def __init__(self, architecture: Architecture, variables: Array) -> None:
        self.architecture = architecture
        self.variables = variables
        self.passes = Backpropagation(architecture, variables, Backend(variables.dtype))
        self.parameters: Array = self.passes.parameters

    def activations(self, X: Inputs, threads: int | None = None) -> Array:
        last = self.architecture.activations[-1]
        return self._forward(X, last, lambda traces: np.hstack([trace.a for trace in traces]))

    def predict(self, X: Inputs, threads: int | None = None) -> Array:
        return self._forward(X, self.architecture.activations[-1], _outputs)

    def predict_plain(self, X: Array, threads: int | None = None) -> None:
        return None

    def scored_outputs(self, X: Inputs, threads: int | None = None) -> Array:
        return self._forward(X, self.architecture.objective.activation, _outputs)

    def input_gradient(self, X: Array, output: int, threads: int | None = None) -> Array:
        goal = objective(PROJECTION, self.architecture.activations[-1])

        def pulled_back(traces: list[LayerTrace]) -> Array:
            outputs = _outputs(traces)
            chosen = self.passes.xp.one_hot(np.full(len(outputs), output), outputs.shape[1])
            _, output_slope = score(goal, outputs, chosen, self.architecture.channels, self.passes.xp)
            deltas = self.passes.backward(traces, output_slope)
            return np.asarray(traces[0].sums.pull_back(deltas[0]) * self.architecture.input_scale)

        return self._forward(X, goal.activation, pulled_back)

    def stepper(self, method: Method, threads: int | None) -> Stepper:
        return ArrayStepper(self.architecture, self.variables, method, Backend(self.variables.dtype, method.bfloat16))

    def _forward(self, X: Inputs, last: Activation, result: Callable[[list[LayerTrace]], Array]) -> Array:
        rows = max(1, VALUES_AT_ONCE // sum(self.architecture.sizes))
        parts = (X[start : start + rows] for start in range(0, X.shape[0], rows))
        return np.concatenate([result(self.passes.forward(part, last)) for part in parts])


def _outputs(traces: list[LayerTrace]) -> Array:
    return np.asarray(traces[-1].a)
