"""Erase the lines of ruled and squared paper, and keep the strokes that cross them.

A rule is followed as a path, not fitted as a straight line, because photos have perspective and pages curl.
"""

import numpy as np
from scipy import ndimage

from fastmlp.engines.contract import Array
from fastmlp.handwriting.ink import Ink
from fastmlp.handwriting.marks import EIGHT_NEIGHBOURS

STEP = 3  # a path climbs at most one pixel in this many: 18 degrees
SHORTEST = 0.2  # of the picture's longer side
FULL_SPAN = 0.93  # of the side along which it runs
SLENDER = 70  # length over thickness that a rule exceeds and a digit's stroke does not
SLENDER_IF_SPANNING = 25
FAINT = 0.6  # of the darkest ink
DARKER_THAN_RULE = 1.4


def erase_rules(ink: Ink) -> Ink:
    darkness = ink.darkness.copy()
    _erase_level_rules(darkness, ink.threshold)
    _erase_level_rules(darkness.T, ink.threshold.T)
    return ink._replace(darkness=darkness)


def _erase_level_rules(darkness: Array, threshold: Array) -> None:
    steps = darkness.shape[1] // STEP
    coarse = sum(darkness[:, offset::STEP][:, :steps] for offset in range(STEP)) / np.float32(STEP)
    # At half the threshold, a rule that shows anywhere is unbroken.
    lengths = _path_lengths(coarse > threshold[:, ::STEP][:, :steps] / 2)
    is_long = lengths > min(SHORTEST * max(darkness.shape) / STEP, FULL_SPAN * steps)
    if not is_long.any():
        return
    labels, _ = ndimage.label(is_long, EIGHT_NEIGHBOURS)
    darkest = float(np.max(coarse))
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        path = labels[rows, columns] == label
        depth, thickness = _cross_section(np.asarray(coarse)[rows, columns] * path)
        if _is_rule(path.shape[1] * STEP, thickness, depth < FAINT * darkest, path.shape[1] >= FULL_SPAN * steps):
            _erase(darkness, path, rows.start, columns.start * STEP, depth, thickness)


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


def _is_rule(length: int, thickness: float, is_faint: bool, is_spanning: bool) -> bool:
    if is_spanning:
        return is_faint or length > SLENDER_IF_SPANNING * thickness
    return length > SLENDER * thickness


def _erase(darkness: Array, path: Array, top: int, left: int, depth: float, thickness: float) -> None:
    """Clear `path`, except where it is darker or thicker than the rule alone would be."""
    too_thick = int(1.3 * thickness + 2.5)
    above, before = min(too_thick, top), min(STEP, left)
    zone = np.pad(path.repeat(STEP, axis=1), ((above, too_thick), (before, STEP)))
    patch = darkness[top - above :, left - before :][: zone.shape[0], : zone.shape[1]]
    zone = ndimage.maximum_filter(zone, (3, 2 * STEP + 1))[: patch.shape[0], : patch.shape[1]]
    is_thick = ndimage.grey_opening(patch > 0.6 * depth, (too_thick, 1))
    patch[zone & ~is_thick & (patch < DARKER_THAN_RULE * depth)] = 0
