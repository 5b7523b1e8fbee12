"""The one matrix product, which the forward pass, the backward pass and the weight gradient all use.

It works through the depth in blocks. For each block, a panel of the right operand stays in the L1 cache
while every row of the left operand goes past it.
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
    maximum,
    minimum,
    where,
)
from fastmlp.engines.cpu.kernels.lookahead import Lookahead
from fastmlp.engines.cpu.kernels.operands import mark_nonzeros, pack, pair_left, sampled_density
from fastmlp.engines.cpu.kernels.pairs import terms_in_a_lane
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel, Patch, dense_tiles, dot_products, skipping_tiles
from fastmlp.engines.cpu.layout import WORD

# Costs in cycles, fitted to timings of the two kinds of tile.
LATENCY = 4  # of a multiply-add: a tile with few sums waits for its own results
SKIPPING_OVERHEAD = 18  # per tile: mostly the mispredicted end of its loop
MARKING = 0.2  # per element of the left operand
SKIPPING_SLOWDOWN = 1.2  # as a factor: the skipping tile loads one vector for every multiply-add
FEW_SUMS = 8  # a dense tile with fewer is no quicker
# A panel is packed if each of its rows is read this often; sooner if reading it in place is slow, because
# the matrix is too large for the L2 cache or its stride maps all rows to a few cache sets.
PACK_FROM = 40.0
PACK_AWKWARD_FROM = 6.0
RESIDENT_ELEMENTS = 65536
ALIASING_STRIDE = 512
DISTANT_BYTES = 500_000  # a left operand this large has left the L2 cache, so each next block is prefetched
STREAMS = 16  # rows of a large matrix that the hardware can prefetch side by side


class Scratch(NamedTuple):
    packed: Pointer
    nonzeros: Pointer
    pairs: Pointer
    lookahead: Lookahead


@routine
def multiply(
    left: Matrix, right: Matrix, out: Panel, rows: Index, depth: Index, columns: Index, scratch: Scratch
) -> None:
    """out = left @ right. Whole vectors are read from `right` and written to `out`, so both need padding."""
    rows = as_value(rows)
    depth = as_value(depth)
    columns = as_value(columns)
    for by_a_vector in either((columns == 1) & (as_value(left.column_step) == 1) & (as_value(right.row_step) == 1)):
        if by_a_vector:
            dot_products(left, right.start, out, rows, depth)
        else:
            _multiply_in_tiles(left, right, out, rows, depth, columns, scratch)


def _multiply_in_tiles(
    left: Matrix, right: Matrix, out: Panel, rows: Value, depth: Value, columns: Value, scratch: Scratch
) -> None:
    vectors = ceil_divide(columns, program().lanes)
    large = depth * columns > RESIDENT_ELEMENTS
    shapes = program().target.shapes
    pairs = program().bfloat16
    density = sampled_density(left, rows, depth)
    paired_density = density * (2 - density) if pairs else density
    distant = (as_value(left.column_step) == 1) & (rows * depth * program().dtype.itemsize > DISTANT_BYTES)
    for skipping in either(_skipping_pays(paired_density, rows, ceil_divide(depth, terms_in_a_lane(pairs)), vectors)):
        packing = _packing_pays(right, large, rows.to(density.type) * (density if skipping else 0.5)) | pairs
        usual, widest = (WORD, shapes.row_vectors) if skipping else (shapes.tile_depth, len(shapes.tile_rows))
        block = where(large & ~packing & (vectors > widest), STREAMS * (1 + skipping), usual * terms_in_a_lane(pairs))
        for first in span(0, depth, block):
            terms = minimum(depth - first, block)
            factors = left.from_corner(0, first)
            steps = ceil_divide(terms, terms_in_a_lane(pairs))
            with when(distant & (first + block < depth)):
                scratch.lookahead.clear()
                scratch.lookahead.push_rows(factors.at(0, block), left.row_step, rows, block)
            if pairs:
                factors = pair_left(factors, rows, terms, scratch.pairs)
            if skipping:
                mark_nonzeros(factors, as_value(factors.column_step) == 1, rows, steps, scratch.nonzeros)
            for column, width in panels(vectors, widest):
                panel = _packed_if(packing, right.from_corner(first, column), terms, width, columns - column, scratch)
                patch = Patch(factors, panel, out.from_corner(0, column), rows, steps, first > 0, scratch.lookahead)
                if skipping:
                    for count in switch(width, range(1, widest + 1), first=1):
                        skipping_tiles(patch, scratch.nonzeros, vectors=count)
                else:
                    _cover_with_dense_tiles(patch, width)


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


def _cover_with_dense_tiles(patch: Patch, width: Value) -> None:
    for vectors, height in switch(width, enumerate(program().target.shapes.tile_rows, 1), first=1):
        rest = patch.rows % height
        whole = patch.rows - rest
        dense_tiles(patch._replace(rows=whole), rows=height, vectors=vectors)
        last = patch._replace(left=patch.left.from_corner(whole), out=patch.out.from_corner(whole), rows=rest)
        for short in switch(rest, range(1, height), first=1):
            dense_tiles(last, rows=short, vectors=vectors)


def _packed_if(packing: Value, source: Matrix, terms: Value, width: Value, columns: Value, scratch: Scratch) -> Panel:
    stride = width * program().lanes
    with when(packing):
        pack(source, terms, columns, Panel(scratch.packed, stride), pairs=program().bfloat16)
    return Panel(choose(packing, scratch.packed, source.start), where(packing, stride, source.row_step))


def _packing_pays(right: Matrix, large: Value, reads: Value) -> Value:
    awkward = large | (as_value(right.row_step) * program().dtype.itemsize % ALIASING_STRIDE == 0)
    return (as_value(right.column_step) != 1) | (reads >= where(awkward, PACK_AWKWARD_FROM, PACK_FROM))


def _skipping_pays(density: Value, rows: Value, depth: Value, vectors: Value) -> Value:
    """Whether skipping zeros is faster. The choice changes the time and never the result."""
    shapes = program().target.shapes
    real = program().real
    dense_panels = ceil_divide(vectors, len(shapes.tile_rows)).to(real)
    wide_panels = ceil_divide(vectors, shapes.row_vectors).to(real)
    height = rows.to(real)
    width = vectors.to(real)
    rate = program().target.vectors_a_cycle
    dense = maximum(height * width, FEW_SUMS * dense_panels) / rate
    per_tile = (3 * width / rate + SKIPPING_OVERHEAD * wide_panels) / minimum(depth, WORD).to(real)
    return height * (density * maximum(SKIPPING_SLOWDOWN * width / rate, LATENCY) + per_tile + MARKING) < dense
