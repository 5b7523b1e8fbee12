"""The training step."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, repeat_while, routine, span, when
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import FLOAT64, INT, INT32, program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, as_value, constant, maximum, minimum
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import BatchRows, gather, look_ahead, not_finite
from fastmlp.engines.cpu.kernels.passes import Draws, backward, backward_layer, forward, forward_layer, share_units
from fastmlp.engines.cpu.kernels.pictures import distort
from fastmlp.engines.cpu.kernels.scoring import score
from fastmlp.engines.cpu.kernels.update import GradientFiller, dense_gradient, update_block
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import StepJob


class StepView(NamedTuple):
    """One thread's view of one of a job's steps."""

    job: StepJob
    space: Workspace
    number: Value

    @property
    def batch(self) -> BatchRows:
        start = self.job.bounds[self.number]
        return BatchRows(self.job.X, self.job.order + start, 0, 0, self.job.bounds[self.number + 1] - start)

    @property
    def draws(self) -> Draws:
        return Draws(self.job.seed, self.job.first_step + self.number)

    @property
    def settings(self) -> Pointer:
        settings: Pointer = self.job.table + self.number * len(STEP_COLUMNS)
        return settings

    def setting(self, name: str) -> Value:
        return self.settings[STEP_COLUMNS.index(name)]


class Ends(NamedTuple):
    """What comes before and after the dense layers."""

    load: Callable[[StepView, Value, Value], Value]  # fills in their inputs for one of so many tasks; nonzero: trouble
    score: Callable[[Workspace, BatchRows, Value], None]


def train(job: StepJob, thread: Value) -> Value:
    """Run the job's steps. Threads split rows or units, then the weights, so no sum depends on their number."""
    worker = Worker(job.shared)
    for step in steps(job, worker, thread):
        dense_passes(worker, step, Ends(_load, score))
        update_weights(worker, step, dense_gradient)
    return as_value(0)


def steps(job: StepJob, worker: Worker, thread: Value) -> Iterator[StepView]:
    space = Workspace(job.plan, thread)
    number = Variable(job.start)
    space.lookahead().fill_margin()
    with denormals_flushed():
        for _ in repeat_while(lambda: (number.value < job.stop) & worker.running()):
            yield StepView(job, space, number.value)
            number.value += 1


def dense_passes(worker: Worker, step: StepView, ends: Ends) -> None:
    lowest = maximum(step.job.lowest_layer, step.job.plan.convolutions)
    for by_units in either(step.job.by_units != 0):
        passes = _passes_by_units if by_units else _passes_by_rows
        passes(worker, step, ends, lowest)


def update_weights(worker: Worker, step: StepView, gradient: GradientFiller) -> None:
    job, space, _ = step
    batch = step.batch
    report = job.report + step.number * (job.block_count + 2)
    home = job.home_blocks[space.thread]
    for task in worker.phase(job.block_count, home, job.home_blocks[space.thread + 1] - home):
        update_block(job, space, batch, job.blocks[task], step.settings, report + (task + 2), fill=gradient)
        with when(task == job.block_count - 1):
            report[0], report[1] = _total_losses(step, batch)


def _passes_by_rows(worker: Worker, step: StepView, ends: Ends, lowest: Value) -> None:
    space = step.space
    for task, tasks in _row_phase(worker, step):
        rows = step.batch.part(task, tasks)
        worker.stop_if(ends.load(step, task, tasks))
        worker.stop_if(forward(space, rows, space.values(space.plan.convolutions), step.draws, slopes=True))
        worker.stop_if(_score(step, rows, ends))
        backward(space, rows, lowest)


def _passes_by_units(worker: Worker, step: StepView, ends: Ends, lowest: Value) -> None:
    """Each thread reads only its share of a layer's weights, but all wait for each other after every layer."""
    job, space, _ = step
    batch = step.batch
    depth = job.plan.depth
    for task, tasks in _row_phase(worker, step):
        worker.stop_if(ends.load(step, task, tasks))
    for layer in span(job.plan.convolutions + 1, depth + 1):
        for units in share_units(worker, space, layer, job.threads):
            worker.stop_if(forward_layer(space, batch, space.values(layer - 1), layer, units, step.draws, slopes=True))
    for task, tasks in _row_phase(worker, step):
        worker.stop_if(_score(step, batch.part(task, tasks), ends))
    for above in span(1, depth + 1 - lowest):
        for units in share_units(worker, space, depth - above, job.threads):
            backward_layer(space, batch, depth - above, units)


def _row_phase(worker: Worker, step: StepView) -> Iterator[tuple[Value, Value]]:
    tasks = minimum(step.job.row_tasks, step.batch.length)
    for task in worker.evenly(tasks, step.space.thread, step.job.threads):
        yield task, tasks


@routine
def _load(step: StepView, task: Value, tasks: Value) -> Value:
    """Fill in a task's inputs and targets, and ask for those of the next step."""
    job, space, number = step
    rows = step.batch.part(task, tasks)
    trouble = Variable(0)
    gather_targets(step, rows)
    gather(space, rows)
    with when(job.pictures.field_count > 0):
        trouble.value = not_finite(space, rows)  # distortion may never read the pixel at fault
        distort_rows(step, rows)
    space.lookahead().clear()
    with when(number + 1 < job.stop):
        look_ahead(space, step._replace(number=number + 1).batch.part(task, tasks))
    return trouble.value


def distort_rows(step: StepView, rows: BatchRows) -> None:
    distort(step.space, rows, step.job.pictures, step.draws, step.setting("distortion").to(program().real))


def gather_targets(step: StepView, rows: BatchRows) -> None:
    job, space, _ = step
    real = program().real
    width = space.width(job.plan.depth)
    targets = space.targets()
    labels = job.plan.row_labels
    for labelled in either(job.labelled != 0):
        for row in span(rows.first, rows.stop):
            if labelled:
                for place in span(0, labels):
                    space.labels()[row * labels + place] = job.Y.row(rows.source(row), INT)[place].to(INT32)
                continue
            for column, mask in exact_vectors_over(width):
                targets.at(row)[column] = job.Y.row(rows.source(row), real).vector(column, mask)
    row_scale = step.setting("row_scale")
    for weighted in either(job.weighted != 0):
        for row in span(rows.first, rows.stop):
            space.factors()[row] = (row_scale * job.weights[rows.source(row)] if weighted else row_scale).to(real)


def _score(step: StepView, rows: BatchRows, ends: Ends) -> Value:
    """Returns nonzero if a loss is not finite."""
    ends.score(step.space, rows, step.job.labelled != 0)
    return (_total_losses(step, rows)[0] * 0 != 0).to(INT)


def _total_losses(step: StepView, rows: BatchRows) -> tuple[Value, Value]:
    """Σ factor · loss, as it is and with each loss capped."""
    total = Variable(constant(0, FLOAT64))
    capped = Variable(constant(0, FLOAT64))
    cap = step.job.loss_cap
    losses = step.space.losses()
    factors = step.space.factors()
    for row in span(rows.first, rows.stop):
        loss = losses[row].to(FLOAT64)
        factor = factors[row].to(FLOAT64)
        total.value += factor * loss
        capped.value += factor * minimum(loss, cap)
    return total.value, capped.value
