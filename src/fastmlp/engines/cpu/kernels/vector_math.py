"""The formulas' namespace, on vectors. CPUs have no instruction for exp or log, so they are polynomials."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from fastmlp.engines.cpu.jit.flow import masked_vectors_over, span, when
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import (
    Operand,
    Pointer,
    Value,
    Variable,
    as_value,
    maximum,
    minimum,
    where,
    zeros,
)
from fastmlp.engines.cpu.layout import MAX_REDUCTIONS

# ln 2 in two parts; the first has so few bits that its product with any exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469058e-4
Result = TypeVar("Result")


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Σ coefficients[i]·xⁱ."""
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return as_value(total)


def _format() -> tuple[int, int]:
    """The mantissa's bits and the exponent's bias."""
    info = np.finfo(program().dtype)
    return info.nmant, info.maxexp - 1


def _split_exp(x: Value) -> tuple[Value, Value]:
    """(2ⁿ, eʳ − 1) with x = n·ln 2 + r and |r| ≤ ½ ln 2."""
    mantissa, bias = _format()
    # At these limits 2ⁿ has the bits of 0 and of infinity.
    x = minimum(maximum(x, -bias * math.log(2)), (bias + 1.25) * math.log(2))
    rounder = 1.5 * 2.0**mantissa + bias  # adding it leaves n + bias in the low bits
    shifted = x * (1 / math.log(2)) + rounder
    n = shifted - rounder
    r = x - n * LN2_HIGH - n * LN2_LOW
    series = _polynomial(r, [1 / math.factorial(power) for power in range(2, 8 if mantissa < 24 else 14)])
    return (shifted.bits() << mantissa).reinterpret(x.type), series * (r * r) + r


class VectorMath:
    maximum = staticmethod(maximum)
    minimum = staticmethod(minimum)
    where = staticmethod(where)

    def abs(self, x: Value) -> Value:
        return abs(x)

    def floor(self, x: Value) -> Value:
        return x.apply("floor")

    def sqrt(self, x: Value) -> Value:
        return x.apply("sqrt")

    def exp(self, x: Value) -> Value:
        power, rest = _split_exp(x)
        return power * (rest + 1)

    def expm1(self, x: Value) -> Value:
        """For x up to 80."""
        power, rest = _split_exp(x)
        return power * rest + (power - 1)

    def tanh(self, x: Value) -> Value:
        grown = self.expm1(2 * minimum(x, 20))
        return grown / (grown + 2)

    def log(self, x: Value) -> Value:
        """For positive, finite x: with x = m·2ⁿ and m near 1, ln x = n·ln 2 + 2·atanh((m − 1) / (m + 1))."""
        mantissa, bias = _format()
        biased = (x * math.sqrt(2)).bits() >> mantissa
        m = (x.bits() - ((biased - bias) << mantissa)).reinterpret(x.type)
        s = (m - 1) / (m + 1)
        series = _polynomial(s * s, [2 / (2 * term + 1) for term in range(5 if mantissa < 24 else 11)])
        # Adding x·0 carries NaN through the integer arithmetic.
        return (biased - bias).to(x.element) * math.log(2) + (s * series + x * 0)

    def log1p(self, x: Value) -> Value:
        rounded = 1 + x
        return self.log(rounded) + (x - (rounded - 1)) / rounded

    def row_sum(self, x: Value) -> Value:
        raise TypeError("only an output layer's formulas can sum over a row")

    row_max = row_sum


class _RowPass(VectorMath):
    """One pass over a row: it answers the reductions that are `known`, and notes the others."""

    def __init__(self, known: list[Value]) -> None:
        self.known = iter(known)
        self.wanted: list[tuple[Value, Callable[[Value, Value], Value], float]] = []

    def _reduce(self, x: Value, combine: Callable[[Value, Value], Value], neutral: float) -> Value:
        answer = next(self.known, None)
        if answer is None:
            self.wanted.append((x, combine, neutral))
        return x if answer is None else answer

    def row_sum(self, x: Value) -> Value:
        return self._reduce(x, Value.__add__, 0.0)

    def row_max(self, x: Value) -> Value:
        return self._reduce(x, maximum, -math.inf)


def over_rows(
    rows: Value, width: Value, totals: Pointer, formula: Callable[[VectorMath, Value, Value], Result]
) -> Iterator[tuple[Value, Iterator[tuple[Value, Value, Result]]]]:
    """Yield each row, with its vectors' columns, masks and `formula(xp, row, column)`, which may sum over the row.

    The formula is written out once for each of its reductions and once more for its result; LLVM drops
    what a pass does not need. Each pass covers all rows, so that their long dependency chains overlap.
    """
    survey = _RowPass([])
    with when(as_value(False)):
        formula(survey, as_value(0), as_value(0))
    assert len(survey.wanted) <= MAX_REDUCTIONS

    def knowing(count: int, row: Value) -> list[Value]:
        return [totals[row * MAX_REDUCTIONS + number].splat() for number in range(count)]

    for number, (_, combine, neutral) in enumerate(survey.wanted):
        for row in span(0, rows):
            total = Variable(zeros() + neutral)
            known = knowing(number, row)
            for column, inside in masked_vectors_over(width):
                row_pass = _RowPass(known)
                formula(row_pass, row, column)
                total.value = combine(total.value, where(inside, row_pass.wanted[0][0], neutral))
            totals[row * MAX_REDUCTIONS + number] = total.value.fold(combine).first_lane()
    for row in span(0, rows):
        known = knowing(len(survey.wanted), row)
        yield (
            row,
            ((column, inside, formula(_RowPass(known), row, column)) for column, inside in masked_vectors_over(width)),
        )


def as_vector(operand: Operand) -> Value:
    value = as_value(operand if isinstance(operand, Value) else float(operand))
    return value if value.is_vector else value.splat()


VECTORS = VectorMath()
