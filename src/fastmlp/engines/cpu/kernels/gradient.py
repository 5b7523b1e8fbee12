"""The gradient of a block of a dense layer's weights."""

from fastmlp.engines.cpu.jit.flow import routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.values import Value, choose, where, zeros
from fastmlp.engines.cpu.kernels.inputs import BatchRows, sparse_gradient
from fastmlp.engines.cpu.kernels.paired import paired
from fastmlp.engines.cpu.kernels.product import multiply
from fastmlp.engines.cpu.kernels.step import StepView
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import SPARSE_KIND, WeightBlock


def dense_gradient(step: StepView, block: WeightBlock, out: Panel) -> None:
    """The block's rows of aᵀ δ, where a is the layer below, end to end."""
    with when(block.chunk_gradients == 0):
        _gradient_of_rows(step.space, step.batch, block, out)
    with when(block.chunk_gradients > 0):
        _add_chunks(step, block, out)


def take_chunk_gradients(step: StepView, chunk: Value, rows: BatchRows) -> None:
    """For every block that is summed in chunks, while the rows are still in this thread's cache."""
    for number in span(0, step.job.block_count):
        block = step.job.blocks[number]
        with when(block.chunk_gradients > 0):
            _gradient_of_rows(step.space, rows, block, _chunk_gradient(step.space, block, chunk))


def _chunk_gradient(space: Workspace, block: WeightBlock, chunk: Value) -> Panel:
    return Panel(space.plan.arena + (block.chunk_gradients + chunk * block.count * block.stride), block.stride)


def _add_chunks(step: StepView, block: WeightBlock, out: Panel) -> None:
    job, space, _ = step
    count = block.count * space.width(block.layer)
    chunks = step.row_tasks(job.plan.row_chunks)
    for index in vectors_over(count):
        out.start[index] = zeros()
    for chunk in span(0, chunks):
        gradient = _chunk_gradient(space, block, chunk)
        with when(job.by_chunks == 0):
            _gradient_of_rows(space, step.rows(chunk, chunks), block, gradient)
        for index in vectors_over(count):
            out.start[index] = out.start.vector(index) + gradient.start.vector(index)


def holds_biases(space: Workspace, block: WeightBlock) -> Value:
    after_weights: Value = block.first == space.plan.layers[block.layer].fan_in
    return after_weights


@routine
def _gradient_of_rows(space: Workspace, rows: BatchRows, block: WeightBlock, out: Panel) -> None:
    layer = block.layer
    width = space.width(layer)
    deltas = space.delta_operand(layer).from_corner(rows.first).across
    depth = paired(rows.length)
    is_bias = holds_biases(space, block)
    below = space.part_operand(layer - 1, block.part).from_corner(rows.first, block.first - block.part_start).across
    inputs = Panel(choose(is_bias, space.operand_ones(), below.start), where(is_bias, 1, below.row_step))
    sparse = (layer == 1) & (space.plan.kind == SPARSE_KIND) & ~is_bias
    turned = (width == 1) & ~sparse
    with when(sparse):
        sparse_gradient(space, rows, block.first, block.count, out)
    with when(turned):  # δᵀ a has the same numbers in one row, which fills the lanes
        multiply(deltas.transposed(), inputs.matrix(), out, 1, depth, block.count, space.scratch())
    with when(~sparse & ~turned):
        multiply(inputs.transposed(), deltas.matrix(), out, block.count, depth, width, space.scratch())
    with when(~turned & (block.stride != width)):
        close_gaps(out, block.count, width)


def close_gaps(panel: Panel, rows: Value, width: Value) -> None:
    """Slide padded rows together, so that the update is one flat loop with no idle lanes."""
    for row in span(1, rows):
        for column in vectors_over(width):
            panel.start[row * width + column] = panel.at(row).vector(column)
