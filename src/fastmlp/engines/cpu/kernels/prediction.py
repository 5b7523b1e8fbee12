"""Forward passes for prediction, and input gradients."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, span, vectors_over, when
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import INT32, program
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Index, Value, Variable, as_value, minimum
from fastmlp.engines.cpu.kernels.inputs import BatchRows, Units, consecutive_rows, look_ahead
from fastmlp.engines.cpu.kernels.passes import Draws, backward, forward
from fastmlp.engines.cpu.kernels.scoring import apply_softmax, score
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import MemoryPlan

NO_DRAWS = Draws(0, 0)


def predict(plan: MemoryPlan, X: NumPyArray, out: NumPyArray) -> Value:
    """Fill `out`, a batch at a time. Returns nonzero if an input is not finite."""
    space = Workspace(plan, 0)
    trouble = Variable(0)
    space.lookahead().start()
    with denormals_flushed():
        for rows in batches(plan, X, out):
            inputs = consecutive_rows(space, rows)
            space.lookahead().clear()
            after = plan.batch + rows.base
            following = rows._replace(base=after, length=minimum(out.rows - after, plan.batch))
            look_ahead(space, following, Units(0, space.width(0)))
            for pulling_back in either(plan.first_output == 0):
                trouble.value |= forward(space, rows, inputs, NO_DRAWS, slopes=pulling_back)
                if pulling_back:
                    _pull_back(space, rows, out)
                else:
                    write_layers(space, rows, out)
    return trouble.value


def batches(plan: MemoryPlan, X: NumPyArray, out: NumPyArray) -> Iterator[BatchRows]:
    for base in span(0, out.rows, plan.batch):
        yield BatchRows(X, plan.in_order, base, 0, minimum(out.rows - base, plan.batch))


def write_layers(space: Workspace, rows: BatchRows, out: NumPyArray) -> None:
    with when(space.plan.softmax != 0):
        apply_softmax(space, rows)
    copy_layers_out(space, rows, out)


def copy_layers_out(space: Workspace, rows: BatchRows, out: NumPyArray) -> None:
    column = Variable(0)
    for layer in span(space.plan.first_output, space.plan.depth + 1):
        copy_out(space.values(layer), space.width(layer), rows, out, column.value)
        column.value += space.width(layer)


def _pull_back(space: Workspace, rows: BatchRows, out: NumPyArray) -> None:
    scale = space.plan.input_scale.to(program().real).splat()
    for row in span(0, rows.length):
        space.labels()[row] = space.plan.output.to(INT32)
        space.factors()[row] = 1
        # Scaling is the input layer's activation, so the scale is its slope.
        for column in vectors_over(space.width(0)):
            space.deltas(0).at(row)[column] = scale
    score(space, rows, as_value(True))
    backward(space, rows, 0)
    copy_out(space.deltas(0), space.width(0), rows, out, 0)


def copy_out(panel: Panel, width: Value, rows: BatchRows, out: NumPyArray, first_column: Index) -> None:
    for row in span(0, rows.length):
        line = out.row(row + rows.base, program().real) + first_column
        for column, mask in exact_vectors_over(width):
            line.store_lanes(column, panel.at(row).vector(column), mask)
