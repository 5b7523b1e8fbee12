"""Folders of labelled lines, and adapting a reader to one with a score that can be trusted."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastmlp.data.pictures.suffixes import FILE_SUFFIXES
from fastmlp.data.tables import Column, ReadOptions
from fastmlp.data.tables.folders import naming
from fastmlp.data.tables.formats.files import file_tables
from fastmlp.data.tables.reading import PIECE_MEMORY
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.typing.raw import joined_tables
from fastmlp.handwriting.adapting import LOG, adapt_reader, has_no_signs, symbols_of, usual_epochs
from fastmlp.handwriting.models import open_reader
from fastmlp.handwriting.reader import read
from fastmlp.model import Model

LABELS_FILE = "labels.csv"
MIN_TO_HOLD_OUT = 25  # lines
HELD_OUT = 1 / 5
REFIT = 1 / 4  # of the epochs and the time


class LabelledLines(NamedTuple):
    """Pictures of lines, and their texts.

    Parameters
    ----------
    pictures : their paths.
    labels : the text of each.
    file : the table that they came from.

    Examples
    --------
    >>> LabelledLines([Path("a.png")], ["007"], Path("labels.csv")).labels
    ['007']
    """

    pictures: list[Path]
    labels: list[str]
    file: Path

    def take(self, indices: list[int]) -> "LabelledLines":
        """Some of them."""
        return LabelledLines([self.pictures[at] for at in indices], [self.labels[at] for at in indices], self.file)

    def share_right(self, reader: Model) -> float:
        """Of the lines that are read with no mistake. Spaces never count, and signs only if some label has one."""
        texts = [symbols_of(read(picture, reader).text) for picture in self.pictures]
        if has_no_signs(self.labels):
            texts = ["".join(filter(str.isdigit, text)) for text in texts]
        return float(np.mean([text == symbols_of(label) for text, label in zip(texts, self.labels, strict=True)]))


def read_labels(path: str | os.PathLike[str], target: str | None = None) -> LabelledLines:
    r"""Read a table that has a column of picture files, and a column with the text of each.

    Parameters
    ----------
    path : the table, or a folder that holds it as labels.csv. The pictures' paths start from the table's folder.
    target : the name of the texts' column, if there are more than two columns.

    Returns
    -------
    The `LabelledLines`. The labels are as they were typed, with their leading zeros.

    Examples
    --------
    >>> Path("a.png").touch()
    >>> _ = Path("labels.csv").write_text("file,text\na.png,007.50\n")
    >>> read_labels(".").labels
    ['007.50']
    """
    file = Path(path, LABELS_FILE) if Path(path).is_dir() else Path(path)
    if not file.exists():
        raise ValueError(f"{file} is missing: it should list each picture's file, and the text in it")
    columns = _columns_as_text(file)
    files = [name for name, cells in columns.items() if any(map(_is_picture, cells))]
    texts = [name for name in columns if name not in files[:1] and target in (None, name)]
    if not files:
        raise ValueError(f"{file} has no column of picture files, such as line1.png")
    if len(texts) != 1:
        raise ValueError(f"name the column of {file} that holds the texts, with --target; it has {', '.join(columns)}")
    lines = LabelledLines(
        [file.parent / name.replace("\\", "/") for name in columns[files[0]]], columns[texts[0]], file
    )
    for picture, label in zip(lines.pictures, lines.labels, strict=True):
        if not picture.is_file():
            raise ValueError(f"{file} lists {picture}, which is no file")
        if not label:
            raise ValueError(f"{file} gives no text for {picture}")
    return lines


def _columns_as_text(file: Path) -> dict[str, list[str]]:
    """The first row is the header, unless it names a picture."""
    with naming(file):  # untyped, as typing would turn 6.0 into 6
        raw = joined_tables(list(file_tables(file, ReadRequest(ReadOptions(header=False), PIECE_MEMORY))))
    columns = {name: _cells(cells.words) for name, cells in zip(raw.names, raw.cells, strict=True)}
    if any(_is_picture(cell) for cells in columns.values() for cell in cells[:1]):
        return columns
    return {cells[0]: cells[1:] for cells in columns.values() if cells}


def _cells(column: Column) -> list[str]:
    return [column.levels[code].strip() if code >= 0 else "" for code in column.values]


def _is_picture(name: str) -> bool:
    return Path(name).suffix.lower() in FILE_SUFFIXES


def adapt_and_score(
    lines: LabelledLines,
    test: LabelledLines | None = None,
    *,
    epochs: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    note: Callable[[str], None] = LOG.warning,
) -> Model:
    """What `fastmlp train --task reading` does: adapt the shipped reader, and score it on lines that it has not seen.

    Parameters
    ----------
    lines : to learn from. Without `test`, a fifth of 25 or more is held out for the score, and learned afterwards.
    test : to score on.
    epochs, time_limit, seed, note : as in `adapt_reader`.

    Returns
    -------
    The reader. Its `metadata["reading"]` counts the "lines" and the "scored" ones, and has the shares of those that
    were right "before" and "after", or None.

    Examples
    --------
    >>> from PIL import Image, ImageDraw
    >>> picture = Image.new("L", (120, 50), "white")
    >>> ImageDraw.Draw(picture).text((10, 0), "204", font_size=40)
    >>> picture.save("a.png")
    >>> adapt_and_score(LabelledLines([Path("a.png")], ["204"], Path()), epochs=2).metadata["reading"]
    {'lines': 1, 'scored': 0, 'before': None, 'after': None}
    """
    count = len(lines.labels)
    epochs = epochs or usual_epochs(count)
    first = lines
    if test is None and count >= MIN_TO_HOLD_OUT:
        order = np.random.default_rng(seed).permutation(count).tolist()
        test = lines.take(order[: int(HELD_OUT * count)])
        first = lines.take(order[int(HELD_OUT * count) :])
    limit = time_limit and time_limit * (1 if first is lines else 1 - REFIT)
    told = note if first is lines else lambda message: None  # the refit sees every line, and tells of them then
    reader = adapt_reader(first.pictures, first.labels, epochs=epochs, time_limit=limit, seed=seed, note=told)
    scores = {
        "lines": count,
        "scored": len(test.labels) if test else 0,
        "before": test and test.share_right(open_reader()),
        "after": test and test.share_right(reader),
    }
    if first is not lines:
        epochs = max(round(REFIT * epochs), 1)
        limit = time_limit and REFIT * time_limit
        reader = adapt_reader(*lines[:2], model=reader, epochs=epochs, time_limit=limit, seed=seed, note=note)
    return reader.with_metadata(reading=scores)
