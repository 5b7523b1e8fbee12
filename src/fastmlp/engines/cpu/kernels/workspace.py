"""Where things are in a plan's memory, as a kernel sees them."""

from typing import NamedTuple

from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, choose, where
from fastmlp.engines.cpu.kernels.lookahead import Lookahead
from fastmlp.engines.cpu.kernels.paired import Operand
from fastmlp.engines.cpu.kernels.product import Scratch
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.layout import MemoryPlan, PairedRecord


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

    def value_operand(self, layer: Index) -> Operand:
        return self._operand(self.values(layer), self.plan.layers[layer].paired_values)

    def part_operand(self, layer: Index, part: Index) -> Operand:
        """Parts of the inputs lie below each other. Side by side, a core would prefetch the lines of another's."""
        return self.value_operand(layer).from_corner(part * self.plan.part_rows)

    def delta_operand(self, layer: Index) -> Operand:
        return self._operand(self.deltas(layer), self.plan.layers[layer].paired_deltas)

    def weight_operand(self, layer: Index) -> Operand:
        return self._operand(self.weights(layer), self.plan.layers[layer].paired_weights)

    def _operand(self, plain: Panel, copies: PairedRecord) -> Operand:
        if not program().bfloat16:
            return Operand(plain, plain, plain)
        along = Panel(self.plan.arena + copies.along, copies.along_stride)
        return Operand(plain, along, Panel(self.plan.arena + copies.across, copies.across_stride))

    def partial_sums(self, part: Index) -> Panel:
        """Layer 1's sums over one part of the inputs."""
        stride = self.plan.layers[1].stride
        return Panel(self.plan.arena + (self.plan.partial_sums + part * self.plan.batch * stride), stride)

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

    def operand_ones(self) -> Pointer:
        ones: Pointer = self.plan.arena + self.plan.operand_ones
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
        return Scratch(self.private(self.plan.packed), nonzeros, self.private(self.plan.turned), self.lookahead())
