"""The one matrix product, which the forward pass, the backward pass and the weight gradient all use.

It works through the depth in blocks. For each block, a panel of the right operand stays in the L1 cache
while every row of the left operand goes past it. With bfloat16, each term is a pair of numbers.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.jit.flow import either, repeat_while, routine, span, switch, when
from fastmlp.engines.cpu.jit.program import program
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
)
from fastmlp.engines.cpu.kernels.costs import (
    FEW_SUMS,
    fetching_pays,
    is_distant,
    packing_pays,
    skipping_pays,
    turning_pays,
)
from fastmlp.engines.cpu.kernels.lookahead import Lookahead
from fastmlp.engines.cpu.kernels.operands import mark_nonzeros, pack, sampled_density, turn_back
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel, Patch, dense_tiles, dot_products, skipping_tiles
from fastmlp.engines.cpu.layout import WORD

FETCHING_ROWS = 12  # with fewer, a panel is finished before the next could be fetched
STREAMS = 16  # rows of a large matrix that the hardware can prefetch side by side


class Scratch(NamedTuple):
    packed: Pointer
    nonzeros: Pointer
    turned: Pointer
    lookahead: Lookahead


class Product(NamedTuple):
    """out = left @ right."""

    left: Matrix
    right: Matrix
    out: Panel
    rows: Value
    depth: Value
    columns: Value

    def terms(self, first: Value, most: Value) -> "Product":
        left = self.left.from_corner(0, first)
        return self._replace(left=left, right=self.right.from_corner(first), depth=minimum(self.depth - first, most))


@routine
def multiply(
    left: Matrix, right: Matrix, out: Panel, rows: Index, depth: Index, columns: Index, scratch: Scratch
) -> None:
    """out = left @ right. Whole vectors are read from `right` and written to `out`, so both need padding."""
    product = Product(left, right, out, as_value(rows), as_value(depth), as_value(columns))
    for by_a_vector in either((product.columns == 1) & left.by_rows & (as_value(right.row_step) == 1)):
        if by_a_vector:
            dot_products(left, right.start, out, product.rows, product.depth)
        else:
            _multiply_in_tiles(product, scratch)


def _multiply_in_tiles(whole: Product, scratch: Scratch) -> None:
    left, right, _, rows, depth, columns = whole
    shapes = program().target.shapes
    vectors = ceil_divide(columns, program().lanes)
    density = sampled_density(left, rows, depth)
    for skipping in either(skipping_pays(density, rows, depth, vectors)):
        # Rows that are read along were mostly written or asked for by this thread.
        fetches_left = fetching_pays(rows * depth, left.by_rows | skipping)
        fetches_right = fetching_pays(depth * columns, as_value(skipping)) & (rows >= FETCHING_ROWS)
        fetched = (where(fetches_left, rows, 0) + where(fetches_right, columns, 0)) * depth
        scratch.lookahead.set_pace(fetched, rows * depth * vectors)
        packing = packing_pays(right, depth * columns, rows.to(density.type) * (density if skipping else 0.5), skipping)
        usual, widest = (WORD, shapes.row_vectors) if skipping else (shapes.tile_depth, len(shapes.tile_rows))
        streaming = is_distant(depth * columns) & ~packing & ~fetches_right & (vectors > widest)
        length = where(streaming, STREAMS * (1 + skipping), usual)
        odd = as_value(0) if skipping else where(turning_pays(left, rows, depth, columns), columns % program().lanes, 0)
        main = whole._replace(columns=columns - odd)
        turned = _turned(whole, odd, scratch.turned)
        for first in span(0, depth, length):
            block = main.terms(first, length)
            following = main.terms(first + block.depth, length)
            with when(fetches_left):
                _ask_for(scratch.lookahead, following.left, rows, following.depth)
            if skipping:
                mark_nonzeros(block.left, left.by_rows, rows, block.depth, scratch.nonzeros)
            for column, width in panels(ceil_divide(block.columns, program().lanes), widest):
                patch = _patch(block, column, width, packing, first > 0, scratch)
                with when(fetches_right):
                    _ask_for_panel(scratch.lookahead, block, following, column + width * program().lanes, widest)
                if skipping:
                    for count in switch(width, range(1, widest + 1), first=1):
                        skipping_tiles(patch, scratch.nonzeros, vectors=count)
                else:
                    _cover_with_dense_tiles(patch, width)
            with when(odd > 0):
                for column, width in panels(ceil_divide(rows, program().lanes), widest):
                    patch = _patch(turned.terms(first, length), column, width, left.by_rows, first > 0, scratch)
                    _cover_with_dense_tiles(patch, width)
        with when(odd > 0):
            turn_back(turned.out, odd, rows, whole.out.from_corner(0, main.columns))


def _turned(product: Product, odd: Value, memory: Pointer) -> Product:
    """The transpose of the last `odd` columns. They would leave most lanes idle, which the rows fill."""
    lanes = program().lanes
    last = product.right.from_corner(0, product.columns - odd)
    out = Panel(memory, (ceil_divide(product.rows, lanes) | 1) * lanes)
    return Product(last.transposed(), product.left.transposed(), out, odd, product.depth, product.rows)


def panels(vectors: Value, widest: int) -> Iterator[tuple[Value, Value]]:
    """Each panel's first column and its width in vectors. Widths are even, as a narrow tile is slow."""
    # Wide panels start on cache lines.
    unit = max(1, CACHE_LINE // program().target.shapes.vector_bytes) if widest > FEW_SUMS else 1
    count = ceil_divide(vectors, widest)
    done = Variable(0)
    left = Variable(count)
    for _ in repeat_while(lambda: done.value < vectors):
        start = done.value
        rest = vectors - done.value
        width = minimum(ceil_divide(ceil_divide(rest, left.value), unit) * unit, rest)
        yield start * program().lanes, width
        done.value = start + width
        left.value -= 1


def _patch(block: Product, column: Value, width: Value, packing: Value, resume: Value, scratch: Scratch) -> Patch:
    source = block.right.from_corner(0, column)
    stride = width * program().lanes
    with when(packing):
        pack(source, block.depth, block.columns - column, Panel(scratch.packed, stride), pairs=False)
    panel = Panel(choose(packing, scratch.packed, source.start), where(packing, stride, source.row_step))
    return Patch(
        block.left, panel, block.out.from_corner(0, column), block.rows, block.depth, resume, scratch.lookahead
    )


def _cover_with_dense_tiles(patch: Patch, width: Value) -> None:
    for vectors, height in switch(width, enumerate(program().target.shapes.tile_rows, 1), first=1):
        rest = patch.rows % height
        whole = patch.rows - rest
        with when(whole > 0):
            dense_tiles(patch._replace(rows=whole), rows=height, vectors=vectors)
        last = patch._replace(left=patch.left.from_corner(whole), out=patch.out.from_corner(whole), rows=rest)
        for short in switch(rest, range(1, height), first=1):
            dense_tiles(last, rows=short, vectors=vectors)


def _ask_for_panel(lookahead: Lookahead, block: Product, following: Product, column: Value, vectors: int) -> None:
    """The one that starts at `column`, or past the last column the first of the following block."""
    wraps = column >= block.columns
    start = choose(wraps, following.right.start, block.right.at(0, column))
    columns = minimum(block.columns - where(wraps, 0, column), vectors * program().lanes)
    _ask_for(lookahead, block.right._replace(start=start), where(wraps, following.depth, block.depth), columns)


@routine
def _ask_for(lookahead: Lookahead, matrix: Matrix, rows: Value, columns: Value) -> None:
    step = where(matrix.by_rows, matrix.row_step, matrix.column_step)
    with when(rows * columns > 0):
        lines = where(matrix.by_rows, rows, columns)
        lookahead.push_rows(matrix.start, step, lines, where(matrix.by_rows, columns, rows))
