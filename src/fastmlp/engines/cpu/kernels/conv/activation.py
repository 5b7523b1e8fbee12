"""From a layer's pooled sums to its values, and from ∂C/∂a back to its δ.

Neither values nor slopes are kept. Each pass works them out again, which is quicker than fetching them from memory.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fastmlp.engines.cpu.conv_layout import PerChannel
from fastmlp.engines.cpu.jit.flow import routine, switch, when
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, where, zeros
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import add_to_totals, standardiser
from fastmlp.engines.cpu.kernels.passes import Draws, dropout_of
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.formulas.activations import ACTIVATIONS, Activation


class Placed(NamedTuple):
    """A picture in a map or in a flat row, and the offset of each of its positions there."""

    values: Pointer
    places: Pointer


class Unit(NamedTuple):
    """A vector of channels at one position."""

    sigma: Activation
    position: Value
    kept_index: Value  # in what the layer has kept
    standardised: Value
    z: Value


@routine
def activate(layer: ConvView, row: Value, out: Placed, draws: Draws) -> None:
    """a = σ(z), after dropout."""
    for channel, inside in layer.channel_vectors():
        for unit in _units(layer, row, channel):
            out.values[out.places[unit.position] + channel] = where(inside, unit.sigma.value(VECTORS, unit.z), 0.0)
    _drop(layer, row, out, draws)


@routine
def keep_deltas(layer: ConvView, row: Value, chunk: Value, source: Placed, draws: Draws) -> None:
    """Keep a row's δ = σ'(z) · ∂C/∂a, and add its Σ δ and Σ δ · standardised."""
    _drop(layer, row, source, draws)
    for channel, _ in layer.channel_vectors():
        deltas = layer.kept(layer.record.deltas, row, channel)
        total = Variable(zeros())
        products = Variable(zeros())
        for sigma, position, index, standardised, z in _units(layer, row, channel, deltas):
            slope = sigma.derivative(VECTORS, z, sigma.value(VECTORS, z))
            delta = source.values.vector(source.places[position] + channel) * slope
            deltas[index] = delta
            total.value += delta
            products.value += delta * standardised
        add_to_totals(layer, chunk, channel, total.value, products.value)


def _units(layer: ConvView, row: Value, channel: Value, *others: Pointer) -> Iterator[Unit]:
    pooled = layer.kept(layer.record.pooled, row, channel)
    standardise = standardiser(layer, channel)
    scale = layer.per_channel(PerChannel.SCALE).vector(channel)
    bias = layer.per_channel(PerChannel.BIAS).vector(channel)
    for sigma in switch(layer.space.plan.layers[layer.number].activation, ACTIVATIONS.values()):
        for position, index in layer.positions(pooled, *others):
            standardised = standardise(pooled.vector(index))
            yield Unit(sigma, position, index, standardised, standardised * scale + bias)


@routine
def _drop(layer: ConvView, row: Value, picture: Placed, draws: Draws) -> None:
    with when(layer.space.plan.layers[layer.number].drop_below > 0):
        key = draws.key(layer.number, row)
        kept = dropout_of(layer.space, layer.number)
        channels = layer.record.channels
        for channel, inside in layer.channel_vectors():
            for position, _ in layer.positions():
                place = picture.values + (picture.places[position] + channel)
                place[0] = place.vector() * where(inside, kept(key, position * channels + channel), 1.0)
