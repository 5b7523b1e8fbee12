"""Dense layers in bfloat16. Whoever writes a matrix rounds it too, while it is in cache, so products convert nothing.

The instruction multiplies pairs of terms, and each matrix is summed over in both directions. So it has two copies.
"""

from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import either, routine, span, when
from fastmlp.engines.cpu.jit.processor import rounded_halves
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Index, Value, as_value, ceil_divide, first_lanes, zeros
from fastmlp.engines.cpu.kernels.pairs import terms_in_a_lane
from fastmlp.engines.cpu.kernels.tiles import Panel

ROWS_AHEAD = 4


def paired(count: Index) -> Value:
    """How many terms of a product so many numbers make."""
    return ceil_divide(count, terms_in_a_lane(program().bfloat16))


class Operand(NamedTuple):
    """A matrix, and what products read of it: the matrix itself, unless they are in bfloat16."""

    plain: Panel
    along: Panel  # for sums along its rows: a lane holds two neighbours of one row
    across: Panel  # for sums over its rows: a lane holds one column of two rows

    def from_corner(self, row: Index, column: Index = 0) -> "Operand":
        """For bfloat16 both must be even."""
        along = self.along.from_corner(row, paired(column))
        return Operand(self.plain.from_corner(row, column), along, self.across.from_corner(paired(row), column))

    def refresh(self, rows: Index, columns: Index) -> None:
        """Call it after writing to `plain`."""
        if program().bfloat16:
            _round(self, as_value(rows), as_value(columns))


@routine
def _round(operand: Operand, rows: Value, columns: Value) -> None:
    """A copy whose row step is 0 is not wanted. Nothing is written past the last column, which may be another's."""
    step = 2 * program().lanes
    whole = columns - columns % step
    with when(as_value(operand.across.row_step) + operand.along.row_step > 0):
        for row in span(0, rows, 2):
            for has_second in either(row + 1 < rows):
                for column in span(0, whole, step):
                    _round_corner(operand.from_corner(row, column), has_second, None)
                with when(whole < columns):
                    _round_corner(operand.from_corner(row, whole), has_second, columns - whole)


def _round_corner(corner: Operand, has_second: bool, columns: Value | None) -> None:
    """Two rows or one, of two whole vectors or of fewer `columns`."""
    lanes = program().lanes
    vector = program().vector
    masks = {start: None if columns is None else first_lanes(columns - start) for start in (0, lanes)}

    def rounded_row(row: int) -> Value:
        return rounded_halves(*(corner.plain.at(row).vector(start, mask) for start, mask in masks.items()))

    first = rounded_row(0)
    second = rounded_row(1) if has_second else rounded_halves(zeros(), zeros())
    with when(as_value(corner.along.row_step) > 0):
        pairs = None if columns is None else first_lanes(paired(columns))
        for row, numbers in enumerate((first, second) if has_second else (first,)):
            corner.along.at(row + ROWS_AHEAD).prefetch(write=True)
            corner.along.at(row).store_lanes(0, numbers.reinterpret(vector), pairs)
    with when(as_value(corner.across.row_step) > 0):
        for start, mask in masks.items():
            woven = first.shuffle(second, [start + lane + row for lane in range(lanes) for row in (0, 2 * lanes)])
            corner.across.at(ROWS_AHEAD // 2, start).prefetch(write=True)
            corner.across.start.store_lanes(start, woven.reinterpret(vector), mask)
