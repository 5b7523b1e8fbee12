"""Forward passes for prediction, and input gradients."""

from fastmlp.engines.cpu.jit.clock import microseconds
from fastmlp.engines.cpu.jit.flow import (
    either,
    exact_vectors_over,
    repeat_while,
    routine,
    span,
    vectors_over,
    when,
)
from fastmlp.engines.cpu.jit.processor import atomic, atomic_read, denormals_flushed, give_way
from fastmlp.engines.cpu.jit.program import INT32, program
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Index, Value, Variable, as_value, minimum
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import BatchRows, consecutive_rows, gather, look_ahead
from fastmlp.engines.cpu.kernels.passes import (
    Draws,
    apply_softmax,
    backward,
    forward,
    forward_layer,
    score,
    share_units,
)
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import CELL, MemoryPlan, PoolRecord, Shared

NO_DRAWS = Draws(0, 0)
REQUESTS = Shared.REQUESTS * CELL
ROWS, TROUBLE = REQUESTS + 1, REQUESTS + 2
IDLE_MICROSECONDS = 500


def predict(plan: MemoryPlan, X: NumPyArray, out: NumPyArray) -> Value:
    """Fill `out`, a batch at a time. Returns nonzero if an input is not finite."""
    space, trouble = Workspace(plan, 0), Variable(0)
    space.lookahead().fill_margin()
    with denormals_flushed():
        for base in span(0, out.rows, plan.batch):
            rows = BatchRows(X, plan.in_order, base, 0, minimum(out.rows - base, plan.batch))
            inputs = consecutive_rows(space, rows)
            space.lookahead().clear()
            after = base + plan.batch
            look_ahead(space, rows._replace(base=after, length=minimum(out.rows - after, plan.batch)))
            for pulling_back in either(plan.first_output == 0):
                trouble.value |= forward(space, rows, inputs, NO_DRAWS, slopes=pulling_back)
                if pulling_back:
                    _pull_back(space, rows, out)
                else:
                    _write_layers(space, rows, out)
    return trouble.value


def predict_with_pool(pool: PoolRecord, X: NumPyArray, out: NumPyArray) -> Value:
    """`predict` for a few dense rows, with each layer's units shared among the threads that stand by."""
    space, rows = Workspace(pool.plan, 0), BatchRows(X, pool.plan.in_order, 0, 0, out.rows)
    space.lookahead().fill_margin()
    with denormals_flushed():
        gather(space, rows)
        pool.shared[ROWS], pool.shared[TROUBLE] = rows.length, 0
        _share_layers(pool, space, atomic("add", pool.shared + REQUESTS, 1))
        _write_layers(space, rows, out)
    return atomic_read(pool.shared + TROUBLE)


def stand_by(pool: PoolRecord, thread: Value) -> Value:
    """Help with each request to the pool, until none has come for a while. Waking a thread takes too long."""
    space = Workspace(pool.plan, thread)
    answered = Variable(0)
    last = Variable(microseconds())
    space.lookahead().fill_margin()
    with denormals_flushed():
        # By the clock, because on a busy core each turn gives away a whole time slice.
        for _ in repeat_while(lambda: microseconds() - last.value < IDLE_MICROSECONDS):
            requests = atomic_read(pool.shared + REQUESTS)
            with when(requests > answered.value):
                _share_layers(pool, space, requests - 1)
                answered.value = requests
                last.value = microseconds()
            give_way()
    return answered.value


@routine
def _share_layers(pool: PoolRecord, space: Workspace, request: Value) -> None:
    worker = Worker(pool.shared)
    worker.due.value = request * pool.plan.depth * pool.threads
    for layer in span(1, pool.plan.depth + 1):
        for units in share_units(worker, space, layer, pool.threads):
            # Read only now: until a task is won, the request may be over and the next one begun.
            mine = BatchRows(NumPyArray.null(), pool.plan.in_order, 0, 0, pool.shared[ROWS])
            with when(forward_layer(space, mine, space.values(layer - 1), layer, units, NO_DRAWS, slopes=False) != 0):
                atomic("max", pool.shared + TROUBLE, 1)


def _write_layers(space: Workspace, rows: BatchRows, out: NumPyArray) -> None:
    with when(space.plan.softmax != 0):
        apply_softmax(space, rows)
    column = Variable(0)
    for layer in span(space.plan.first_output, space.plan.depth + 1):
        _copy_out(space.values(layer), space.width(layer), rows, out, column.value)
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
    _copy_out(space.deltas(0), space.width(0), rows, out, 0)


def _copy_out(panel: Panel, width: Value, rows: BatchRows, out: NumPyArray, first_column: Index) -> None:
    for row in span(0, rows.length):
        line = out.row(row + rows.base, program().real) + first_column
        for column, mask in exact_vectors_over(width):
            line.store_lanes(column, panel.at(row).vector(column), mask)
