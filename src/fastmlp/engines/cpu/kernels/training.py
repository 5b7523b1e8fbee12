"""The training step."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import either, repeat_while, span, when
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import FLOAT64, INT, program
from fastmlp.engines.cpu.jit.values import Value, Variable, as_value, constant, maximum, minimum
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.gradient import dense_gradient, take_chunk_gradients
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.loading import load_rows, sum_in_parts
from fastmlp.engines.cpu.kernels.passes import (
    backward,
    backward_layer,
    forward,
    forward_layer,
    share_units,
    unit_share,
)
from fastmlp.engines.cpu.kernels.scoring import score
from fastmlp.engines.cpu.kernels.step import StepView
from fastmlp.engines.cpu.kernels.update import GradientFiller, update_block
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import StepJob


class Ends(NamedTuple):
    """What comes before and after the dense layers."""

    load: Callable[[StepView, Value, Value], Value]  # fills in their inputs for one of so many tasks; nonzero: trouble
    score: Callable[[Workspace, BatchRows, Value], None]


def train(job: StepJob, thread: Value) -> Value:
    """Run the job's steps. `plans/sharing.py` decides how they are cut up, so no sum depends on the threads."""
    worker = Worker(job.shared)
    for step in steps(job, worker, thread):
        with when(job.plan.input_parts > 0):
            sum_in_parts(worker, step)
        dense_passes(worker, step, Ends(load_rows, score))
        update_weights(worker, step, dense_gradient)
    return as_value(0)


def steps(job: StepJob, worker: Worker, thread: Value) -> Iterator[StepView]:
    space = Workspace(job.plan, thread)
    number = Variable(job.start)
    space.lookahead().start()
    with denormals_flushed():
        if program().bfloat16:
            _round_weights(worker, job, space)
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
        update_block(step, job.blocks[task], report + (task + 2), fill=gradient)
        with when(task == job.block_count - 1):
            report[0], report[1] = _total_losses(step, batch)


def _round_weights(worker: Worker, job: StepJob, space: Workspace) -> None:
    """They may have changed since the last call. From here on, the update keeps their copies fresh."""
    for task in worker.evenly(job.threads, space.thread, job.threads):
        for layer in span(job.plan.convolutions + 1, job.plan.depth + 1):
            inputs = unit_share(space.width(layer - 1), task, job.threads)
            space.weight_operand(layer).from_corner(inputs.first).refresh(inputs.width, space.width(layer))


def _passes_by_rows(worker: Worker, step: StepView, ends: Ends, lowest: Value) -> None:
    space = step.space
    inputs = space.value_operand(space.plan.convolutions).along
    for task, tasks in _row_phase(worker, step):
        rows = step.rows(task, tasks)
        worker.stop_if(ends.load(step, task, tasks))
        worker.stop_if(forward(space, rows, inputs, step.draws, slopes=True))
        worker.stop_if(_score(step, rows, ends))
        backward(space, rows, lowest)
        with when(step.job.by_chunks != 0):
            take_chunk_gradients(step, task, rows)


def _passes_by_units(worker: Worker, step: StepView, ends: Ends, lowest: Value) -> None:
    """Each thread reads only its share of a layer's weights, but all wait for each other after every layer."""
    job, space, _ = step
    batch = step.batch
    depth = job.plan.depth
    for task, tasks in _row_phase(worker, step):
        worker.stop_if(ends.load(step, task, tasks))
    for layer in span(job.plan.convolutions + 1, depth + 1):
        below = space.value_operand(layer - 1).along
        for units in share_units(worker, space, layer, job.threads):
            worker.stop_if(forward_layer(space, batch, below, layer, units, step.draws, slopes=True))
    for task, tasks in _row_phase(worker, step):
        worker.stop_if(_score(step, step.rows(task, tasks), ends))
    for above in span(1, depth + 1 - lowest):
        for units in share_units(worker, space, depth - above, job.threads):
            backward_layer(space, batch, depth - above, units)


def _row_phase(worker: Worker, step: StepView) -> Iterator[tuple[Value, Value]]:
    tasks = step.row_tasks(step.job.row_tasks)
    for task in worker.evenly(tasks, step.space.thread, step.job.threads):
        yield task, tasks


def _score(step: StepView, rows: BatchRows, ends: Ends) -> Value:
    """Returns nonzero if a loss is not finite."""
    job, space, _ = step
    ends.score(space, rows, job.labelled != 0)
    space.delta_operand(job.plan.depth).from_corner(rows.first).refresh(rows.length, space.width(job.plan.depth))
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
