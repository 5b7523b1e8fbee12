"""The geometry of a convolutional layer, as offsets into the maps on its two sides.

At stride 1 the two sides are alike: each pixel of one meets a window of the other, which on the way from the inputs
to the sums is flipped. So each product can run over the pixels of either side.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import CACHE_LINE, Array
from fastmlp.engines.cpu.plans.arena import ceil_divide, round_up
from fastmlp.layers import ConvLayer

MAX_LANES = CACHE_LINE // 4


def each_with(outer: Array, inner: Array) -> Array:
    """Every sum of one offset from each, with `inner` varying fastest."""
    return np.ravel(np.add.outer(outer, inner))


def overlapping_starts(length: int, size: int) -> Array:
    """Of parts of one size that cover a length. The last overlaps the one before, so none reaches past the edge."""
    return np.minimum(np.arange(0, length, size), length - size)


@dataclass(frozen=True)
class MapShape:
    """A picture with its border. `top` and `left` say where the picture starts."""

    height: int
    width: int
    pitch: int  # from one pixel to the next
    top: int
    left: int
    tail: int  # pixels of zeros after the last, which fill up a short second half

    @property
    def size(self) -> int:
        """Whole cache lines, with room for a vector that starts at the last element."""
        return round_up((self.height * self.width + self.tail) * self.pitch + MAX_LANES, MAX_LANES)

    @property
    def strides(self) -> tuple[int, int, int]:
        """Of a pixel, a line and a picture."""
        return self.pitch, self.width * self.pitch, self.size

    def steps(self, rows: Array, columns: Array) -> Array:
        """The offset of each of these rows with each of these columns, from the border's corner."""
        return each_with(rows * self.width * self.pitch, columns * self.pitch)

    def pixels(self, rows: Array, columns: Array) -> Array:
        """The same, for rows and columns that count from the picture's corner."""
        return self.steps(rows + self.top, columns + self.left)


class Terms(NamedTuple):
    offsets: Array
    half: int  # from each to the other one of its pair


@dataclass(frozen=True)
class Side:
    """One side of a layer. `pixels` and `corners` are (pictures, lines, pixels of a line)."""

    channels: int
    pitch: int
    line: int  # from one line of pixels to the next
    size: int  # of one picture's map
    density: float  # the share of its numbers that are expected not to be zero
    pixels: Array  # the offset of each pixel that takes part
    corners: Array  # for each of them, the offset of its window on the other side; empty if it has no fixed one
    taps: Array  # from a corner to the pixel that each of the filter's taps meets

    @property
    def can_be_halved(self) -> bool:
        return bool(self.pixels.shape[1] > 1)

    def terms(self, paired: bool) -> tuple[Terms, Terms]:
        """The pixels and the corners, or in pairs those of each picture's first half."""
        if not paired:
            return Terms(self.pixels.ravel(), 0), Terms(self.corners.ravel(), 0)
        lines = ceil_divide(self.pixels.shape[1], 2)
        pixels, corners = (
            Terms(each[:, :lines].ravel(), int(each[0, lines, 0] - each[0, 0, 0]))
            for each in (self.pixels, self.corners)
        )
        return pixels, corners


class ConvGeometry:
    def __init__(self, layer: ConvLayer, input_pitch: int, pitch: int, group: int) -> None:
        self.layer = layer
        self.group = group
        self.axes = layer.height, layer.width
        self.unstrided = all(axis.stride == 1 for axis in self.axes)
        padded = [axis.before + axis.length + axis.after for axis in self.axes]
        self.inputs = self._map(padded, input_pitch, [axis.before for axis in self.axes])
        if self.unstrided:  # with a border for the windows of the outermost inputs
            reached = [axis.length + axis.size - 1 for axis in self.axes]
            self.sums = self._map(reached, pitch, [axis.size - 1 - axis.before for axis in self.axes])
        else:
            self.sums = self._map([axis.used for axis in self.axes], pitch, [0, 0])

    def input_side(self, density: float) -> Side:
        """Without the pixels that reach only sums that pooling drops."""
        reached = [np.arange(min(axis.length, axis.used + axis.size - 1 - axis.before)) for axis in self.axes]
        pixels = self._for_group(self.inputs.pixels(*reached), self.inputs, len(reached[0]))
        corners = pixels[:0]
        if self.unstrided:
            last_taps = (places + axis.size - 1 for places, axis in zip(reached, self.axes, strict=True))
            corners = self._for_group(self.sums.steps(*last_taps), self.sums, len(reached[0]))
        taps = -self._taps(self.sums)
        return Side(self.layer.input_channels, *self.inputs.strides, density, pixels, corners, taps)

    def sum_side(self, density: float) -> Side:
        used = [np.arange(axis.used) for axis in self.axes]
        pixels = self._for_group(self.sums.pixels(*used), self.sums, len(used[0]))
        first_taps = (places * axis.stride for places, axis in zip(used, self.axes, strict=True))
        corners = self._for_group(self.inputs.steps(*first_taps), self.inputs, len(used[0]))
        taps = self._taps(self.inputs)
        return Side(self.layer.channels, *self.sums.strides, density, pixels, corners, taps)

    def input_places(self, by_lines: bool) -> Array:
        down, across = self.axes
        return self.inputs.pixels(np.arange(down.length), np.arange(1 if by_lines else across.length))

    def pool_corners(self) -> Array:
        return self.sums.pixels(*(np.arange(axis.pooled) * axis.pool for axis in self.axes))

    def pool_window(self) -> Array:
        return self.sums.steps(*(np.arange(axis.pool) for axis in self.axes))

    def _map(self, sides: list[int], pitch: int, corner: list[int]) -> MapShape:
        height, width = sides
        top, left = corner
        down, across = self.axes
        line = across.stride if self._is_flat else down.stride * width
        return MapShape(height, width, pitch, top, left, min(line, height * width))

    @property
    def _is_flat(self) -> bool:
        """Whether it is one line high, so that each pixel counts as a line."""
        return self.layer.height.length == self.layer.height.size == 1

    def _taps(self, shape: MapShape) -> Array:
        return shape.steps(*(np.arange(axis.size) for axis in self.axes))

    def _for_group(self, offsets: Array, shape: MapShape, lines: int) -> Array:
        offsets = each_with(np.arange(self.group) * shape.size, offsets)
        return offsets.reshape(self.group, -1, 1) if self._is_flat else offsets.reshape(self.group, lines, -1)
