"""Teach a reader one's own labelled lines, with no positions given."""

import logging
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.formulas.optimizers import AdamW
from fastmlp.handwriting.lessons import paper
from fastmlp.handwriting.lessons.composing import compose
from fastmlp.handwriting.lessons.glyphs import Glyphs, Rng
from fastmlp.handwriting.locating import locate
from fastmlp.handwriting.marks import resized
from fastmlp.handwriting.models import ReaderSource, open_reader, reader_of
from fastmlp.handwriting.reader import opener_of, working_copy
from fastmlp.handwriting.spelling import spell
from fastmlp.handwriting.strips import DIGITS, HEIGHT, STRIDE, SYMBOLS, UNKNOWN, Clipping, View, cut_out
from fastmlp.model import Model
from fastmlp.network import Network
from fastmlp.training.train import train

LOG = logging.getLogger("fastmlp")
EPOCHS = 200
USUAL_SHOWINGS = 20_000  # of lines, unless the epochs are given: more lines get fewer epochs
MAX_SHOWINGS = 200_000  # which are all made before training starts, and take about 2 GB
BATCH_SIZE = 16
RATE = 1e-3
REHEARSED = 0.2  # the share of composed lines, which keep alive what the user's lines lack
VARIANTS = 30
LONGEST_LINE = 40  # heights
PARTS_OF_DIGITS = "/+?"  # what a digit may be taken for


class _Lesson(NamedTuple):
    clipping: Clipping
    classes: list[int]


def adapt_reader(
    pictures: Sequence[Any],
    labels: Sequence[str],
    *,
    model: ReaderSource = None,
    epochs: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    note: Callable[[str], None] = LOG.warning,
) -> Model:
    """Train a copy of a reader further, on pictures that each show one line.

    Parameters
    ----------
    pictures : each as in `read`.
    labels : the text of each. If none has a sign, such as a point, the reader goes on reading the signs as before.
    model : the reader to start from, or its path. By default the shipped one.
    epochs : how often each line is shown, a little changed each time. By default 200, or fewer for many lines.
    time_limit : the most seconds to train for.
    seed : the same seed gives the same reader, unless the time limit ends the run.
    note : is told of each picture that cannot be used.

    Returns
    -------
    A `Model` for `read` and `save`.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> picture = Image.new("L", (120, 50), "white")
    >>> ImageDraw.Draw(picture).text((10, 0), "204", font_size=40)
    >>> adapt_reader([picture], ["204"], epochs=2).head.TYPE
    'sequence'
    """
    reader = open_reader(model)
    if reader.sequence is None:
        raise ValueError("only a reader of lines can be adapted, not a classifier of single digits")
    if epochs is not None and checks.whole_number("epochs", epochs) * len(labels) > MAX_SHOWINGS:
        raise ValueError(f"{epochs:,} epochs of {len(labels):,} lines pass the limit of {MAX_SHOWINGS:,} lines in all")
    lessons = _lessons(pictures, labels, reader, note)
    epochs = epochs or usual_epochs(len(lessons))
    rng = np.random.default_rng(seed)
    strips, classes = _rows(rng, lessons, epochs)
    net = Network.from_architecture(reader.network.architecture, reader.network.variables)
    history = train(
        net,
        strips,
        classes,
        optimizer=AdamW(RATE, beta2=0.98, weight_decay=0.05),
        batch_size=BATCH_SIZE,
        epochs=1,
        time_limit=time_limit,
        schedule="one_cycle",
        precision="auto",
        seed=seed,
    )
    return replace(reader_of(net), history=history)


