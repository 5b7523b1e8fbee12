"""A convolutional layer's forward and backward passes over some rows of a batch, a group of pictures at a time."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import either, routine, span, when
from fastmlp.engines.cpu.jit.values import Index, Value, as_value, choose, minimum
from fastmlp.engines.cpu.kernels.conv.activation import Placed, activate, keep_deltas
from fastmlp.engines.cpu.kernels.conv.filters import chunk_gradient, tap_gradient_size
from fastmlp.engines.cpu.kernels.conv.inputs import flatten_input_deltas, place_inputs
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import add_moments, clear_totals
from fastmlp.engines.cpu.kernels.conv.pooling import pool, unpool
from fastmlp.engines.cpu.kernels.conv.product import Operands, clear, convolve
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.passes import Draws


@routine
def forward_conv(layer: ConvView, rows: BatchRows, chunk: Index, draws: Draws) -> None:
    """Keep pool(W ∗ a), where a comes from what the layer below has kept."""
    conv = layer.record
    chunk = as_value(chunk)
    sums = layer.output_map(conv.sums)
    filters = layer.shared(conv.forward.filter.start)
    with when(conv.batch_statistics != 0):
        clear_totals(layer, chunk)
    for first, pictures in _groups(layer, rows):
        _fill_inputs(layer, first, pictures, draws)
        with when(conv.forward.skipping != 0):
            clear(sums, pictures * conv.output_size)
        convolve(layer.space, conv.forward, pictures, Operands(layer.input_map(conv.inputs), filters, sums))
        for picture in span(0, pictures):
            pool(layer, first + picture, layer.output_map(conv.sums, picture))
            with when(conv.batch_statistics != 0):
                add_moments(layer, first + picture, chunk)


@routine
def backward_conv(layer: ConvView, rows: BatchRows, chunk: Index, draws: Draws) -> None:
    """From the δ that the layer has kept: the chunk's gradient, and the δ of the layer below."""
    conv = layer.record
    chunk = as_value(chunk)
    with when(conv.learns != 0):
        clear(chunk_gradient(layer, chunk), tap_gradient_size(layer) * conv.taps)
    with when((conv.pulls_back != 0) & (layer.number > 1)):
        clear_totals(layer.below, chunk)
    for first, pictures in _groups(layer, rows):
        for picture in span(0, pictures):
            unpool(layer, first + picture, layer.output_map(conv.sum_deltas, picture))
        with when(conv.learns != 0):
            _fill_inputs(layer, first, pictures, draws)
            _add_gradient(layer, pictures, chunk)
        with when(conv.pulls_back != 0):
            _pull_back(layer, first, pictures, chunk, draws)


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


def _groups(layer: ConvView, rows: BatchRows) -> Iterator[tuple[Value, Value]]:
    for first in span(rows.first, rows.stop, layer.record.group):
        yield first, minimum(rows.stop - first, layer.record.group)


def _fill_inputs(layer: ConvView, first: Value, pictures: Value, draws: Draws) -> None:
    for picture in span(0, pictures):
        out = _placed(layer, layer.record.inputs, picture)
        for first_layer in either(layer.number == 1):
            if first_layer:
                place_inputs(layer, first + picture, out.values)
            else:
                activate(layer.below, first + picture, out, draws)


def _placed(layer: ConvView, offset: Value, picture: Value) -> Placed:
    return Placed(layer.input_map(offset, picture), layer.record.places)


def _add_gradient(layer: ConvView, pictures: Value, chunk: Value) -> None:
    conv = layer.record
    inputs = layer.input_map(conv.inputs)
    deltas = layer.output_map(conv.sum_deltas)
    left = choose(conv.by_filter != 0, deltas, inputs)
    right = choose(conv.by_filter != 0, inputs, deltas)
    convolve(layer.space, conv.gradient, pictures, Operands(left, right, chunk_gradient(layer, chunk)))


def _pull_back(layer: ConvView, first: Value, pictures: Value, chunk: Value, draws: Draws) -> None:
    conv = layer.record
    out = layer.input_map(conv.input_deltas)
    filters = layer.shared(conv.backward.filter.start)
    with when(conv.backward.skipping != 0):
        clear(out, pictures * conv.input_size)
    convolve(layer.space, conv.backward, pictures, Operands(layer.output_map(conv.sum_deltas), filters, out))
    for picture in span(0, pictures):
        source = _placed(layer, conv.input_deltas, picture)
        for first_layer in either(layer.number == 1):
            if first_layer:
                flatten_input_deltas(layer, first + picture, source.values)
            else:
                keep_deltas(layer.below, first + picture, chunk, source, draws)
