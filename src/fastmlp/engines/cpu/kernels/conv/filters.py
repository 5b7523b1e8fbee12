"""A layer's weights into the order of its products."""

from fastmlp.engines.cpu.conv_layout import FilterRecord, ProductRecord, WinogradRecord
from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, routine, span, when
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, as_value, choose, first_lanes, where, zeros
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.rounding import round_in_place
from fastmlp.engines.cpu.kernels.conv.winograd import transform_filter
from fastmlp.engines.cpu.kernels.operands import pack
from fastmlp.engines.cpu.kernels.pairs import pairings
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel


@routine
def pack_filter(layer: ConvView, weights: Pointer, backward: Value) -> None:
    """Copy the weights for the forward pass, or transposed for the backward pass."""
    conv = layer.record
    with when(backward & (conv.pulls_back != 0)):
        _pack_taps(layer, weights, conv.backward, conv.backward.filter, transposed=True)
    with when(~backward):
        for abreast in either(conv.forward.abreast.halvings > 0):
            copy = conv.forward.abreast.usual if abreast else conv.forward.filter
            _pack_taps(layer, weights, conv.forward, copy, transposed=False)
            if abreast:
                _repeat_abreast(layer)


def refresh_filters(layer: ConvView) -> None:
    """For prediction: users may write to the weights at any time, but comparing them is quicker than packing."""
    record = layer.space.plan.layers[layer.number]
    count = record.fan_in * record.units
    weights = layer.space.weights(layer.number).start
    packed = layer.shared(layer.record.packed_weights)
    differences = Variable(zeros().bits())
    for index, mask in exact_vectors_over(count):
        differences.value |= weights.vector(index, mask).bits() ^ packed.vector(index).bits()
    with when((differences.value != 0).lane_bits() != 0):
        for index, mask in exact_vectors_over(count):
            packed[index] = weights.vector(index, mask)
        for backward in (False, True):
            pack_filter(layer, packed, as_value(backward))


def _taps(layer: ConvView, weights: Pointer, tiling: WinogradRecord, flipped: bool) -> tuple[Panel, Value]:
    """A row for each tap, or for each place of a filter that is transformed, and how many there are."""
    conv = layer.record
    size = conv.input_channels * conv.channels
    transformed = Matrix(layer.space.spare(), size + program().lanes)
    plain = tiling.places == 0
    with when(~plain):
        first_tap = weights + (conv.taps - 1) * size if flipped else weights
        transform_filter(tiling, first_tap, -size if flipped else size, size, transformed)
    taps = Panel(choose(plain, weights, transformed.start), where(plain, size, transformed.row_step))
    return taps, where(plain, conv.taps, tiling.places)


@routine
def _pack_taps(
    layer: ConvView, weights: Pointer, product: ProductRecord, copy: FilterRecord, *, transposed: bool
) -> None:
    conv = layer.record
    taps, count = _taps(layer, weights, product.winograd, flipped=transposed)
    terms = conv.channels if transposed else conv.input_channels
    columns = conv.input_channels if transposed else conv.channels
    for pairs in pairings(product.paired):
        for tap in span(0, count):
            own = Panel(taps.at(tap), conv.channels)
            out = Panel(layer.shared(copy.start + tap * copy.tap_step), copy.row_step)
            pack(own.transposed() if transposed else own.matrix(), terms, columns, out, pairs=pairs)
            if program().bfloat16 and not pairs:
                for term in span(0, terms):
                    round_in_place(out.at(term), columns)


def _repeat_abreast(layer: ConvView) -> None:
    """The rest of the wider filter stays zero."""
    conv = layer.record
    abreast = conv.forward.abreast
    usual, wide = (Panel(layer.shared(each.start), each.row_step) for each in (abreast.usual, conv.forward.filter))
    for row in span(0, conv.input_channels):
        for tap in span(0, conv.taps):
            weights = usual.at(row).vector(tap * abreast.usual.tap_step)
            for pixel in span(0, 1 << abreast.halvings):
                place = abreast.places[tap] + pixel * abreast.pixel_step
                wide.at(row).store_lanes(place, weights, first_lanes(conv.channels))
