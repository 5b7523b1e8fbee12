"""From a map of sums to the largest of each pool, and δ back to the sum that won."""

from fastmlp.engines.cpu.conv_layout import PerChannel
from fastmlp.engines.cpu.jit.flow import either, routine, span, when
from fastmlp.engines.cpu.jit.program import INT32
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, lane_numbers, maximum, where
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import standardiser
from fastmlp.formulas.normalization import through_statistics


@routine
def pool(layer: ConvView, row: Value, sums: Pointer) -> None:
    """Keep a row's largest sums, and their places in their pools. Of equal ones, the first wins."""
    conv = layer.record
    corners, window, size = conv.corners, conv.window, conv.pool_size
    for channel, _ in layer.channel_vectors():
        pooled = layer.kept(conv.pooled, row, channel)
        winners = layer.kept(conv.winners, row, channel).as_array_of(INT32)
        for position, index in layer.positions():
            corner = sums + (corners[position] + channel)
            best = Variable(corner.vector())
            winner = Variable(lane_numbers() * 0)
            for place in span(1, size):
                candidate = corner.vector(window[place])
                winner.value = where(candidate > best.value, place.to(INT32), winner.value)
                best.value = maximum(best.value, candidate)
            pooled[index] = best.value
            with when(size > 1):
                winners[index] = winner.value


@routine
def unpool(layer: ConvView, row: Value, sum_deltas: Pointer) -> None:
    """Carry a row's δ back through the normalisation, and fill its map with it. A sum that lost gets zero."""
    conv = layer.record
    corners, window, size = conv.corners, conv.window, conv.pool_size
    for channel, inside in layer.channel_vectors():
        pooled = layer.kept(conv.pooled, row, channel)
        deltas = layer.kept(conv.deltas, row, channel)
        winners = layer.kept(conv.winners, row, channel).as_array_of(INT32)
        standardised = standardiser(layer, channel)
        means = [layer.per_channel(each).vector(channel) for each in (PerChannel.MEAN_DELTA, PerChannel.MEAN_PRODUCT)]
        scale = layer.per_channel(PerChannel.SCALE).vector(channel)
        gain = scale * layer.per_channel(PerChannel.INVERSE_DEVIATION).vector(channel)
        for position, index in layer.positions():
            delta = Variable(deltas.vector(index))
            with when(conv.batch_statistics != 0):
                delta.value = through_statistics(delta.value, standardised(pooled.vector(index)), *means)
            passed = where(inside, delta.value * gain, 0.0)
            corner = sum_deltas + (corners[position] + channel)
            for pooling in either(size > 1):
                if not pooling:
                    corner[0] = passed
                    continue
                winner = winners.vector(index)
                for place in span(0, size):
                    corner[window[place]] = where(winner == place.to(INT32), passed, 0.0)
