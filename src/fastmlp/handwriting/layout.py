"""Put marks into lines, which may slope and waver, and part each line into phrases at its wide gaps.

A place on the page is a complex number, across + i·down. Dividing it by the writing's `direction`, a complex number of
length 1, gives its place along and across the lines.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Mark, weighted_quantile

MIN_HEIGHT = 8  # pixels
MIN_SHARE_OF_PICTURE = 1 / 130
ANGLES = np.radians(np.arange(-25, 25.1, 0.5))
LEVEL_PREFERENCE = 0.8  # pairs of digits that a slope must align, beyond those that are aligned without it
NEIGHBOURS = 11
RECENT = 3  # the last strokes of a line, which say where it is heading
FLATTEST = 12  # width over height, for digits that are joined
MIN_TOGETHER = 3  # small strokes that stand together are writing of another size
# Distances are in digit heights.
WAVER = 0.2
NEIGHBOURHOOD = 6
OFF_LINE = 0.65
MINOR = 0.75  # a long comma or a raised digit, which may lie farther from its line
MINOR_REACH = 1.35
SHORTEST = 0.42
TWO_LINES = 1.8
SIGN_REACH = 1.0
SHORTEST_MINUS = 0.25
LONGEST_SIGN = 2.5
WIDE_GAP = 1.7
OVERHANG = 0.35
STACKED = 0.09


@dataclass(frozen=True, eq=False)
class Stroke:
    """Ink, measured along and across the lines."""

    points: Array
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, points: Array) -> Self:
        along = points.real
        down = points.imag
        return cls(points, along.min() - 0.5, down.min() - 0.5, along.max() + 0.5, down.max() + 0.5)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.top + self.bottom) / 2


class Phrase(NamedTuple):
    """A stretch of one line that the network reads at once."""

    strokes: list[Stroke]
    direction: complex
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


def arrange(marks: list[Mark], picture_side: int, quarter_turns: int = 0) -> list[list[Phrase]]:
    """Lines from top to bottom, each from left to right, for a page that lies turned clockwise so many times."""
    least = max(MIN_HEIGHT, MIN_SHARE_OF_PICTURE * picture_side)
    written = [mark for mark in marks if mark.extent >= least and not mark.is_dot]
    if not written:
        return []
    direction = 1j**quarter_turns
    direction *= _slope([Stroke.of(mark.points / direction) for mark in written])
    strokes = {mark: Stroke.of(mark.points / direction) for mark in marks}
    tall = [strokes[mark] for mark in written if strokes[mark].height >= max(least, strokes[mark].width / FLATTEST)]
    frames = _frames(tall)
    bodies = _without_small([each for each in tall if each not in frames])
    large = frames.union(bodies)
    small = [stroke for stroke in strokes.values() if stroke not in large]
    lines = _lines(_joined_if_stacked(_parted_if_tall(bodies)))
    return [_phrases(line, small, direction) for line in lines]


def usual_size(strokes: list[Stroke]) -> float:
    """The height of the digits: long strokes count, and fragments hardly do."""
    return weighted_quantile([each.height for each in strokes], [len(each.points) ** 0.5 for each in strokes], 0.5)


def _nearest(strokes: list[Stroke]) -> tuple[Array, Array]:
    """For each stroke, the indices of its nearest ones and the steps to them. It comes first itself."""
    centres = np.array([each.centre for each in strokes], np.complex64)
    indices = np.array([np.argsort(np.abs(centres - centre))[: NEIGHBOURS + 1] for centre in centres])
    return indices, centres[indices] - centres[:, None]


def _slope(strokes: list[Stroke]) -> complex:
    """The direction in which most neighbours line up."""
    steps = _nearest(strokes)[1][:, 1:] / usual_size(strokes)
    weights = np.exp(-np.abs(steps) / NEIGHBOURHOOD)
    directions = np.exp(1j * ANGLES)
    aligned = np.array([(weights * np.exp(-(((steps / each).imag / WAVER) ** 2) / 2)).sum() for each in directions])
    return complex(directions[aligned.argmax()]) if aligned.max() > aligned[len(ANGLES) // 2] + LEVEL_PREFERENCE else 1


def _frames(strokes: list[Stroke]) -> set[Stroke]:
    """Rings and borders around several digits."""
    edges = np.array([(each.left, each.top, -each.right, -each.bottom) for each in strokes])
    counts = [np.count_nonzero((edges > own).all(axis=1)) for own in edges]
    return {stroke for stroke, count in zip(strokes, counts, strict=True) if count >= MIN_TOGETHER}


def _without_small(strokes: list[Stroke]) -> list[Stroke]:
    """Signs and fragments do not say where a line is."""
    if not strokes:
        return []
    kept = []
    for stroke, indices, steps in zip(strokes, *_nearest(strokes), strict=True):
        near = [strokes[index] for index in indices]
        close = [each for each, step in zip(near, steps, strict=True) if abs(step) < 3 * stroke.height]
        alike = [each for each in close if 0.7 < each.height / stroke.height < 1.4]
        if stroke.height >= SHORTEST * usual_size(near[:8]) or len(alike) >= MIN_TOGETHER:
            kept.append(stroke)
    return kept


def _parted_if_tall(strokes: list[Stroke]) -> list[Stroke]:
    """Where two lines touch, one stroke has digits beside both of its halves."""
    if not strokes:
        return []
    parted = []
    for stroke, indices in zip(strokes, _nearest(strokes)[0], strict=True):
        lower = [strokes[index] for index in indices if TWO_LINES * strokes[index].height < stroke.height]
        levels = np.array([each.centre.imag - stroke.centre.imag for each in lower]) / stroke.height
        if min(np.count_nonzero(np.abs(levels - half) < 0.13) for half in (-0.28, 0.28)) < 2:
            parted.append(stroke)
        else:
            is_upper = stroke.points.imag < stroke.centre.imag
            parted += [Stroke.of(stroke.points[is_upper]), Stroke.of(stroke.points[~is_upper])]
    return parted


def _joined_if_stacked(strokes: list[Stroke]) -> list[Stroke]:
    """A lone digit may be in pieces, with no whole one nearby to show that they share a line."""
    if not 1 < len(strokes) <= MIN_TOGETHER:
        return strokes
    whole = Stroke.of(np.concatenate([each.points for each in strokes]))
    downwards = sorted(strokes, key=lambda each: each.top)
    gap = max(lower.top - upper.bottom for upper, lower in pairwise(downwards))
    return [whole] if gap < STACKED * whole.height and whole.width < whole.height else strokes


def _lines(strokes: list[Stroke]) -> list[list[Stroke]]:
    lines: list[list[Stroke]] = []
    levels: list[float] = []
    heights: list[float] = []
    for stroke in sorted(strokes, key=lambda each: each.centre.real):
        offsets = np.abs(np.subtract(levels, stroke.centre.imag)) / np.maximum(heights, stroke.height)
        offsets[stroke.height < MINOR * np.array(heights)] /= MINOR_REACH
        if offsets.min(initial=OFF_LINE) < OFF_LINE:
            index = int(offsets.argmin())
        else:
            index = len(lines)
            lines.append([])
            levels.append(0)
            heights.append(0)
        lines[index].append(stroke)
        recent = lines[index][-RECENT:]
        weights = [each.height**3 for each in recent]  # a small raised digit does not lead the line astray
        levels[index] = float(np.average([each.centre.imag for each in recent], weights=weights))
        heights[index] = float(np.average([each.height for each in recent], weights=weights))
    return sorted(lines, key=lambda line: np.mean([each.centre.imag for each in line]))


def _phrases(line: list[Stroke], small: list[Stroke], direction: complex) -> list[Phrase]:
    size = usual_size(line)
    centres = np.array([each.centre for each in line])
    reach = centres.imag.min() - size, centres.imag.max() + size
    level = [each for each in small if reach[0] < each.top < reach[1]]
    signs = [each for each in level if each.width < LONGEST_SIGN * size and _is_beside(each, line, centres, size)]
    groups: list[list[Stroke]] = []
    end = -np.inf
    for stroke in sorted(line + signs, key=lambda each: each.left):
        if stroke.left - end > WIDE_GAP * size:
            groups.append([])
        groups[-1].append(stroke)
        end = max(end, stroke.right)
    phrases = []
    for group in groups:
        bodies = [each for each in group if each in line]
        if bodies:
            top, bottom = _band(bodies)
            phrases.append(Phrase(group, direction, group[0].left, top, max(each.right for each in group), bottom))
    return phrases


def _is_beside(stroke: Stroke, line: list[Stroke], centres: Array, size: float) -> bool:
    body = line[np.abs(centres - stroke.centre).argmin()]
    is_minus = stroke.right < body.left and stroke.width > max(2 * stroke.height, SHORTEST_MINUS * size)
    is_near = max(body.left - stroke.right, stroke.left - body.right) < (WIDE_GAP if is_minus else SIGN_REACH) * size
    return is_near and abs(stroke.centre.imag - body.centre.imag) < (0.5 + OVERHANG) * size


def _band(bodies: list[Stroke]) -> tuple[float, float]:
    """The top and the bottom of the writing, which a long tail does not move far."""
    weights = [len(each.points) for each in bodies]
    top = weighted_quantile([each.top for each in bodies], weights, 0.25)
    bottom = weighted_quantile([each.bottom for each in bodies], weights, 0.75)
    reach = OVERHANG * (bottom - top)
    highest = max(min(each.top for each in bodies), top - reach)
    lowest = min(max(each.bottom for each in bodies), bottom + reach)
    return (top + highest) / 2, (bottom + lowest) / 2
