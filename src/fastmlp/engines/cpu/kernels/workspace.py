"""Where things are in a plan's memory, as a kernel sees them."""

from typing import NamedTuple

from fastmlp.engines.cpu.jit.program import INT, INT32
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, choose, where
from fastmlp.engines.cpu.kernels.lookahead import Lookahead
from fastmlp.engines.cpu.kernels.product import Scratch
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.layout import MemoryPlan


class Workspace(NamedTuple):
    """One thread's view of a plan."""

    plan: MemoryPlan
    thread: Index

    def values(self, layer: Index) -> Panel:
        return Panel(self.plan.arena + self.plan.layers[layer].values, self.plan.layers[layer].stride)

    def deltas(self, layer: Index) -> Panel:
        return Panel(self.plan.arena + self.plan.layers[layer].deltas, self.plan.layers[layer].stride)

    def slopes(self, layer: Index) -> Panel:
        """σ'(z), which waits where δ will go. A linear layer's are all the same row of ones."""
        linear = self.plan.layers[layer].linear != 0
        deltas = self.deltas(layer)
        return Panel(choose(linear, self.ones(), deltas.start), where(linear, 0, deltas.row_step))

    def weights(self, layer: Index) -> Panel:
        """Wᵀ, with the bias as one more row."""
        return Panel(self.plan.variables + self.plan.layers[layer].parameters, self.plan.layers[layer].units)

    def width(self, layer: Index) -> Value:
        width: Value = self.plan.layers[layer].width
        return width

    def private(self, offset: Index) -> Pointer:
        start: Pointer = self.plan.arena + self.plan.scratch
        size: Value = self.plan.scratch_size
        return start + (size * self.thread + offset)

    def spare(self) -> Pointer:
        return self.private(self.plan.spare)

    def targets(self) -> Panel:
        return self.values(self.plan.depth)._replace(start=self.plan.arena + self.plan.targets)

    def labels(self) -> Pointer:
        labels: Pointer = self.plan.arena + self.plan.labels
        return labels.as_array_of(INT32)

    def ones(self) -> Pointer:
        ones: Pointer = self.plan.arena + self.plan.ones
        return ones

    def factors(self) -> Pointer:
        factors: Pointer = self.plan.arena + self.plan.factors
        return factors

    def losses(self) -> Pointer:
        losses: Pointer = self.plan.arena + self.plan.losses
        return losses

    def lookahead(self) -> Lookahead:
        return Lookahead(self.private(self.plan.lookahead).as_array_of(INT))

    def scratch(self) -> Scratch:
        nonzeros = self.private(self.plan.nonzeros).as_array_of(INT)
        return Scratch(self.private(self.plan.packed), nonzeros, self.private(self.plan.pairs), self.lookahead())