def usual_epochs(lines: int) -> int:
    return max(min(EPOCHS, USUAL_SHOWINGS // max(lines, 1)), 2)


def symbols_of(label: str) -> str:
    """Without spaces, and with ? for whatever the reader has no class for."""
    plain = "".join(label.split()).replace("\N{MINUS SIGN}", "-").replace("\N{MIDDLE DOT}", ".")
    return "".join(symbol if symbol in SYMBOLS else UNKNOWN for symbol in plain)


def has_no_signs(labels: Sequence[str]) -> bool:
    return all(symbol in DIGITS for label in labels for symbol in symbols_of(label))


def _lessons(
    pictures: Sequence[Any], labels: Sequence[str], reader: Model, note: Callable[[str], None]
) -> list[_Lesson]:
    if len(pictures) != len(labels):
        raise ValueError(f"there are {len(pictures):,} pictures but {len(labels):,} labels")
    if not all(isinstance(label, str) for label in labels):
        raise ValueError("the labels must be texts, as a number would lose its leading zeros")
    adds_signs = has_no_signs(labels)
    lessons = []
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        clipping = _line_in(picture)
        text = symbols_of(label)
        name = picture if isinstance(picture, str | os.PathLike) else f"picture {index}"
        if clipping is None:
            note(f"Not used: {name} does not show one line of writing, at most {LONGEST_LINE} times as long as high.")
        elif 2 * len(text) > clipping.strip(View()).shape[1] // STRIDE + 1:
            note(f"Not used: the label of {name} is too long for its writing.")
        else:
            text = _with_signs(text, clipping, reader) if adds_signs else text
            lessons.append(_Lesson(clipping, [SYMBOLS.index(symbol) + 1 for symbol in text]))
    if not lessons:
        raise ValueError("there is no labelled line to learn from")
    return lessons


def _line_in(picture: Any) -> Clipping | None:
    page, lines = locate(working_copy(opener_of(picture)))
    if len(lines) != 1:
        return None
    (phrases,) = lines
    top = min(each.top for each in phrases)
    bottom = max(each.bottom for each in phrases)
    whole = phrases[0]._replace(top=top, right=phrases[-1].right, bottom=bottom)
    return cut_out(page.grey, whole) if whole.right - whole.left <= LONGEST_LINE * whole.height else None


def _with_signs(digits: str, clipping: Clipping, reader: Model) -> str:
    """The label with the signs that the reader sees, which it would otherwise learn to pass over."""
    texts = [each.text for each in spell(clipping, reader)]
    for text in texts:
        if "".join(filter(str.isdigit, text)) == digits:
            return text
    seen = [symbol for symbol in texts[0] if symbol not in PARTS_OF_DIGITS]
    count = sum(map(str.isdigit, seen))
    symbols = list(digits)
    for index, symbol in reversed(list(enumerate(seen))):
        if not symbol.isdigit():
            before = sum(map(str.isdigit, seen[:index]))
            symbols.insert(round(before * len(digits) / max(count, 1)), symbol)
    return "".join(symbols)


def _rows(rng: Rng, lessons: list[_Lesson], epochs: int) -> tuple[Array, list[list[int]]]:
    """Rows of one width, each with as many lines side by side as fit."""
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(epochs)])
    shown = [(_varied(rng, lessons[index]), lessons[index].classes) for index in order]
    count = math.ceil(REHEARSED * sum(strip.shape[1] for strip, _ in shown) / paper.WIDTH)
    composed = compose(rng, Glyphs(rng, VARIANTS), count)
    shown += [(strip, row[row > 0].tolist()) for strip, row in zip(composed.strips, composed.labels, strict=True)]
    width = max(2 * paper.WIDTH, *(strip.shape[1] for strip, _ in shown)) + STRIDE
    rows = [np.zeros((HEIGHT, width), np.uint8)]
    classes: list[list[int]] = [[]]
    left = 0
    for index in rng.permutation(len(shown)):
        strip, own = shown[index]
        if left + strip.shape[1] >= width:
            rows.append(np.zeros((HEIGHT, width), np.uint8))
            classes.append([])
            left = 0
        rows[-1][:, left : left + strip.shape[1]] = strip
        classes[-1] += own
        left += strip.shape[1] + STRIDE
    return np.array(rows), classes


def _varied(rng: Rng, lesson: _Lesson) -> Array:
    """At another size and slant, warped, and with another pen."""
    view = View(rng.uniform(17, 27), float(np.exp(rng.normal(0, 0.18))), rng.normal(0, 1.2), rng.normal(0, 0.2))
    strip = lesson.clipping.strip(view)
    if strip.shape[1] < 2 * STRIDE * len(lesson.classes):
        strip = resized(strip, (HEIGHT, 2 * STRIDE * len(lesson.classes)))
    knots = rng.normal(0, rng.uniform(0.4, 1.7), (2, 4, strip.shape[1] // 9 + 2))
    places = np.indices(strip.shape) + [resized(each, strip.shape) for each in knots]
    warped = ndimage.map_coordinates(strip / np.float32(255), places, order=1)
    shade = warped ** float(np.exp(rng.normal(0, 0.25))) * rng.uniform(0.85, 1.25)
    return np.asarray(255 * shade.clip(0, 1), np.uint8)
