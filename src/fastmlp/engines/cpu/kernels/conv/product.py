"""The one product of a convolutional layer. Its tables make it the forward pass, the backward pass or the gradient."""

from collections.abc import Iterator
from typing import NamedTuple

from fastmlp.engines.cpu.conv_layout import BLOCK_ROWS, MAX_RUNS, PanelRecord, ProductRecord
from fastmlp.engines.cpu.jit.flow import either, routine, span, switch, vectors_over, when
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, ceil_divide, maximum, minimum, where, zeros
from fastmlp.engines.cpu.kernels.conv.rounding import rounded_operands
from fastmlp.engines.cpu.kernels.conv.tiles import Tabled, TabledPatch, gathering_tiles, window_tiles
from fastmlp.engines.cpu.kernels.conv.winograd import transform_inputs, transform_products
from fastmlp.engines.cpu.kernels.operands import mark_nonzeros
from fastmlp.engines.cpu.kernels.pairs import pairings
from fastmlp.engines.cpu.kernels.workspace import Workspace


class Operands(NamedTuple):
    left: Pointer
    right: Pointer
    out: Pointer


@routine
def clear(start: Pointer, count: Value) -> None:
    for index in vectors_over(count):
        start[index] = zeros()


@routine
def convolve(space: Workspace, product: ProductRecord, pictures: Value, operands: Operands) -> None:
    """out += left @ right. A product that neither skips zeros nor sums over the pictures overwrites `out`."""
    for by_winograd in either(product.winograd.places != 0):
        if by_winograd:
            _by_winograd(space, product, pictures, operands)
            continue
        left, right = rounded_operands(space, product, pictures, operands.left, operands.right)
        rows = product.rows * where(product.sums_pictures != 0, 1, pictures)
        terms = product.terms * where(product.sums_pictures != 0, pictures, 1)
        _multiply(space, product, Operands(left, right, operands.out), rows, terms)


def _by_winograd(space: Workspace, product: ProductRecord, pictures: Value, operands: Operands) -> None:
    tiling = product.winograd
    places = tiling.places
    inputs = space.spare()
    products = inputs + places * tiling.source.place_step
    for first, count in _even_parts(tiling.tiles * pictures, tiling.block):
        transform_inputs(tiling, operands.left, first, count, inputs)
        for place in span(0, places):
            own = inputs + place * tiling.source.place_step
            left, right = rounded_operands(space, product, count, own, operands.right + place * product.filter.tap_step)
            out = products + place * tiling.goal.place_step
            _multiply(space, product, Operands(left, right, out), count, product.terms)
        transform_products(tiling, products, first, count, operands.out)


@routine
def _multiply(space: Workspace, product: ProductRecord, operands: Operands, rows: Value, terms: Value) -> None:
    sums_pictures = product.sums_pictures != 0
    left = Tabled(operands.left, product.left.rows, product.left.columns)
    right = Tabled(operands.right, product.right.rows, product.right.columns)
    out = Tabled(operands.out, product.out.rows, product.out.columns)
    nonzeros = space.scratch().nonzeros
    for row, height in _even_parts(rows, BLOCK_ROWS):
        for term in span(0, terms, product.block):
            depth = minimum(terms - term, product.block)
            block = left.from_corner(row, term)
            with when(product.skipping != 0):
                mark_nonzeros(block, ~sums_pictures, height, depth, nonzeros)
            for number in span(0, product.panel_count):
                panel = product.panels[number]
                columns = right.from_corner(term, panel.first)
                patch = TabledPatch(block, columns, out.from_corner(row, panel.first), height, depth)
                for pairs in pairings(product.paired):
                    with when(product.skipping != 0):
                        _cover_with_window_tiles(patch, panel, nonzeros, pairs)
                    with when(product.skipping == 0):
                        _cover_with_gathering_tiles(patch, panel, sums_pictures | (term > 0), pairs)


def _even_parts(count: Value, most: Index) -> Iterator[tuple[Value, Value]]:
    size = _even_size(count, most)
    for first in span(0, count, size):
        yield first, minimum(count - first, size)


def _even_size(count: Value, most: Index) -> Value:
    return ceil_divide(count, ceil_divide(count, most))


def _cover_with_window_tiles(patch: TabledPatch, panel: PanelRecord, nonzeros: Pointer, pairs: bool) -> None:
    widest = program().target.shapes.window_vectors
    for runs in switch(panel.runs, range(1, MAX_RUNS + 1), first=1):
        for length in switch(panel.length, range(1, widest // runs + 1), first=1):
            window_tiles(patch, nonzeros, panel.run_step, runs=runs, length=length, pairs=pairs)


def _cover_with_gathering_tiles(patch: TabledPatch, panel: PanelRecord, resume: Value, pairs: bool) -> None:
    for vectors, tallest in switch(panel.length, enumerate(program().target.shapes.tile_rows, 1), first=1):
        # A tile of less than half the height would be no quicker: it waits for its own results.
        shortest = tallest // 2 + 1
        height = maximum(_even_size(patch.rows, tallest), shortest)
        for rows in switch(height, range(shortest, tallest + 1), first=shortest):
            gathering_tiles(patch, resume, rows=rows, vectors=vectors, pairs=pairs)
