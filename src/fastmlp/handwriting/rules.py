"""Erase the lines of ruled and squared paper, and keep the strokes that cross them.

A rule is followed as a path, not fitted as a straight line, because photos have perspective and pages curl.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.ink import Ink
from fastmlp.handwriting.marks import EIGHT_NEIGHBOURS

STEP = 3  # a path climbs at most one pixel in this many: 18 degrees
SHORTEST = 0.2  # of the picture's longer side
FULL_SPAN = 0.93  # of the side along which it runs
SLENDER = 70  # length over thickness that a rule exceeds and a digit's stroke does not
SLENDER_IF_SPANNING = 25
SLENDER_IF_FAINT = 12
FAINT = 0.6  # of the darkest ink
FAINT_SPAN = 0.6
FEW = 3
THICKER_THAN_RULE = 1.3
RULE_CORE = 0.6  # of its depth
DARKER_THAN_RULE = 1.4


class _Path(NamedTuple):
    mask: Array  # one column for each step
    top: int
    left: int
    depth: float
    thickness: float


def erase_rules(ink: Ink) -> Ink:
    darkness = ink.darkness.copy()
    is_ruled = _erase_level_rules(darkness, ink.threshold, is_ruled=False)
    _erase_level_rules(darkness.T, ink.threshold.T, is_ruled)
    return ink._replace(darkness=darkness)


def _erase_level_rules(darkness: Array, threshold: Array, is_ruled: bool) -> bool:
    """Returns whether there were any."""
    steps = darkness.shape[1] // STEP
    coarse = np.mean([darkness[:, offset::STEP][:, :steps] for offset in range(STEP)], axis=0)
    # At half the threshold, a rule that shows anywhere is unbroken.
    lengths = _path_lengths(coarse > threshold[:, ::STEP][:, :steps] / 2)
    paths = _paths(coarse, lengths > min(SHORTEST * max(darkness.shape) / STEP, FULL_SPAN * steps))
    if not paths:
        return False
    faint = FAINT * float(coarse.max())
    # A drawing of one or two large digits has long straight strokes, and little else.
    is_page = is_ruled or len(paths) > FEW or ndimage.label(darkness > faint, EIGHT_NEIGHBOURS)[1] > FEW
    rules = [path for path in paths if _is_rule(path, path.mask.shape[1] / steps, path.depth < faint, is_page)]
    for rule in rules:
        _erase(darkness, rule)
    return bool(rules)


def _paths(coarse: Array, is_on_path: Array) -> list[_Path]:
    if not is_on_path.any():
        return []
    labels, _ = ndimage.label(is_on_path, EIGHT_NEIGHBOURS)
    paths = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        mask = labels[rows, columns] == label
        paths.append(_Path(mask, rows.start, columns.start * STEP, *_cross_section(coarse[rows, columns] * mask)))
    return paths


def _path_lengths(is_dark: Array) -> Array:
    """For each pixel, the columns spanned by the longest nearly level path through it."""
    columns = np.ascontiguousarray(is_dark.T)
    return np.asarray(_lengths_so_far(columns) + _lengths_so_far(columns[::-1])[::-1]).T


def _lengths_so_far(columns: Array) -> Array:
    lengths = np.zeros((len(columns) + 1, columns.shape[1] + 2), np.int16)
    for before, after, is_dark in zip(lengths, lengths[1:], columns, strict=False):
        after[1:-1] = (np.maximum(np.maximum(before[:-2], before[2:]), before[1:-1]) + 1) * is_dark
    return lengths[1:, 1:-1]


def _cross_section(darkness: Array) -> tuple[float, float]:
    """The usual depth and thickness of a path, taken at its darkest point in each column."""
    depths = darkness.max(axis=0)
    is_core = darkness > depths / 2
    runs = np.count_nonzero(is_core[1:] & ~is_core[:-1], axis=0) + is_core[0]  # writing can link two rules
    return float(np.median(depths)), float(np.median(is_core.sum(axis=0) / runs))


def _is_rule(path: _Path, span: float, is_faint: bool, is_page: bool) -> bool:
    slenderness: float = path.mask.shape[1] * STEP / path.thickness
    if is_faint:
        return slenderness > (SLENDER_IF_FAINT if span > FAINT_SPAN else SLENDER)
    return slenderness > SLENDER_IF_SPANNING if span >= FULL_SPAN else is_page and slenderness > SLENDER


def _erase(darkness: Array, path: _Path) -> None:
    """Clear `path`, except where it is darker or thicker than the rule alone would be."""
    mask, top, left, depth, thickness = path
    too_thick = int(THICKER_THAN_RULE * thickness + 2.5)
    above = min(too_thick, top)
    before = min(STEP, left)
    zone = np.pad(mask.repeat(STEP, axis=1), ((above, too_thick), (before, STEP)))
    patch = darkness[top - above :, left - before :][: zone.shape[0], : zone.shape[1]]
    zone = ndimage.maximum_filter(zone, (3, 2 * STEP + 1))[: patch.shape[0], : patch.shape[1]]
    is_thick = ndimage.grey_opening(patch > RULE_CORE * depth, (too_thick, 1))
    patch[zone & ~is_thick & (patch < DARKER_THAN_RULE * depth)] = 0
