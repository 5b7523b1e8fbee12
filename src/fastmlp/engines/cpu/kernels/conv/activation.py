"""From a layer's pooled sums to its values, and from ∂C/∂a back to its δ.

Values are not kept. Each pass that needs them works them out again into a map, which stays in the cache.
"""

from typing import NamedTuple

from fastmlp.engines.cpu.conv_layout import PerChannel
from fastmlp.engines.cpu.jit.flow import routine, switch, when
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, where, zeros
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import add_to_totals, standardiser
from fastmlp.engines.cpu.kernels.passes import Draws, dropout_of
from fastmlp.engines.cpu.kernels.vector_math import VECTORS, as_vector
from fastmlp.formulas.activations import ACTIVATIONS


class Placed(NamedTuple):
    """A picture and its σ'(z), in two maps or two flat rows, and the offset of each position in them."""

    values: Pointer
    slopes: Pointer
    places: Pointer


@routine
def activate(layer: ConvView, row: Value, out: Placed, draws: Draws, *, slopes: bool) -> None:
    """a = σ(scale · standardised + b), after dropout."""
    record = layer.space.plan.layers[layer.number]
    for channel, inside in layer.channel_vectors():
        pooled = layer.kept(layer.record.pooled, row, channel)
        standardised = standardiser(layer, channel)
        scale = layer.per_channel(PerChannel.SCALE).vector(channel)
        bias = layer.per_channel(PerChannel.BIAS).vector(channel)
        for sigma in switch(record.activation, ACTIVATIONS.values()):
            for position, index in layer.positions():
                z = standardised(pooled.vector(index)) * scale + bias
                a = sigma.value(VECTORS, z)
                place = out.places[position] + channel
                if slopes:  # first, as a linear last layer's values lie in the same place
                    out.slopes[place] = as_vector(sigma.derivative(VECTORS, z, a))
                out.values[place] = where(inside, a, 0.0)
    with when(record.drop_below > 0):
        _drop(layer, row, [out.values, out.slopes] if slopes else [out.values], out.places, draws)


def _drop(layer: ConvView, row: Value, maps: list[Pointer], places: Pointer, draws: Draws) -> None:
    key = draws.key(layer.number, row)
    kept = dropout_of(layer.space, layer.number)
    channels = layer.record.channels
    for channel, inside in layer.channel_vectors():
        for position, _ in layer.positions():
            factor = where(inside, kept(key, position * channels + channel), 1.0)
            place = places[position] + channel
            for each in maps:
                each[place] = each.vector(place) * factor


@routine
def keep_deltas(layer: ConvView, row: Value, chunk: Value, source: Placed, *, slopes: bool) -> None:
    """Keep a row's δ, and add its Σ δ and Σ δ · standardised. With `slopes`, the source holds ∂C/∂a, and not yet δ."""
    for channel, _ in layer.channel_vectors():
        pooled = layer.kept(layer.record.pooled, row, channel)
        deltas = layer.kept(layer.record.deltas, row, channel)
        standardised = standardiser(layer, channel)
        total = Variable(zeros())
        products = Variable(zeros())
        for position, index in layer.positions():
            place = source.places[position] + channel
            delta = source.values.vector(place) * source.slopes.vector(place) if slopes else source.values.vector(place)
            deltas[index] = delta
            total.value += delta
            products.value += delta * standardised(pooled.vector(index))
        add_to_totals(layer, chunk, channel, total.value, products.value)
