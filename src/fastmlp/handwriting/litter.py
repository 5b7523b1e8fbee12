"""Drop the marks that are no digits: specks, blots, dashes, small print and objects."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Mark, nearby_heights
from fastmlp.handwriting.recogniser import Recogniser

MIN_HEIGHT = 8  # pixels
MIN_SHARE_OF_PICTURE = 1 / 130
BLOT = 2.6  # a mark that is no longer than this many pen widths is a dot
MIN_LENGTH = 0.6  # of the strokes, as a share of the mark's extent
FLATTEST = 10  # width over height
SHORTEST = 0.4  # of the height of the digits nearby
# Shorter marks are writing of another size if several stand together and look like digits.
MIN_TOGETHER = 3
LIKE_HEIGHT = 1.4
TOGETHER = 2.5  # heights
MAX_DOUBT = 0.25
TALLEST = 3  # times the median height
WRITTEN = 6  # pen widths: the length of a real stroke
SAMPLE = 15


def drop_litter(marks: list[Mark], picture_side: int, recogniser: Recogniser) -> list[Mark]:
    least = max(MIN_HEIGHT, MIN_SHARE_OF_PICTURE * picture_side)
    marks = [mark for mark in marks if mark.box.height >= max(least, mark.box.width / FLATTEST) and not is_dot(mark)]
    heights = dict(zip(marks, nearby_heights(marks), strict=True))
    short = [mark for mark in marks if mark.box.height < SHORTEST * heights[mark]]
    litter = set(short) - set(_small_writing(short, marks, recogniser))
    return [mark for mark in marks if mark not in litter]


def drop_objects(marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    """Without pens, frames and drawings: what is far larger than the writing, and encloses it or is unlike a digit."""
    strokes = [mark for mark in marks if mark.box.height >= MIN_HEIGHT and mark.length > WRITTEN * mark.pen_width]
    if len(strokes) <= MIN_TOGETHER:
        return marks
    limit = TALLEST * np.median([mark.box.height for mark in strokes])
    giants = [mark for mark in strokes if mark.box.height > limit]
    writing = [mark for mark in strokes if mark.box.height <= limit]
    if not giants:
        return marks
    most_doubt = np.median(recogniser.doubts(writing[:: len(writing) // SAMPLE + 1])) + MAX_DOUBT
    objects = {mark for mark, doubt in zip(giants, recogniser.doubts(giants), strict=True) if doubt > most_doubt}
    objects |= {mark for mark in giants if sum(mark.box.union(each.box) == mark.box for each in writing) > 2}
    return [mark for mark in marks if mark not in objects]


def is_dot(mark: Mark) -> bool:
    """Or a few dots that were joined."""
    return mark.extent < BLOT * mark.pen_width or mark.length < MIN_LENGTH * mark.extent


def _small_writing(short: list[Mark], marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    boxes = np.array([mark.box for mark in marks])
    groups = {mark: group for mark in short if len(group := _companions(mark, boxes)) >= MIN_TOGETHER}
    if not groups:
        return []
    members, doubts = np.unique(np.concatenate([*groups.values()])), np.zeros(len(marks))
    doubts[members] = recogniser.doubts([marks[index] for index in members])
    return [mark for mark, group in groups.items() if doubts[group].mean() < MAX_DOUBT]


def _companions(mark: Mark, boxes: Array) -> Array:
    """The indices of the boxes near this mark that are about as high, its own included."""
    ratios = (boxes[:, 3] - boxes[:, 1]) / mark.box.height
    is_alike = np.maximum(ratios, 1 / ratios) < LIKE_HEIGHT
    return np.flatnonzero(is_alike & (mark.box.gaps_to(boxes) < TOGETHER * mark.box.height))
