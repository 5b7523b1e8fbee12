"""The second half of a step: a block of a layer's gradient, and its update while that is in cache."""

from collections.abc import Callable
from typing import TypeAlias

from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, routine, span, switch, vectors_over, when
from fastmlp.engines.cpu.jit.program import FLOAT64, program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, choose, where, zeros
from fastmlp.engines.cpu.kernels.inputs import BatchRows, sparse_gradient
from fastmlp.engines.cpu.kernels.product import multiply
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import SPARSE_KIND, StepJob, WeightBlock
from fastmlp.formulas.optimizers import RULES, Settings, update

# Writes the rows of a block's gradient, end to end.
GradientFiller: TypeAlias = Callable[[Workspace, BatchRows, WeightBlock, Panel], None]


@routine
def update_block(
    job: StepJob,
    space: Workspace,
    batch: BatchRows,
    block: WeightBlock,
    settings: Pointer,
    squares: Pointer,
    *,
    fill: GradientFiller,
) -> None:
    layer = job.plan.layers[block.layer]
    gradient = Panel(space.spare(), block.stride)
    offset = layer.parameters + block.first * layer.units
    count = block.count * layer.units
    fill(space, batch, block, gradient)
    with when(job.masked != 0):
        for index, mask in exact_vectors_over(count):
            gradient.start[index] = gradient.start.vector(index) * job.mask.vector(offset + index, mask)
    squares[0] = _descend(job, gradient.start, offset, count, settings, holds_biases(space, block)).to(FLOAT64)


def holds_biases(space: Workspace, block: WeightBlock) -> Value:
    after_weights: Value = block.first == space.plan.layers[block.layer].fan_in
    return after_weights


def dense_gradient(space: Workspace, batch: BatchRows, block: WeightBlock, out: Panel) -> None:
    """The block's rows of aᵀ δ, where a is the layer below, end to end."""
    layer = block.layer
    width = space.width(layer)
    deltas = space.deltas(layer)
    is_bias = holds_biases(space, block)
    below = space.values(layer - 1).from_corner(0, block.first)
    inputs = Panel(choose(is_bias, space.ones(), below.start), where(is_bias, 1, below.row_step))
    sparse = (layer == 1) & (space.plan.kind == SPARSE_KIND) & ~is_bias
    turned = (width == 1) & ~sparse
    with when(sparse):
        sparse_gradient(space, batch, block.first, block.count, out)
    with when(turned):  # δᵀ a has the same numbers in one row, which fills the lanes
        multiply(deltas.transposed(), inputs.matrix(), out, 1, batch.length, block.count, space.scratch())
    with when(~sparse & ~turned):
        multiply(inputs.transposed(), deltas.matrix(), out, block.count, batch.length, width, space.scratch())
    with when(~turned & (block.stride != width)):
        close_gaps(out, block.count, width)


def close_gaps(panel: Panel, rows: Value, width: Value) -> None:
    """Slide padded rows together, so that the update is one flat loop with no idle lanes."""
    for row in span(1, rows):
        for column in vectors_over(width):
            panel.start[row * width + column] = panel.at(row).vector(column)


def _descend(job: StepJob, gradient: Pointer, offset: Value, count: Value, numbers: Pointer, is_bias: Value) -> Value:
    """Update `count` parameters from `offset` on. Returns their Σ w² from before, if they are regularised."""
    settings = Settings(*(numbers[field].to(program().real) for field in range(len(Settings._fields))))
    parameters = job.plan.variables + offset
    squares = Variable(zeros())
    for regularised in either(~is_bias & ((settings.l2 != 0) | (settings.decay != 0))):
        for rule in switch(job.rule, RULES.values()):
            states = [job.state + (offset + job.state_stride * number) for number in range(rule.states)]
            for index, mask in exact_vectors_over(count):
                p = parameters.vector(index, mask)
                state = tuple(each.vector(index, mask) for each in states)
                if regularised:
                    squares.value += p * p
                moved, state = update(VECTORS, rule, p, gradient.vector(index), state, settings, regularised)
                for pointer, value in zip((parameters, *states), (moved, *state), strict=True):
                    if value is not None:
                        pointer.store_lanes(index, value, mask)
    return where(settings.l2 != 0, squares.value.fold(Value.__add__).first_lane(), 0.0)
