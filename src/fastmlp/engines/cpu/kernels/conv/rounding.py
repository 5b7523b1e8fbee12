"""A product's operands in bfloat16: two terms to a lane where that is quicker, and otherwise rounded where they lie."""

from fastmlp.engines.cpu.conv_layout import ProductRecord
from fastmlp.engines.cpu.jit.flow import routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.processor import rounded, rounded_halves
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, as_value, choose
from fastmlp.engines.cpu.kernels.pairs import across
from fastmlp.engines.cpu.kernels.tiles import Matrix
from fastmlp.engines.cpu.kernels.workspace import Workspace


def rounded_operands(
    space: Workspace, product: ProductRecord, pictures: Value, left: Pointer, right: Pointer
) -> tuple[Pointer, Pointer]:
    """`right` is a map if the product sums over the pictures, and otherwise a filter, which is ready as it is."""
    if not program().bfloat16:
        return left, right
    paired = product.paired != 0
    both_maps = product.sums_pictures != 0
    left_pairs = space.spare() + product.left_map.pairs
    right_pairs = space.spare() + product.right_map.pairs
    with when(~paired):
        round_in_place(left, pictures * product.left_map.size)
        round_in_place(right, pictures * product.right_map.size)
    with when(paired & ~both_maps):
        _pair_channels(left, pictures * product.left_map.size, left_pairs)
    with when(paired & both_maps):
        _pair_halves(left, pictures, product.left_map.size, product.left_map.half, left_pairs)
        _pair_halves(right, pictures, product.right_map.size, product.right_map.half, right_pairs)
    return choose(paired, left_pairs, left), choose(paired & both_maps, right_pairs, right)


@routine
def round_in_place(start: Pointer, count: Value) -> None:
    for index in vectors_over(count):
        start[index] = rounded(start.vector(index))


def _pair_channels(maps: Pointer, count: Value, out: Pointer) -> None:
    lanes = program().lanes
    for index in span(0, count, 2 * lanes):
        out[index // 2] = rounded_halves(maps.vector(index), maps.vector(index + lanes))


@routine
def _pair_halves(maps: Pointer, pictures: Value, size: Value, half: Value, out: Pointer) -> None:
    """Each number of a picture's first half, with the one at the same place of its second."""
    for start in span(0, pictures * size, size):
        halves = Matrix(maps + start, half)
        for index in vectors_over(size - half):
            out[start + index] = across(halves, as_value(0), as_value(2), index, pairs=True)
