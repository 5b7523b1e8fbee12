"""The update's tasks. They depend on no thread count, because each one's Σ w² is reported."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.layout import UNIT_GROUP, WORD, WeightBlock
from fastmlp.engines.cpu.plans.arena import ceil_divide, round_up, spread_stride
from fastmlp.layers import Architecture, ConvLayer, DenseLayer

SMALL_BLOCK_BYTES = 32768
SPARSE_BLOCK_BYTES = 262144  # each block searches every sparse row for its own columns
BLOCK_OVERHEAD = 64  # in weights


def weight_blocks(
    architecture: Architecture, frozen: frozenset[int], batch: int, itemsize: int, lanes: int, sparse: bool, parts: int
) -> list[WeightBlock]:
    """If the inputs come in `parts`, the blocks' order gives each thread the weights that it multiplies."""
    blocks = []
    for number, layer in enumerate(architecture.layers, 1):
        if number - 1 in frozen:
            continue
        if isinstance(layer, ConvLayer):
            blocks += _conv_blocks(number, layer, itemsize, lanes)
        else:
            size = SPARSE_BLOCK_BYTES if sparse and number == 1 else SMALL_BLOCK_BYTES
            blocks += _dense_blocks(number, layer, batch, itemsize, lanes, size, parts if number == 1 else 0)
    if parts:
        blocks.sort(key=lambda block: _place_in_layer(block, architecture.sizes[block.layer - 1]))
    return blocks


def _place_in_layer(block: WeightBlock, inputs: int) -> float:
    return 0.5 if block.first == inputs else float(block.first + block.count / 2) / inputs


def _dense_blocks(
    number: int, layer: DenseLayer, batch: int, itemsize: int, lanes: int, size: int, parts: int
) -> list[WeightBlock]:
    inputs = layer.inputs
    # Sums that are revisited for each part of a long batch must not share cache sets.
    revisited = batch > WORD and layer.units * itemsize % 2048 == 0
    stride = spread_stride(layer.units, itemsize) if revisited else round_up(layer.units, lanes)
    fewest = UNIT_GROUP if batch < 16 else 128 if inputs >= 768 else 64
    count = round_up(ceil_divide(inputs, max(fewest, size // (stride * itemsize))), max(parts, 2))
    starts = share_starts(inputs, max(parts, 1))
    blocks = []
    for first, stop in pairwise([*share_starts(inputs, count), inputs, inputs + 1]):
        part = bisect_right(starts, first) - 1
        blocks.append(WeightBlock(number, first, stop - first, stride, part, starts[part]))
    return blocks


def share_starts(width: int, shares: int) -> list[int]:
    """Where the shares of the kernels' `unit_share` start, without the empty ones."""
    return sorted({width // UNIT_GROUP * number // shares * UNIT_GROUP for number in range(shares)})


def _conv_blocks(number: int, layer: ConvLayer, itemsize: int, lanes: int) -> list[WeightBlock]:
    """Of whole taps."""
    stride = round_up(layer.channels, lanes)
    fan_in = layer.height.size * layer.width.size * layer.input_channels
    rows = round_up(ceil_divide(SMALL_BLOCK_BYTES, stride * itemsize), layer.input_channels)
    edges = [*range(0, fan_in, rows), fan_in, fan_in + 1 + layer.spec.normalize]
    return [WeightBlock(number, first, stop - first, stride) for first, stop in pairwise(edges)]


def home_blocks(blocks: Sequence[WeightBlock], threads: int) -> Array:
    """Where each thread's own blocks start, so that all have about the same work."""
    if threads == 1:
        return np.array([0, len(blocks)], np.int64)
    work = np.array([block.count * block.stride + BLOCK_OVERHEAD for block in blocks])
    return np.searchsorted(np.cumsum(work) - work / 2, np.linspace(0, work.sum(), threads + 1)).astype(np.int64)
