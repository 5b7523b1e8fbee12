"""Cut a phrase out of the picture, and bring it to the size and the shades that the network knows."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.layout import Phrase

HEIGHT = 32
STRIDE = 4  # pixels for each of the network's answers
SYMBOLS = "0123456789.,-+/:=?"
DIGITS = SYMBOLS[:10]
UNKNOWN = "?"
CLIPPED_SIZE = 40  # the writing's height in a clipping, in pixels
# These are in heights of the writing.
MARGIN = 0.5
SHOWN_BESIDE = 0.3
BROADEST_STROKE = 0.6
STROKE_PITCH = 0.36
STRETCHES = (1, 1.4)


class View(NamedTuple):
    """One way of showing a clipping. The answers to several are averaged."""

    size: float = 22  # the writing's height, in pixels
    stretch: float = 1
    rise: float = 0  # pixels
    slant: float = 0


class Clipping(NamedTuple):
    """A level phrase with a margin, from 0 for paper to about 1 for ink."""

    shade: Array
    left: float  # the place of its edge along the line
    step: float  # the picture's pixels for each of its own
    stretch: float  # widens cramped writing, so that each symbol has columns to itself

    def strip(self, view: View) -> Array:
        """As bytes, HEIGHT high."""
        height, width = self.shade.shape
        picture = Image.fromarray(self.shade)
        if view.slant:
            shear = (1, view.slant, -view.slant * height / 2, 0, 1, 0)
            picture = picture.transform(picture.size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR)
        scale = view.size / CLIPPED_SIZE
        top = height / 2 + (view.rise - HEIGHT / 2) / scale
        shown = (0, max(top, 0), width, min(top + HEIGHT / scale, height))
        columns = max(round(width * scale * self.stretch * view.stretch / STRIDE), 5)
        small = np.asarray(picture.resize((columns * STRIDE, HEIGHT), Image.Resampling.LANCZOS, shown))
        return np.asarray((255 * small / max(ink_level(small), 0.1)).clip(0, 255), np.uint8)

    def places(self, columns: int) -> Array:
        """Where the middles of a strip's columns are along the line."""
        return np.asarray(self.left + (np.arange(columns) + 0.5) * self.step * self.shade.shape[1] / columns)


def cut_out(grey: Image.Image, phrase: Phrase) -> Clipping:
    """`grey` has dark ink on light paper."""
    step = phrase.height / CLIPPED_SIZE
    margin = MARGIN * phrase.height
    corner = complex(phrase.left - margin, phrase.top - margin)
    width = round((phrase.right - phrase.left + 2 * margin) / step)
    height = round((1 + 2 * MARGIN) * CLIPPED_SIZE)
    places = (corner + step * (np.arange(width) + 0.5 + 1j * (np.arange(height)[:, None] + 0.5))) * phrase.direction
    is_shown = (places.real > 0) & (places.real < grey.width) & (places.imag > 0) & (places.imag < grey.height)
    hidden = round((MARGIN - SHOWN_BESIDE) * CLIPPED_SIZE)
    is_shown[:, :hidden] = False
    is_shown[:, -hidden:] = False
    shade = darkness(_sampled(grey, places, step), round(BROADEST_STROKE * CLIPPED_SIZE), is_shown)
    shade /= max(ink_level(shade), 0.02)
    return Clipping(shade, corner.real, step, _stretch(shade))


def _stretch(shade: Array) -> float:
    """From the usual distance between the strokes that the middle rows cross."""
    middle = len(shade) // 2
    is_ink = shade[middle - CLIPPED_SIZE // 4 : middle + CLIPPED_SIZE // 4] > 0.5
    rows, columns = np.nonzero(is_ink[:, 1:] & ~is_ink[:, :-1])
    distances = np.diff(columns)[np.diff(rows) == 0]
    if len(distances) < CLIPPED_SIZE // 2:
        return 1
    return float(np.clip(STROKE_PITCH * CLIPPED_SIZE / np.median(distances), *STRETCHES))


def darkness(grey: Array, window: int, is_shown: Array) -> Array:
    """The share of the paper's light that is missing. No stroke is as broad as the window."""
    shown = np.where(is_shown, grey, 0)
    brightest = ndimage.maximum_filter(ndimage.uniform_filter(shown, 3), window | 1)
    paper = ndimage.minimum_filter(np.where(is_shown, brightest, 255), window | 1)
    missing = (paper - grey) / (paper + 16)
    bare = missing[is_shown]
    return np.asarray(is_shown * (missing - np.median(bare[bare <= np.mean(bare) + np.std(bare) / 2])), np.float32)


def ink_level(shade: Array) -> float:
    """The shade in the middle of the strokes: the darkest of a typical column that has ink."""
    darkest = shade.max(axis=0)
    return float(np.percentile(darkest[darkest >= darkest.max() / 3], 70)) if darkest.max() > 0 else 0


def _sampled(grey: Image.Image, places: Array, step: float) -> Array:
    """The grey at these places, which are `step` pixels apart."""
    left, right = np.clip([places.real.min() - step, places.real.max() + step + 1], 0, grey.width).astype(int)
    top, bottom = np.clip([places.imag.min() - step, places.imag.max() + step + 1], 0, grey.height).astype(int)
    size = max(round((right - left) / step), 1), max(round((bottom - top) / step), 1)
    part = np.asarray(grey.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom)), np.float32)
    rows = (places.imag - top) * size[1] / (bottom - top) - 0.5
    columns = (places.real - left) * size[0] / (right - left) - 0.5
    return np.asarray(ndimage.map_coordinates(part, [rows, columns], order=1, mode="nearest"))
