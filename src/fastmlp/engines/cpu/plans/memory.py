"""Lay a network's batch out in memory."""

import math
from itertools import pairwise

import numpy as np

from fastmlp.core.arrays import padded_zeros
from fastmlp.engines.cpu.conv_layout import BLOCK_ROWS
from fastmlp.engines.cpu.layout import (
    ACTIVATION_NAMES,
    LOOKAHEAD_LINES,
    MAX_REDUCTIONS,
    OBJECTIVE_NAMES,
    WORD,
    LayerRecord,
    MemoryPlan,
)
from fastmlp.engines.cpu.plans.arena import Arena, ceil_divide, round_up, spread_stride
from fastmlp.engines.cpu.plans.blocks import share_starts
from fastmlp.engines.cpu.plans.conv_layers import place_convolutions
from fastmlp.engines.cpu.plans.ctc import ctc_scratch
from fastmlp.engines.cpu.plans.request import PlanRequest
from fastmlp.engines.cpu.plans.sharing import Sharing
from fastmlp.formulas.activations import IDENTITY, SOFTMAX
from fastmlp.formulas.draws import threshold
from fastmlp.formulas.losses import CTC

BFLOAT16_ONE = 0x3F80


def fill_plan(plan: MemoryPlan, request: PlanRequest) -> None:
    architecture = request.architecture
    batch = request.batch
    arena = Arena(request.variables.dtype)
    scratch = Arena(request.variables.dtype)
    layers = _describe_layers(request)
    _place_layers(layers, request, arena)
    paired = request.method is not None and request.method.bfloat16
    if paired:
        _place_paired_copies(layers, request, arena)
    _place_scratch(plan, request, scratch)
    spare = place_convolutions(plan, request, arena, scratch) if architecture.convolutions else 0
    plan.spare = scratch.take(max(spare, _spare_size(layers, request)))
    plan.layers = (LayerRecord * len(layers))(*layers)
    plan.depth = len(layers) - 1
    plan.variables = request.variables
    plan.batch = batch
    plan.input_scale = architecture.input_scale
    plan.softmax = request.last is SOFTMAX
    plan.objective = OBJECTIVE_NAMES.index(request.goal.name)
    plan.loss_parameter = next(iter(request.goal.parameters), 0.0)
    plan.first_output = request.first_output
    plan.row_labels = request.row_labels
    plan.targets = arena.take(batch * layers[-1].stride if request.backward_rows else 0)
    plan.labels = arena.take(batch * request.row_labels)
    plan.factors = arena.take(batch)
    plan.losses = arena.take(batch)
    ones = max(batch, *(layer.stride for layer in layers[1:]))
    plan.ones = arena.take(ones)
    plan.operand_ones = arena.take(batch) if paired else plan.ones
    if request.sharing:
        _place_partial_sums(plan, request, request.sharing, arena)
    plan.scratch_size = scratch.size
    plan.scratch = arena.take(request.threads * scratch.size)
    plan.arena = memory = padded_zeros(arena.size, arena.dtype)
    memory[plan.ones : plan.ones + ones] = 1
    if paired:
        memory.view(np.uint16)[2 * plan.operand_ones :][:batch] = BFLOAT16_ONE


def _describe_layers(request: PlanRequest) -> list[LayerRecord]:
    architecture = request.architecture
    layers = [LayerRecord(width=width) for width in architecture.sizes]
    applied = (*architecture.activations[:-1], IDENTITY if request.last is SOFTMAX else request.last)
    for layer, slots, activation in zip(layers[1:], architecture.layer_slots, applied, strict=True):
        weights = slots["weights"]
        layer.parameters = weights.offset
        layer.units = weights.shape[0]
        layer.fan_in = math.prod(weights.shape[1:])
        layer.activation = ACTIVATION_NAMES.index(activation.name)
        layer.linear = activation is IDENTITY
    for layer, rate in zip(layers[1:], request.method.dropout if request.method else (), strict=False):
        layer.drop_below = threshold(rate)
        layer.boost = 1 / (1 - rate)
        layer.linear &= not layer.drop_below
    for layer in layers[1 : architecture.convolutions + 1]:
        layer.linear = True  # to the dense layers and the loss, as a convolutional layer applies its own σ'(z)
    return layers


def _place_layers(layers: list[LayerRecord], request: PlanRequest, arena: Arena) -> None:
    """The flat rows of values and δ. Of the convolutional layers only the last has any, unless all are asked for."""
    convolutions = request.architecture.convolutions
    for number, layer in enumerate(layers):
        written_out = number >= request.first_output > 0
        needed = written_out or number >= convolutions if number else not request.sparse
        # A map is copied to a flat row in whole vectors, of which the last runs on past its end.
        spare = request.lanes if convolutions and number <= convolutions else 0
        rows, width = _value_shape(request, number)
        layer.stride = spread_stride(width + spare, arena.dtype.itemsize) if needed else 0
        layer.values = arena.take(rows * layer.stride)
    if request.backward_rows:
        for layer in layers[1 if request.method else 0 : -1]:  # only an input gradient has a δ at layer 0
            layer.deltas = arena.take(request.batch * layer.stride)
        # Nothing reads the outputs once they are scored, so their δ can take their place in the cache.
        last = layers[-1]
        last.deltas = last.values if last.linear else arena.take(request.batch * last.stride)


