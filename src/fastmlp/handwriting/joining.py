"""Join the strokes of each digit, and drop what is no digit."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from fastmlp.engines.contract import Array
from fastmlp.handwriting.marks import SOLID, Mark, usual_height
from fastmlp.handwriting.recogniser import Recogniser

# Sizes are shares of the height of the digits nearby.
REACH = 0.3
CLOSE = 0.15
TALLEST = 1.35
WIDEST = 1.4
FRAGMENT = 0.55
SPECK = 0.15
SHORTEST = 0.4
NEIGHBOURS = 8
ROUNDS = 4
OUTLINE_POINTS = 400

LEAST_HEIGHT = 8  # pixels
LEAST_SHARE_OF_PICTURE = 1 / 130
BLOT = 2.6  # a mark that is no longer than this many pen widths is a dot
FLATTEST = 10  # width over height


def join_strokes(marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    for _ in range(ROUNDS):
        joined = _join_once(marks, recogniser)
        if len(joined) == len(marks):
            break
        marks = joined
    return marks


def drop_litter(marks: list[Mark], picture_side: int) -> list[Mark]:
    """Without specks, blots, dashes and whatever is far smaller or larger than the writing."""
    least = max(LEAST_HEIGHT, LEAST_SHARE_OF_PICTURE * picture_side)
    marks = [mark for mark in marks if mark.box.height >= max(least, mark.box.width / FLATTEST) and not _is_dot(mark)]
    if not marks:
        return []
    usual, nearby = usual_height(marks), _nearest(marks)
    heights = [usual_height([marks[index] for index in indices]) for indices in nearby]
    return [
        mark
        for mark, height in zip(marks, heights, strict=True)
        if mark.box.height >= max(SHORTEST * height, SPECK * usual)
    ]


def _is_dot(mark: Mark) -> bool:
    return mark.extent < BLOT * mark.pen_width


def _nearest(marks: list[Mark]) -> Array:
    """For each mark, the indices of itself and its nearest neighbours."""
    centres = [mark.box.centre for mark in marks]
    return np.asarray(KDTree(centres).query(centres, range(1, min(NEIGHBOURS, len(marks)) + 1))[1])


def _join_once(marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    """The closest pairs go first, and a mark joins one other at most."""
    free, joined = dict(enumerate(marks)), []
    for gap, first, second, height in sorted(_close_pairs(marks)):
        if first in free and second in free and _belong_together(marks[first], marks[second], gap, height, recogniser):
            joined.append(free.pop(first).joined(free.pop(second)))
    return [*joined, *free.values()]


def _close_pairs(marks: list[Mark]) -> Iterator[tuple[float, int, int, float]]:
    """The gap, the two indices, and the height of the digits nearby."""
    if len(marks) < 2:
        return
    boxes, sizes = np.array([mark.box for mark in marks]), np.array([mark.extent for mark in marks])
    strokes = [mark for mark in marks if not _is_dot(mark)]
    if not strokes:
        return
    tree = KDTree([mark.box.centre for mark in strokes])
    for index, mark in enumerate(marks):
        if _is_dot(mark):
            continue
        apart = np.maximum(boxes[:, :2] - boxes[index, 2:], boxes[index, :2] - boxes[:, 2:]).max(axis=1)
        is_smaller = (sizes < mark.extent) | ((sizes == mark.extent) & (np.arange(len(marks)) > index))
        others = np.flatnonzero(is_smaller & (apart < REACH * mark.extent))
        if not len(others):
            continue
        nearby = tree.query(mark.box.centre, range(1, min(NEIGHBOURS, len(strokes)) + 1))[1]
        height, outline = usual_height([strokes[each] for each in nearby]), KDTree(_points(mark))
        for other in others:
            yield float(outline.query(_points(marks[other]))[0].min()), index, int(other), height


def _points(mark: Mark) -> Array:
    points = np.argwhere(mark.ink >= SOLID)
    return np.asarray(points[:: len(points) // OUTLINE_POINTS + 1] + np.array([mark.box.top, mark.box.left]))


def _belong_together(large: Mark, small: Mark, gap: float, height: float, recogniser: Recogniser) -> bool:
    both = large.box.union(small.box)
    height = max(height, large.box.height)
    if gap > REACH * height or both.width > max(WIDEST * max(height, both.height), large.box.width + SPECK * height):
        return False
    if small.extent < SPECK * height or _is_dot(small):
        return gap < min(1.5 * large.pen_width, CLOSE * height) and small.pen_width > 0.5 * large.pen_width
    is_fragment = min(small.box.height, large.box.height) < FRAGMENT * min(height, both.height)
    shared_width = large.box.width + small.box.width - both.width
    is_stacked = shared_width > 0.5 * min(large.box.width, small.box.width)
    fits = both.height <= TALLEST * height
    if fits and is_fragment and (is_stacked or gap < CLOSE * height or small.box.width > small.box.height):
        return True
    if fits and not is_fragment and (gap > CLOSE * height or both.width > 1.1 * both.height):
        return False
    if not fits and both.height > 2.2 * both.width and both.height > 1.7 * height:
        return False
    whole, *parts = recogniser.doubts([large.joined(small), large, small])
    return bool(whole + (0 if fits and (is_fragment or is_stacked) else 0.3) < sum(parts))
