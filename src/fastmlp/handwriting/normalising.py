"""Make a digit look like MNIST's: fitted into a 20×20 box, centred by mass in 28×28, and with a like stroke."""

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Mark, resized, stroke_width

FILL = 20 / 28
STROKES = (0.125, 0.17)  # the stroke widths that are left alone, as shares of the digit's size
# Sets of smaller pictures, such as USPS and scikit-learn's, fill the frame and have bolder strokes.
SMALL_FRAME = 16
SMALL_FRAME_STROKES = (0.17, 0.25)
WORKING_SIZE = 60
MAX_THINNING = 0.25  # of the stroke's width, or the thinner parts would vanish


def normalise(ink: Array, shape: tuple[int, int] = (28, 28), turn: float = 0) -> Array:
    """Frame one digit as MNIST does, or as USPS does for a shape of 16×16 or less.

    Parameters
    ----------
    ink : the digit, from 0 for paper to 1.
    shape : the result's height and width.
    turn : degrees by which to turn it anticlockwise.

    Returns
    -------
    The picture, from 0 to 1.

    Examples
    --------
    >>> normalise(np.ones((90, 9))).shape
    (28, 28)
    """
    is_small = max(shape) <= SMALL_FRAME
    digit = _fitted(Mark.trimmed(ink).ink, WORKING_SIZE)
    if turn:
        turned = Image.fromarray(digit).rotate(turn, Image.Resampling.BILINEAR, expand=True)
        digit = _trimmed(np.asarray(turned))
    digit = _with_stroke_between(digit, *(SMALL_FRAME_STROKES if is_small else STROKES))
    return _centred(digit, shape, 1 if is_small else FILL)


def _trimmed(ink: Array) -> Array:
    return Mark.trimmed(ink / ink.max()).ink


def _fitted(ink: Array, size: int) -> Array:
    scale = size / max(ink.shape)
    shape = [round(side * scale) for side in ink.shape]
    if scale >= 1:
        return _trimmed(resized(ink, shape, Image.Resampling.BICUBIC).clip(0, 1))
    # A hairline fades as it shrinks.
    return _trimmed(resized(ndimage.maximum_filter(ink, max(int(1 / scale), 1)), shape))


def _with_stroke_between(ink: Array, thinnest: float, thickest: float) -> Array:
    is_solid = ink >= 0.5
    width = stroke_width(is_solid)
    size = max(ink.shape)
    share = float(np.clip(width / size, thinnest, thickest))
    growth = max((share * size - width) / (1 - share), -MAX_THINNING * width)  # the digit grows with its stroke
    if abs(growth) < 0.5:
        return ink
    if growth > 0:
        outside = ndimage.distance_transform_edt(~np.pad(ink >= 0.35, int(growth / 2) + 2))
        return _trimmed((growth / 2 + 0.75 - outside).clip(0, 1))
    inside = ndimage.distance_transform_edt(np.pad(is_solid, 1))
    return _trimmed((inside + growth / 2).clip(0, 1))


def _centred(ink: Array, shape: tuple[int, int], fill: float) -> Array:
    """Scaled and shifted in one resampling, so that the centre of mass is placed to a fraction of a pixel."""
    step = max(ink.shape[0] / shape[0], ink.shape[1] / shape[1]) / fill
    if fill == 1:
        y, x = (side / 2 for side in ink.shape)
    else:  # MNIST's centre of mass is on pixel (14, 14), half a pixel past the middle
        y, x = (centre + 0.5 - step / 2 for centre in ndimage.center_of_mass(ink))
    height = shape[0] * step
    width = shape[1] * step
    column, left = divmod(x - width / 2, 1)
    row, top = divmod(y - height / 2, 1)
    framed = Image.fromarray(ink.astype(np.float32)).crop((column, row, column + width + 2, row + height + 2))
    small = framed.resize(shape[::-1], Image.Resampling.LANCZOS, (left, top, left + width, top + height))
    return np.asarray(small).clip(0, 1)
