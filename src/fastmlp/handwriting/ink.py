"""How much darker than the paper around it each pixel is, whatever the light and the colours."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import resized
from fastmlp.handwriting.pen import Pen

FAINTEST_INK = 0.05
DARKEST_PAPER = 16  # grey levels added before dividing, so that noise in the dark is not magnified without end
DARKEST_CHANNEL_SHARE = 0.35
GRAIN_PERCENTILE = 35  # low enough to be paper even amid dense writing
GRAIN_MARGIN = 1.3
GRAIN_SAMPLES = 13  # along each side of the square in which the grain is measured
GRAIN_CELLS = 64  # along the longer side of the picture, at most
BLUR_PER_WINDOW = 1 / 100
MIN_BLUR = 0.6


class Ink(NamedTuple):
    darkness: Array  # the share of the paper's light that is missing
    threshold: Array  # the darkness that stands out from the paper's grain here
    paper: Array  # the grey level that the pixel would have without ink


def measure_ink(picture: Image.Image, pen: Pen) -> Ink:
    """The picture is grey, with dark ink on light paper."""
    blur = ImageFilter.GaussianBlur(max(BLUR_PER_WINDOW * pen.window, MIN_BLUR))
    grey = np.asarray(picture.filter(blur))
    paper = _paper(grey, pen.window)
    # Inverting a picture does not invert its light, so light ink is measured on one scale everywhere.
    darkness = (paper - grey) / (np.float32(255) if pen.is_light else paper + np.float32(DARKEST_PAPER))
    grain = _grain(darkness, pen.window)
    return Ink(darkness - grain, np.maximum(GRAIN_MARGIN * grain, FAINTEST_INK), paper)


def dark_on_light(picture: Image.Image, is_light: bool) -> Image.Image:
    """In grey. The darkest channel is mixed in, or yellow ink would be as bright as paper."""
    if is_light:
        picture = ImageOps.invert(picture)
    if picture.mode == "L":
        return picture
    red, green, blue = picture.split()
    return Image.blend(
        picture.convert("L"), ImageChops.darker(ImageChops.darker(red, green), blue), DARKEST_CHANNEL_SHARE
    )


def _paper(grey: Array, window: int) -> Array:
    """A closing fills in the strokes, and leaves the edges of shadows and of the page where they are."""
    margin = window // 2  # so that a strip of desk along the border is too wide to be a stroke
    return np.asarray(ndimage.grey_closing(np.pad(grey, margin, "edge"), window)[margin:-margin, margin:-margin])


def _grain(darkness: Array, window: int) -> Array:
    """The closing rests on the peaks of the noise, so the darkness of bare paper measures that noise."""
    step = max(window // 4, max(darkness.shape) // GRAIN_CELLS, 1)
    start = min(step, *darkness.shape) // 2
    samples = darkness[start::step, start::step]
    return resized(ndimage.percentile_filter(samples, GRAIN_PERCENTILE, GRAIN_SAMPLES), darkness.shape)
