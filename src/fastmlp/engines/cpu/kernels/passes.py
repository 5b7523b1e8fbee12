"""The forward and backward passes over some rows of a batch."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.jit.flow import either, routine, span, switch, vectors_over, when
from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.values import (
    Index,
    Value,
    Variable,
    as_value,
    choose,
    first_lanes,
    lane_numbers,
    where,
    zeros,
)
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import BatchRows, multiply_sparse_rows
from fastmlp.engines.cpu.kernels.product import multiply
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.vector_math import VECTORS, VectorMath, as_vector, over_rows
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import SPARSE_KIND
from fastmlp.formulas.activations import ACTIVATIONS, SOFTMAX
from fastmlp.formulas.draws import dropout_factor, row_key
from fastmlp.formulas.losses import Objective, built_in_objectives
from fastmlp.formulas.namespace import Numbers


class Draws(NamedTuple):
    """What keys a step's dropout."""

    seed: Index
    step: Index


class Units(NamedTuple):
    """`width` units of a layer, from `first` on."""

    first: Index
    width: Value


def share_units(worker: Worker, space: Workspace, layer: Value, threads: Value) -> Iterator[Units]:
    """A phase with a task for each thread: whole cache lines of a layer's units, and for the last the odd ones too.

    So no unit of a wider layer is left alone, which `multiply` would sum in another order.
    """
    width, line = space.width(layer), CACHE_LINE // program().dtype.itemsize
    for task in worker.phase(threads, as_value(space.thread), as_value(1)):
        first, stop = (width // line * each // threads * line for each in (task, task + 1))
        count = where(task == threads - 1, width, stop) - first
        with when(count > 0):
            yield Units(first, count)


def forward(space: Workspace, rows: BatchRows, inputs: Panel, draws: Draws, *, slopes: bool) -> Value:
    """Fill each layer's values, and with `slopes` its σ'(z). Returns nonzero if an input is not finite."""
    trouble = Variable(0)
    for layer in span(1, space.plan.depth + 1):
        below = space.values(layer - 1)
        below = Panel(choose(layer == 1, inputs.start, below.start), where(layer == 1, inputs.row_step, below.row_step))
        trouble.value |= forward_layer(space, rows, below, layer, Units(0, space.width(layer)), draws, slopes=slopes)
    return trouble.value


@routine
def forward_layer(
    space: Workspace, rows: BatchRows, below: Panel, layer: Value, units: Units, draws: Draws, *, slopes: bool
) -> Value:
    """a = σ(W a + b)."""
    first, columns = units
    values, deltas, weights = (
        each.from_corner(0, first) for each in (space.values(layer), space.deltas(layer), space.weights(layer))
    )
    for sparse in either((layer == 1) & (space.plan.kind == SPARSE_KIND)):
        if sparse:
            multiply_sparse_rows(space, rows)
            continue
        factors, shape = below.from_corner(rows.first).matrix(), (rows.length, space.width(layer - 1), columns)
        multiply(factors, weights.matrix(), values.from_corner(rows.first), *shape, space.scratch())
    # A NaN or infinite input spoils every sum of its row, so one sum a row checks all the inputs.
    trouble = Variable(False)
    for row in span(rows.first, where(layer == 1, rows.stop, 0)):
        trouble.value |= values.at(row)[0] * 0 != 0
    biases, stores_slopes = weights.at(space.width(layer - 1)), space.plan.layers[layer].linear == 0
    for sigma in switch(space.plan.layers[layer].activation, ACTIVATIONS.values()):
        for row in span(rows.first, rows.stop):
            for column in vectors_over(columns):
                z = values.at(row).vector(column) + biases.vector(column)
                values.at(row)[column] = a = sigma.value(VECTORS, z)
                if slopes:
                    with when(stores_slopes):
                        deltas.at(row)[column] = as_vector(sigma.derivative(VECTORS, z, a))
    if slopes:
        with when(space.plan.layers[layer].drop_below > 0):
            _drop(space, rows, layer, units, draws)
    return trouble.value.to(INT)


def _drop(space: Workspace, rows: BatchRows, layer: Value, units: Units, draws: Draws) -> None:
    record = space.plan.layers[layer]
    drop_below, boost = record.drop_below.to(INT32), record.boost.to(program().real)
    panels = space.values(layer), space.deltas(layer)
    for row in span(rows.first, rows.stop):
        key = row_key(*(as_value(word).to(INT32) for word in (*draws, layer, row)))
        for column in span(units.first, units.width + units.first, program().lanes):
            factor = dropout_factor(VECTORS, key, lane_numbers() + column.to(INT32), drop_below, boost)
            for panel in panels:
                panel.at(row)[column] = panel.at(row).vector(column) * factor


def apply_softmax(space: Workspace, rows: BatchRows) -> None:
    width, values = space.width(space.plan.depth), space.values(space.plan.depth)

    def softmax(xp: VectorMath, row: Value, column: Value) -> Numbers:
        return SOFTMAX.value(xp, values.at(row).vector(column))

    for row, vectors in over_rows(rows.first, rows.stop, width, space.private(space.plan.reductions), softmax):
        for column, a in vectors:
            values.at(row)[column] = a


@routine
def score(space: Workspace, rows: BatchRows, labelled: Value) -> None:
    """Fill in each row's loss, and the last layer's δ times the row's factor."""
    plan = space.plan
    width, outputs, deltas = space.width(plan.depth), space.values(plan.depth), space.deltas(plan.depth)
    slopes, labels, factors, losses = space.slopes(plan.depth), space.labels(), space.factors(), space.losses()
    targets = space.targets()._replace(row_step=where(labelled, 0, outputs.row_step))
    parameter = plan.loss_parameter.to(program().real)

    def evaluate(goal: Objective, xp: VectorMath, row: Value, column: Value) -> tuple[Numbers, Numbers]:
        parameters = [parameter] * len(goal.parameters)
        one_hot = where(lane_numbers() == labels[row] - column.to(INT32), 1.0, 0.0)
        y = where(labelled, one_hot, targets.at(row).vector(column))
        return goal.score(xp, outputs.at(row).vector(column), y, *parameters)

    totals = space.private(plan.reductions)
    for goal in switch(plan.objective, built_in_objectives().values()):
        for row, vectors in over_rows(rows.first, rows.stop, width, totals, partial(evaluate, goal)):
            loss, factor = Variable(zeros()), factors[row]
            for column, (terms, slope) in vectors:
                loss.value += where(first_lanes(width - column), terms, 0.0)
                deltas.at(row)[column] = slopes.at(row).vector(column) * (slope * factor)
            losses[row] = loss.value.fold(Value.__add__).first_lane()


def backward(space: Workspace, rows: BatchRows, lowest: Index) -> None:
    """Carry δ from the last layer down to layer `lowest`."""
    for above in span(1, space.plan.depth + 1 - lowest):
        layer = space.plan.depth - above
        backward_layer(space, rows, layer, Units(0, space.width(layer)))


@routine
def backward_layer(space: Workspace, rows: BatchRows, layer: Value, units: Units) -> None:
    """δ = σ'(z) · Wᵀ δ, with the W and δ of the layer above."""
    slopes, deltas = (each.from_corner(rows.first, units.first) for each in (space.slopes(layer), space.deltas(layer)))
    sums = deltas._replace(start=space.private(space.plan.gradient))
    above, weights = space.deltas(layer + 1).from_corner(rows.first), space.weights(layer + 1).from_corner(units.first)
    shape = rows.length, space.width(layer + 1), units.width
    multiply(above.matrix(), weights.transposed(), sums, *shape, space.scratch())
    for row in span(0, rows.length):
        for column in vectors_over(units.width):
            deltas.at(row)[column] = slopes.at(row).vector(column) * sums.at(row).vector(column)
