"""The batch source: dense rows of any kind become layer 0, and sparse rows are multiplied where they lie."""

from collections.abc import Iterator
from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import exact_vectors_over, repeat_while, routine, span, switch, vectors_over, when
from fastmlp.engines.cpu.jit.processor import multiply_add
from fastmlp.engines.cpu.jit.program import BYTE, FLOAT32, FLOAT64, program
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import (
    Index,
    Pointer,
    Value,
    Variable,
    as_value,
    ceil_divide,
    choose,
    minimum,
    where,
    zeros,
)
from fastmlp.engines.cpu.kernels.product import panels
from fastmlp.engines.cpu.kernels.tiles import Panel, Sums
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import DENSE_KINDS, WORD

ELEMENTS = {"float32": FLOAT32, "float64": FLOAT64, "uint8": BYTE}
ROWS_AHEAD = 4


class BatchRows(NamedTuple):
    """Rows `first` to `first + length` of a batch. Row r of the batch is row `base + order[r]` of X."""

    X: NumPyArray  # the matrix, or the values of a sparse one
    order: Pointer
    base: Index
    first: Index
    length: Value

    def source(self, row: Value) -> Value:
        return self.order[row] + self.base

    def part(self, number: Value, parts: Value, unit: int = 1) -> "BatchRows":
        """Each starts at a multiple of `unit`."""
        units = ceil_divide(self.length, unit)
        first, stop = (minimum(units * each // parts * unit, self.length) for each in (number, number + 1))
        return self._replace(first=first, length=stop - first)

    @property
    def stop(self) -> Value:
        return self.length + self.first


class Units(NamedTuple):
    """`width` units of a layer, from `first` on."""

    first: Index
    width: Value


def gather(space: Workspace, rows: BatchRows) -> None:
    gather_part(space, rows, Units(0, space.width(0)), space.values(0))


@routine
def gather_part(space: Workspace, rows: BatchRows, inputs: Units, out: Panel) -> None:
    """Copy, convert and scale dense rows."""
    real = program().real
    first, width = inputs
    scale = space.plan.input_scale.to(real).splat()
    for kind in switch(space.plan.kind, DENSE_KINDS):
        element = ELEMENTS[kind.name]
        for row in span(rows.first, rows.stop):
            source = rows.X.row(rows.source(row), element) + first
            ahead = rows.X.row(rows.source(minimum(row + ROWS_AHEAD, rows.stop - 1)), element) + first
            for column, mask in exact_vectors_over(width):
                (ahead + column).prefetch(level=2)
                out.at(row + ROWS_AHEAD, column).prefetch(write=True)
                out.at(row)[column] = source.vector(column, mask).to(real) * scale


@routine
def not_finite(space: Workspace, rows: BatchRows) -> Value:
    """Nonzero if gathered rows hold NaN or infinity."""
    found = Variable(zeros() != 0)
    width = space.width(0)
    inputs = space.values(0)
    for row in span(rows.first, rows.stop):
        for column in vectors_over(width):
            found.value |= inputs.at(row).vector(column) * 0 != 0
    return found.value.lane_bits()


def consecutive_rows(space: Workspace, rows: BatchRows) -> Panel:
    """Layer 0 for rows that follow each other in X: X itself if it needs no converting, and else a copy."""
    real = program().real
    width = space.width(0)
    copy = space.values(0)
    start = rows.X.row(rows.base, real)
    usable = (space.plan.kind == DENSE_KINDS.index(program().dtype)) & (space.plan.input_scale == 1)
    adjacent = rows.X.row(as_value(rows.base) + 1, real).address() == (start + width).address()
    # The search for zeros reads past the end of a row, so the last rows of X are always copied.
    in_place = usable & adjacent & ((rows.X.rows - rows.base - rows.length) * width >= WORD)
    with when(~in_place):
        gather(space, rows)
    return Panel(choose(in_place, start, copy.start), where(in_place, width, copy.row_step))


@routine
def look_ahead(space: Workspace, rows: BatchRows, inputs: Units) -> None:
    """Ask for the dense rows that this thread will gather next."""
    length = ceil_divide(inputs.width, program().lanes) * program().lanes  # a masked load waits for all its lanes
    for kind in switch(space.plan.kind, DENSE_KINDS):
        for row in span(rows.first, rows.stop):
            space.lookahead().push(rows.X.row(rows.source(row), ELEMENTS[kind.name]) + inputs.first, length)


def _csr_arrays(space: Workspace, rows: BatchRows) -> tuple[Pointer, Pointer, Pointer]:
    """A sparse X's values, the entry at which each row starts, and the entries' columns."""
    return rows.X.data(program().real), space.plan.row_starts, space.plan.columns


@routine
def multiply_sparse_rows(space: Workspace, rows: BatchRows) -> None:
    """Layer 1's sums, from CSR rows."""
    widest = program().target.shapes.row_vectors
    values, starts, columns = _csr_arrays(space, rows)
    weights = space.weights(1)
    out = space.values(1)
    for column, width in panels((space.width(1) + program().lanes - 1) // program().lanes, widest):
        for vectors in switch(width, range(1, widest + 1), first=1):
            for row in span(rows.first, rows.stop):
                sums = Sums(out.from_corner(row, column), 1, vectors, as_value(False))
                for entry in span(starts[rows.source(row)], starts[rows.source(row) + 1]):
                    sums.add(Panel(values + entry, 0), weights.at(columns[entry], column))
                sums.store()


@routine
def sparse_gradient(space: Workspace, rows: BatchRows, first: Value, count: Value, out: Panel) -> None:
    """Rows `first` to `first + count` of layer 1's Xᵀ δ, from CSR rows."""
    width = space.width(1)
    deltas = space.deltas(1)
    values, starts, columns = _csr_arrays(space, rows)
    for index in vectors_over(count * out.row_step):
        out.start[index] = zeros()
    for row in span(rows.first, rows.stop):
        start = starts[rows.source(row)]
        stop = starts[rows.source(row) + 1]
        for entry in _entries_between(columns, start, stop, first, first + count):
            factor = values[entry].splat()
            sums = out.at(columns[entry] - first)
            for column in vectors_over(width):
                sums[column] = multiply_add(factor, deltas.at(row).vector(column), sums.vector(column))


def _entries_between(ascending: Pointer, start: Value, stop: Value, low: Value, high: Value) -> Iterator[Value]:
    entry = Variable(_first_at_least(ascending, start, stop, low))
    for _ in repeat_while(lambda: entry.value < stop):
        here = entry.value
        entry.value = stop
        with when(ascending[here] < high):
            yield here
            entry.value = here + 1


def _first_at_least(ascending: Pointer, start: Value, stop: Value, wanted: Value) -> Value:
    low = Variable(start)
    high = Variable(stop)
    for _ in repeat_while(lambda: low.value < high.value):
        middle = (low.value + high.value) >> 1
        below = ascending[middle] < wanted
        low.value = where(below, middle + 1, low.value)
        high.value = where(below, high.value, middle)
    return low.value
