"""The training step."""

from collections.abc import Iterator

from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.engines.cpu.jit.flow import (
    either,
    exact_vectors_over,
    repeat_while,
    routine,
    span,
    when,
)
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import FLOAT64, INT, INT32, program
from fastmlp.engines.cpu.jit.values import Value, Variable, constant, minimum
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import BatchRows, gather, look_ahead
from fastmlp.engines.cpu.kernels.passes import (
    Draws,
    backward,
    backward_layer,
    forward,
    forward_layer,
    score,
    share_units,
)
from fastmlp.engines.cpu.kernels.pictures import distort
from fastmlp.engines.cpu.kernels.update import update_block
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import StepJob


def train(job: StepJob, thread: Value) -> Value:
    """Run the job's steps. Threads split rows or units, then the weights, so no sum depends on their number."""
    worker, space, step = Worker(job.shared), Workspace(job.plan, thread), Variable(job.start)
    space.lookahead().fill_margin()
    with denormals_flushed():
        for _ in repeat_while(lambda: (step.value < job.stop) & worker.running()):
            _take_step(job, worker, space, step.value)
            step.value += 1
    return step.value


def _take_step(job: StepJob, worker: Worker, space: Workspace, step: Value) -> None:
    batch, settings = _batch(job, step), job.table + step * len(STEP_COLUMNS)
    report, draws = job.report + step * (job.block_count + 2), Draws(job.seed, job.first_step + step)
    for by_units in either(job.by_units != 0):
        passes = _passes_by_units if by_units else _passes_by_rows
        passes(job, worker, space, step, draws)
    home = job.home_blocks[space.thread]
    for task in worker.phase(job.block_count, home, job.home_blocks[space.thread + 1] - home):
        update_block(job, space, batch, job.blocks[task], settings, report + (task + 2))
        with when(task == job.block_count - 1):
            report[0], report[1] = _total_losses(job, space, batch)


def _passes_by_rows(job: StepJob, worker: Worker, space: Workspace, step: Value, draws: Draws) -> None:
    batch = _batch(job, step)
    for task, tasks in _row_phase(job, worker, space, batch):
        rows = batch.part(task, tasks)
        _load(job, space, step, task, tasks, draws)
        _stop_if(worker, forward(space, rows, space.values(0), draws, slopes=True))
        _stop_if(worker, _score(job, space, rows))
        backward(space, rows, job.lowest_layer)


def _passes_by_units(job: StepJob, worker: Worker, space: Workspace, step: Value, draws: Draws) -> None:
    """Each thread reads only its share of a layer's weights, but all wait for each other after every layer."""
    batch, depth = _batch(job, step), job.plan.depth
    for task, tasks in _row_phase(job, worker, space, batch):
        _load(job, space, step, task, tasks, draws)
    for layer in span(1, depth + 1):
        for units in share_units(worker, space, layer, job.threads):
            _stop_if(worker, forward_layer(space, batch, space.values(layer - 1), layer, units, draws, slopes=True))
    for task, tasks in _row_phase(job, worker, space, batch):
        _stop_if(worker, _score(job, space, batch.part(task, tasks)))
    for above in span(1, depth + 1 - job.lowest_layer):
        for units in share_units(worker, space, depth - above, job.threads):
            backward_layer(space, batch, depth - above, units)


def _row_phase(job: StepJob, worker: Worker, space: Workspace, batch: BatchRows) -> Iterator[tuple[Value, Value]]:
    tasks = minimum(job.row_tasks, batch.length)
    home = tasks * space.thread // job.threads
    for task in worker.phase(tasks, home, tasks * (space.thread + 1) // job.threads - home):
        yield task, tasks


def _stop_if(worker: Worker, trouble: Value) -> None:
    with when(trouble != 0):
        worker.stop_all()


@routine
def _load(job: StepJob, space: Workspace, step: Value, task: Value, tasks: Value, draws: Draws) -> None:
    """Fill in a task's inputs and targets, and ask for those of the next step."""
    rows, settings = _batch(job, step).part(task, tasks), job.table + step * len(STEP_COLUMNS)
    _gather_targets(job, space, rows, settings[STEP_COLUMNS.index("row_scale")])
    gather(space, rows)
    with when(job.pictures.field_count > 0):
        distort(space, rows, job.pictures, draws, settings[STEP_COLUMNS.index("distortion")].to(program().real))
    space.lookahead().clear()
    with when(step + 1 < job.stop):
        look_ahead(space, _batch(job, step + 1).part(task, tasks))


def _score(job: StepJob, space: Workspace, rows: BatchRows) -> Value:
    """Returns nonzero if a loss is not finite."""
    score(space, rows, job.labelled != 0)
    return (_total_losses(job, space, rows)[0] * 0 != 0).to(INT)


def _batch(job: StepJob, step: Value) -> BatchRows:
    start = job.bounds[step]
    return BatchRows(job.X, job.order + start, 0, 0, job.bounds[step + 1] - start)


def _gather_targets(job: StepJob, space: Workspace, rows: BatchRows, row_scale: Value) -> None:
    real, width, targets = program().real, space.width(job.plan.depth), space.targets()
    for labelled in either(job.labelled != 0):
        for row in span(rows.first, rows.stop):
            if labelled:
                space.labels()[row] = job.Y.row(rows.source(row), INT)[0].to(INT32)
                continue
            for column, mask in exact_vectors_over(width):
                targets.at(row)[column] = job.Y.row(rows.source(row), real).vector(column, mask)
    for weighted in either(job.weighted != 0):
        for row in span(rows.first, rows.stop):
            space.factors()[row] = (row_scale * job.weights[rows.source(row)] if weighted else row_scale).to(real)


def _total_losses(job: StepJob, space: Workspace, rows: BatchRows) -> tuple[Value, Value]:
    """Σ factor · loss, as it is and with each loss capped."""
    total, capped, cap = Variable(constant(0, FLOAT64)), Variable(constant(0, FLOAT64)), job.loss_cap
    losses, factors = space.losses(), space.factors()
    for row in span(rows.first, rows.stop):
        loss, factor = losses[row].to(FLOAT64), factors[row].to(FLOAT64)
        total.value += factor * loss
        capped.value += factor * minimum(loss, cap)
    return total.value, capped.value
