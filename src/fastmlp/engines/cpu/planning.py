"""Lay a network's batch out in memory, and cut its step into tasks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fastmlp.core.arrays import CACHE_LINE, Array, Inputs, padded_zeros
from fastmlp.engines.contract import Architecture
from fastmlp.engines.cpu.layout import (
    ACTIVATION_NAMES,
    DENSE_KINDS,
    LOOKAHEAD_LINES,
    LOOKAHEAD_MARGIN,
    MAX_REDUCTIONS,
    OBJECTIVE_NAMES,
    SPARSE_KIND,
    WORD,
    LayerRecord,
    MemoryPlan,
    WeightBlock,
)
from fastmlp.engines.cpu.targets import Target
from fastmlp.formulas.activations import IDENTITY, SOFTMAX, Activation
from fastmlp.formulas.draws import threshold
from fastmlp.formulas.losses import Objective

TASK_ROWS = 256  # more would push a task's activations out of the L2 cache
BLOCK_UNIT = 16  # blocks of weights start on cache lines of the layer below
SMALL_BLOCK_BYTES = 32768
SPARSE_BLOCK_BYTES = 262144  # each block searches every sparse row for its own columns
BLOCK_OVERHEAD = 64  # in weights


def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def spread_stride(width: int, itemsize: int) -> int:
    """A row stride of an odd number of cache lines, so that rows spread over all cache sets."""
    line = CACHE_LINE // itemsize
    return (-(-width // line) | 1) * line


class Arena:
    """Hands out offsets into one array that is allocated at the end."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype, self.size = dtype, 0

    def take(self, count: int) -> int:
        # The search for zeros reads up to a word of elements past the end of a row.
        start, self.size = self.size, self.size + round_up(count + WORD, CACHE_LINE // self.dtype.itemsize)
        return start


def weight_blocks(
    sizes: Sequence[int], layers: Sequence[int], batch: int, itemsize: int, lanes: int, sparse: bool
) -> list[WeightBlock]:
    """The update's tasks. They depend on no thread count, because each one's Σ w² is reported."""
    blocks = []
    for layer in layers:
        inputs, width = sizes[layer - 1 : layer + 1]
        # Sums that are revisited for each part of a long batch must not share cache sets.
        revisited = batch > WORD and width * itemsize % 2048 == 0
        stride = spread_stride(width, itemsize) if revisited else round_up(width, lanes)
        fewest = BLOCK_UNIT if batch < 16 else 128 if inputs >= 768 else 64
        size = SPARSE_BLOCK_BYTES if sparse and layer == 1 else SMALL_BLOCK_BYTES
        count = round_up(-(-inputs // max(fewest, size // (stride * itemsize))), 2)
        edges = sorted({min(inputs, round_up(inputs * part // count, BLOCK_UNIT)) for part in range(count + 1)})
        blocks += [WeightBlock(layer, first, stop - first, stride) for first, stop in pairwise([*edges, inputs + 1])]
    return blocks


def home_blocks(blocks: Sequence[WeightBlock], threads: int) -> Array:
    """Where each thread's own blocks start, so that all have about the same work."""
    if threads == 1:
        return np.array([0, len(blocks)], np.int64)
    work = np.array([block.count * block.stride + BLOCK_OVERHEAD for block in blocks])
    return np.searchsorted(np.cumsum(work) - work / 2, np.linspace(0, work.sum(), threads + 1)).astype(np.int64)


def fill_plan(
    plan: MemoryPlan,
    architecture: Architecture,
    parameters: Array,
    target: Target,
    last: Activation,
    goal: Objective,
    *,
    batch: int,
    sparse: bool,
    backward_rows: int = 0,
    blocks: Sequence[WeightBlock] = (),
    threads: int = 1,
    rates: Sequence[float] = (),
) -> None:
    """`backward_rows` is the most rows that one thread carries back at once; `rates` are dropout's."""
    arena, itemsize = Arena(parameters.dtype), parameters.itemsize
    layers = (LayerRecord * len(architecture.sizes))()
    for number, (layer, width) in enumerate(zip(layers, architecture.sizes, strict=True)):
        layer.width, layer.stride = width, 0 if sparse and number == 0 else spread_stride(width, itemsize)
        layer.values = arena.take(batch * layer.stride)
    applied = (*architecture.activations[:-1], IDENTITY if last is SOFTMAX else last)
    for layer, offset, activation in zip(layers[1:], architecture.offsets, applied, strict=False):
        layer.parameters, layer.activation = offset, ACTIVATION_NAMES.index(activation.name)
        layer.linear = activation is IDENTITY
    for layer, rate in zip(layers[1:], rates, strict=False):
        layer.drop_below, layer.boost = threshold(rate), 1 / (1 - rate)
        layer.linear &= not layer.drop_below
    if backward_rows:
        for layer in layers[1 if blocks else 0 : -1]:  # only an input gradient has a δ at layer 0
            layer.deltas = arena.take(batch * layer.stride)
        # Nothing reads the outputs once they are scored, so their δ can take their place in the cache.
        layers[-1].deltas = layers[-1].values if layers[-1].linear else arena.take(batch * layers[-1].stride)
    plan.layers, plan.depth, plan.parameters, plan.batch = layers, len(layers) - 1, parameters, batch
    plan.input_scale, plan.softmax = architecture.input_scale, last is SOFTMAX
    plan.objective, plan.loss_parameter = OBJECTIVE_NAMES.index(goal.name), next(iter(goal.parameters), 0.0)

    widest = max(layer.stride for layer in layers[1 if blocks else 0 :])
    gradient = max([backward_rows * widest, layers[0].stride, *(block.count * block.stride for block in blocks)])
    _place_scratch(
        plan, target, parameters.dtype, max([backward_rows or batch, *(block.count for block in blocks)]), gradient
    )
    plan.targets = arena.take(batch * layers[-1].stride if backward_rows else 0)
    plan.labels, plan.factors, plan.losses = (arena.take(batch) for _ in range(3))
    plan.ones = arena.take(ones := max(batch, *(layer.stride for layer in layers[1:])))
    plan.scratch = arena.take(threads * plan.scratch_size)
    plan.arena = memory = padded_zeros(arena.size, parameters.dtype)
    memory[plan.ones : plan.ones + ones] = 1


def _place_scratch(plan: MemoryPlan, target: Target, dtype: np.dtype[Any], rows: int, gradient: int) -> None:
    scratch, shapes, lanes = Arena(dtype), target.shapes, target.lanes(dtype.itemsize)
    # The packed panel comes first.
    scratch.take(lanes * max(WORD * shapes.row_vectors, shapes.tile_depth * len(shapes.tile_rows)))
    plan.pairs = scratch.take((rows + 2 * lanes) * (shapes.tile_depth + lanes))
    plan.nonzeros = scratch.take(rows * 8 // dtype.itemsize)
    plan.lookahead = scratch.take((LOOKAHEAD_MARGIN + LOOKAHEAD_LINES) * 8 // dtype.itemsize)
    plan.reductions = scratch.take(rows * MAX_REDUCTIONS)
    plan.gradient = scratch.take(gradient)
    plan.scratch_size = scratch.size


def is_readable(X: Array) -> bool:
    """Whether the kernels can read these rows where they lie."""
    return X.dtype in DENSE_KINDS and X.strides[1] == X.itemsize


def attach_rows(plan: MemoryPlan, X: Inputs, dtype: np.dtype[Any]) -> Array:
    """Tell the plan how to read X. Returns the array to pass to the kernel: X itself whenever possible."""
    if not isinstance(X, np.ndarray):
        plan.kind = SPARSE_KIND
        plan.row_starts, plan.columns = (np.ascontiguousarray(part, np.int64) for part in (X.indptr, X.indices))
        return np.ascontiguousarray(X.data if plan.input_scale == 1 else X.data * plan.input_scale, dtype)
    if not is_readable(X):
        X = np.array(X, X.dtype if X.dtype in DENSE_KINDS else dtype, order="C")
    plan.kind = DENSE_KINDS.index(X.dtype)
    return np.asarray(X)
