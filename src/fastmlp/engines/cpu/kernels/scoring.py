"""The last layer's softmax, loss and δ."""

from functools import partial
from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import routine, switch
from fastmlp.engines.cpu.jit.program import INT32, program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, lane_numbers, where, zeros
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.vector_math import VectorMath, over_rows
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.formulas.activations import SOFTMAX
from fastmlp.formulas.losses import Objective, built_in_objectives
from fastmlp.formulas.namespace import Numbers


class Scored(NamedTuple):
    """Vectors of outputs that are each scored as a whole, with their targets and the places for their results."""

    rows: Value
    width: Value
    outputs: Panel
    slopes: Panel
    targets: Panel
    labels: Pointer
    factors: Panel
    deltas: Panel
    losses: Pointer


def apply_softmax(space: Workspace, rows: BatchRows) -> None:
    values = space.values(space.plan.depth).from_corner(rows.first)
    softmax_rows(space, values, rows.length, space.width(space.plan.depth), values)


def softmax_rows(space: Workspace, values: Panel, rows: Value, width: Value, out: Panel) -> None:
    def softmax(xp: VectorMath, row: Value, column: Value) -> Numbers:
        return SOFTMAX.value(xp, values.at(row).vector(column))

    for row, vectors in over_rows(rows, width, space.private(space.plan.reductions), softmax):
        for column, _, a in vectors:
            out.at(row)[column] = a


def scored_rows(space: Workspace, first: Index, count: Value) -> Scored:
    last = space.plan.depth
    return Scored(
        count,
        space.width(last),
        outputs=space.values(last).from_corner(first),
        slopes=space.slopes(last).from_corner(first),
        targets=space.targets().from_corner(first),
        labels=space.labels() + first * space.plan.row_labels,
        factors=Panel(space.factors() + first, 1),
        deltas=space.deltas(last).from_corner(first),
        losses=space.losses() + first,
    )


def score(space: Workspace, rows: BatchRows, labelled: Value) -> None:
    """Fill in each row's loss, and the last layer's δ times the row's factor."""
    apply_objective(space, scored_rows(space, rows.first, rows.length), labelled)


@routine
def apply_objective(space: Workspace, scored: Scored, labelled: Value) -> None:
    targets = scored.targets._replace(row_step=where(labelled, 0, scored.targets.row_step))
    parameter = space.plan.loss_parameter.to(program().real)

    def evaluate(goal: Objective, xp: VectorMath, row: Value, column: Value) -> tuple[Numbers, Numbers]:
        parameters = [parameter] * len(goal.parameters)
        one_hot = where(lane_numbers() == scored.labels[row] - column.to(INT32), 1.0, 0.0)
        y = where(labelled, one_hot, targets.at(row).vector(column))
        return goal.score(xp, scored.outputs.at(row).vector(column), y, *parameters)

    totals = space.private(space.plan.reductions)
    for goal in switch(space.plan.objective, built_in_objectives().values()):
        for row, vectors in over_rows(scored.rows, scored.width, totals, partial(evaluate, goal)):
            loss = Variable(zeros())
            factor = scored.factors.at(row)[0]
            for column, inside, (terms, slope) in vectors:
                loss.value += where(inside, terms, 0.0)
                scored.deltas.at(row)[column] = scored.slopes.at(row).vector(column) * (slope * factor)
            scored.losses[row] = loss.value.fold(Value.__add__).first_lane()
