"""Pictures with their labels, from a set of pictures or from a table of pixels."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.wording import listed
from fastmlp.data.dataset.rows import Dataset, Labelled, Note, tell
from fastmlp.data.dataset.tables import labelled_rows
from fastmlp.data.pictures import PictureSet, holds_pictures
from fastmlp.data.pictures.pixel_tables import label_column, pixel_values, without_ids
from fastmlp.data.tables import ReadOptions, Table, read_pieces, read_table
from fastmlp.data.targets import tidy_labels

Shape = tuple[int, ...]


def picture_dataset(source: str, test: Any, size: int | None, options: ReadOptions) -> Dataset:
    pictures = PictureSet(source, size)
    images, labels = pictures.read_labelled("train")
    rows = Labelled(images, [tidy_labels(labels)])
    if test is None and pictures.has_test:
        return _with_test(rows, _test_part(pictures, images.shape[1:]), pictures.notes)
    notes = list(pictures.notes)
    return _with_test(rows, test and labelled_pictures(os.fspath(test), images.shape[1:], options, notes.append), notes)


def pixel_dataset(
    table: Table, images: Array, label: str, large: str | None, test: Any, options: ReadOptions
) -> Dataset:
    """The table is a sample, if it comes with the path of `large` data. As bytes, all its pixels fit in memory."""
    notes = [f"Each row is read as a picture, with its label in column {label}. For a plain table, name the --task."]
    inputs = {column.name for column in without_ids(table)}
    ids = [column.name for column in table.columns if column.name not in inputs]
    if ids:
        notes.append(f"Left out (an id, and no pixel): {listed(ids)}.")
    tables = read_pieces(large, table.schema, table.names, options) if large else [table]
    rows = _pixel_rows(tables, label, images.shape[1:], notes.append)
    return _with_test(rows, test and labelled_pictures(os.fspath(test), images.shape[1:], options, notes.append), notes)


def labelled_pictures(
    source: str, shape: Shape, options: ReadOptions, note: Note, targets: Sequence[str] = ()
) -> Labelled:
    """The test pictures of a set, or its only ones, in a model's shape."""
    if holds_pictures(source):
        pictures = PictureSet(source)
        rows = _test_part(pictures, shape)
        tell(note, pictures.notes)
        return rows
    table = read_table(source, options)
    label = label_column(table, math.prod(shape))
    if label is None:
        raise ValueError(f"{source} has pixels but no column of labels")
    return _pixel_rows([table], table.find(targets[0]).name if targets else label, shape, note)


def unlabelled_pictures(
    source: str, shape: Shape, options: ReadOptions, note: Note
) -> tuple[Array, Table | None, list[Path] | None]:
    """Pictures to predict on, with the table or the files that they came from."""
    if holds_pictures(source):
        pictures = PictureSet(source)
        images, _, paths = pictures.read("test", shape)
        tell(note, pictures.notes)
        return images, None, paths
    table = read_table(source, options)
    tell(note, table.notes)
    return pixel_values(table, label_column(table, math.prod(shape))).reshape(-1, *shape), table, None


def size_in_words(images: Array) -> str:
    return "×".join(map(str, images.shape[1:]))


def _test_part(pictures: PictureSet, shape: Shape) -> Labelled:
    images, labels = pictures.read_labelled("test", shape)
    return Labelled(images, [labels])


def _with_test(rows: Labelled, held: Labelled | None, notes: list[str]) -> Dataset:
    if held is None:
        return Dataset(rows, notes=notes)
    if held.X[0].size != rows.X[0].size:
        sizes = f"{size_in_words(held.X)}, but the training pictures are {size_in_words(rows.X)}"
        raise ValueError(f"the test pictures are {sizes}")
    return Dataset(rows, notes=notes, test=lambda needed, note: iter([held]))


def _pixel_rows(tables: Iterable[Table], label: str, shape: Shape, note: Note) -> Labelled:
    images = []
    labels = []
    for piece in labelled_rows(tables, [label], "classification", note):
        images.append(pixel_values(piece.X, label).reshape(-1, *shape))
        labels.append(piece.y[0].astype(str))
    return Labelled(np.concatenate(images), [tidy_labels(np.concatenate(labels))])
