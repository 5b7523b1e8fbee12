"""Pictures so small that they hold one digit, as in data sets. Half of their pixels may be ink."""

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.finding import stroke_depth
from fastmlp.handwriting.framing import corners
from fastmlp.handwriting.ink import dark_on_light
from fastmlp.handwriting.marks import EIGHT_NEIGHBOURS, SOLID, Mark

SIDES = range(5, 33)
MIN_CONTRAST = 16  # grey levels
CLEAR_OF_NOISE = 8  # times the usual step between neighbouring pixels of paper
SPECK = 0.06  # of all the ink
MIN_HEIGHT = 4


def is_miniature(picture: Image.Image) -> bool:
    return picture.width in SIDES and picture.height in SIDES


def find_only_digit(picture: Image.Image) -> list[Mark]:
    """One mark, or none if the picture is blank."""
    grey = np.asarray(dark_on_light(picture, _has_light_ink(picture)), np.float32)
    darkness = np.percentile(_border(grey), 60) - grey
    depth, noise = stroke_depth(darkness), np.percentile(np.abs(np.diff(_border(grey))), 40)
    if depth < MIN_CONTRAST or (depth < CLEAR_OF_NOISE * noise and _is_noise(grey)):
        return []
    mark = Mark.trimmed(_without_specks((darkness / depth).clip(0, 1).astype(np.float32)))
    return [mark] if mark.box.height >= MIN_HEIGHT else []


def _has_light_ink(picture: Image.Image) -> bool:
    """A digit may touch the border, but seldom fills the corners."""
    grey = np.asarray(picture.convert("L"), np.float32)
    return bool((_border(grey).mean() + 2 * corners(grey).mean()) / 3 < (grey.min() + grey.max()) / 2)


def _is_noise(grey: Array) -> bool:
    """In noise, neighbours differ as much as any two pixels: by twice the variance, on average."""
    return bool(np.mean(np.diff(grey, axis=0) ** 2) > grey.var())


def _border(grey: Array) -> Array:
    return np.concatenate([grey[0], grey[:, -1], grey[-1, ::-1], grey[::-1, 0]])


def _without_specks(shade: Array) -> Array:
    """Strokes with gaps of up to two pixels count as one."""
    is_solid = shade >= SOLID
    labels, _ = ndimage.label(ndimage.maximum_filter(is_solid, 3), EIGHT_NEIGHBOURS)
    sizes = np.bincount(labels[is_solid])
    return np.asarray(shade * (sizes >= min(SPECK * sizes.sum(), sizes.max()))[labels])
