"""A layer's weights into the order of its products, and its gradient back into the order of the weights."""

from fastmlp.engines.cpu.conv_layout import FilterRecord, PerChannel, ProductRecord
from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, where
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.rounding import round_in_place
from fastmlp.engines.cpu.kernels.operands import pack
from fastmlp.engines.cpu.kernels.pairs import pairings
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel
from fastmlp.engines.cpu.kernels.update import close_gaps, holds_biases
from fastmlp.engines.cpu.layout import WeightBlock


@routine
def pack_filter(layer: ConvView, backward: Value) -> None:
    """Copy the weights for the forward pass, or transposed for the backward pass."""
    conv = layer.record
    weights = layer.space.weights(layer.number)
    with when(~backward):
        _pack_taps(layer, conv.forward, conv.forward_filter, weights.matrix(), conv.input_channels, conv.channels)
    with when(backward & (conv.pulls_back != 0)):
        _pack_taps(layer, conv.backward, conv.backward_filter, weights.transposed(), conv.channels, conv.input_channels)


@routine
def _pack_taps(
    layer: ConvView, product: ProductRecord, copy: FilterRecord, first: Matrix, terms: Value, columns: Value
) -> None:
    start = layer.shared(copy.start)
    for pairs in pairings(product.paired):
        for tap in span(0, layer.record.taps):
            own = first._replace(start=first.start + tap * terms * columns)
            pack(own, terms, columns, Panel(start + tap * copy.pitch, copy.row_step), pairs=pairs)
        if program().bfloat16 and not pairs:
            round_in_place(start, terms * copy.row_step)


def tap_gradient_size(layer: ConvView) -> Value:
    conv = layer.record
    size: Value = where(conv.by_filter != 0, conv.channels, conv.input_channels) * conv.gradient_pitch
    return size


def chunk_gradient(layer: ConvView, chunk: Value | int) -> Pointer:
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
