"""The geometry of a convolutional layer, as offsets into the maps on its two sides.

At stride 1 the two sides are alike: each pixel of one meets a window of the other, which on the way from the inputs
to the sums is flipped. So each product can run over the pixels of either side.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastmlp.core.arrays import CACHE_LINE, Array
from fastmlp.engines.cpu.plans.arena import round_up
from fastmlp.layers import ConvLayer


def each_with(outer: Array, inner: Array) -> Array:
    """Every sum of one offset from each, with `inner` varying fastest."""
    return np.ravel(np.add.outer(outer, inner))


@dataclass(frozen=True)
class MapShape:
    """A picture with its border. `top` and `left` say where the picture starts."""

    height: int
    width: int
    pitch: int  # from one pixel to the next
    top: int
    left: int

    @property
    def size(self) -> int:
        """Whole cache lines, with room for a vector that starts at the last element."""
        return round_up(self.height * self.width * self.pitch + CACHE_LINE // 4, CACHE_LINE // 4)

    def steps(self, rows: Array, columns: Array) -> Array:
        """The offset of each of these rows with each of these columns, from the border's corner."""
        return each_with(rows * self.width * self.pitch, columns * self.pitch)

    def pixels(self, rows: Array, columns: Array) -> Array:
        """The same, for rows and columns that count from the picture's corner."""
        return self.steps(rows + self.top, columns + self.left)


@dataclass(frozen=True)
class Side:
    """One side of a layer, for a group of pictures."""

    channels: int
    pitch: int
    density: float  # the share of its numbers that are expected not to be zero
    pixels: Array  # the offset of each pixel that takes part
    corners: Array  # for each of them, the offset of its window on the other side; empty if it has no fixed one
    taps: Array  # from a corner to the pixel that each of the filter's taps meets


class ConvGeometry:
    def __init__(self, layer: ConvLayer, input_pitch: int, pitch: int, group: int) -> None:
        self.layer = layer
        self.group = group
        down, across = self.axes = layer.height, layer.width
        self.unstrided = down.stride == across.stride == 1
        height, width = (axis.before + axis.length + axis.after for axis in self.axes)
        self.inputs = MapShape(height, width, input_pitch, down.before, across.before)
        if self.unstrided:  # with a border for the windows of the outermost inputs
            height, width = (axis.length + axis.size - 1 for axis in self.axes)
            self.sums = MapShape(height, width, pitch, *(axis.size - 1 - axis.before for axis in self.axes))
        else:
            self.sums = MapShape(down.used, across.used, pitch, 0, 0)

    def input_side(self, density: float) -> Side:
        """Without the pixels that reach only sums that pooling drops."""
        reached = [np.arange(min(axis.length, axis.used + axis.size - 1 - axis.before)) for axis in self.axes]
        pixels = self._for_group(self.inputs.pixels(*reached), self.inputs)
        last_taps = (places + axis.size - 1 for places, axis in zip(reached, self.axes, strict=True))
        corners = self._for_group(self.sums.steps(*last_taps), self.sums) if self.unstrided else pixels[:0]
        taps = -self.sums.steps(*self._filter)
        return Side(self.layer.input_channels, self.inputs.pitch, density, pixels, corners, taps)

    def sum_side(self, density: float) -> Side:
        pixels = self._for_group(self.sums.pixels(*(np.arange(axis.used) for axis in self.axes)), self.sums)
        first_taps = (np.arange(axis.used) * axis.stride for axis in self.axes)
        corners = self._for_group(self.inputs.steps(*first_taps), self.inputs)
        return Side(self.layer.channels, self.sums.pitch, density, pixels, corners, self.inputs.steps(*self._filter))

    def input_places(self, by_lines: bool) -> Array:
        down, across = self.axes
        return self.inputs.pixels(np.arange(down.length), np.arange(1 if by_lines else across.length))

    def pool_corners(self) -> Array:
        return self.sums.pixels(*(np.arange(axis.pooled) * axis.pool for axis in self.axes))

    def pool_window(self) -> Array:
        return self.sums.steps(*(np.arange(axis.pool) for axis in self.axes))

    @cached_property
    def _filter(self) -> list[Array]:
        return [np.arange(axis.size) for axis in self.axes]

    def _for_group(self, offsets: Array, shape: MapShape) -> Array:
        return each_with(np.arange(self.group) * shape.size, offsets)
