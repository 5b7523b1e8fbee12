"""From a map of sums to the largest of each pool, and δ back to the sum that won."""

from collections.abc import Iterable, Iterator

from fastmlp.engines.cpu.conv_layout import ConvRecord, PerChannel
from fastmlp.engines.cpu.jit.flow import either, routine, span, switch
from fastmlp.engines.cpu.jit.program import INT32
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, as_value, lane_numbers, maximum, where
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import standardiser
from fastmlp.formulas.normalization import through_statistics


class PoolWindow:
    """The places of a pool. If its `size` is known as the kernel is written, they are held in registers."""

    def __init__(self, conv: ConvRecord, size: int | None, halvings: Index) -> None:
        self.table = conv.window
        self.size = conv.pool_size
        self.halvings = halvings
        self.offsets = [self._offset(place) for place in range(size or 0)]
        self.pools = size != 1

    def places(self, first: int) -> Iterable[tuple[Value, Value]]:
        """Each place's number, and its offset from the corner."""
        if self.offsets:
            return [(as_value(place).to(INT32), offset) for place, offset in enumerate(self.offsets)][first:]
        return ((place.to(INT32), self._offset(place)) for place in span(first, self.size))

    def _offset(self, place: Index) -> Value:
        offset: Value = self.table[place] >> self.halvings
        return offset


def _windows(conv: ConvRecord, halvings: Index = 0) -> Iterator[PoolWindow]:
    case = where(conv.pool_size == 1, 0, where(conv.pool_size == 4, 1, 2))
    for size in switch(case, (1, 4, None)):
        yield PoolWindow(conv, size, halvings)


@routine
def pool(layer: ConvView, row: Value, sums: Pointer) -> None:
    """Keep a row's largest sums, and their places in their pools. Of equal ones, the first wins."""
    conv = layer.record
    corners = conv.corners
    halvings = conv.forward.abreast.halvings
    for channel, _ in layer.channel_vectors():
        pooled = layer.kept(conv.pooled, row, channel)
        winners = layer.kept(conv.winners, row, channel)
        for window in _windows(conv, halvings):
            for position, index in layer.positions(pooled, *[winners] * window.pools):
                corner = sums + ((corners[position] >> halvings) + channel)
                best = Variable(corner.vector())
                winner = Variable(lane_numbers() * 0)
                for place, offset in window.places(1):
                    candidate = corner.vector(offset)
                    winner.value = where(candidate > best.value, place, winner.value)
                    best.value = maximum(best.value, candidate)
                pooled[index] = best.value
                if window.pools:
                    winners[index] = winner.value


@routine
def unpool(layer: ConvView, row: Value, sum_deltas: Pointer) -> None:
    """Carry a row's δ back through the normalisation, and fill its map with it. A sum that lost gets zero."""
    conv = layer.record
    corners = conv.corners
    for channel, inside in layer.channel_vectors():
        winners = layer.kept(conv.winners, row, channel)
        for window in _windows(conv):
            for position, index, delta in _pooled_deltas(layer, row, channel, *[winners] * window.pools):
                corner = sum_deltas + (corners[position] + channel)
                winner = (winners + index).as_array_of(INT32).vector() if window.pools else lane_numbers() * 0
                for place, offset in window.places(0):
                    corner[offset] = where(inside & (winner == place), delta, 0.0)


def _pooled_deltas(
    layer: ConvView, row: Value, channel: Value, *others: Pointer
) -> Iterator[tuple[Value, Value, Value]]:
    """Each position, its index, and ∂C/∂(its pooled sum)."""
    pooled = layer.kept(layer.record.pooled, row, channel)
    deltas = layer.kept(layer.record.deltas, row, channel)
    standardise = standardiser(layer, channel)
    means = [layer.per_channel(each).vector(channel) for each in (PerChannel.MEAN_DELTA, PerChannel.MEAN_PRODUCT)]
    scale = layer.per_channel(PerChannel.SCALE).vector(channel)
    gain = scale * layer.per_channel(PerChannel.INVERSE_DEVIATION).vector(channel)
    for batch_statistics in either(layer.record.batch_statistics != 0):
        for position, index in layer.positions(deltas, *[pooled] * batch_statistics, *others):
            delta = deltas.vector(index)
            if batch_statistics:
                delta = through_statistics(delta, standardise(pooled.vector(index)), *means)
            yield position, index, delta * gain
