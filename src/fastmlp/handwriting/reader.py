"""`read`: from a picture to its digits."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fastmlp.data.pictures.files import open_picture, picture_from_array, plain_picture
from fastmlp.handwriting.finding import find_marks
from fastmlp.handwriting.joining import join_strokes
from fastmlp.handwriting.lines import arrange, writing_angle
from fastmlp.handwriting.litter import MIN_HEIGHT, drop_litter, drop_objects
from fastmlp.handwriting.marks import Mark
from fastmlp.handwriting.miniature import find_only_digit, is_miniature
from fastmlp.handwriting.recogniser import Recogniser, open_reader
from fastmlp.handwriting.results import Digit, Reading
from fastmlp.handwriting.splitting import split_touching
from fastmlp.model import ModelSource

LONGEST_SIDE = 1600  # a ballpoint's line on a whole A4 page is still two pixels wide
NEARLY_LEVEL = 4  # degrees


def read(picture: Any, model: ModelSource | str | Path | None = None) -> Reading:
    """Read the handwritten digits in a picture: a path, a Pillow image or an array.

    `model`, or the file that it names, replaces the shipped reader. It must know light digits on black.
    """
    opener = _opener(picture)
    page = opener(LONGEST_SIDE)
    with ThreadPoolExecutor(1) as pool:  # the ink is found while the model loads
        strokes = pool.submit(_strokes, page)
        recogniser = Recogniser(open_reader(model))
    marks = _digits(strokes.result(), page, recogniser)
    return Reading(_named_lines(marks, recogniser, page) if marks else [], page.info["full_size"], opener)


def find_digits(page: Image.Image, recogniser: Recogniser) -> list[Mark]:
    """One mark for each digit of an L or RGB picture, in no particular order."""
    return _digits(_strokes(page), page, recogniser)


def _strokes(page: Image.Image) -> list[Mark]:
    if is_miniature(page):
        return find_only_digit(page)
    return find_marks(page) if min(page.size) >= MIN_HEIGHT else []


def _digits(strokes: list[Mark], page: Image.Image, recogniser: Recogniser) -> list[Mark]:
    if is_miniature(page):
        return strokes
    joined = join_strokes(drop_objects(strokes, recogniser), recogniser)
    return split_touching(drop_litter(joined, min(page.size), recogniser), recogniser)


def _opener(picture: Any) -> Callable[..., Image.Image]:
    """A function of the longest side. A photo is decoded in full only if it is annotated."""
    if isinstance(picture, str | os.PathLike):
        return partial(open_picture, Path(picture))
    image = picture if isinstance(picture, Image.Image) else picture_from_array(picture)
    if not image.width * image.height:
        raise ValueError("the picture has no pixels")
    return partial(plain_picture, image)


def _named_lines(marks: list[Mark], recogniser: Recogniser, page: Image.Image) -> list[list[Digit]]:
    angle, scale = writing_angle(marks), np.divide(page.info["full_size"], page.size).tolist()
    # On a sloping line the digits may lean with it or stand upright.
    probabilities = recogniser.probabilities(marks, (angle / 2, angle) if abs(angle) > NEARLY_LEVEL else (angle,))
    labels = recogniser.model.head.classes[0][probabilities.argmax(axis=1)]
    digits = {
        mark: Digit(str(label), float(row.max()), mark.box.within(*page.size).scaled(*scale))
        for mark, label, row in zip(marks, labels, probabilities, strict=True)
    }
    return [[digits[mark] for mark in line] for line in arrange(marks, angle)]
