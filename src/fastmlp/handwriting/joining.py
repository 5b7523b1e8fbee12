"""Join the strokes of each digit, such as a 5 and its loose top. Where sizes do not settle it, the model does."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from fastmlp.core.arrays import Array
from fastmlp.handwriting.litter import is_dot
from fastmlp.handwriting.marks import SOLID, Box, Mark, nearby_heights, room_beside
from fastmlp.handwriting.recogniser import Recogniser

# Sizes are shares of the height of the digits nearby.
REACH = 0.3
CLOSE = 0.15
TALLEST = 1.35
TWO_LINES = 1.7
WIDEST = 1.4
WIDEST_HALVES = 1.1
FRAGMENT = 0.55
SPECK = 0.15
CRUMB_GAP = 1.5  # pen widths
# In the units of the recogniser's doubt.
JOIN_COST = 0.3
ROOM_BONUS = 2.0  # strokes belong together if they are far closer to each other than to their neighbours

ROUNDS = 4
MAX_POINTS = 300  # of a mark, when gaps are measured


class _Pair(NamedTuple):
    large: Mark
    small: Mark
    gap: float  # in pixels, as is the height
    height: float
    room: float

    @property
    def box(self) -> Box:
        return self.large.box.union(self.small.box)

    @property
    def is_close(self) -> bool:
        return self.gap < CLOSE * self.height

    @property
    def is_stacked(self) -> bool:
        widths = self.large.box.width, self.small.box.width
        return sum(widths) - self.box.width > min(widths) / 2

    @property
    def has_fragment(self) -> bool:
        return min(self.small.box.height, self.large.box.height) < FRAGMENT * min(self.height, self.box.height)


def join_strokes(marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    is_one_digit = cache(partial(_is_one_digit, recogniser=recogniser))  # most pairs come up again in each round
    for _ in range(ROUNDS):
        joined = _join_once(marks, is_one_digit)
        if len(joined) == len(marks):
            break
        marks = joined
    return marks


def _join_once(marks: list[Mark], is_one_digit: Callable[[_Pair], bool]) -> list[Mark]:
    """The closest pairs go first, and a mark joins one other at most."""
    used, joined = set[Mark](), []
    for pair in sorted(_close_pairs(marks), key=lambda pair: pair.gap):
        if pair.large not in used and pair.small not in used and is_one_digit(pair):
            used |= {pair.large, pair.small}
            joined.append(pair.large.joined(pair.small))
    return joined + [mark for mark in marks if mark not in used]


def _close_pairs(marks: list[Mark]) -> Iterator[_Pair]:
    marks = sorted(marks, key=lambda mark: -mark.extent)
    boxes = np.array([mark.box for mark in marks])
    strokes = [index for index, mark in enumerate(marks) if not is_dot(mark)]
    for index, usual in zip(strokes, nearby_heights([marks[index] for index in strokes]), strict=True):
        large, height = marks[index], max(usual, marks[index].box.height)
        for other in np.flatnonzero(large.box.gaps_to(boxes[index + 1 :]) < REACH * large.extent):
            small = marks[index + 1 + other]
            if (gap := float(cdist(_points(large), _points(small)).min())) <= REACH * height:
                yield _Pair(large, small, gap, height, room_beside(large.box.union(small.box), boxes))


def _points(mark: Mark) -> Array:
    points = np.argwhere(mark.ink >= SOLID)
    return np.asarray(points[:: len(points) // MAX_POINTS + 1] + np.array([mark.box.top, mark.box.left]))


def _is_one_digit(pair: _Pair, recogniser: Recogniser) -> bool:
    large, small, gap, height, _ = pair
    if pair.box.width > max(WIDEST * max(height, pair.box.height), large.box.width + SPECK * height):
        return False
    if small.extent < SPECK * height or is_dot(small):
        return pair.is_close and gap < CRUMB_GAP * large.pen_width and small.pen_width > large.pen_width / 2
    if pair.box.height > TALLEST * height:  # two lines, unless the height was taken from pieces of digits
        is_column = pair.box.height > max(TWO_LINES * height, 2 * pair.box.width)
        return not is_column and _reads_better_joined(pair, JOIN_COST, recogniser)
    if pair.has_fragment:
        is_bar = small.box.width > small.box.height
        return pair.is_stacked or pair.is_close or is_bar or _reads_better_joined(pair, 0, recogniser)
    if not pair.is_close or pair.box.width > WIDEST_HALVES * pair.box.height:
        return False
    cost = 0 if pair.is_stacked else JOIN_COST
    return _reads_better_joined(pair, cost - ROOM_BONUS * max(pair.room - gap / height, 0), recogniser)


def _reads_better_joined(pair: _Pair, cost: float, recogniser: Recogniser) -> bool:
    whole, *parts = recogniser.doubts([pair.large.joined(pair.small), pair.large, pair.small])
    return bool(whole + cost < sum(parts))
