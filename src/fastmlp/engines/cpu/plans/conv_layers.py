"""Lay the convolutional layers out in memory."""

import math

import numpy as np

from fastmlp.core.arrays import padded_zeros
from fastmlp.engines.cpu.conv_layout import (
    EXACT_FORM,
    WINOGRAD_FORMS,
    ConvRecord,
    PerChannel,
    ProductRecord,
    WinogradForm,
)
from fastmlp.engines.cpu.layout import MemoryPlan
from fastmlp.engines.cpu.plans.arena import Arena, ceil_divide, round_up
from fastmlp.engines.cpu.plans.conv_maps import ConvGeometry
from fastmlp.engines.cpu.plans.conv_products import ProductPlanner
from fastmlp.engines.cpu.plans.request import PlanRequest
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.layers import ConvLayer

GROUP_PIXELS = 256  # small pictures are multiplied together, so that so many pixels share each pass over a filter
MIN_CHUNKS = 2
MAX_CHUNKS = 16
CHUNK_USES = 256  # products for each weight that repay a chunk's own gradient
CHUNK_GRADIENT_BYTES = 2**26  # for all chunks together
KEPT_BYTES = 1_000_000  # of one layer, for the rows that prediction takes through the layers together
# Cycles for each vector of a transformed filter. Training makes it anew in each step. In prediction a single picture
# must fetch all of it, and takes the same way as many do, so that it gets the same bits.
FILTER_MAKING = 20
FILTER_FETCHING = 0.9
ACTIVE = 0.5  # the share of a ReLU layer's values that are above zero,
ACTIVE_MAXIMA = 0.7  # and the same where each is the largest of a pool


