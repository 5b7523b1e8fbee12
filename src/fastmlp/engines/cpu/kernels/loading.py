"""A training step's inputs and targets."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, routine, span, when
from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.values import Value, Variable, where
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import BatchRows, Units, gather, gather_part, look_ahead, not_finite
from fastmlp.engines.cpu.kernels.passes import multiply_part, unit_share
from fastmlp.engines.cpu.kernels.pictures import distort
from fastmlp.engines.cpu.kernels.step import StepView

CACHED_INPUT_BYTES = 320_000  # of a thread's L2 cache, for the next step's inputs


def sum_in_parts(worker: Worker, step: StepView) -> None:
    """Each task gathers a part of the inputs of some rows, and multiplies it."""
    job, space, _ = step
    parts = job.plan.input_parts
    each = step.row_tasks(job.part_tasks)

    def share(view: StepView, task: Value) -> tuple[BatchRows, Units]:
        return view.rows(task % each, each), unit_share(space.width(0), task // each, parts)

    for task in worker.evenly(parts * each, space.thread, job.threads):
        rows, inputs = share(step, task)
        part = task // each
        gather_part(space, rows, inputs, space.part_operand(0, part).plain)
        space.part_operand(0, part).from_corner(rows.first).refresh(rows.length, inputs.width)
        for following in _fetched_during(step, task, parts * each):
            look_ahead(space, *share(*following))
        multiply_part(space, rows, inputs, part)


def _fetched_during(step: StepView, task: Value, tasks: Value) -> Iterator[tuple[StepView, Value]]:
    """The task whose inputs this one should ask for: itself a step later, or the next if the cache cannot hold all."""
    job, space, number = step
    home, stop = (tasks * thread // job.threads for thread in (space.thread, space.thread + 1))
    all_fit = job.plan.batch * space.width(0) * program().dtype.itemsize < CACHED_INPUT_BYTES * job.threads
    with when(~all_fit | (task == home)):
        space.lookahead().clear()
    is_last = task + 1 >= stop
    number = where(all_fit | is_last, number + 1, number)
    with when(number < job.stop):
        yield step._replace(number=number), where(all_fit, task, where(is_last, home, task + 1))


@routine
def load_rows(step: StepView, task: Value, tasks: Value) -> Value:
    """Fill in a task's targets. Unless they come in parts, fill in its inputs too, and ask for the next task's."""
    job, space, _ = step
    rows = step.rows(task, tasks)
    trouble = Variable(0)
    gather_targets(step, rows)
    with when(job.plan.input_parts == 0):
        gather(space, rows)
        with when(job.pictures.field_count > 0):
            trouble.value = not_finite(space, rows)  # distortion may never read the pixel at fault
            distort_rows(step, rows)
        space.value_operand(0).from_corner(rows.first).refresh(rows.length, space.width(0))
        for view, following in _fetched_during(step, task, tasks):
            look_ahead(space, view.rows(following, tasks), Units(0, space.width(0)))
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
