"""The training step."""

from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.engines.cpu.jit.flow import (
    either,
    exact_vectors_over,
    repeat_while,
    span,
    when,
)
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import FLOAT64, INT, INT32, program
from fastmlp.engines.cpu.jit.values import Value, Variable, constant, minimum
from fastmlp.engines.cpu.kernels.inputs import Rows, gather, look_ahead
from fastmlp.engines.cpu.kernels.passes import Draws, backward, forward, score
from fastmlp.engines.cpu.kernels.pictures import distort
from fastmlp.engines.cpu.kernels.team import Member
from fastmlp.engines.cpu.kernels.update import update_block
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import Job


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
    report, tasks = job.report + step * (job.block_count + 2), minimum(job.row_tasks, batch.length)
    home = tasks * space.thread // job.threads
    for task in member.phase(tasks, home, tasks * (space.thread + 1) // job.threads - home):
        rows = batch.part(task, tasks)
        _gather_targets(job, space, rows, settings[STEP_COLUMNS.index("row_scale")])
        gather(space, rows)
        draws, strength = Draws(job.seed, job.first_step + step), settings[STEP_COLUMNS.index("distortion")]
        with when(job.pictures.field_count > 0):
            distort(space, rows, job.pictures, draws, strength.to(program().real))
        space.lookahead().clear()
        with when(step + 1 < job.stop):
            look_ahead(space, _batch(job, step + 1).part(task, tasks))
        trouble = forward(space, rows, space.values(0), draws, slopes=True)
        score(space, rows, job.labelled != 0)
        with when((trouble != 0) | (_total_losses(job, space, rows)[0] * 0 != 0)):
            member.stop_all()
        backward(space, rows, job.lowest_layer)
    home = job.home_blocks[space.thread]
    for task in member.phase(job.block_count, home, job.home_blocks[space.thread + 1] - home):
        update_block(job, space, batch, job.blocks[task], settings, report + (task + 2))
        with when(task == job.block_count - 1):
            report[0], report[1] = _total_losses(job, space, batch)


def _batch(job: Job, step: Value) -> Rows:
    start = job.bounds[step]
    return Rows(job.X, job.order + start, 0, 0, job.bounds[step + 1] - start)


def _gather_targets(job: Job, space: Workspace, rows: Rows, row_scale: Value) -> None:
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


def _total_losses(job: Job, space: Workspace, rows: Rows) -> tuple[Value, Value]:
    """Σ factor · loss, as it is and with each loss capped."""
    total, capped, cap = Variable(constant(0, FLOAT64)), Variable(constant(0, FLOAT64)), job.loss_cap
    losses, factors = space.losses(), space.factors()
    for row in span(rows.first, rows.stop):
        loss, factor = losses[row].to(FLOAT64), factors[row].to(FLOAT64)
        total.value += factor * loss
        capped.value += factor * minimum(loss, cap)
    return total.value, capped.value
