"""Plain backgrounds, such as paper. They are judged along a picture's border, on a scale from 0 to 1."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array

MIN_CONTRAST = 0.1  # a picture with less is blank
PLAIN_WITHIN = 0.15  # of the picture's contrast
MIN_PLAIN_BORDER = 0.5  # what is shown may touch the rest
MIN_PLAIN_PICTURES = 0.9
MAX_OPPOSITE_PICTURES = 0.002
COLOUR_FROM = 0.1  # between channels; a scan of grey paper has less


class Borders(NamedTuple):
    """An entry for each picture."""

    level: Array
    is_plain: Array
    is_light: Array  # lighter than what the picture shows


@cache
def border_places(height: int, width: int) -> Array:
    inside = np.zeros((height, width), bool)
    inside[1:-1, 1:-1] = True
    return np.flatnonzero(~inside)


def borders(pictures: Array) -> Borders:
    """Of pictures of the shape (n, height, width, channels)."""
    grey = pictures.mean(axis=3).reshape(len(pictures), -1)
    border = grey[:, border_places(*pictures.shape[1:3])]
    level = np.median(border, axis=1)
    darkest = grey.min(axis=1)
    contrast = grey.max(axis=1) - darkest
    is_blank = contrast < MIN_CONTRAST
    tolerance = PLAIN_WITHIN * np.where(is_blank, 1, contrast)
    is_near = np.abs(border - level[:, None]) <= tolerance[:, None]
    middle = np.where(is_blank, 0.5, darkest + contrast / 2)
    return Borders(level, is_near.mean(axis=1) > MIN_PLAIN_BORDER, level > middle)


def shared_background(pictures: Array) -> tuple[float, bool] | None:
    """The level of the one plain background that the pictures have, and whether it is light."""
    found = borders(pictures)
    is_light = bool(found.is_light.mean() > 0.5)
    is_opposite = found.is_plain & (found.is_light != is_light)
    if found.is_plain.mean() < MIN_PLAIN_PICTURES or is_opposite.mean() > MAX_OPPOSITE_PICTURES:
        return None
    return float(np.median(found.level)), is_light


def has_colour(pictures: Array) -> bool:
    return bool((np.ptp(pictures, axis=3) > COLOUR_FROM).mean() > 0.001)


def negatives(pictures: Array, levels: Array, wanted_level: float) -> Array:
    """Swap light and dark. A background that then misses `wanted_level`, as grey paper does, is brought to it."""
    swapped = 1 - pictures
    levels = (1 - levels).reshape(-1, 1, 1, 1)
    ink = 1.0 if wanted_level < 0.5 else 0.0
    gain = abs(ink - wanted_level) / np.maximum(np.abs(ink - levels), MIN_CONTRAST)
    levelled = np.clip(wanted_level + (swapped - levels) * gain, 0, 1)
    return np.where(np.abs(levels - wanted_level) > MIN_CONTRAST, levelled, swapped)
