"""Pen strokes, photos and scikit-learn's digits as pictures like MNIST's, from 0 for paper to 1 for ink.

Examples
--------
>>> from_strokes([np.array([[0.5, 0.1], [0.5, 0.9]])], (28, 28)).shape
(28, 28)
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from fastmlp import handwriting
from fastmlp.core import Array
from fastmlp.handwriting.normalising import normalise

INK_SIZE = 60  # pixels
# Shares of the drawing's size, however small it was drawn.
DIGIT_PEN = 0.15
LINE_PEN = 0.09
# Shares of the pad: a tremor in a dot is no shape, and a dash alone is no tall sign.
SMALLEST_DIGIT = 0.06
SMALLEST_LINE = 0.25
FINENESS = 2  # Pillow's lines are jagged, so they are drawn larger


def from_strokes(strokes: Sequence[Array], shape: tuple[int, int]) -> Array:
    """One digit. Each stroke is rows of (x, y), on a pad whose height runs from 0 to 1."""
    if not strokes:
        return np.zeros(shape, np.float32)
    size = max(np.ptp(np.concatenate(strokes), axis=0).max(), SMALLEST_DIGIT)
    return normalise(_ink(strokes, size, DIGIT_PEN), shape)


def line_from_strokes(strokes: Sequence[Array]) -> Array:
    """A line of writing, cropped to its ink. Flat strokes get the room that digits beside them would take."""
    ink = _ink(strokes, max(np.ptp(np.concatenate(strokes)[:, 1]), SMALLEST_LINE), LINE_PEN)
    room = max(INK_SIZE - len(ink), 0) // 2
    return np.pad(ink, ((room, room), (0, 0)))


def _ink(strokes: Sequence[Array], size: float, pen_share: float) -> Array:
    """A length of `size` on the pad, with the pen's own width, becomes `INK_SIZE` pixels."""
    points = np.concatenate(strokes)
    corner = points.min(axis=0)
    radius = pen_share * FINENESS * INK_SIZE / 2
    scale = (1 - pen_share) * FINENESS * INK_SIZE / size
    width, height = np.ceil(np.ptp(points, axis=0) * scale + 2 * radius).astype(int).tolist()
    page = Image.new("L", (width, height))
    pen = ImageDraw.Draw(page)
    for stroke in strokes:
        places = (stroke - corner) * scale + radius
        pen.line(places.ravel().tolist(), 255, round(2 * radius))
        for place in places.tolist():
            pen.circle(place, radius - 0.5, 255)
    return np.asarray(page.reduce(FINENESS), np.float32) / 255


def from_photo(path: Path, shape: tuple[int, int]) -> Array:
    """The tallest digit in a picture file."""
    inks = handwriting.digit_inks(path)
    if not inks:
        raise ValueError(f"{path} shows no digit")
    return normalise(max(inks, key=len), shape)


def _small_digits() -> tuple[Array, Array]:
    from sklearn.datasets import load_digits  # which takes a second, and a table has no need of it

    digits = load_digits()
    return digits.images.astype(np.float32), digits.target


@cache
def enlarged_digits() -> tuple[Array, Array]:
    """scikit-learn's 1,797 digits of 8×8 as 28×28 bytes, and their labels."""
    small, labels = _small_digits()
    boxes = [Image.fromarray(each).resize((24, 24), Image.Resampling.BICUBIC) for each in small]
    # Enlarging blurs, and this restores the edges.
    inks = np.interp(np.array(boxes), [5, 13], [0, 1]).astype(np.float32)
    pictures = np.rint([255 * normalise(ink) for ink in inks]).astype(np.uint8)
    pictures.flags.writeable = False
    return pictures, labels


@cache
def digit_inks(shape: tuple[int, ...], most: int | None = None) -> tuple[Array, Array]:
    """Those digits at any size. At their own 8×8 they stay as they are: enlarging and shrinking would cost dearly."""
    if shape == (8, 8):
        small, labels = _small_digits()
        return small[:most] / 16, labels[:most]
    pictures, labels = enlarged_digits()
    inks = pictures[:most] / np.float32(255)
    if shape != inks.shape[1:]:
        inks = np.array([normalise(ink, (shape[0], shape[1])) for ink in inks])
    return inks, labels[:most]
