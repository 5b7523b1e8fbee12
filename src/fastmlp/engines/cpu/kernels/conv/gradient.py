"""A layer's gradient: each chunk's own, and their sum in the order of the weights."""

from fastmlp.engines.cpu.conv_layout import PerChannel
from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, where
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.gradient import close_gaps, holds_biases
from fastmlp.engines.cpu.kernels.operands import pack
from fastmlp.engines.cpu.kernels.tiles import Matrix, Panel
from fastmlp.engines.cpu.layout import WeightBlock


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
