"""`read`: from a picture to its numbers."""

import cmath
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fastmlp.core.arrays import Array
from fastmlp.data.pictures.files import open_picture, picture_from_array, plain_picture
from fastmlp.handwriting import grids
from fastmlp.handwriting.crops import as_cut_out
from fastmlp.handwriting.finding import Page, marks_in
from fastmlp.handwriting.grouping import Group, Symbol, group
from fastmlp.handwriting.layout import Phrase, Stroke
from fastmlp.handwriting.locating import locate, upright
from fastmlp.handwriting.marks import Box
from fastmlp.handwriting.models import ReaderSource, classified, open_reader
from fastmlp.handwriting.results import Digit, Reading, WrittenNumber
from fastmlp.handwriting.spelling import VIEWS, column_probabilities, spell
from fastmlp.handwriting.strips import DIGITS, HEIGHT, UNKNOWN, cut_out
from fastmlp.model import Model

LONGEST_SIDE = 1600  # a ballpoint's line on a whole A4 page is still two pixels wide
LONGEST_PAGE = 2  # length over width
LONGEST_STRIP = 8000  # pixels
ALL_VIEWS_UP_TO = 100  # digits, roughly: a fuller page gets fewer views, to save time
FEW_VIEWS = 3


def read(picture: Any, model: ReaderSource = None) -> Reading:
    """Read the handwritten numbers in a photo or a scan.

    Parameters
    ----------
    picture : a path, a Pillow image, or an array (height, width[, channels]).
    model : replaces the shipped reader: one from `adapt_reader`, or its path. A classifier of light digits on black
        will do too, and names the digits that the shipped reader finds.

    Returns
    -------
    A `Reading`. A file that is no picture raises `FileFormatError`.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> picture = Image.new("L", (400, 200), "white")
    >>> ImageDraw.Draw(picture).text((40, 70), "-3.75     204", font_size=48)
    >>> [number.text for number in read(picture).numbers]
    ['-3.75', '204']
    """
    opener = opener_of(picture)
    shrunk = working_copy(opener)
    with ThreadPoolExecutor(1) as pool:  # the ink is found while the model loads
        located = pool.submit(locate, shrunk)
        chosen = open_reader(model)
        reader = chosen if chosen.sequence else open_reader()
        column_probabilities([np.zeros((HEIGHT, HEIGHT), np.uint8)], reader)  # which starts the engine
    rows = _rows(*located.result(), reader)
    if not chosen.sequence:
        rows = [[_renamed(number, chosen) for number in row] for row in rows]
    size = shrunk.info["full_size"]

    def box_of(points: Array) -> Box:
        return Box.around(points).within(*shrunk.size).scaled(size[0] / shrunk.width, size[1] / shrunk.height)

    numbers = []
    lines = []
    places = grids.columns_of([[number.stroke for number in row] for row in rows])
    for index, row in enumerate(rows):
        digits = []
        for number, column in zip(row, places[index], strict=True):
            text = "".join(symbol.label for symbol in number.symbols)
            box = box_of(number.stroke.points * number.direction)
            numbers.append(WrittenNumber(text, number.confidence, box, index, column))
            own = [symbol for symbol in number.symbols if symbol.is_digit]
            digits += [
                Digit(each.label, each.confidence, box_of(each.stroke.points * number.direction)) for each in own
            ]
        lines.append(digits)
    return Reading(numbers, [line for line in lines if line], size, opener)


def digit_inks(picture: Any) -> list[Array]:
    """The ink of each digit that a classifier would be asked to name.

    Parameters
    ----------
    picture : as in `read`.

    Returns
    -------
    An array for each digit, cropped to it, with 0 for paper and 1 for ink.

    Examples
    --------
    >>> digit_inks(np.zeros((50, 50)))
    []
    """
    rows = _rows(*locate(working_copy(opener_of(picture))), open_reader())
    return [
        _ink(symbol, number.direction)
        for row in rows
        for number in row
        for symbol in number.symbols
        if _is_named(symbol)
    ]


class LineAnswer(NamedTuple):
    """What the network makes of one line.

    Parameters
    ----------
    strip : what it saw, as (32, width), from 0 for paper to 1.
    probabilities : its answers, as (columns, classes). A column is four pixels wide.
    labels : of the classes. The first is empty, and means that no symbol is centred in the column.
    text : what `read` makes of the line.

    Examples
    --------
    >>> read_line(np.ones((40, 4))).labels[:3]
    ['', '0', '1']
    """

    strip: Array
    probabilities: Array
    labels: list[str]
    text: str


