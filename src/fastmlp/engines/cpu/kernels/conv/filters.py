"""A layer's weights into the order of its products, and its gradient back into the order of the weights."""

from fastmlp.engines.cpu.conv_layout import PerChannel, ProductRecord, WinogradRecord
from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, as_value, choose, where, zeros
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.rounding import round_in_place
from fastmlp.engines.cpu.kernels.conv.winograd import transform_filter
from fastmlp.engines.cpu.kernels.operands import pack
from fastmlp.engines.cpu.kernels.pairs import pairings
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel
from fastmlp.engines.cpu.kernels.update import close_gaps, holds_biases
from fastmlp.engines.cpu.layout import WeightBlock


@routine
def pack_filter(layer: ConvView, weights: Pointer, backward: Value) -> None:
    """Copy the weights for the forward pass, or transposed for the backward pass."""
    conv = layer.record
    for transposed in either(backward):
        product = conv.backward if transposed else conv.forward
        with when(product.panel_count > 0):
            taps, count = _taps(layer, weights, product.winograd, flipped=transposed)
            first = Panel(taps.start, conv.channels)
            if transposed:
                _pack_taps(layer, product, first.transposed(), taps.row_step, count, conv.channels, conv.input_channels)
            else:
                _pack_taps(layer, product, first.matrix(), taps.row_step, count, conv.input_channels, conv.channels)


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
    plain = tiling.side == 0
    with when(~plain):
        first_tap = weights + (conv.taps - 1) * size if flipped else weights
        transform_filter(tiling, first_tap, -size if flipped else size, size, transformed)
    taps = Panel(choose(plain, weights, transformed.start), where(plain, size, transformed.row_step))
    return taps, where(plain, conv.taps, tiling.window * tiling.window)


@routine
def _pack_taps(
    layer: ConvView, product: ProductRecord, first: Matrix, step: Index, count: Value, terms: Value, columns: Value
) -> None:
    copy = product.filter
    for pairs in pairings(product.paired):
        for tap in span(0, count):
            out = Panel(layer.shared(copy.start + tap * copy.tap_step), copy.row_step)
            pack(first._replace(start=first.start + tap * step), terms, columns, out, pairs=pairs)
            if program().bfloat16 and not pairs:
                for term in span(0, terms):
                    round_in_place(out.at(term), columns)


def tap_gradient_size(layer: ConvView) -> Value:
    conv = layer.record
    size: Value = where(conv.by_filter != 0, conv.channels, conv.input_channels) * conv.gradient_pitch
    return size


def chunk_gradient(layer: ConvView, chunk: Index) -> Pointer:
    return layer.shared(layer.record.chunk_gradients + tap_gradient_size(layer) * layer.record.taps * chunk)


@routine
def filter_gradient(layer: ConvView, chunks: Value, block: WeightBlock, out: Panel) -> None:
    """The rows of a block, which are whole taps or else the biases and scales, end to end."""
    conv = layer.record
    for biases in either(holds_biases(layer.space, block)):
        if biases:
            gradients = Matrix(layer.per_channel(PerChannel.BIAS_GRADIENT), conv.pitch)
            pack(gradients, block.count, conv.channels, out, pairs=False)
            continue
        by_filter = conv.by_filter != 0
        steps = where(by_filter, 1, conv.gradient_pitch), where(by_filter, conv.gradient_pitch, 1)
        for row in span(0, block.count, conv.input_channels):
            total = _add_chunks(layer, chunks, (block.first + row) // conv.input_channels)
            pack(Matrix(total, *steps), conv.input_channels, conv.channels, out.from_corner(row), pairs=False)
    with when(block.stride != conv.channels):
        close_gaps(out, block.count, conv.channels)


def _add_chunks(layer: ConvView, chunks: Value, tap: Value) -> Pointer:
    """Add the other chunks' gradients of one tap to that of the first, in order."""
    size = tap_gradient_size(layer)
    total = chunk_gradient(layer, 0) + tap * size
    for chunk in span(1, chunks):
        part = chunk_gradient(layer, chunk) + tap * size
        for index in vectors_over(size):
            total[index] = total.vector(index) + part.vector(index)
    return total
