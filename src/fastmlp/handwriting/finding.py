"""Find the marks that a pen made, and leave out the desk, shadows and print that shows through."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.engines.contract import Array
from fastmlp.handwriting.ink import Ink, measure_ink
from fastmlp.handwriting.marks import EIGHT_NEIGHBOURS, SOLID, Mark, weighted_quantile
from fastmlp.handwriting.pen import survey_pen
from fastmlp.handwriting.rules import erase_rules

FEWEST_PIXELS = 6
MOST_PATCHES = 5000  # only the largest are examined, so that a picture of gravel ends quickly
CLEAR_OF_GRAIN = 1.8  # a stroke's depth, in thresholds
SHOWING_THROUGH = 0.45  # of the pen's depth
CLOSE_UP = 0.6  # of the picture's height
DESK_LIGHT = 0.3  # of the paper's


class _Candidate(NamedTuple):
    mark: Mark
    depth: float
    paper: float


def find_marks(picture: Image.Image) -> list[Mark]:
    """Each connected stroke of an L or RGB picture, specks included."""
    pen = survey_pen(picture)
    marks = _marks(erase_rules(measure_ink(picture, pen)))
    if any(_is_cropped(mark, picture) for mark in marks):
        return _marks(erase_rules(measure_ink(picture, pen, is_cropped=True)))
    return marks


def stroke_depth(darkness: Array) -> float:
    """The darkness at the middle of the strokes that these pixels belong to."""
    upper = darkness[darkness >= darkness.max() / 2]
    return float(np.partition(upper, len(upper) * 2 // 3)[len(upper) * 2 // 3])


def _is_cropped(mark: Mark, picture: Image.Image) -> bool:
    left, top, right, bottom = mark.box
    gap_to_border = min(left, top, picture.width - right, picture.height - bottom)
    return mark.box.height > CLOSE_UP * picture.height and gap_to_border < 2 * mark.pen_width


def _marks(ink: Ink) -> list[Mark]:
    candidates = [
        each for where, patch in _patches(ink.darkness > ink.threshold) for each in _strokes(ink, where, patch)
    ]
    if not candidates:
        return []
    sheet = np.percentile(ink.paper[::8, ::8], 90)
    on_sheet = [each for each in candidates if each.paper >= DESK_LIGHT * sheet]
    return _darkest(on_sheet) if on_sheet else []


def _patches(is_ink: Array) -> list[tuple[tuple[slice, slice], Array]]:
    labels, _ = ndimage.label(is_ink, EIGHT_NEIGHBOURS)
    sizes, places = np.bincount(labels[is_ink])[1:], ndimage.find_objects(labels)
    largest = np.argsort(-sizes, kind="stable")[:MOST_PATCHES]
    return [(places[index], labels[places[index]] == index + 1) for index in largest if sizes[index] >= FEWEST_PIXELS]


def _strokes(ink: Ink, where: tuple[slice, slice], patch: Array) -> list[_Candidate]:
    """Cut a patch at a share of its own depth, which parts it from smudges and from its neighbours."""
    depth = stroke_depth(ink.darkness[where][patch])
    if depth < CLEAR_OF_GRAIN * ink.threshold[where][patch].mean():
        return []
    shade = (ink.darkness[where] * patch / np.float32(depth)).clip(0, 1)
    strokes = []
    for (rows, columns), solid in _patches(shade >= SOLID):
        own = shade[rows, columns] * ndimage.maximum_filter(solid, 3)
        mark = Mark.trimmed(own, where[1].start + columns.start, where[0].start + rows.start)
        own_depth = depth * stroke_depth(own[solid])
        strokes.append(_Candidate(mark, own_depth, float(ink.paper[where][rows, columns][solid].mean())))
    return strokes


def _darkest(candidates: list[_Candidate]) -> list[Mark]:
    """Weighed so that a few dark digits outvote a page of faint print, and dark specks do not outvote a pencil."""
    depths = np.array([each.depth for each in candidates])
    weights = np.array([max(each.mark.length - 3 * each.mark.pen_width, 0.01) for each in candidates]) * depths**3
    pen_depth = weighted_quantile(depths, weights, 0.6)
    return [each.mark for each in candidates if each.depth >= SHOWING_THROUGH * pen_depth]
