"""A convolutional layer's three products, each written as tables of offsets in the way that costs least.

Gathering visits every term, in tiles of several rows. The other ways skip zeros: three quarters of δ after a pool of
2, and half of a ReLU layer's values. The choice depends on the network alone, as it changes the order of the sums.
"""

from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.conv_layout import FilterRecord, OffsetTables, PanelRecord, ProductRecord
from fastmlp.engines.cpu.plans.conv_maps import Side, each_with
from fastmlp.engines.cpu.plans.conv_tilings import Tiling, gathering, spreading, windowed
from fastmlp.engines.cpu.targets import Shapes


class Candidate(NamedTuple):
    product: ProductRecord
    cycles: float
    by_filter: bool = False


class ProductPlanner(NamedTuple):
    shapes: Shapes
    lanes: int
    group: int
    lines: int  # of the filter

    def through_filter(self, source: Side, goal: Side, copy: FilterRecord) -> ProductRecord:
        """The forward pass or the backward pass."""
        candidates = [self._gathered(source, goal, copy)] if len(goal.corners) else []
        if len(source.corners):
            candidates.append(self._spread(source, goal, copy))
        return _cheapest(candidates).product

    def gradient(self, inputs: Side, sums: Side) -> Candidate:
        """For each tap it has a row for each channel of one side, with the other side's channels."""
        candidates = [self._gathered_gradient(inputs, sums)]
        if len(inputs.corners):
            candidates.append(self._skipping_gradient(inputs, sums))
        if inputs.pitch % self.lanes == 0:
            candidates.append(self._skipping_gradient(sums, inputs)._replace(by_filter=True))
        return _cheapest(candidates)

    def _gathered(self, source: Side, goal: Side, copy: FilterRecord) -> Candidate:
        """Each pixel of the goal is the sum over its window."""
        channels = np.arange(source.channels)
        vectors = self._vectors(goal.pitch)
        terms = each_with(goal.taps, channels)
        left = OffsetTables(goal.corners, terms)
        right = OffsetTables(each_with(np.arange(len(goal.taps)) * copy.pitch, channels * copy.row_step), vectors)
        tiling = gathering(self.shapes, len(goal.pixels), len(terms), len(vectors))
        return self._candidate(left, right, OffsetTables(goal.pixels, vectors), tiling, sums_pictures=False)

    def _spread(self, source: Side, goal: Side, copy: FilterRecord) -> Candidate:
        """Each number of the source that is not zero adds its filter to its window."""
        channels = np.arange(source.channels)
        window = each_with(source.taps, self._vectors(goal.pitch))
        left = OffsetTables(source.pixels, channels)
        right = OffsetTables(channels * copy.row_step, np.arange(len(window)) * self.lanes)
        tiling = spreading(self.shapes, len(source.pixels), source.channels, len(window), source.density)
        return self._candidate(left, right, OffsetTables(source.corners, window), tiling, sums_pictures=False)

    def _gathered_gradient(self, inputs: Side, sums: Side) -> Candidate:
        vectors = self._vectors(sums.pitch)
        rows = each_with(sums.taps, np.arange(inputs.channels))
        left = OffsetTables(rows, sums.corners)
        out = OffsetTables(np.arange(len(rows)) * sums.pitch, vectors)
        tiling = gathering(self.shapes, len(rows), len(sums.pixels), len(vectors))
        return self._candidate(left, OffsetTables(sums.pixels, vectors), out, tiling, sums_pictures=True)

    def _skipping_gradient(self, source: Side, other: Side) -> Candidate:
        """Each number of the source that is not zero adds its window to its channel's gradient."""
        channels = np.arange(source.channels)
        vectors = self._vectors(other.pitch)
        taps = np.argsort(source.taps)  # as they lie in the map
        left = OffsetTables(channels, source.pixels)
        right = OffsetTables(source.corners, each_with(source.taps[taps], vectors))
        out = OffsetTables(channels * other.pitch, each_with(taps * source.channels * other.pitch, vectors))
        in_line = len(taps) // self.lines * len(vectors)
        tiling = windowed(self.shapes, source.channels, len(source.pixels), self.lines, in_line, source.density)
        return self._candidate(left, right, out, tiling, sums_pictures=True)

    def _vectors(self, pitch: int) -> Array:
        return np.arange(0, pitch, self.lanes)

    def _candidate(
        self, left: OffsetTables, right: OffsetTables, out: OffsetTables, tiling: Tiling, sums_pictures: bool
    ) -> Candidate:
        product = ProductRecord(left, right, out, sums_pictures=sums_pictures)
        product.rows = len(left.rows.value) // (1 if sums_pictures else self.group)
        product.terms = len(left.columns.value) // (self.group if sums_pictures else 1)
        product.block = tiling.block
        product.panels = (PanelRecord * len(tiling.panels))(*tiling.panels)
        product.panel_count = len(tiling.panels)
        product.skipping = tiling.skipping
        return Candidate(product, tiling.cycles)


def _cheapest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.cycles)
