"""Which way through a product is quickest. These choices change the time and never the result."""

import math

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Value, as_value, ceil_divide, maximum, minimum, where
from fastmlp.engines.cpu.kernels.tiles import Matrix
from fastmlp.engines.cpu.layout import WORD

# Costs in cycles, fitted to timings of the two kinds of tile.
LATENCY = 4  # of a multiply-add: a tile with few sums waits for its own results
PAIR_LATENCY = 6
SKIPPING_OVERHEAD = 18  # per tile: mostly the mispredicted end of its loop
MARKING = 0.2  # per element of the left operand
SKIPPING_SLOWDOWN = 1.2  # as a factor: the skipping tile loads one vector for every multiply-add
FEW_SUMS = 8  # a dense tile with fewer is no quicker
SHUFFLING = 0.7  # per vector, for each round of a transposition
TURNING_OVERHEAD = 300
# A panel is packed if each of its rows is read this often; sooner if reading it in place is slow, because
# the matrix is too large for the L2 cache or its stride maps all rows to a few cache sets.
PACK_FROM = 40.0
PACK_AWKWARD_FROM = 6.0
ALIASING_STRIDE = 512
DISTANT_BYTES = 250_000
FETCH_FROM = 60_000  # bytes
SPARING_FETCH_FROM = 500_000


def is_distant(elements: Value) -> Value:
    """Whether an operand is so large that it has probably left the L2 cache."""
    return elements * program().dtype.itemsize > DISTANT_BYTES


def fetching_pays(elements: Value, sparingly: Value) -> Value:
    """Whether to prefetch an operand, which another core may have written. The skipping tile has no loads to spare."""
    return elements * program().dtype.itemsize > where(sparingly, SPARING_FETCH_FROM, FETCH_FROM)


def packing_pays(right: Matrix, elements: Value, reads: Value, skipping: bool) -> Value:
    """The dense tile reads rows in order, so it needs no copy of aligned ones an odd number of cache lines apart."""
    step = as_value(right.row_step) * program().dtype.itemsize
    aligned = right.start.address() % program().target.shapes.vector_bytes == 0
    spread = aligned & (step % (2 * CACHE_LINE) == CACHE_LINE) & (not skipping)
    awkward = is_distant(elements) | (step % ALIASING_STRIDE == 0)
    return ~right.by_rows | (~spread & (reads >= where(awkward, PACK_AWKWARD_FROM, PACK_FROM)))


def skipping_pays(density: Value, rows: Value, depth: Value, vectors: Value) -> Value:
    """Whether it is faster to skip the left operand's zeros."""
    shapes = program().target.shapes
    real = program().real
    dense_panels = ceil_divide(vectors, len(shapes.tile_rows)).to(real)
    wide_panels = ceil_divide(vectors, shapes.row_vectors).to(real)
    height = rows.to(real)
    width = vectors.to(real)
    rate = program().target.vectors_a_cycle
    latency = PAIR_LATENCY if program().bfloat16 else LATENCY
    dense = maximum(height * width, FEW_SUMS * dense_panels) / rate
    per_term = maximum(SKIPPING_SLOWDOWN * width / rate, latency * wide_panels)
    per_tile = (3 * width / rate + SKIPPING_OVERHEAD * wide_panels) / minimum(depth, WORD).to(real)
    return height * (density * per_term + per_tile + MARKING) < dense


def turning_pays(left: Matrix, rows: Value, depth: Value, columns: Value) -> Value:
    """Whether the columns that do not fill a vector are better multiplied transposed, with the lanes along the rows."""
    lanes = program().lanes
    real = program().real
    rate = program().target.vectors_a_cycle
    transposing = SHUFFLING * math.log2(lanes)
    groups = ceil_divide(rows, lanes).to(real)
    terms = depth.to(real)
    products = maximum(groups * (columns % lanes).to(real) / rate, LATENCY)
    packing = where(left.by_rows, groups * transposing, 0.0)
    turned = terms * (products + packing) + groups * lanes * 2 * transposing + TURNING_OVERHEAD
    return turned < terms * rows.to(real) / rate
