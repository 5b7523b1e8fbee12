"""Getting the product's operands ready: packing the right one, and finding the left one's zeros."""

from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over
from fastmlp.engines.cpu.jit.processor import count_set_bits
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, as_value, first_lanes, minimum, where
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel
from fastmlp.engines.cpu.layout import WORD

SAMPLED_LINES, SAMPLED_LENGTH = 3, 1024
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
def pack(source: Matrix, terms: Value, columns: Value, packed: Panel) -> None:
    """Copy `terms` rows of `source` to aligned, adjacent rows. A transposed source is turned on the way."""
    lanes = program().lanes
    for adjacent in either(as_value(source.column_step) == 1):
        if adjacent:
            for term in span(0, terms):
                for column in vectors_over(packed.row_step):
                    source.at(term + TERMS_AHEAD, column).prefetch()
                    packed.at(term)[column] = source.at(term).vector(column)
            continue
        for column in vectors_over(packed.row_step):
            lines = [source.at(0, minimum(column + lane, columns - 1)) for lane in range(lanes)]
            for term in vectors_over(terms):
                for line in lines:
                    (line + (lanes * source.column_step + term)).prefetch()
                for below, vector in enumerate(transpose([line.vector(term) for line in lines])):
                    packed.at(term + below)[column] = vector


@routine
def mark_nonzeros(left: Matrix, rows: Value, terms: Value, nonzeros: Pointer) -> None:
    """Set bit t of `nonzeros[row]` where `left[row, t]` is not zero, for up to a word of terms."""
    for adjacent in either(as_value(left.column_step) == 1):
        if adjacent:
            in_range = as_value(-1) >> (WORD - terms)
            for row in span(0, rows):
                word = as_value(0)
                for term in range(0, WORD, program().lanes):
                    word |= (left.at(row).vector(term) != 0).lane_bits() << term
                nonzeros[row] = word & in_range
            continue
        for row in vectors_over(rows):
            words = Variable(as_value(0).splat())
            for index in span(0, terms):
                words.value |= where(left.at(0, index).vector(row) != 0, 1 << index, 0)
            nonzeros[row] = words.value


def sampled_density(left: Matrix, rows: Value, depth: Value) -> Value:
    """The share of nonzeros in a few lines of `left`, read in the direction in which they are adjacent."""
    by_rows = as_value(left.column_step) == 1
    lines, step = where(by_rows, rows, depth), where(by_rows, left.row_step, left.column_step)
    length = minimum(where(by_rows, depth, rows), SAMPLED_LENGTH)
    samples, count = minimum(lines, SAMPLED_LINES), Variable(0)
    for line in span(0, samples):
        for index in vectors_over(length):
            nonzero = ((left.start + line * step).vector(index) != 0) & first_lanes(length - index)
            count.value += count_set_bits(nonzero.lane_bits())
    return count.value.to(program().real) / (samples * length).to(program().real)
