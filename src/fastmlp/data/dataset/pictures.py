"""Pictures with their labels, from a set of pictures or from a table of pixels."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.dataset.rows import Dataset, Labelled, Note
from fastmlp.data.dataset.tables import labelled_rows
from fastmlp.data.pictures.pixel_tables import label_column, pixel_values
from fastmlp.data.pictures.sets import Look, PictureSet, holds_pictures
from fastmlp.data.tables import ReadOptions, Table, read_pieces, read_table
from fastmlp.data.targets import tidy_labels


def picture_dataset(source: str, test: Any, options: ReadOptions) -> Dataset:
    pictures = PictureSet(source)
    images, labels = pictures.read_labelled("train")
    if test is None and len(pictures.parts) == 2:
        test = source
    return _with_test(Labelled(images, [tidy_labels(labels)]), [], test, options)


def pixel_dataset(
    table: Table, images: Array, label: str, large: str | None, test: Any, options: ReadOptions
) -> Dataset:
    """The table is a sample, if it comes with the path of `large` data. As bytes, all its pixels fit in memory."""
    notes = [f"Each row is read as a picture, with its label in column {label}. For a plain table, name the --task."]
    tables = read_pieces(large, table.schema, table.names, options) if large else [table]
    return _with_test(_pixel_rows(tables, label, images.shape[1:], notes.append), notes, test, options)


def labelled_pictures(
    source: str, look: Look, options: ReadOptions, note: Note, targets: Sequence[str] = ()
) -> Labelled:
    """The test pictures of a set, or its only ones, as a model takes them."""
    if holds_pictures(source):
        images, labels = PictureSet(source).read_labelled("test", look)
        return Labelled(images, [labels])
    table = read_table(source, options)
    label = label_column(table, math.prod(look.shape))
    if label is None:
        raise ValueError(f"{source} has pixels but no column of labels")
    return _pixel_rows([table], table.find(targets[0]).name if targets else label, look.shape, note)


def size_in_words(images: Array) -> str:
    return "×".join(map(str, images.shape[1:]))


def _with_test(rows: Labelled, notes: list[str], test: Any, options: ReadOptions) -> Dataset:
    if test is None:
        return Dataset(rows, notes=notes)
    held = labelled_pictures(os.fspath(test), Look(rows.X.shape[1:], float(rows.X.max())), options, notes.append)
    if held.X[0].size != rows.X[0].size:
        sizes = f"{size_in_words(held.X)}, but the training pictures are {size_in_words(rows.X)}"
        raise ValueError(f"the test pictures are {sizes}")
    return Dataset(rows, notes=notes, test=lambda needed, note: iter([held]))


def _pixel_rows(tables: Iterable[Table], label: str, shape: tuple[int, ...], note: Note) -> Labelled:
    images = []
    labels = []
    for piece in labelled_rows(tables, [label], "classification", note):
        images.append(pixel_values(piece.X, label).reshape(-1, *shape))
        labels.append(piece.y[0].astype(str))
    return Labelled(np.concatenate(images), [tidy_labels(np.concatenate(labels))])
