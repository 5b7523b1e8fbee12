"""A convolutional layer's forward and backward passes. Each takes one group of pictures through the layer's maps."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import either, routine, span, when
from fastmlp.engines.cpu.jit.values import Value, choose, minimum
from fastmlp.engines.cpu.kernels.conv.activation import Placed, activate, keep_deltas
from fastmlp.engines.cpu.kernels.conv.gradient import chunk_gradient, tap_gradient_size
from fastmlp.engines.cpu.kernels.conv.inputs import flatten_input_deltas, place_inputs
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import add_moments, clear_totals
from fastmlp.engines.cpu.kernels.conv.pooling import pool, unpool
from fastmlp.engines.cpu.kernels.conv.product import Operands, clear, convolve
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.passes import Draws


def groups(layer: ConvView, rows: BatchRows) -> Iterator[BatchRows]:
    for first in span(rows.first, rows.stop, layer.record.group):
        yield rows._replace(first=first, length=minimum(rows.stop - first, layer.record.group))


@routine
def forward_conv(layer: ConvView, group: BatchRows, chunk: Value, draws: Draws) -> None:
    """Keep pool(W ∗ a), where a comes from what the layer below has kept."""
    conv = layer.record
    sums = layer.output_map(conv.sums)
    filters = layer.shared(conv.forward.filter.start)
    _fill_inputs(layer, group, draws)
    with when(conv.forward.skipping != 0):
        clear(sums, group.length * conv.output_size)
    convolve(layer.space, conv.forward, group.length, Operands(layer.input_map(conv.inputs), filters, sums))
    for picture, row in _pictures(group):
        pool(layer, row, layer.output_map(conv.sums, picture))
        with when(conv.batch_statistics != 0):
            add_moments(layer, row, chunk)


def start_backward(layer: ConvView, chunk: Value) -> None:
    conv = layer.record
    with when(conv.learns != 0):
        clear(chunk_gradient(layer, chunk), tap_gradient_size(layer) * conv.taps)
    with when(layer.number > 1):
        clear_totals(layer.below, chunk)


@routine
def backward_conv(layer: ConvView, group: BatchRows, chunk: Value, draws: Draws) -> None:
    """From the δ that the layer has kept: add to the chunk's gradient, and keep the δ of the layer below."""
    conv = layer.record
    for picture, row in _pictures(group):
        unpool(layer, row, layer.output_map(conv.sum_deltas, picture))
    with when(conv.learns != 0):
        _fill_inputs(layer, group, draws)
        _add_gradient(layer, group, chunk)
    with when(conv.pulls_back != 0):
        _pull_back(layer, group, chunk, draws)


def flatten(layer: ConvView, rows: BatchRows, draws: Draws) -> None:
    """Fill in the layer's values, as a dense layer would have left them."""
    for row in span(rows.first, rows.stop):
        activate(layer, row, Placed(layer.space.values(layer.number).at(row), layer.record.flat_places), draws)


def unflatten(layer: ConvView, rows: BatchRows, chunk: Value, draws: Draws) -> None:
    """Keep the last convolutional layer's δ, from the ∂C/∂a that the dense layers or the loss have left."""
    clear_totals(layer, chunk)
    for row in span(rows.first, rows.stop):
        deltas = layer.space.deltas(layer.number).at(row)
        keep_deltas(layer, row, chunk, Placed(deltas, layer.record.flat_places), draws)


def _pictures(group: BatchRows) -> Iterator[tuple[Value, Value]]:
    """Each one's place in the group, and its row of the batch."""
    for picture in span(0, group.length):
        yield picture, picture + group.first


def _fill_inputs(layer: ConvView, group: BatchRows, draws: Draws) -> None:
    for picture, row in _pictures(group):
        inputs = layer.input_map(layer.record.inputs, picture)
        for first_layer in either(layer.number == 1):
            if first_layer:
                place_inputs(layer, row, inputs)
            else:
                activate(layer.below, row, Placed(inputs, layer.record.places), draws)


def _add_gradient(layer: ConvView, group: BatchRows, chunk: Value) -> None:
    conv = layer.record
    inputs = layer.input_map(conv.inputs)
    deltas = layer.output_map(conv.sum_deltas)
    left = choose(conv.by_filter != 0, deltas, inputs)
    right = choose(conv.by_filter != 0, inputs, deltas)
    convolve(layer.space, conv.gradient, group.length, Operands(left, right, chunk_gradient(layer, chunk)))


def _pull_back(layer: ConvView, group: BatchRows, chunk: Value, draws: Draws) -> None:
    conv = layer.record
    out = layer.input_map(conv.input_deltas)
    filters = layer.shared(conv.backward.filter.start)
    with when(conv.backward.skipping != 0):
        clear(out, group.length * conv.input_size)
    convolve(layer.space, conv.backward, group.length, Operands(layer.output_map(conv.sum_deltas), filters, out))
    for picture, row in _pictures(group):
        deltas = layer.input_map(conv.input_deltas, picture)
        for first_layer in either(layer.number == 1):
            if first_layer:
                flatten_input_deltas(layer, row, deltas)
            else:
                keep_deltas(layer.below, row, chunk, Placed(deltas, conv.places), draws)
