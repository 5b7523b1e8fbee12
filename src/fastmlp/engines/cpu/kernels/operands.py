"""Getting the product's operands ready: packing the right one, and finding the left one's zeros."""

from itertools import product

from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.processor import count_set_bits
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, as_value, first_lanes, minimum, where
from fastmlp.engines.cpu.kernels.pairs import across, along, nonzero, terms_in_a_lane
from fastmlp.engines.cpu.kernels.tiles import Addressed, Matrix, Panel
from fastmlp.engines.cpu.layout import WORD

SAMPLED_LINES = 3
SAMPLED_LENGTH = 1024
TERMS_AHEAD = 16


def transpose(vectors: list[Value]) -> list[Value]:
    """Transpose a square of vectors by swapping ever smaller off-diagonal blocks."""
    lanes = len(vectors)
    for size in (lanes >> level for level in range(1, lanes.bit_length())):
        upper = [lane - size + lanes if lane & size else lane for lane in range(lanes)]
        lower = [lane + lanes if lane & size else lane + size for lane in range(lanes)]
        vectors = [
            vectors[row & ~size].shuffle(vectors[row | size], lower if row & size else upper) for row in range(lanes)
        ]
    return vectors


@routine
def pack(source: Matrix, terms: Value, columns: Value, packed: Panel, *, pairs: bool) -> None:
    """Copy `terms` rows of `source` to aligned, adjacent rows. A transposed source is turned on the way."""
    lanes = program().lanes
    together = terms_in_a_lane(pairs)
    width = minimum(packed.row_step, columns)
    for adjacent in either(source.by_rows):
        if adjacent:
            for term in span(0, terms, together):
                for column in vectors_over(width):
                    for below in range(together):
                        source.at(term + TERMS_AHEAD + below, column).prefetch()
                    packed.at(term // together)[column] = across(source, term, terms, column, pairs)
            continue
        for column in vectors_over(width):
            lines = [source.at(0, minimum(column + lane, columns - 1)) for lane in range(lanes)]
            for term in span(0, terms, lanes * together):
                for line, further in product(lines, range(0, lanes * together, lanes)):
                    (line + (lanes * source.column_step + term + further)).prefetch()
                for below, vector in enumerate(transpose([along(line, term, terms, pairs) for line in lines])):
                    packed.at(term // together + below)[column] = vector


@routine
def turn_back(turned: Panel, columns: Value, rows: Value, out: Panel) -> None:
    """Write the transpose of `turned`, which has less than a vector of rows, to exactly `rows` rows of `out`."""
    for row in vectors_over(rows):
        vectors = [turned.at(minimum(columns - 1, lane)).vector(row) for lane in range(program().lanes)]
        for below, vector in enumerate(transpose(vectors)):
            with when(row + below < rows):
                out.at(row + below)[0] = vector


@routine
def mark_nonzeros(left: Addressed, terms_adjacent: Value, rows: Value, terms: Value, nonzeros: Pointer) -> None:
    """Set bit t of `nonzeros[row]` where `left[row, t]` is not zero, for up to a word of terms.

    Unless the terms are adjacent in memory, the rows are.
    """
    for adjacent in either(terms_adjacent):
        if adjacent:
            in_range = as_value(-1) >> (WORD - terms)
            for row in span(0, rows):
                word = as_value(0)
                for term in range(0, WORD, program().lanes):
                    word |= nonzero(left.at(row).vector(term)).lane_bits() << term
                nonzeros[row] = word & in_range
            continue
        for row in vectors_over(rows):
            words = Variable(as_value(0).splat())
            for index in span(0, terms):
                words.value |= where(nonzero(left.at(0, index).vector(row)), 1 << index, 0)
            nonzeros[row] = words.value


def sampled_density(left: Matrix, rows: Value, depth: Value) -> Value:
    """The share of nonzeros in a few lines of `left`, read in the direction in which they are adjacent."""
    by_rows = left.by_rows
    step = where(by_rows, left.row_step, left.column_step)
    length = minimum(where(by_rows, depth, rows), SAMPLED_LENGTH)
    samples = minimum(where(by_rows, rows, depth), SAMPLED_LINES)
    count = Variable(0)
    for line in span(0, samples):
        for index in vectors_over(length):
            found = nonzero((left.start + line * step).vector(index)) & first_lanes(length - index)
            count.value += count_set_bits(found.lane_bits())
    return count.value.to(program().real) / (samples * length).to(program().real)
