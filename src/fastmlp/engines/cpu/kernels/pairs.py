"""bfloat16 operands: two consecutive terms share a 32-bit lane, and the dense tile runs on half the depth."""

from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, as_value, ceil_divide, first_lanes, minimum, where
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel, Patch
from fastmlp.formulas.bfloat16 import nearest_bfloat16


def _joined(first: Value, second: Value) -> Value:
    return (nearest_bfloat16(first.bits()) >> 16 | nearest_bfloat16(second.bits())).reinterpret(first.type)  # type: ignore[no-any-return]


@routine
def _pair_rows(source: Panel, out: Panel, terms: Value, width: Value) -> None:
    """Row t of `out` joins rows 2t and 2t + 1 of `source`, which may be the same memory."""
    for term in span(0, terms, 2):
        for column in vectors_over(width):
            second = where(term + 1 < terms, source.at(minimum(term + 1, terms - 1)).vector(column), 0.0)
            out.at(term // 2)[column] = _joined(source.at(term).vector(column), second)


def pair_left(left: Matrix, rows: Value, terms: Value, memory: Pointer) -> Matrix:
    """A copy of `left` in pairs of terms, laid out in the same direction."""
    lanes, by_rows = program().lanes, as_value(left.column_step) == 1
    # An odd number of vectors keeps the lines off the same cache sets.
    stride = where(by_rows, ceil_divide(terms, 2 * lanes), ceil_divide(rows, lanes) | 1) * lanes
    for adjacent in either(by_rows):
        if not adjacent:
            _pair_rows(Panel(left.start, left.column_step), Panel(memory, stride), terms, rows)
            continue
        for row in span(0, rows):
            for term in span(0, terms, 2 * lanes):
                low, high = (
                    where(first_lanes(terms - at), left.at(row).vector(at), 0.0) for at in (term, term + lanes)
                )
                even, odd = (low.shuffle(high, range(start, 2 * lanes, 2)) for start in (0, 1))
                memory[row * stride + term // 2] = _joined(even, odd)
    return Matrix(memory, where(by_rows, stride, 1), where(by_rows, 1, stride))


def paired(patch: Patch) -> Patch:
    """Pair the terms of a patch's packed right operand, in place."""
    _pair_rows(patch.right, patch.right, patch.terms, as_value(patch.right.row_step))
    return patch._replace(terms=ceil_divide(patch.terms, 2))