def place_convolutions(plan: MemoryPlan, request: PlanRequest, arena: Arena, scratch: Arena) -> int:
    """Returns how much spare memory their products need."""
    layers = [layer for layer in request.architecture.layers if isinstance(layer, ConvLayer)]
    sizes = [_kept_row_size(layer, request.lanes) for layer in layers]
    plan.convolutions = len(layers)
    plan.chunks = _chunks(layers, request)
    if request.backward_rows:
        kept_rows = request.batch
    else:
        kept_rows = min(request.batch, max(1, KEPT_BYTES // (max(sizes) * arena.dtype.itemsize)))
    # A layer's δ is needed only until that of the layer below is known, so two places serve in turns.
    deltas = [arena.take(kept_rows * max(sizes[turn::2], default=0) * bool(request.backward_rows)) for turn in range(2)]
    records = (ConvRecord * len(layers))()
    spare = 0
    for index, conv in enumerate(records):
        conv.kept_rows = kept_rows
        conv.deltas = deltas[index % 2]
        spare = max(spare, ConvPlanner(conv, layers, index, request, plan.chunks).place(arena, scratch))
    plan.convs = records
    return spare


def _kept_pitch(layer: ConvLayer, lanes: int) -> int:
    """Few channels are kept with less padding, as large maps of them are limited by the speed of memory."""
    return round_up(layer.channels, min(lanes, 1 << (layer.channels - 1).bit_length()))


def _kept_row_size(layer: ConvLayer, lanes: int) -> int:
    """With room for the whole of the last position's vector."""
    pitch = _kept_pitch(layer, lanes)
    return round_up(layer.outputs // layer.channels * pitch + max(lanes - pitch, 0), lanes)


def _chunks(layers: list[ConvLayer], request: PlanRequest) -> int:
    """A power of two, which most numbers of cores divide."""
    if request.method is None:
        return 1
    weights = sum(math.prod(layer.shapes["weights"]) for layer in layers)
    repaid = request.batch * sum(layer.work for layer in layers) // (weights * CHUNK_USES)
    affordable = CHUNK_GRADIENT_BYTES // (weights * request.variables.itemsize)
    chunks = max(MIN_CHUNKS, min(MAX_CHUNKS, repaid, affordable))
    return min(request.batch, 1 << (chunks.bit_length() - 1))


class ConvPlanner:
    """Fills in the record of `layers[index]`."""

    def __init__(
        self, conv: ConvRecord, layers: list[ConvLayer], index: int, request: PlanRequest, chunks: int
    ) -> None:
        self.conv = conv
        self.layer = layers[index]
        self.below = layers[index - 1] if index else None
        self.index = index
        self.request = request
        self.chunks = chunks
        self._describe()
        self.geometry = ConvGeometry(self.layer, self._input_pitch(), conv.pitch, conv.group)

    def place(self, arena: Arena, scratch: Arena) -> int:
        self._fill_tables()
        self._place_maps(scratch)
        self._place_kept(arena)
        self._plan_products(arena)
        return max(map(self._place_spare, (self.conv.forward, self.conv.backward, self.conv.gradient)))

    def _describe(self) -> None:
        conv = self.conv
        layer = self.layer
        method = self.request.method
        conv.input_channels = layer.input_channels
        conv.channels = layer.channels
        conv.pitch = round_up(layer.channels, self.request.lanes)
        conv.taps = layer.height.size * layer.width.size
        conv.positions = layer.height.pooled * layer.width.pooled
        conv.pool_size = layer.height.pool * layer.width.pool
        conv.learns = method is not None and self.index not in method.frozen
        conv.pulls_back = self.index >= self.request.lowest_delta
        together = ceil_divide(conv.kept_rows, self.chunks)
        conv.group = min(together, ceil_divide(GROUP_PIXELS, layer.height.used * layer.width.used))
        conv.normalizes = layer.spec.normalize
        if layer.spec.normalize:
            slots = self.request.architecture.layer_slots[self.index]
            conv.means = slots["means"].offset
            conv.variances = slots["variances"].offset
            conv.batch_statistics = bool(method and method.batch_statistics and conv.learns)

    def _input_pitch(self) -> int:
        """A picture's few channels are only ever read one by one, and so need no padding."""
        channels = self.layer.input_channels
        unpadded = self.index == 0 and not self.conv.pulls_back and 2 * channels <= self.request.lanes
        return channels if unpadded else round_up(channels, self.request.lanes)

    def _fill_tables(self) -> None:
        conv = self.conv
        by_lines = self.index == 0 and self.geometry.inputs.pitch == conv.input_channels
        conv.places = self.geometry.input_places(by_lines)
        conv.run_length = conv.input_channels * (self.layer.width.length if by_lines else 1)
        conv.corners = self.geometry.pool_corners()
        conv.window = self.geometry.pool_window()
        conv.flat_places = np.arange(conv.positions) * conv.channels

    def _place_maps(self, scratch: Arena) -> None:
        conv = self.conv
        backward = bool(self.request.backward_rows)
        conv.input_size = self.geometry.inputs.size
        conv.output_size = self.geometry.sums.size
        conv.inputs = scratch.take(conv.group * conv.input_size)
        conv.input_deltas = scratch.take(conv.group * conv.input_size * conv.pulls_back)
        conv.sums = scratch.take(conv.group * conv.output_size)
        conv.sum_deltas = scratch.take(conv.group * conv.output_size * backward)

    def _place_kept(self, arena: Arena) -> None:
        conv = self.conv
        conv.kept_step = min(_kept_pitch(self.layer, self.request.lanes), self.request.lanes)
        conv.kept_row_size = _kept_row_size(self.layer, self.request.lanes)
        size = conv.kept_rows * conv.kept_row_size
        conv.pooled = arena.take(size)
        conv.winners = arena.take(size if conv.pool_size > 1 else 0)
        if self.request.method is None:  # at first all zeros, as the filters are
            conv.packed_weights = arena.take(conv.taps * conv.input_channels * conv.channels)
        conv.channel_vectors = arena.take(len(PerChannel) * conv.pitch)
        conv.totals = padded_zeros(self.chunks * 2 * conv.pitch, np.float64)

    def _plan_products(self, arena: Arena) -> None:
        conv = self.conv
        request = self.request
        lines = self.layer.height.size
        filter_cycles = FILTER_MAKING / request.batch if request.method else FILTER_FETCHING
        shapes = request.target.shapes
        planner = ProductPlanner(shapes, arena.dtype.itemsize, conv.group, lines, _may_pair(request), filter_cycles)
        inputs = self.geometry.input_side(_active_share(self.below) if self.below else 1.0)
        # Through a batch's statistics, δ also reaches the units that are not active.
        sums = self.geometry.sum_side((1.0 if conv.batch_statistics else _active_share(self.layer)) / conv.pool_size)
        forms = self._winograd_forms(exact=bool(request.backward_rows))
        conv.forward = planner.through_filter(inputs, sums, forms, forward=True)
        self._place_filter(conv.forward, inputs.channels, arena)
        if conv.pulls_back:
            forms = self._winograd_forms(exact=request.method is None)
            conv.backward = planner.through_filter(sums, inputs, forms, forward=False)
            self._place_filter(conv.backward, sums.channels, arena)
        if conv.learns:
            conv.gradient, _, conv.by_filter = planner.gradient(inputs, sums)
            rows, columns = (sums, inputs) if conv.by_filter else (inputs, sums)
            conv.gradient_pitch = columns.pitch
            conv.chunk_gradients = arena.take(self.chunks * conv.taps * rows.channels * columns.pitch)

    def _winograd_forms(self, exact: bool) -> list[WinogradForm]:
        """Only the exact form gives exactly zero for a blank window, on which a ReLU's slope depends.

        It is also the only one that keeps enough digits in bfloat16.
        """
        rounds = bool(self.request.method and self.request.method.bfloat16)
        forms = [EXACT_FORM] if exact or rounds else WINOGRAD_FORMS
        return [
            form for form in forms if all((axis.size, axis.stride) == (form.size, 1) for axis in self.geometry.axes)
        ]

    def _place_filter(self, product: ProductRecord, channels: int, arena: Arena) -> None:
        copy = product.filter
        rows = round_up(channels, self.request.lanes)  # as it is transposed in squares of vectors
        copy.start = arena.take(max(rows * copy.row_step, product.winograd.places * copy.tap_step))
        product.abreast.usual.start = arena.take(rows * product.abreast.usual.row_step)

    def _place_spare(self, product: ProductRecord) -> int:
        """First come any transformed tiles, then any pairs. Returns the size of all that, or of the filter's places."""
        spare = Arena(self.request.variables.dtype)
        tiling = product.winograd
        spare.take(tiling.places * (tiling.source.place_step + tiling.goal.place_step))
        for operand in (product.left_map, product.right_map):
            operand.pairs = spare.take((tiling.block or self.conv.group) * operand.size * product.paired)
        tap = self.conv.input_channels * self.conv.channels + self.request.lanes
        return int(max(spare.size, tiling.places * tap))


def _may_pair(request: PlanRequest) -> bool:
    """Without the instruction, pairs would only be slower."""
    return bool(request.method and request.method.bfloat16 and request.target.multiplies_pairs)


def _active_share(layer: ConvLayer) -> float:
    if layer.activation is not ACTIVATIONS["relu"]:
        return 1.0
    pools = layer.height.pool * layer.width.pool > 1
    return ACTIVE_MAXIMA if pools and not layer.spec.normalize else ACTIVE
