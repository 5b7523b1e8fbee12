"""The forward and backward passes over some rows of a batch."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import routine, span, switch, vectors_over, when
from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.values import (
    Index,
    Value,
    Variable,
    as_value,
    choose,
    lane_numbers,
    where,
)
from fastmlp.engines.cpu.kernels.barrier import Worker
from fastmlp.engines.cpu.kernels.inputs import ROWS_AHEAD, BatchRows, Units, multiply_sparse_rows
from fastmlp.engines.cpu.kernels.paired import paired
from fastmlp.engines.cpu.kernels.product import multiply
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.vector_math import VECTORS, as_vector
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import SPARSE_KIND, UNIT_GROUP
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.formulas.draws import dropout_factor, row_key


class Draws(NamedTuple):
    """What keys a step's dropout and distortion."""

    seed: Index
    step: Index

    def key(self, layer: Index, row: Value) -> Value:
        key: Value = row_key(*(as_value(word).to(INT32) for word in (*self, layer, row)))
        return key


def unit_share(width: Value, number: Value, shares: Value) -> Units:
    """Whole groups of a layer's units, and for the last share the odd ones too.

    So no unit of a wider layer is left alone, which `multiply` would sum in another order.
    """
    first, stop = (width // UNIT_GROUP * each // shares * UNIT_GROUP for each in (number, number + 1))
    return Units(first, where(number == shares - 1, width, stop) - first)


def share_units(worker: Worker, space: Workspace, layer: Value, threads: Value) -> Iterator[Units]:
    """A phase with a task for each thread."""
    for task in worker.phase(threads, as_value(space.thread), as_value(1)):
        units = unit_share(space.width(layer), task, threads)
        with when(units.width > 0):
            yield units


def forward(space: Workspace, rows: BatchRows, inputs: Panel, draws: Draws, *, slopes: bool) -> Value:
    """Fill each dense layer's values, and with `slopes` its σ'(z). Returns nonzero if an input is not finite."""
    trouble = Variable(0)
    first = space.plan.convolutions + 1
    for layer in span(first, space.plan.depth + 1):
        below = space.value_operand(layer - 1).along
        start = choose(layer == first, inputs.start, below.start)
        below = Panel(start, where(layer == first, inputs.row_step, below.row_step))
        trouble.value |= forward_layer(space, rows, below, layer, Units(0, space.width(layer)), draws, slopes=slopes)
    return trouble.value


@routine
def forward_layer(
    space: Workspace, rows: BatchRows, below: Panel, layer: Value, units: Units, draws: Draws, *, slopes: bool
) -> Value:
    """a = σ(W a + b). `below` is the layer below as a product reads it along its rows."""
    first, columns = units
    values, deltas, weights = (
        each.from_corner(0, first) for each in (space.values(layer), space.deltas(layer), space.weights(layer))
    )
    sparse = (layer == 1) & (space.plan.kind == SPARSE_KIND)
    in_parts = (layer == 1) & (space.plan.input_parts > 0)
    with when(sparse):
        multiply_sparse_rows(space, rows)
    with when(in_parts):
        _add_parts(space, rows, units)
    with when(~sparse & ~in_parts):
        factors = below.from_corner(rows.first).matrix()
        terms = space.weight_operand(layer).across.from_corner(0, first).matrix()
        shape = rows.length, paired(space.width(layer - 1)), columns
        multiply(factors, terms, values.from_corner(rows.first), *shape, space.scratch())
    # A NaN or infinite input spoils every sum of its row, so one sum a row checks all the inputs.
    trouble = Variable(False)
    for row in span(rows.first, where(layer == 1, rows.stop, 0)):
        trouble.value |= values.at(row)[0] * 0 != 0
    biases = weights.at(space.width(layer - 1))
    stores_slopes = space.plan.layers[layer].linear == 0
    for sigma in switch(space.plan.layers[layer].activation, ACTIVATIONS.values()):
        for row in span(rows.first, rows.stop):
            for column in vectors_over(columns):
                z = values.at(row).vector(column) + biases.vector(column)
                a = sigma.value(VECTORS, z)
                values.at(row)[column] = a
                if slopes:
                    with when(stores_slopes):
                        deltas.at(row + ROWS_AHEAD, column).prefetch(write=True)
                        deltas.at(row)[column] = as_vector(sigma.derivative(VECTORS, z, a))
    if slopes:
        with when(space.plan.layers[layer].drop_below > 0):
            _drop(space, rows, layer, units, draws)
    space.value_operand(layer).from_corner(rows.first, first).refresh(rows.length, columns)
    return trouble.value.to(INT)


def multiply_part(space: Workspace, rows: BatchRows, inputs: Units, part: Value) -> None:
    """Layer 1's sums over some of its inputs."""
    factors = space.part_operand(0, part).from_corner(rows.first).along.matrix()
    terms = space.weight_operand(1).from_corner(inputs.first).across.matrix()
    out = space.partial_sums(part).from_corner(rows.first)
    multiply(factors, terms, out, rows.length, paired(inputs.width), space.width(1), space.scratch())


def _add_parts(space: Workspace, rows: BatchRows, units: Units) -> None:
    values = space.values(1).from_corner(0, units.first)
    for part in span(1, space.plan.input_parts):
        sums = space.partial_sums(part).from_corner(0, units.first)
        so_far = values._replace(start=choose(part == 1, space.partial_sums(0).at(0, units.first), values.start))
        for row in span(rows.first, rows.stop):
            for column in vectors_over(units.width):
                values.at(row)[column] = so_far.at(row).vector(column) + sums.at(row).vector(column)


def dropout_of(space: Workspace, layer: Value) -> Callable[[Value, Value], Value]:
    """A function from a row's key and a unit to the dropout factors of a vector of units from that one on."""
    drop_below = space.plan.layers[layer].drop_below.to(INT32)
    boost = space.plan.layers[layer].boost.to(program().real)
    return lambda key, unit: dropout_factor(VECTORS, key, lane_numbers() + unit.to(INT32), drop_below, boost)


def _drop(space: Workspace, rows: BatchRows, layer: Value, units: Units, draws: Draws) -> None:
    kept = dropout_of(space, layer)
    panels = space.values(layer), space.deltas(layer)
    for row in span(rows.first, rows.stop):
        key = draws.key(layer, row)
        for column in span(units.first, units.width + units.first, program().lanes):
            factor = kept(key, column)
            for panel in panels:
                panel.at(row)[column] = panel.at(row).vector(column) * factor


def backward(space: Workspace, rows: BatchRows, lowest: Index) -> None:
    """Carry δ from the last layer down to layer `lowest`."""
    for above in span(1, space.plan.depth + 1 - lowest):
        layer = space.plan.depth - above
        backward_layer(space, rows, layer, Units(0, space.width(layer)))


@routine
def backward_layer(space: Workspace, rows: BatchRows, layer: Value, units: Units) -> None:
    """δ = σ'(z) · Wᵀ δ, with the W and δ of the layer above."""
    deltas = space.deltas(layer).from_corner(rows.first, units.first)
    linear = space.plan.layers[layer].linear != 0
    sums = deltas._replace(start=choose(linear, deltas.start, space.spare()))
    above = space.delta_operand(layer + 1).along.from_corner(rows.first)
    weights = space.weight_operand(layer + 1).along.from_corner(units.first)
    shape = rows.length, paired(space.width(layer + 1)), units.width
    multiply(above.matrix(), weights.transposed(), sums, *shape, space.scratch())
    for row in span(0, where(linear, 0, rows.length)):
        for column in vectors_over(units.width):
            deltas.at(row)[column] = deltas.at(row).vector(column) * sums.at(row).vector(column)
    space.delta_operand(layer).from_corner(rows.first, units.first).refresh(rows.length, units.width)
