"""The training step of a network with convolutions: a phase for each such layer, up and down, around the dense ones.

A phase's tasks are chunks of the batch. Their number does not depend on the threads, so neither does any sum.
"""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import either, routine, span, when
from fastmlp.engines.cpu.jit.values import Index, Value, as_value, minimum
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.conv.filters import pack_filter
from fastmlp.engines.cpu.kernels.conv.gradient import filter_gradient
from fastmlp.engines.cpu.kernels.conv.inputs import load_pictures
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import clear_totals, set_delta_statistics, set_statistics
from fastmlp.engines.cpu.kernels.conv.passes import (
    backward_conv,
    flatten,
    forward_conv,
    groups,
    start_backward,
    unflatten,
)
from fastmlp.engines.cpu.kernels.conv.scoring import score_outputs
from fastmlp.engines.cpu.kernels.gradient import dense_gradient
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.loading import distort_rows, gather_targets
from fastmlp.engines.cpu.kernels.step import StepView
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.training import (
    Ends,
    dense_passes,
    steps,
    update_weights,
)
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import StepJob, WeightBlock


def train(job: StepJob, thread: Value) -> Value:
    worker = Worker(job.shared)
    for step in steps(job, worker, thread):
        _forward(worker, step)
        dense_passes(worker, step, Ends(_load_dense_inputs, score_outputs))
        with when(job.lowest_layer <= job.plan.convolutions):
            _backward(worker, step)
        update_weights(worker, step, _gradient)
    return as_value(0)


def _forward(worker: Worker, step: StepView) -> None:
    job, space, _ = step
    for task in _phase(worker, step, 2 * job.plan.convolutions):
        number = task % job.plan.convolutions + 1
        pack_filter(ConvView(space, number), space.weights(number).start, task >= job.plan.convolutions)
    for number in span(1, job.plan.convolutions + 1):
        layer = ConvView(space, number)
        for chunk, rows in _chunk_phase(worker, step):
            with when(number == 1):
                worker.stop_if(load_pictures(space, rows))
                with when(job.pictures.field_count > 0):
                    distort_rows(step, rows)
            clear_totals(layer, chunk)
            for group in _groups_until_stopped(worker, layer, rows):
                forward_conv(layer, group, chunk, step.draws)
        for _ in _phase(worker, step, 1):
            set_statistics(layer, step.batch.length, _chunks(space, step.batch))


@routine
def _load_dense_inputs(step: StepView, task: Value, tasks: Value) -> Value:
    job, space, _ = step
    last = job.plan.convolutions
    rows = step.rows(task, tasks)
    gather_targets(step, rows)
    flatten(ConvView(space, last), rows, step.draws)
    space.value_operand(last).from_corner(rows.first).refresh(rows.length, space.width(last))
    return as_value(0)


def _backward(worker: Worker, step: StepView) -> None:
    job, space, _ = step
    last = job.plan.convolutions
    for chunk, rows in _chunk_phase(worker, step):
        unflatten(ConvView(space, last), rows, chunk, step.draws)
    for done in span(0, last + 1 - job.lowest_layer):
        layer = ConvView(space, last - done)
        for _ in _phase(worker, step, 1):
            set_delta_statistics(layer, step.batch.length, _chunks(space, step.batch))
        for chunk, rows in _chunk_phase(worker, step):
            start_backward(layer, chunk)
            for group in _groups_until_stopped(worker, layer, rows):
                backward_conv(layer, group, chunk, step.draws)


def _gradient(step: StepView, block: WeightBlock, out: Panel) -> None:
    space = step.space
    for convolutional in either(block.layer <= space.plan.convolutions):
        if convolutional:
            filter_gradient(ConvView(space, block.layer), _chunks(space, step.batch), block, out)
        else:
            dense_gradient(step, block, out)


def _groups_until_stopped(worker: Worker, layer: ConvView, rows: BatchRows) -> Iterator[BatchRows]:
    """A chunk of large pictures takes too long for Ctrl-C to wait for its end."""
    for group in groups(layer, rows):
        with when(worker.running()):
            yield group


def _chunks(space: Workspace, batch: BatchRows) -> Value:
    return minimum(space.plan.chunks, batch.length)


def _phase(worker: Worker, step: StepView, tasks: Index) -> Iterator[Value]:
    return worker.evenly(tasks, step.space.thread, step.job.threads)


def _chunk_phase(worker: Worker, step: StepView) -> Iterator[tuple[Value, BatchRows]]:
    chunks = _chunks(step.space, step.batch)
    for chunk in _phase(worker, step, chunks):
        yield chunk, step.batch.part(chunk, chunks)
