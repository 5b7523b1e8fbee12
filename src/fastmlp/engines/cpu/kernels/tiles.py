"""Register tiles: the innermost loops of the matrix product.

Both tiles add their terms one by one in order of depth, so they give the same bits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.jit.flow import exact_vectors_over, repeat_while, routine, span, when
from fastmlp.engines.cpu.jit.processor import add_pair_products, in_register, lowest_set_bit, multiply_add
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, as_value, zeros
from fastmlp.engines.cpu.kernels.lookahead import Fetcher, Lookahead

UNROLL = 4


class Addressed(Protocol):
    """Any matrix that can say where an element lies."""

    def at(self, row: Index, column: Index = 0) -> Pointer: ...


class Matrix(NamedTuple):
    """A matrix with free strides, so that its transpose costs nothing."""

    start: Pointer
    row_step: Index
    column_step: Index = 1

    def at(self, row: Index, column: Index = 0) -> Pointer:
        return self.start + (row * self.row_step + column * self.column_step)

    def from_corner(self, row: Index, column: Index = 0) -> "Matrix":
        return self._replace(start=self.at(row, column))

    def transposed(self) -> "Matrix":
        return Matrix(self.start, self.column_step, self.row_step)

    @property
    def by_rows(self) -> Value:
        """Whether a row's elements are adjacent. If not, a column's are."""
        return as_value(self.column_step) == 1


class Panel(NamedTuple):
    """Rows whose elements are adjacent, and are read a vector at a time."""

    start: Pointer
    row_step: Index

    def at(self, row: Index, column: Index = 0) -> Pointer:
        return self.start + (row * self.row_step + column)

    def from_corner(self, row: Index, column: Index = 0) -> "Panel":
        return self._replace(start=self.at(row, column))

    def matrix(self) -> Matrix:
        return Matrix(self.start, self.row_step)

    def transposed(self) -> Matrix:
        return self.matrix().transposed()


class Sums:
    """A block of the result, held in registers."""

    def __init__(self, out: Addressed, rows: int, vectors: int, resume: Value, pairs: bool = False) -> None:
        self.multiply_add = add_pair_products if pairs else multiply_add
        self.out = out
        self.columns = [vector * program().lanes for vector in range(vectors)]
        self.rows = [[Variable(zeros()) for _ in self.columns] for _ in range(rows)]
        with when(resume):
            for row, sums in enumerate(self.rows):
                for column, total in zip(self.columns, sums, strict=True):
                    total.value = out.at(row).vector(column)

    def add(self, factors: Addressed, terms: Pointer) -> None:
        """Add `factors[r, 0] * terms[c]` to each sum (r, c)."""
        self.add_vectors(factors, [terms.vector(column) for column in self.columns])

    def add_vectors(self, factors: Addressed, vectors: Sequence[Value]) -> None:
        for row, sums in enumerate(self.rows):
            broadcast = factors.at(row)[0].splat()
            for vector, total in zip(vectors, sums, strict=True):
                total.value = self.multiply_add(broadcast, vector, total.value)

    def store(self) -> None:
        for row, sums in enumerate(self.rows):
            for column, total in zip(self.columns, sums, strict=True):
                self.out.at(row)[column] = total.value


class Cursor:
    """A pointer that moves on by `step` each time it is used."""

    def __init__(self, start: Pointer, step: Index) -> None:
        self.element = start.element
        self.step = step
        self.place = Variable(Value(start.node))

    def next(self) -> Pointer:
        here = in_register(Pointer(self.place.value.node, self.element))
        self.place.value = Value((here + self.step).node)
        return here


def prefetch_vectors(start: Pointer, vectors: int, write: bool = False) -> None:
    for byte in range(0, vectors * program().target.shapes.vector_bytes, CACHE_LINE):
        start.prefetch(byte, write=write)


class Patch(NamedTuple):
    """A block of the depth and a panel of the columns: out = left @ right, or += with `resume`."""

    left: Matrix
    right: Panel
    out: Panel
    rows: Value
    terms: Value
    resume: Value
    lookahead: Lookahead


@routine
def dense_tiles(patch: Patch, *, rows: int, vectors: int) -> None:
    """For a patch whose rows are a multiple of `rows`."""
    left, right, out, *_ = patch
    rounds = patch.terms // UNROLL
    fetcher = Fetcher(patch.lookahead, UNROLL * rows * vectors)
    for row in span(0, patch.rows, rows):
        sums = Sums(out.from_corner(row), rows, vectors, patch.resume, program().bfloat16)
        for below in range(rows):
            prefetch_vectors(out.at(row + rows + below), vectors, write=True)
        factors = Cursor(left.at(row), left.column_step)
        terms = Cursor(right.start, right.row_step)
        for _ in span(0, rounds):
            fetcher.fetch()
            for _ in range(UNROLL):
                sums.add(Panel(factors.next(), left.row_step), terms.next())
        for _ in span(rounds * UNROLL, patch.terms):
            sums.add(Panel(factors.next(), left.row_step), terms.next())
        sums.store()
    fetcher.close()


@routine
def skipping_tiles(patch: Patch, nonzeros: Pointer, *, vectors: int) -> None:
    """Row by row, over the terms whose bit is set in `nonzeros[row]`."""
    left, right, out, *_ = patch
    fetcher = Fetcher(patch.lookahead, patch.terms * vectors)
    for row in span(0, patch.rows):
        sums = Sums(out.from_corner(row), 1, vectors, patch.resume, program().bfloat16)
        prefetch_vectors(out.at(row + 1), vectors, write=True)
        fetcher.fetch()
        for term in set_bits(nonzeros[row]):
            sums.add(Panel(left.at(row, term), 0), in_register(right.at(term)))
        sums.store()
    fetcher.close()


def set_bits(word: Value) -> Iterator[Value]:
    """The place of each bit that is set, from the lowest on."""
    rest = Variable(word)
    for _ in repeat_while(lambda: rest.value != 0):
        place = lowest_set_bit(rest.value)
        rest.value &= rest.value - 1
        yield place


@routine
def dot_products(left: Matrix, right: Pointer, out: Panel, rows: Value, depth: Value) -> None:
    """For a single column, in which a tile would use one lane: the lanes run along the depth instead."""
    add_products = add_pair_products if program().bfloat16 else multiply_add
    for row in span(0, rows):
        total = Variable(zeros())
        for term, mask in exact_vectors_over(depth):
            total.value = add_products(left.at(row).vector(term, mask), right.vector(term, mask), total.value)
        out.at(row)[0] = total.value.fold(Value.__add__)
