"""The prediction of a few rows by a pool of threads that stand by."""

from collections.abc import Callable

from fastmlp.engines.cpu.jit.clock import microseconds
from fastmlp.engines.cpu.jit.flow import repeat_while, routine, span, when
from fastmlp.engines.cpu.jit.processor import atomic, atomic_read, denormals_flushed, give_way
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Value, Variable
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import BatchRows, gather
from fastmlp.engines.cpu.kernels.passes import forward_layer, share_units
from fastmlp.engines.cpu.kernels.prediction import NO_DRAWS, write_layers
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import CELL, PoolRecord, Shared

REQUESTS = Shared.REQUESTS * CELL
ROWS = REQUESTS + 1
TROUBLE = REQUESTS + 2
IDLE_MICROSECONDS = 500


def predict_with_pool(pool: PoolRecord, X: NumPyArray, out: NumPyArray) -> Value:
    """`predict` for a few dense rows."""
    return request_from_pool(pool, X, out, gather)


def request_from_pool(
    pool: PoolRecord, X: NumPyArray, out: NumPyArray, load: Callable[[Workspace, BatchRows], Value | None]
) -> Value:
    """Each dense layer's units are shared among the threads that stand by. `load` fills in their inputs."""
    space = Workspace(pool.plan, 0)
    rows = BatchRows(X, pool.plan.in_order, 0, 0, out.rows)
    space.lookahead().start()
    with denormals_flushed():
        trouble = load(space, rows)
        pool.shared[ROWS] = rows.length
        pool.shared[TROUBLE] = 0 if trouble is None else trouble
        _share_layers(pool, space, atomic("add", pool.shared + REQUESTS, 1))
        write_layers(space, rows, out)
    return atomic_read(pool.shared + TROUBLE)


def stand_by(pool: PoolRecord, thread: Value) -> Value:
    """Help with each request to the pool, until none has come for a while. Waking a thread takes too long."""
    space = Workspace(pool.plan, thread)
    answered = Variable(0)
    last = Variable(microseconds())
    space.lookahead().start()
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
    worker.due.value = request * (pool.plan.depth - pool.plan.convolutions) * pool.threads
    for layer in span(pool.plan.convolutions + 1, pool.plan.depth + 1):
        for units in share_units(worker, space, layer, pool.threads):
            # Read only now: until a task is won, the request may be over and the next one begun.
            mine = BatchRows(NumPyArray.null(), pool.plan.in_order, 0, 0, pool.shared[ROWS])
            with when(forward_layer(space, mine, space.values(layer - 1), layer, units, NO_DRAWS, slopes=False) != 0):
                atomic("max", pool.shared + TROUBLE, 1)
