"""The statistics of each channel. Each chunk of rows takes its own sums, which are then added in order.

A layer that does not normalise has a mean of 0, and a deviation and a scale of 1.
"""

from collections.abc import Callable

from fastmlp.engines.cpu.conv_layout import PerChannel
from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.program import FLOAT64, program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, first_lanes, maximum, zeros
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.formulas.normalization import averaged, inverse_deviation, unbiased


def standardiser(layer: ConvView, channel: Value) -> Callable[[Value], Value]:
    mean = layer.per_channel(PerChannel.MEAN).vector(channel)
    factor = layer.per_channel(PerChannel.INVERSE_DEVIATION).vector(channel)
    return lambda x: (x - mean) * factor


def clear_totals(layer: ConvView, chunk: Value) -> None:
    for index in vectors_over(2 * layer.record.pitch):
        _totals(layer, chunk)[index] = zeros().to(FLOAT64)


def add_to_totals(layer: ConvView, chunk: Value, channel: Value, first: Value, second: Value) -> None:
    for place, part in ((channel, first), (channel + layer.record.pitch, second)):
        totals = _totals(layer, chunk)
        totals[place] = totals.vector(place) + part.to(FLOAT64)


@routine
def add_moments(layer: ConvView, row: Value, chunk: Value) -> None:
    """Add a row's Σ x and Σ x². They are taken around its first value, so that a large mean costs no digits."""
    count = layer.record.positions.to(FLOAT64)
    for channel, _ in layer.channel_vectors():
        pooled = layer.kept(layer.record.pooled, row, channel)
        first = pooled.vector()
        gaps = Variable(zeros())
        squares = Variable(zeros())
        for _, index in layer.positions():
            gap = pooled.vector(index) - first
            gaps.value += gap
            squares.value += gap * gap
        centre, gap_total, square_total = (each.to(FLOAT64) for each in (first, gaps.value, squares.value))
        total = gap_total + count * centre
        add_to_totals(layer, chunk, channel, total, square_total + centre * (gap_total + total))


@routine
def set_statistics(layer: ConvView, rows: Value, chunks: Value) -> None:
    """Fill in what turns a pooled sum into z. A batch's own statistics also join the averages."""
    conv = layer.record
    biases = layer.space.weights(layer.number).at(layer.space.plan.layers[layer.number].fan_in)
    for channel, inside in layer.channel_vectors():
        layer.per_channel(PerChannel.BIAS)[channel] = biases.vector(channel, inside)
        for normalizes in either(conv.normalizes != 0):
            mean = zeros()
            factor = zeros() + 1
            scale = zeros() + 1
            if normalizes:
                mean, variance = _mean_and_variance(layer, channel, rows, chunks)
                factor = inverse_deviation(VECTORS, variance)
                scale = biases.vector(conv.channels + channel, inside)
            layer.per_channel(PerChannel.MEAN)[channel] = mean
            layer.per_channel(PerChannel.INVERSE_DEVIATION)[channel] = factor
            layer.per_channel(PerChannel.SCALE)[channel] = scale


@routine
def set_delta_statistics(layer: ConvView, rows: Value, chunks: Value) -> None:
    """From Σ δ and Σ δ · standardised: the gradients of biases and scales, and what passes through the statistics."""
    real = program().real
    for channel, _ in layer.channel_vectors():
        deltas, products = _summed(layer, channel, chunks)
        layer.per_channel(PerChannel.BIAS_GRADIENT)[channel] = deltas.to(real)
        layer.per_channel(PerChannel.SCALE_GRADIENT)[channel] = products.to(real)
        with when(layer.record.batch_statistics != 0):
            count = (rows * layer.record.positions).to(FLOAT64)
            layer.per_channel(PerChannel.MEAN_DELTA)[channel] = (deltas / count).to(real)
            layer.per_channel(PerChannel.MEAN_PRODUCT)[channel] = (products / count).to(real)


def _mean_and_variance(layer: ConvView, channel: Value, rows: Value, chunks: Value) -> tuple[Value, Value]:
    conv = layer.record
    real = program().real
    inside = first_lanes(conv.channels - channel)
    means, variances = (layer.space.plan.variables + offset for offset in (conv.means, conv.variances))
    mean = Variable(means.vector(channel, inside))
    variance = Variable(variances.vector(channel, inside))
    with when(conv.batch_statistics != 0):
        count = (rows * conv.positions).to(FLOAT64)
        total, squares = _summed(layer, channel, chunks)
        own_mean = (total / count).to(real)
        own_variance = maximum((squares - total * total / count) / count, 0).to(real)
        means.store_lanes(channel, averaged(mean.value, own_mean), inside)
        estimate = unbiased(VECTORS, own_variance, count.to(real))
        variances.store_lanes(channel, averaged(variance.value, estimate), inside)
        mean.value = own_mean
        variance.value = own_variance
    return mean.value, variance.value


def _totals(layer: ConvView, chunk: Value) -> Pointer:
    totals: Pointer = layer.record.totals + 2 * layer.record.pitch * chunk
    return totals


def _summed(layer: ConvView, channel: Value, chunks: Value) -> tuple[Value, Value]:
    first = Variable(zeros().to(FLOAT64))
    second = Variable(zeros().to(FLOAT64))
    for chunk in span(0, chunks):
        first.value += _totals(layer, chunk).vector(channel)
        second.value += _totals(layer, chunk).vector(channel + layer.record.pitch)
    return first.value, second.value
