"""Register tiles over matrices that are tables of offsets, so that no patch of a picture is ever copied."""

from itertools import product
from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import routine, span, when
from fastmlp.engines.cpu.jit.processor import in_register
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, as_value, minimum
from fastmlp.engines.cpu.kernels.tiles import Panel, Sums, set_bits


class Tabled(NamedTuple):
    """Element (i, j) lies `rows[i] + columns[j]` from the start."""

    start: Pointer
    rows: Pointer
    columns: Pointer

    def at(self, row: Index, column: Index = 0) -> Pointer:
        return self.start + (self.rows[row] + self.columns[column])

    def from_corner(self, row: Index, column: Index = 0) -> "Tabled":
        return Tabled(self.start, self.rows + row, self.columns + column)


class Lines(NamedTuple):
    """A few rows whose starts are held in registers."""

    starts: list[Pointer]
    offset: Index = 0

    def at(self, row: Index, column: Index = 0) -> Pointer:
        assert isinstance(row, int)
        return self.starts[row] + (self.offset + column)


class TabledPatch(NamedTuple):
    """A block of a product. A column of `right` and of `out` is a whole vector."""

    left: Tabled
    right: Tabled
    out: Tabled
    rows: Value
    terms: Value


@routine
def gathering_tiles(patch: TabledPatch, resume: Value, *, rows: int, vectors: int, pairs: bool) -> None:
    """out = left @ right, or += with `resume`, for adjacent vectors. A last, short tile repeats its last row."""
    left, right, out, *_ = patch
    columns = in_register(right.start + right.columns[0])
    for first in span(0, patch.rows, rows):
        numbers = [minimum(first + below, patch.rows - 1) for below in range(rows)]
        sums = Sums(_TileRows(out, numbers), rows, vectors, resume, pairs)
        lines = [in_register(left.start + left.rows[number]) for number in numbers]
        for term in span(0, patch.terms):
            sums.add(Lines(lines, left.columns[term]), columns + right.rows[term])
        sums.store()


class _TileRows(NamedTuple):
    """Rows that are looked up only when they are used, as the tile's loop needs the registers."""

    matrix: Tabled
    numbers: list[Value]

    def at(self, row: Index, column: Index = 0) -> Pointer:
        assert isinstance(row, int)
        return self.matrix.at(self.numbers[row], column)


@routine
def window_tiles(
    patch: TabledPatch, nonzeros: Pointer, run_step: Value, *, runs: int, length: int, pairs: bool
) -> None:
    """out += left @ right, row by row, over the terms whose bit is set in `nonzeros[row]`."""
    left, right, out, *_ = patch
    lanes = program().lanes
    starts = [in_register(right.start + right.columns[run * run_step]) for run in range(runs)]
    for row in span(0, patch.rows):
        with when(nonzeros[row] != 0):
            factors = in_register(left.start + left.rows[row])
            sums = Sums(out, 1, runs * length, as_value(False), pairs)
            for term in set_bits(nonzeros[row]):
                offset = right.rows[term]
                vectors = [(start + offset).vector(vector * lanes) for start in starts for vector in range(length)]
                sums.add_vectors(Panel(factors + left.columns[term], 0), vectors)
            corner = in_register(out.start + out.rows[row])
            for (run, vector), total in zip(product(range(runs), range(length)), sums.rows[0], strict=True):
                place = corner + out.columns[run * run_step + vector]
                place[0] = place.vector() + total.value