def _value_shape(request: PlanRequest, layer: int) -> tuple[int, int]:
    """The rows and columns that hold a layer's values."""
    width = request.architecture.sizes[layer]
    parts = request.sharing.input_parts if request.sharing and not layer else 0
    if not parts:
        return request.batch, width
    widest = max(stop - start for start, stop in pairwise([*share_starts(width, parts), width]))
    return parts * _part_rows(request), widest


def _part_rows(request: PlanRequest) -> int:
    return round_up(request.batch, 2)  # bfloat16 keeps rows in pairs


def _place_paired_copies(layers: list[LayerRecord], request: PlanRequest, arena: Arena) -> None:
    """For each dense layer, the operands of its forward pass, its gradient and its backward pass."""

    def place(rows: int, width: int, stride: int = 0) -> tuple[int, int]:
        stride = stride or spread_stride(width, arena.dtype.itemsize)
        return arena.take(rows * stride), stride

    batch = request.batch
    for number in range(max(request.architecture.convolutions, request.sparse) + 1, len(layers)):
        below = layers[number - 1]
        layer = layers[number]
        values = below.paired_values
        weights = layer.paired_weights
        rows, width = _value_shape(request, number - 1)
        values.along, values.along_stride = place(rows, ceil_divide(width, 2))
        values.across, values.across_stride = place(ceil_divide(rows, 2), width)
        # One unit's weights are adjacent, for the dot products.
        weights.across, weights.across_stride = place(ceil_divide(below.width, 2), layer.width, int(layer.width == 1))
        if number > request.lowest_delta:
            weights.along, weights.along_stride = place(below.width, ceil_divide(layer.width, 2))
    for number in range(max(request.architecture.convolutions + 1, request.lowest_delta), len(layers)):
        deltas = layers[number].paired_deltas
        deltas.across, deltas.across_stride = place(ceil_divide(batch, 2), layers[number].width)
        if number > request.lowest_delta:
            deltas.along, deltas.along_stride = place(batch, ceil_divide(layers[number].width, 2))


def _place_partial_sums(plan: MemoryPlan, request: PlanRequest, sharing: Sharing, arena: Arena) -> None:
    plan.input_parts = sharing.input_parts
    plan.partial_sums = arena.take(sharing.input_parts * request.batch * plan.layers[1].stride)
    plan.part_rows = _part_rows(request)
    plan.row_chunks = sharing.row_chunks
    for block in request.blocks:
        if block.layer in sharing.chunked_layers:
            block.chunk_gradients = arena.take(sharing.row_chunks * block.count * block.stride)


def _place_scratch(plan: MemoryPlan, request: PlanRequest, scratch: Arena) -> None:
    shapes = request.target.shapes
    lanes = request.lanes
    reals_in_integer = 8 // scratch.dtype.itemsize
    rows = max([request.backward_rows or request.batch, *(block.count for block in request.blocks)])
    plan.packed = scratch.take(lanes * max(WORD * shapes.row_vectors, shapes.tile_depth * len(shapes.tile_rows)))
    plan.turned = scratch.take((rows + 2 * lanes) * lanes)
    plan.nonzeros = scratch.take(max(rows, BLOCK_ROWS) * reals_in_integer)
    plan.lookahead = scratch.take(LOOKAHEAD_LINES * reals_in_integer)
    plan.reductions = scratch.take(max(rows, request.architecture.positions) * MAX_REDUCTIONS)


def _spare_size(layers: list[LayerRecord], request: PlanRequest) -> int:
    """The most that `MemoryPlan.spare` has to hold, apart from the products of convolutions."""
    architecture = request.architecture
    lanes = request.lanes
    lowest = 1 if request.method or architecture.convolutions else 0
    sizes = [layers[0].stride, *(request.backward_rows * each.stride for each in layers[lowest:] if not each.linear)]
    for block in request.blocks:
        # A filter's gradient may be transposed, in squares of vectors.
        sizes.append((block.count + (lanes if block.layer <= architecture.convolutions else 0)) * block.stride)
    if architecture.takes_any_width:
        sizes.append(architecture.positions * (round_up(architecture.channels, lanes) + 1))
    if request.goal is CTC:
        sizes.append(ctc_scratch(architecture.positions, request.row_labels, lanes))
    return int(max(sizes))
