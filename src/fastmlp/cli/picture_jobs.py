"""Pictures, for the commands."""

import math
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli.jobs import Job, Labelled, TableOptions
from fastmlp.cli.output import say
from fastmlp.core.arrays import Array
from fastmlp.data.pictures.pixel_tables import label_column, pixel_values
from fastmlp.data.pictures.sets import Look, PictureSet, holds_pictures
from fastmlp.data.tables import Table, read_pieces, read_table
from fastmlp.data.targets import target_values, tidy_labels


def from_set(source: str, test: str | None, options: TableOptions, settings: dict[str, Any]) -> Job:
    pictures = PictureSet(source)
    images, labels = pictures.read_labelled("train")
    has_own_test = len(pictures.parts) == 2
    return _job(Labelled(images, [tidy_labels(labels)]), test or (source if has_own_test else None), options, settings)


def from_table(
    table: Table,
    images: Array,
    label: str,
    large: str | None,
    test: str | None,
    options: TableOptions,
    settings: dict[str, Any],
) -> Job:
    """The table is a sample, if it comes with the name of `large` data. As bytes, all its pixels fit in memory."""
    say(f"Each row is read as a picture, with its label in column {label}. For a plain table, name the --task.")
    if not large:
        return _job(_with_labels(table, images, label), test, options, settings)
    pieces = read_pieces(large, table.schema, table.names, options.reading)
    parts = [_with_labels(each, pixel_values(each, label).reshape(-1, *images.shape[1:]), label) for each in pieces]
    labels = tidy_labels(np.concatenate([part.y[0].astype(str) for part in parts]))
    return _job(Labelled(np.concatenate([part.X for part in parts]), [labels]), test, options, settings)


def _job(data: Labelled, test: str | None, options: TableOptions, settings: dict[str, Any]) -> Job:
    shape = data.X.shape[1:]
    held = labelled(test, Look(shape, float(data.X.max())), options) if test else None
    if held and held.X[0].size != data.X[0].size:
        raise ValueError(f"the test pictures are {_size(held.X)}, but the training pictures are {_size(data.X)}")
    say(f"{data.rows:,} pictures of {_size(data.X)} in {len(np.unique(data.y[0]))} classes.")
    model = fastmlp.ImageClassifier(**settings)
    return Job(model, [], data, (lambda: [held]) if held else None, lambda: data.X.reshape(data.rows, -1))


def look_of(model: Any) -> Look:
    return Look(model.image_shape_, 1 / model.network_.architecture.input_scale)


def labelled(source: str, look: Look, options: TableOptions) -> Labelled:
    if holds_pictures(source):
        images, labels = PictureSet(source).read_labelled("test", look)
        return Labelled(images, [labels])
    table, images, label = pixel_table(source, look, options)
    if label is None:
        raise ValueError(f"{source} has pixels but no column of labels")
    return _with_labels(table, images, label)


def pixel_table(source: str, look: Look, options: TableOptions) -> tuple[Table, Array, str | None]:
    table = read_table(source, options.reading)
    label = label_column(table, math.prod(look.shape))
    label = table.find(options.targets[0]).name if label and options.targets else label
    return table, pixel_values(table, label).reshape(-1, *look.shape), label


def _with_labels(table: Table, images: Array, label: str) -> Labelled:
    labels, known = target_values(table, label, "classification")
    if not known.all():
        say(f"{np.count_nonzero(~known):,} rows have no label and are left out.")
    return Labelled(images[known], [tidy_labels(labels[known])])


def _size(images: Array) -> str:
    return "×".join(map(str, images.shape[1:]))
