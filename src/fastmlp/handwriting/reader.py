"""`read`: from a picture to its digits."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from fastmlp.data.picture_files import open_picture, picture_from_array, plain_picture
from fastmlp.estimators.image import ImageClassifier
from fastmlp.handwriting.finding import find_marks
from fastmlp.handwriting.joining import drop_litter, join_strokes
from fastmlp.handwriting.lines import arrange, writing_angle
from fastmlp.handwriting.marks import Mark
from fastmlp.handwriting.miniature import find_only_digit, is_miniature
from fastmlp.handwriting.recogniser import Recogniser, open_reader
from fastmlp.handwriting.results import Digit, Reading
from fastmlp.handwriting.splitting import split_touching

LONGEST_SIDE = 1600  # a ballpoint's line on a whole A4 page is still two pixels wide


def read(picture: Any, model: ImageClassifier | str | Path | None = None) -> Reading:
    """Read the handwritten digits in a picture: a path, a Pillow image or an array.

    `model`, or the file that it names, replaces the shipped reader. It must know light digits on black.
    """
    recogniser, opener = Recogniser(open_reader(model)), _opener(picture)
    page = opener(LONGEST_SIDE)
    marks = find_digits(page, recogniser)
    width, height = page.info["full_size"]
    lines = _named_lines(marks, recogniser, (width / page.width, height / page.height)) if marks else []
    return Reading(lines, (width, height), opener)


def find_digits(page: Image.Image, recogniser: Recogniser) -> list[Mark]:
    """One mark for each digit of an L or RGB picture, in no particular order."""
    if is_miniature(page):
        return find_only_digit(page)
    marks = drop_litter(join_strokes(find_marks(page), recogniser), min(page.size))
    return split_touching(marks, recogniser)


def _opener(picture: Any) -> Callable[..., Image.Image]:
    """A function of the longest side. A photo is decoded in full only if it is annotated."""
    if isinstance(picture, str | os.PathLike):
        return partial(open_picture, Path(picture))
    image = picture if isinstance(picture, Image.Image) else picture_from_array(picture)
    if not image.width * image.height:
        raise ValueError("the picture has no pixels")
    return partial(plain_picture, image)


def _named_lines(marks: list[Mark], recogniser: Recogniser, scale: tuple[float, float]) -> list[list[Digit]]:
    angle = writing_angle(marks)
    # On a sloping line the digits may lean with it or stand upright.
    probabilities = recogniser.probabilities(marks, sorted({angle / 2, angle}))
    digits = {
        mark: Digit(str(recogniser.model.classes_[row.argmax()]), float(row.max()), mark.box.scaled(*scale))
        for mark, row in zip(marks, probabilities, strict=True)
    }
    return [[digits[mark] for mark in line] for line in arrange(marks, angle)]