def read_line(ink: Array, model: ReaderSource = None) -> LineAnswer:
    """Show how the network reads one line, column by column.

    Parameters
    ----------
    ink : the line, cropped to its writing, as (height, width) from 0 for paper to 1 for ink.
    model : a reader of lines, or its path. By default the shipped one.

    Returns
    -------
    A `LineAnswer`.

    Examples
    --------
    >>> read_line(np.ones((40, 4))).text
    '1'
    """
    reader = open_reader(model)
    if reader.sequence is None:
        raise ValueError("this needs a reader of lines, not a classifier of single digits")
    shade = np.pad(np.clip(ink, 0, 1), len(ink))
    grey = Image.fromarray((255 * (1 - shade)).astype(np.uint8))
    strokes = [Stroke.of(mark.points) for mark in marks_in(shade)]
    phrase = Phrase(strokes, 1, len(ink), len(ink), len(ink) + ink.shape[1], 2 * len(ink))
    clipping = cut_out(grey, phrase)
    strip = clipping.strip(VIEWS[0])
    numbers = group(phrase, spell(clipping, reader), np.empty(0)) if strokes else []
    text = " ".join("".join(symbol.label for symbol in number.symbols) for number in numbers)
    return LineAnswer(strip / np.float32(255), column_probabilities([strip], reader)[0], reader.sequence.labels, text)


def opener_of(picture: Any) -> Callable[..., Image.Image]:
    """A function of the longest side. A photo is decoded in full only if it is annotated."""
    if isinstance(picture, str | os.PathLike):
        return partial(open_picture, Path(picture))
    image = picture if isinstance(picture, Image.Image) else picture_from_array(picture)
    if not image.width * image.height:
        raise ValueError("the picture has no pixels")
    return partial(plain_picture, image)


def working_copy(opener: Callable[..., Image.Image]) -> Image.Image:
    """A long strip, such as a till roll, keeps as many pixels as a page does."""
    shrunk = opener(LONGEST_SIDE)
    width, length = sorted(shrunk.info["full_size"])
    if length <= max(LONGEST_SIDE, LONGEST_PAGE * width):
        return shrunk
    return opener(min(round(LONGEST_SIDE * math.sqrt(length / width / LONGEST_PAGE)), LONGEST_STRIP))


def _rows(page: Page, lines: list[list[Phrase]], reader: Model) -> list[list[Group]]:
    """The numbers of each line that has any."""
    if not page.is_crop:
        lines = upright(page, lines, reader)
    is_full = sum(len(phrase.strokes) for line in lines for phrase in line) > ALL_VIEWS_UP_TO and len(lines) > 1
    rows = []
    for line in lines:
        row = []
        for phrase in line:
            spellings = spell(cut_out(page.grey, phrase), reader, VIEWS[:FEW_VIEWS] if is_full else VIEWS)
            row += group(phrase, as_cut_out(spellings, page), grids.walls(page.is_rule, phrase))
        rows.append(row)
    return [row for row in rows if row]


def _is_named(symbol: Symbol) -> bool:
    """A classifier may know letters too."""
    return symbol.label in DIGITS + UNKNOWN


def _ink(symbol: Symbol, direction: complex) -> Array:
    points = symbol.stroke.points * direction
    box = Box.around(points)
    ink = np.zeros((box.height, box.width), np.float32)
    ink[(points.imag - box.top).astype(int), (points.real - box.left).astype(int)] = 1
    return ink


def _renamed(number: Group, classifier: Model) -> Group:
    named = [symbol for symbol in number.symbols if _is_named(symbol)]
    turn = math.degrees(cmath.phase(number.direction))
    answers = classified([_ink(symbol, number.direction) for symbol in named], turn, classifier)
    new = {old: Symbol(*answer, old.stroke, True) for old, answer in zip(named, answers, strict=True)}
    confidence = number.layout_confidence * math.prod(probability for _, probability in answers)
    return number._replace(symbols=[new.get(symbol, symbol) for symbol in number.symbols], confidence=confidence)
