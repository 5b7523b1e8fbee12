"""Find the marks that a pen made, and leave out the desk, shadows and print that shows through."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.forms import drop_boxes
from fastmlp.handwriting.framing import Sheets, with_margin, without_desk
from fastmlp.handwriting.ink import Ink, dark_on_light, measure_ink
from fastmlp.handwriting.marks import EIGHT_NEIGHBOURS, SOLID, Box, Mark, weighted_quantile
from fastmlp.handwriting.pen import survey_pen
from fastmlp.handwriting.rules import erase_rules

MIN_PIXELS = 6
MAX_PATCHES = 4000  # only the largest are examined, so that a picture of gravel ends quickly
CLEAR_OF_GRAIN = 2.0  # a stroke's depth, in thresholds
SHOWING_THROUGH = 0.45  # of the pen's depth
# A stroke's edge is steep enough to go from white to black in this many pixels, or in this share of the picture.
SOFTEST_EDGE = 80
SOFTEST_EDGE_SHARE = 1 / 8
CLUTTER = 3  # times the threshold of clean paper
CLUTTER_DEPTH = 0.15  # of a mark's depth
AS_DARK = 0.85  # of a mark's depth

Place = tuple[slice, slice]


class _Candidate(NamedTuple):
    mark: Mark
    depth: float


class Page(NamedTuple):
    grey: Image.Image  # with dark ink on light paper
    marks: list[Mark]  # each connected stroke, specks included
    is_rule: Array  # where printed lines are
    is_crop: bool = False  # whether it is cropped to one line


def find_marks(original: Image.Image) -> Page:
    """Of an L or RGB picture."""
    picture, margin = with_margin(original)
    if not margin:
        picture = without_desk(picture)
    pen = survey_pen(picture, has_margin=margin > 0)
    grey = dark_on_light(picture, pen.is_light)
    ruled = measure_ink(grey, pen)
    ink = erase_rules(ruled)
    candidates = [each for patch in _patches(ink.darkness > ink.threshold) for each in _strokes(ink, *patch)]
    marks = _darkest(_on_paper(candidates, ink, Sheets(picture, ink.paper)))
    is_rule = ruled.darkness - ink.darkness > ink.threshold
    marks = [
        Mark.trimmed(each.ink, each.box.left - margin, each.box.top - margin) for each in drop_boxes(marks, is_rule)
    ]
    inner = Box(margin, margin, margin + original.width, margin + original.height)
    return Page(grey.crop(inner), marks, is_rule[inner.top : inner.bottom, inner.left : inner.right])


def marks_in(shade: Array) -> list[Mark]:
    """The connected strokes of ink that runs from 0 for paper to 1."""
    patches = _patches(shade >= SOLID, min_pixels=2)
    return [Mark.trimmed(shade[where] * own, where[1].start, where[0].start) for where, own in patches]


def stroke_depth(darkness: Array) -> float:
    """The darkness at the middle of the strokes that these pixels belong to."""
    upper = darkness[darkness >= darkness.max() / 2]
    return float(np.partition(upper, len(upper) * 2 // 3)[len(upper) * 2 // 3])


def _patches(is_ink: Array, min_pixels: int = MIN_PIXELS) -> list[tuple[Place, Array]]:
    labels, _ = ndimage.label(is_ink, EIGHT_NEIGHBOURS)
    sizes = np.bincount(labels[is_ink])[1:]
    places = ndimage.find_objects(labels)
    largest = np.argsort(-sizes, kind="stable")[:MAX_PATCHES]
    return [(places[index], labels[places[index]] == index + 1) for index in largest if sizes[index] >= min_pixels]


def _strokes(ink: Ink, where: Place, patch: Array) -> list[_Candidate]:
    """Cut a patch at a share of its own depth, which parts it from smudges and from its neighbours."""
    depth = stroke_depth(ink.darkness[where][patch])
    if depth < CLEAR_OF_GRAIN * ink.threshold[where][patch].mean():
        return []
    shade = (ink.darkness[where] / np.float32(depth)).clip(0, 1)
    softest = max(SOFTEST_EDGE, SOFTEST_EDGE_SHARE * max(ink.darkness.shape))
    strokes = []
    for (rows, columns), solid in _patches(patch & (shade >= SOLID)):
        if depth * _edge_slope(shade[rows, columns], solid) * softest >= 1:
            own = shade[rows, columns] * ndimage.maximum_filter(solid, 3)
            mark = Mark.trimmed(own, where[1].start + columns.start, where[0].start + rows.start)
            strokes.append(_Candidate(mark, depth * stroke_depth(own[solid])))
    return strokes


def _edge_slope(shade: Array, solid: Array) -> float:
    """The usual step in shade across the outline. A shadow's is slight."""
    steps = np.concatenate([np.abs(np.diff(shade, axis=axis))[np.diff(solid, axis=axis)] for axis in (0, 1)])
    return float(np.sort(steps)[len(steps) // 2]) if len(steps) else 1


def _on_paper(candidates: list[_Candidate], ink: Ink, sheets: Sheets) -> list[_Candidate]:
    cleanest = float(np.percentile(ink.threshold[::8, ::8], 20))
    held = [each for each in candidates if sheets.hold(each.mark.box)]
    return [each for each in held if not _is_tip(*each, ink.paper) and not _is_amid_clutter(*each, ink, cleanest)]


def _is_tip(mark: Mark, depth: float, paper: Array) -> bool:
    """Whether this is the narrow end of something broad and as dark, such as the desk at a corner."""
    left, top, right, bottom = mark.box
    under = paper[top:bottom, left:right][mark.ink >= SOLID].min()
    return bool(_quantile_around(mark, paper, 1 / 6) < (1 - AS_DARK * depth) * under)


def _is_amid_clutter(mark: Mark, depth: float, ink: Ink, cleanest: float) -> bool:
    """Even bold writing leaves much of the paper around it bare."""
    darkness, threshold = (_quantile_around(mark, values, 0.3) for values in (ink.darkness, ink.threshold))
    return darkness + threshold > max(CLUTTER * cleanest, CLUTTER_DEPTH * depth)


def _quantile_around(mark: Mark, values: Array, share: float) -> float:
    left, top, right, bottom = mark.box
    reach = max(mark.extent // 6, 3)
    around = values[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach].ravel()
    return float(np.partition(around, int(share * len(around)))[int(share * len(around))])


def _darkest(candidates: list[_Candidate]) -> list[Mark]:
    """Weighed so that a few dark digits outvote a page of faint print, and dark specks do not outvote a pencil."""
    if not candidates:
        return []
    depths = np.array([each.depth for each in candidates])
    weights = np.array([max(each.mark.length - 3 * each.mark.pen_width, 0.01) for each in candidates]) * depths**3
    pen_depth = weighted_quantile(depths, weights, 0.6)
    return [each.mark for each in candidates if each.depth >= SHOWING_THROUGH * pen_depth]
