"""The forward pass and the backward pass."""

from collections.abc import Sequence
from typing import NamedTuple

from fastmlp.core.arrays import Inputs
from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.conv import ConvPass
from fastmlp.engines.arrays.dense import DensePass, Matrices
from fastmlp.engines.arrays.scoring import quietly, score
from fastmlp.formulas.activations import SOFTMAX, Activation
from fastmlp.formulas.namespace import Numbers
from fastmlp.layers import Architecture, ConvLayer


class ArrayBatch(NamedTuple):
    """The rows of one step, ready to descend on."""

    X: Inputs
    Y: Numbers
    row_factors: Numbers  # on each row's loss
    counted: Numbers  # 1 for each row, or 0 for one that only fills the batch up
    kept: Sequence[Numbers]  # the dropout factors of each hidden layer, or of none


class LayerTrace(NamedTuple):
    """What the forward pass leaves of one layer."""

    sums: DensePass | ConvPass
    a: Numbers
    slope: Numbers  # σ'(z)


class Backpropagation:
    """On one flat vector of variables. The layers in `normalizing` use each batch's own statistics in `gradient`."""

    def __init__(
        self, architecture: Architecture, variables: Numbers, xp: Backend, normalizing: frozenset[int] = frozenset()
    ) -> None:
        self.architecture = architecture
        self.xp = xp
        self.normalizing = normalizing
        self.parameters = variables[: architecture.n_parameters]
        self.matrices = self._matrices(variables)

    @quietly
    def forward(self, X: Inputs, last: Activation, batch: ArrayBatch | None = None) -> list[LayerTrace]:
        """`last` stands in for the output's activation."""
        xp = self.xp
        a = xp.reals(X) * self.architecture.input_scale
        xp.require_finite(a)
        traces = []
        for number, sigma in enumerate((*self.architecture.activations[:-1], last)):
            sums = self._sums(number, a, batch)
            a = self._softmax(sums.z) if sigma is SOFTMAX else sigma.value(xp, sums.z)
            slope = xp.reals(1.0 if sigma is SOFTMAX else sigma.derivative(xp, sums.z, a))
            if batch and number < len(batch.kept):
                a = a * batch.kept[number]
                slope = slope * batch.kept[number]
            traces.append(LayerTrace(sums, a, slope))
        return traces

    def backward(self, traces: list[LayerTrace], output_slope: Numbers) -> list[Numbers]:
        """Every layer's δ = ∂C/∂z, given ∂C/∂a of the last one."""
        deltas = [self.xp.reals(output_slope * traces[-1].slope)]
        for above, below in zip(traces[:0:-1], traces[-2::-1], strict=True):
            deltas.insert(0, above.sums.pull_back(deltas[0]) * below.slope)
        return deltas

    @quietly
    def gradient(self, batch: ArrayBatch) -> tuple[Numbers, Numbers]:
        """Each row's loss, and the flat gradient of Σ row_factor · loss."""
        goal = self.architecture.objective
        traces = self.forward(batch.X, goal.activation, batch)
        losses, output_slope = score(goal, traces[-1].a, batch.Y, self.architecture.channels, self.xp)
        deltas = self.backward(traces, output_slope * batch.row_factors[:, None])
        gradient = self.xp.empty_like(self.parameters)
        for trace, delta, matrices in zip(traces, deltas, self._matrices(gradient), strict=True):
            trace.sums.write_gradient(delta, matrices)
        return losses, gradient

    def _softmax(self, z: Numbers) -> Numbers:
        """Over the channels at each position."""
        return SOFTMAX.value(self.xp, z.reshape(-1, self.architecture.channels)).reshape(z.shape)

    def _sums(self, number: int, a: Numbers, batch: ArrayBatch | None) -> DensePass | ConvPass:
        layer = self.architecture.layers[number]
        if isinstance(layer, ConvLayer):
            counted = batch.counted if batch and number in self.normalizing else None
            return ConvPass(self.xp, layer, self.matrices[number], a, counted)
        return DensePass(self.xp, self.matrices[number], a)

    def _matrices(self, flat: Numbers) -> list[Matrices]:
        """A gradient ends before the statistics."""
        return [
            {role: slot.matrix(flat) for role, slot in slots.items() if slot.offset < len(flat)}
            for slots in self.architecture.layer_slots
        ]
