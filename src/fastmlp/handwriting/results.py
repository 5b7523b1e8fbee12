"""What was read, and where."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from fastmlp.core import printable
from fastmlp.data.tables.writing import defused
from fastmlp.handwriting.marks import Box

SURE = 0.9
# Colour-blind readers can tell this blue and this vermilion apart.
SURE_COLOUR = "#0072b2"
UNSURE_COLOUR = "#d55e00"
SMALLEST_ANNOTATED = 280
SMALLEST_FONT = 12


class Digit(NamedTuple):
    """One digit of a `Reading`.

    Parameters
    ----------
    label : the digit, as text.
    confidence : the model's probability for that label.
    box : (left, top, right, bottom), in the pixels of the upright picture at its full size.

    Examples
    --------
    >>> Digit("7", 0.99, Box(10, 5, 30, 45)).box.height
    40
    """

    label: str
    confidence: float
    box: Box


class WrittenNumber(NamedTuple):
    """One number of a `Reading`.

    Parameters
    ----------
    text : its digits and signs, with ? for each letter or scribble.
    confidence : the probability that all of the text is right. It is 0 if the text has a ?.
    box : (left, top, right, bottom), in the pixels of the upright picture at its full size.
    row, column : its place in the `table`, counted from 0.

    Examples
    --------
    >>> WrittenNumber("-3.7", 0.62, Box(10, 5, 90, 45), 0, 0).is_doubtful
    True
    """

    text: str
    confidence: float
    box: Box
    row: int
    column: int

    @property
    def is_doubtful(self) -> bool:
        """Whether its confidence is below 90%."""
        return self.confidence < SURE


@dataclass(frozen=True)
class Reading:
    r"""What `read` found in a picture.

    Parameters
    ----------
    numbers : each `WrittenNumber`, line by line from the top, and from left to right.
    lines : for each line that has digits, a list with each `Digit`.
    size : the upright picture's width and height.

    Examples
    --------
    >>> box = Box(0, 0, 9, 9)
    >>> cells = [("1.5", 0, 0), ("-2", 0, 1), ("7", 1, 1)]
    >>> numbers = [WrittenNumber(text, 1, box, row, column) for text, row, column in cells]
    >>> reading = Reading(numbers, [], (9, 9), lambda: Image.new("L", (9, 9)))
    >>> reading.text, reading.table
    ('1.5 -2\n7', [['1.5', '-2'], ['', '7']])
    """

    numbers: list[WrittenNumber]
    lines: list[list[Digit]]
    size: tuple[int, int]
    _open_picture: Callable[[], Image.Image] = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """One line for each written line, with a space between numbers. Empty for a blank page."""
        rows = groupby(self.numbers, lambda number: number.row)
        return "\n".join(" ".join(number.text for number in row) for _, row in rows)

    @property
    def table(self) -> list[list[str]]:
        """The numbers' texts in rows of equal length. A cell without a number is empty."""
        width = max((number.column + 1 for number in self.numbers), default=0)
        height = max((number.row + 1 for number in self.numbers), default=0)
        cells = [[""] * width for _ in range(height)]
        for number in self.numbers:
            cells[number.row][number.column] = number.text
        return cells

    @property
    def digits(self) -> list[Digit]:
        """Those of all lines."""
        return [digit for line in self.lines for digit in line]

    def csv(self, *leading: str) -> str:
        """The `table` as comma-separated text with no header. Each row starts with the `leading` cells."""
        text = io.StringIO()
        rows = ([defused(printable(cell)) for cell in (*leading, *row)] for row in self.table)
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def annotated(self) -> Image.Image:
        """The upright picture with each number's box, text and confidence. A tiny one is enlarged to hold them."""
        zoom = max(SMALLEST_ANNOTATED // max(self.size), 1)
        size = self.size[0] * zoom, self.size[1] * zoom
        picture = self._open_picture().convert("RGB").resize(size, Image.Resampling.NEAREST)
        for number in self.numbers:
            _annotate(ImageDraw.Draw(picture), number, number.box.scaled(zoom, zoom))
        return picture


def _annotate(draw: ImageDraw.ImageDraw, number: WrittenNumber, box: Box) -> None:
    colour = UNSURE_COLOUR if number.is_doubtful else SURE_COLOUR
    size = max(min(box.height, 3 * box.width) // 4, SMALLEST_FONT)
    font = ImageFont.load_default(size)
    caption = f"{number.text}  {int(100 * number.confidence)}%"
    height = round(1.2 * size)
    top = max(box.top - height, 0)
    draw.rectangle(box, outline=colour, width=max(size // 8, 1))
    draw.rectangle((box.left, top, box.left + draw.textlength(caption, font) + 2, top + height), colour)
    draw.text((box.left + 1, top), caption, "white", font)
