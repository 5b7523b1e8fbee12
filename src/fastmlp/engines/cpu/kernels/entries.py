"""The two functions that Python calls: `train` and `predict`."""

from typing import Any

import numpy as np

from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.engines.cpu.jit.flow import (
    either,
    exact_vectors_over,
    export,
    repeat_while,
    span,
    vectors_over,
    when,
)
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import FLOAT64, INT, Program, program
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Index, Value, Variable, constant, minimum
from fastmlp.engines.cpu.kernels.inputs import Rows, gather, look_ahead
from fastmlp.engines.cpu.kernels.passes import Draws, apply_softmax, backward, forward, score, set_one_hot
from fastmlp.engines.cpu.kernels.team import Member
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.update import update_block
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import Int, Job, Plan, Untyped
from fastmlp.engines.cpu.targets import Target

NO_DRAWS = Draws(0, 0)


def write_program(target: Target, dtype: np.dtype[Any], bfloat16: bool = False) -> Program:
    written = Program(target, dtype, bfloat16)
    with written.active():
        export(train, Job, Int)
        export(predict, Plan, Untyped, Untyped)
    return written


def train(job: Job, thread: Value) -> Value:
    """Run the job's steps. Threads split the rows, then the weights, so no sum depends on their number."""
    member, space, step = Member(job.shared), Workspace(job.plan, thread), Variable(job.start)
    space.lookahead().fill_margin()
    with denormals_flushed():
        for _ in repeat_while(lambda: (step.value < job.stop) & member.running()):
            _take_step(job, member, space, step.value)
            step.value += 1
    return step.value


def _take_step(job: Job, member: Member, space: Workspace, step: Value) -> None:
    batch, settings = _batch(job, step), job.table + step * len(STEP_COLUMNS)
    report, tasks = job.report + step * (job.block_count + 1), minimum(job.row_tasks, batch.length)
    home = tasks * space.thread // job.threads
    for task in member.phase(tasks, home, tasks * (space.thread + 1) // job.threads - home):
        rows = batch.part(task, tasks)
        _gather_targets(job, space, rows, settings[STEP_COLUMNS.index("row_scale")])
        trouble = gather(space, rows)
        space.lookahead().clear()
        with when(step + 1 < job.stop):
            look_ahead(space, _batch(job, step + 1).part(task, tasks))
        forward(space, rows, Draws(job.seed, job.first_step + step), slopes=True)
        score(space, rows)
        with when((trouble != 0) | (_total_loss(space, rows) * 0 != 0)):
            member.stop_all()
        backward(space, rows, job.lowest_layer)
    home = job.home_blocks[space.thread]
    for task in member.phase(job.block_count, home, job.home_blocks[space.thread + 1] - home):
        update_block(job, space, batch, job.blocks[task], settings, report + (task + 1))
        with when(task == job.block_count - 1):
            report[0] = _total_loss(space, batch)


def _batch(job: Job, step: Value) -> Rows:
    start = job.bounds[step]
    return Rows(job.X, job.order + start, 0, 0, job.bounds[step + 1] - start)


def _gather_targets(job: Job, space: Workspace, rows: Rows, row_scale: Value) -> None:
    real, width, targets = program().real, space.width(job.plan.depth), space.targets()
    for labelled in either(job.labelled != 0):
        for row in span(rows.first, rows.stop):
            if labelled:
                set_one_hot(targets.at(row), width, job.Y.row(rows.source(row), INT)[0])
                continue
            for column, mask in exact_vectors_over(width):
                targets.at(row)[column] = job.Y.row(rows.source(row), real).vector(column, mask)
    for weighted in either(job.weighted != 0):
        for row in span(rows.first, rows.stop):
            space.factors()[row] = (row_scale * job.weights[rows.source(row)] if weighted else row_scale).to(real)


def _total_loss(space: Workspace, rows: Rows) -> Value:
    total, losses = Variable(constant(0, FLOAT64)), space.losses()
    for row in span(rows.first, rows.stop):
        total.value += losses[row].to(FLOAT64)
    return total.value


def predict(plan: Plan, X: NumPyArray, out: NumPyArray) -> Value:
    """Fill `out`, a batch at a time. Returns nonzero if an input is not finite."""
    space, trouble = Workspace(plan, 0), Variable(0)
    space.lookahead().fill_margin()
    with denormals_flushed():
        for base in span(0, out.rows, plan.batch):
            rows = Rows(X, plan.in_order, base, 0, minimum(out.rows - base, plan.batch))
            trouble.value |= gather(space, rows)
            space.lookahead().clear()
            after = base + plan.batch
            look_ahead(space, rows._replace(base=after, length=minimum(out.rows - after, plan.batch)))
            for pulling_back in either(plan.first_output == 0):
                forward(space, rows, NO_DRAWS, slopes=pulling_back)
                if pulling_back:
                    _pull_back(space, rows, out)
                else:
                    _write_layers(space, rows, out)
    return trouble.value


def _write_layers(space: Workspace, rows: Rows, out: NumPyArray) -> None:
    with when(space.plan.softmax != 0):
        apply_softmax(space, rows)
    column = Variable(0)
    for layer in span(space.plan.first_output, space.plan.depth + 1):
        _copy_out(space.values(layer), space.width(layer), rows, out, column.value)
        column.value += space.width(layer)


def _pull_back(space: Workspace, rows: Rows, out: NumPyArray) -> None:
    scale = space.plan.input_scale.to(program().real).splat()
    for row in span(0, rows.length):
        set_one_hot(space.targets().at(row), space.width(space.plan.depth), space.plan.output)
        space.factors()[row] = 1
        # Scaling is the input layer's activation, so the scale is its slope.
        for column in vectors_over(space.width(0)):
            space.deltas(0).at(row)[column] = scale
    score(space, rows)
    backward(space, rows, 0)
    _copy_out(space.deltas(0), space.width(0), rows, out, 0)


def _copy_out(panel: Panel, width: Value, rows: Rows, out: NumPyArray, first_column: Index) -> None:
    for row in span(0, rows.length):
        line = out.row(row + rows.base, program().real) + first_column
        for column, mask in exact_vectors_over(width):
            line.store_lanes(column, panel.at(row).vector(column), mask)
