"""`read`: from a picture to its digits."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fastmlp.data.picture_files import open_picture, picture_from_array, plain_picture
from fastmlp.estimators.image import ImageClassifier
from fastmlp.handwriting.finding import find_marks
from fastmlp.handwriting.joining import join_strokes
from fastmlp.handwriting.lines import arrange, writing_angle
from fastmlp.handwriting.litter import LEAST_HEIGHT, drop_litter, drop_objects
from fastmlp.handwriting.marks import Mark
from fastmlp.handwriting.miniature import find_only_digit, is_miniature
from fastmlp.handwriting.recogniser import Recogniser, open_reader
from fastmlp.handwriting.results import Digit, Reading
from fastmlp.handwriting.splitting import split_touching

LONGEST_SIDE = 1600  # a ballpoint's line on a whole A4 page is still two pixels wide
NEARLY_LEVEL = 4  # degrees


def read(picture: Any, model: ImageClassifier | str | Path | None = None) -> Reading:
    """Read the handwritten digits in a picture: a path, a Pillow image or an array.

    `model`, or the file that it names, replaces the shipped reader. It must know light digits on black.
    """
    recogniser, opener = Recogniser(open_reader(model)), _opener(picture)
    page = opener(LONGEST_SIDE)
    marks = find_digits(page, recogniser)
    return Reading(_named_lines(marks, recogniser, page) if marks else [], page.info["full_size"], opener)


def find_digits(page: Image.Image, recogniser: Recogniser) -> list[Mark]:
    """One mark for each digit of an L or RGB picture, in no particular order."""
    if is_miniature(page):
        return find_only_digit(page)
    if min(page.size) < LEAST_HEIGHT:
        return []
    strokes = drop_objects(find_marks(page), recogniser)
    marks = drop_litter(join_strokes(strokes, recogniser), min(page.size), recogniser)
    return split_touching(marks, recogniser)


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
    labels = recogniser.model.classes_[probabilities.argmax(axis=1)]
    digits = {
        mark: Digit(str(label), float(row.max()), mark.box.within(*page.size).scaled(*scale))
        for mark, label, row in zip(marks, labels, probabilities, strict=True)
    }
    return [[digits[mark] for mark in line] for line in arrange(marks, angle)]
