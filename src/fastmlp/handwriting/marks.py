"""`Mark`: a patch of ink and its place on the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array

SOLID = 0.4  # the share of the pen's darkness at which a stroke ends
BLOT = 2.6  # a mark that is no longer than this many pen widths is a dot
EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


class Box(NamedTuple):
    """In pixels. As in Pillow, `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: Array) -> Self:
        """A point is across + i·down."""
        return cls(
            int(points.real.min()), int(points.imag.min()), int(points.real.max()) + 1, int(points.imag.max()) + 1
        )

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def within(self, width: int, height: int) -> "Box":
        return Box(max(self.left, 0), max(self.top, 0), min(self.right, width), min(self.bottom, height))

    def scaled(self, across: float, down: float) -> "Box":
        return Box(*(round(edge * scale) for edge, scale in zip(self, (across, down) * 2, strict=True)))


@dataclass(frozen=True, eq=False)
class Mark:
    ink: Array  # float32, the size of the box: 0 is paper and 1 is the full darkness of the pen
    box: Box

    @classmethod
    def trimmed(cls, ink: Array, left: int = 0, top: int = 0) -> Self:
        """Cut away the empty margin of `ink`, whose corner is at (left, top) and which has a solid pixel."""
        rows, columns = ndimage.find_objects((ink >= SOLID).view(np.uint8))[0]
        box = Box(left + columns.start, top + rows.start, left + columns.stop, top + rows.stop)
        return cls(ink[rows, columns], box)

    def placed_in(self, frame: Box) -> Array:
        ink = np.zeros((frame.height, frame.width), np.float32)
        top = self.box.top - frame.top
        left = self.box.left - frame.left
        ink[top : top + self.box.height, left : left + self.box.width] = self.ink
        return ink

    @property
    def extent(self) -> int:
        return max(self.box.width, self.box.height)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.ink >= SOLID))

    @cached_property
    def pen_width(self) -> float:
        return stroke_width(self.ink >= SOLID)

    @property
    def length(self) -> float:
        """How far the pen travelled."""
        return self.area / self.pen_width

    @property
    def is_dot(self) -> bool:
        return self.extent < BLOT * self.pen_width

    @cached_property
    def points(self) -> Array:
        """The middles of its solid pixels on the page, as across + i·down."""
        down, across = np.nonzero(self.ink >= SOLID)
        return np.asarray(across + 1j * down + complex(self.box.left + 0.5, self.box.top + 0.5))


def stroke_width(solid: Array) -> float:
    """Twice the area over the outline, as for any long ribbon."""
    framed = np.zeros((solid.shape[0] + 2, solid.shape[1] + 2), bool)
    framed[1:-1, 1:-1] = solid
    steps = np.count_nonzero(framed[1:] != framed[:-1]) + np.count_nonzero(framed[:, 1:] != framed[:, :-1])
    outline = max(int(steps), 1) * np.pi / 4  # a staircase is longer than the curve that it follows
    return float(2 * np.count_nonzero(solid) / outline)


def weighted_quantile(values: Sequence[float] | Array, weights: Sequence[float] | Array, share: float) -> float:
    order = np.argsort(values)
    totals = np.cumsum(np.asarray(weights)[order])
    return float(values[order[np.searchsorted(totals, share * totals[-1])]])


def usual_height(marks: Sequence[Mark]) -> float:
    """The height of the digits: long strokes count, and specks and fragments hardly do."""
    return weighted_quantile([mark.box.height for mark in marks], [mark.length for mark in marks], 0.5)


def resized(values: Array, shape: Sequence[int], method: Image.Resampling = Image.Resampling.BILINEAR) -> Array:
    picture = Image.fromarray(values.astype(np.float32, copy=False))
    return np.asarray(picture.resize((max(shape[1], 1), max(shape[0], 1)), method))
