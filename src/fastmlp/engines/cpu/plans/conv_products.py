"""A convolutional layer's three products, each written as tables of offsets in the way that costs least.

Gathering visits every term, in tiles of several rows. Spreading skips zeros: three quarters of δ after a pool of 2, and
half of a ReLU layer's values. A square filter may also take Winograd's way, and a layer of few filters may put several
pixels abreast. The choice changes the order of the sums, so it depends on neither the data nor the threads.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.conv_layout import (
    FilterRecord,
    OffsetTables,
    OperandRecord,
    PanelRecord,
    ProductRecord,
    WinogradForm,
)
from fastmlp.engines.cpu.plans.arena import ceil_divide, round_up, spread_stride
from fastmlp.engines.cpu.plans.conv_abreast import abreast, halvings
from fastmlp.engines.cpu.plans.conv_maps import Side, each_with
from fastmlp.engines.cpu.plans.conv_tilings import Tiler, Tiling
from fastmlp.engines.cpu.plans.conv_winograd import transforming_cycles, winograd_tiling
from fastmlp.engines.cpu.targets import Shapes

FETCHING = 3  # cycles for each vector of a transformed filter, which is too large to stay in the cache
PLACE_OVERHEAD = 80


class Candidate(NamedTuple):
    product: ProductRecord
    cycles: float
    by_filter: bool = False


class ProductPlanner(NamedTuple):
    shapes: Shapes
    itemsize: int
    group: int
    lines: int  # of the filter
    may_pair: bool
    filter_cycles: float  # what each picture is charged for each vector of a transformed filter

    @property
    def lanes(self) -> int:
        return self.shapes.vector_bytes // self.itemsize

    def through_filter(self, source: Side, goal: Side, forms: Sequence[WinogradForm], forward: bool) -> ProductRecord:
        """The forward pass or the backward pass. A pair of terms is two adjacent channels."""
        candidates = []
        for paired in self._pairings(source.pitch % 2 == 0):
            if goal.corners.size:
                candidates.append(self._gathered(source, goal, paired))
            if source.corners.size:
                candidates.append(self._spread(source, goal, paired))
            for halved in halvings(goal, self.lanes) if forward else ():
                candidates += self._abreast(source, goal, halved, paired)
            fitting = [form for form in forms if form.side <= min(goal.pixels.shape[1:])]
            if source.pitch % self.lanes == 0:
                candidates += [self._by_winograd(source, goal, form, paired) for form in fitting]
        return _cheapest(candidates).product

    def gradient(self, inputs: Side, sums: Side) -> Candidate:
        """For each tap it has a row for each channel of one side, with the other side's channels.

        A pair of terms is a pixel from each half of a picture.
        """
        candidates = []
        for paired in self._pairings(sums.can_be_halved):
            candidates.append(self._gathered_gradient(inputs, sums, paired))
            if inputs.pitch % self.lanes == 0:
                candidates.append(self._skipping_gradient(sums, inputs, paired)._replace(by_filter=True))
        if inputs.corners.size:
            candidates += [self._skipping_gradient(inputs, sums, each) for each in self._pairings(inputs.can_be_halved)]
        return _cheapest(candidates)

    def _gathered(self, source: Side, goal: Side, paired: bool) -> Candidate:
        """Each pixel of the goal is the sum over its window."""
        together = 1 + paired
        channels = np.arange(ceil_divide(source.channels, together))
        vectors = self._vectors(goal.pitch)
        copy = self._filter(goal)
        terms = each_with(goal.taps // together, channels)
        left = OffsetTables(goal.corners.ravel() // together, terms)
        right = OffsetTables(each_with(np.arange(len(goal.taps)) * copy.tap_step, channels * copy.row_step), vectors)
        product = ProductRecord(left, right, OffsetTables(goal.pixels.ravel(), vectors), paired=paired, filter=copy)
        product.left_map.size = source.size
        return self._tiled(product, self._tiler(product).gathering(len(vectors)))

    def _abreast(self, source: Side, goal: Side, halved: int, paired: bool) -> list[Candidate]:
        """None if the terms take several blocks, as the sums of a vector that overlaps another would count twice."""
        wide_goal, record = abreast(source, goal, self.lines, halved)
        record.usual = self._filter(goal)
        candidate = self._gathered(source, wide_goal, paired)
        candidate.product.abreast = record
        return [candidate] if candidate.product.block >= candidate.product.terms else []

    def _spread(self, source: Side, goal: Side, paired: bool) -> Candidate:
        """Each number of the source that is not zero adds its filter to its window."""
        together = 1 + paired
        channels = np.arange(ceil_divide(source.channels, together))
        copy = self._filter(goal)
        window = each_with(source.taps, self._vectors(goal.pitch))
        left = OffsetTables(source.pixels.ravel() // together, channels)
        right = OffsetTables(channels * copy.row_step, np.arange(len(window)) * self.lanes)
        product = ProductRecord(left, right, OffsetTables(source.corners.ravel(), window), paired=paired, filter=copy)
        product.left_map.size = source.size
        return self._tiled(product, self._tiler(product).spreading(len(window), source.density))

    def _by_winograd(self, source: Side, goal: Side, form: WinogradForm, paired: bool) -> Candidate:
        together = 1 + paired
        channels = np.arange(ceil_divide(source.channels, together))
        vectors = self._vectors(goal.pitch)
        tiling = winograd_tiling(source, goal, form)
        tiles = np.arange(tiling.block)
        left = OffsetTables(tiles * source.pitch // together, channels)
        right = OffsetTables(channels * goal.pitch, vectors)
        product = ProductRecord(left, right, OffsetTables(tiles * goal.pitch, vectors), paired=paired, winograd=tiling)
        product.filter = FilterRecord(0, goal.pitch, round_up(len(channels), self.lanes) * goal.pitch)
        product.left_map.size = source.pitch
        cycles = self._tiled(product, self._tiler(product).gathering(len(vectors))).cycles
        cycles += FETCHING * len(channels) * len(vectors) + PLACE_OVERHEAD
        each_tile = cycles * tiling.places / tiling.block + transforming_cycles(source, goal, form, self.lanes)
        of_filter = self.filter_cycles * len(channels) * len(vectors) * tiling.places
        return Candidate(product, self.group * (tiling.tiles * each_tile + of_filter))

    def _gathered_gradient(self, inputs: Side, sums: Side, paired: bool) -> Candidate:
        pixels, corners = sums.terms(paired)
        vectors = self._vectors(sums.pitch)
        rows = each_with(sums.taps, np.arange(inputs.channels))
        left = OffsetTables(rows, corners.offsets)
        right = OffsetTables(pixels.offsets, vectors)
        out = OffsetTables(np.arange(len(rows)) * sums.pitch, vectors)
        product = ProductRecord(left, right, out, paired=paired, sums_pictures=True)
        product.left_map = OperandRecord(inputs.size, corners.half)
        product.right_map = OperandRecord(sums.size, pixels.half)
        return self._tiled(product, self._tiler(product).gathering(len(vectors)))

    def _skipping_gradient(self, source: Side, other: Side, paired: bool) -> Candidate:
        """Each number of the source that is not zero adds its window to its channel's gradient."""
        pixels, corners = source.terms(paired)
        channels = np.arange(source.channels)
        vectors = self._vectors(other.pitch)
        taps = np.argsort(source.taps)  # as they lie in the map
        left = OffsetTables(channels, pixels.offsets)
        right = OffsetTables(corners.offsets, each_with(source.taps[taps], vectors))
        out = OffsetTables(channels * other.pitch, each_with(taps * source.channels * other.pitch, vectors))
        product = ProductRecord(left, right, out, paired=paired, sums_pictures=True)
        product.left_map = OperandRecord(source.size, pixels.half)
        product.right_map = OperandRecord(other.size, corners.half)
        in_line = len(taps) // self.lines * len(vectors)
        return self._tiled(product, self._tiler(product).windowed(self.lines, in_line, source.density))

    def _filter(self, goal: Side) -> FilterRecord:
        """With all of a channel's taps adjacent."""
        return FilterRecord(0, spread_stride(len(goal.taps) * goal.pitch, self.itemsize), goal.pitch)

    def _pairings(self, possible: bool) -> tuple[bool, ...]:
        return (False, True) if possible and self.may_pair else (False,)

    def _vectors(self, pitch: int) -> Array:
        return np.arange(0, pitch, self.lanes)

    def _tiler(self, product: ProductRecord) -> Tiler:
        return Tiler(self.shapes, len(product.left.rows.value), len(product.left.columns.value), bool(product.paired))

    def _tiled(self, product: ProductRecord, tiling: Tiling) -> Candidate:
        _, rows, terms, _ = self._tiler(product)
        product.rows = rows if product.sums_pictures else rows // self.group
        product.terms = terms // self.group if product.sums_pictures else terms
        product.block = tiling.block
        product.panels = (PanelRecord * len(tiling.panels))(*tiling.panels)
        product.panel_count = len(tiling.panels)
        product.skipping = tiling.skipping
        return Candidate(product, tiling.cycles)


def _cheapest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.cycles)
