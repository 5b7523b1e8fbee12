"""Reading an operand's terms: one to a lane, or for bfloat16 two, so that a tile runs on half the depth."""

from collections.abc import Iterable

from fastmlp.engines.cpu.jit.flow import either
from fastmlp.engines.cpu.jit.processor import rounded_halves
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, first_lanes, minimum, where
from fastmlp.engines.cpu.kernels.tiles import Matrix


def terms_in_a_lane(pairs: bool) -> int:
    return 2 if pairs else 1


def along(line: Pointer, term: Value, terms: Value, pairs: bool) -> Value:
    """A vector of a line's terms from `term` on. In pairs, those past the last are zero."""
    if not pairs:
        return line.vector(term)
    low, high = (line.vector(at, first_lanes(terms - at)) for at in (term, term + program().lanes))
    return rounded_halves(low, high).reinterpret(low.type)


def across(source: Matrix, term: Value, terms: Value, column: Value, pairs: bool) -> Value:
    """A vector of the row `term`. In pairs, each lane also holds the row below, or zero."""
    first = source.at(term).vector(column)
    lanes = program().lanes
    if not pairs:
        return first
    second = source.at(minimum(term + 1, terms - 1)).vector(column)
    halves = rounded_halves(first, where(term + 1 < terms, second, 0.0))
    return halves.shuffle(halves, [lane + row for lane in range(lanes) for row in (0, lanes)]).reinterpret(first.type)


def pairings(paired: Value) -> Iterable[bool]:
    """Specialise for terms that are paired and for those that are not, as far as this library has both."""
    return either(paired != 0) if program().bfloat16 else (False,)


def nonzero(terms: Value) -> Value:
    """Pairs are compared as integers: as a float, a pair that ends in zero is subnormal, and counts as zero."""
    return terms.bits() & 0x7FFF7FFF != 0 if program().bfloat16 else terms != 0
