"""Data as a plain network learns from it, and the way back from that network to a model for the raw data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.data.pictures.pixel_tables import as_pictures
from fastmlp.data.pictures.sets import Look, PictureSet
from fastmlp.data.tables import Column, Table
from fastmlp.data.targets import Task, infer_task, target_values, tidy_labels
from fastmlp.estimators.image.classifier import ImageClassifier
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.estimators.tabular.models import TabularClassifier, TabularRegressor
from fastmlp.estimators.tabular.rows import Reading
from fastmlp.evaluation.scores import class_columns
from fastmlp.evaluation.splits import held_out_rows
from fastmlp.features.bins import fit_bins
from fastmlp.features.encoder import Encoder
from fastmlp.features.pixels import ImageSpec
from fastmlp.insight.drawing import enlarged_digits
from fastmlp.insight.models import take
from fastmlp.model import Classes, Member, Model, PixelInputs
from fastmlp.network import Network

MAX_CLASSES = 1000


@dataclass
class Rows:
    """As the user has them: X is pictures, a `Table` or points, and y is labels or numbers."""

    X: Any
    y: Array

    def take(self, rows: Array) -> "Rows":
        return Rows(take(self.X, rows), self.y[rows])


class Dataset:
    """`X` and `Y` are the `learned` rows for `fastmlp.train`, and `validation` is the `held` ones, if any.

    Classes become indices, and a number to predict is centred and scaled: it is output·scale + offset.
    """

    input_scale, scale, offset = 1.0, 1.0, 0.0

    def __init__(self, learned: Rows, held: Rows | None, classifies: bool) -> None:
        self.learned, self.classes = learned, np.unique(learned.y) if classifies else None
        if self.classes is not None and not 2 <= len(self.classes) <= MAX_CLASSES:
            raise ValueError(f"there must be from 2 to {MAX_CLASSES:,} classes, not {len(self.classes):,}")
        if held and self.classes is not None:
            held = held.take(np.flatnonzero(self.targets(held.y) >= 0))
        self.held = held if held and len(held.y) else None
        self.X, self.Y = self.inputs(learned.X), self.targets(learned.y)
        self.validation = (self.inputs(self.held.X), self.targets(self.held.y)) if self.held else None

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def inputs(self, X: Any) -> Inputs:
        return X.reshape(len(X), -1)

    def targets(self, y: Array) -> Array:
        return (y - self.offset) / self.scale if self.classes is None else class_columns(self.classes, y)

    def model(self, net: Network) -> Any:
        """What to save: it takes rows as they came, and answers with their labels."""
        return net


class PictureData(Dataset):
    def __init__(self, learned: Rows, held: Rows | None) -> None:
        self.shape = learned.X.shape[1:]
        if held and held.X.shape[1:] != self.shape:
            raise ValueError(f"the test pictures have the shape {held.X.shape[1:]}, and the others {self.shape}")
        self.input_scale = 1 / (max(float(learned.X.max()), -float(learned.X.min())) or 1.0)
        super().__init__(learned, held, classifies=True)

    def model(self, net: Network) -> ImageClassifier:
        return picture_model(net, np.asarray(self.classes), self.shape)


class TableData(Dataset):
    def __init__(self, learned: Rows, held: Rows | None, target: str, classifies: bool) -> None:
        self.target, self.encoder = target, Encoder.fit(learned.X.columns)
        if not self.encoder.used:
            raise ValueError("no column is left to learn from")
        self.no_bins = fit_bins(np.zeros((1, 0)), (), 0)
        if not classifies:
            self.offset, self.scale = float(learned.y.mean()), float(learned.y.std()) or 1.0
        super().__init__(learned, held, classifies)

    def inputs(self, X: Any) -> Inputs:
        """Of a table, or of an array with the same columns."""
        return self.encoder.encode(X if isinstance(X, Table) else with_numbers(self.learned.X, X)).inputs(self.no_bins)

    def model(self, net: Network) -> Any:
        group = Group(self.no_bins, [net], *np.full((self.outputs, 2), [self.scale, self.offset]).T)
        reading = Reading.of(self.learned.X, self.encoder, [] if self.classes is None else [self.classes])
        return (TabularRegressor if self.classes is None else TabularClassifier).of_group(group, reading, self.target)


def picture_model(net: Network, classes: Array, shape: tuple[int, ...]) -> ImageClassifier:
    model = ImageClassifier(hidden=net.sizes[1:-1])
    spec = ImageSpec.of_scale(shape, net.architecture.input_scale)
    model.model_ = Model(PixelInputs(spec), [Member([net])], Classes([classes], normalize=True))
    return model


def with_numbers(table: Table, values: Array) -> Table:
    """Other numbers in the same columns."""
    columns = [Column(each.name, each.kind, column) for each, column in zip(table.columns, values.T, strict=True)]
    return replace(table, columns=columns, positions=np.arange(len(values)))


def coordinates(X: Any) -> Array:
    """The numbers of a table, or of an array, as an array."""
    return np.column_stack([column.values for column in X.columns]) if isinstance(X, Table) else np.asarray(X)


def split(rows: Rows, contents: Array, classifies: bool) -> tuple[Rows, Rows]:
    held = held_out_rows(contents, rows.y if classifies else None, seed=0)
    return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))


def _split_pictures(images: Array, labels: Array) -> PictureData:
    learned, held = split(Rows(images, tidy_labels(labels)), images.reshape(len(images), -1), classifies=True)
    return PictureData(learned, held)


def digits() -> PictureData:
    """scikit-learn's digits, enlarged to MNIST's size."""
    return _split_pictures(*enlarged_digits())


def pictures(source: str | Path) -> PictureData:
    """A name, file or folder, as `fastmlp train` takes it. Without a test set of its own, a fifth is held out."""
    found = PictureSet(source)
    images, labels = found.read_labelled("train")
    if len(found.parts) < 2:
        return _split_pictures(images, labels)
    test = found.read_labelled("test", Look(images.shape[1:], float(images.max())))
    return PictureData(Rows(images, tidy_labels(labels)), Rows(*test))


def pixels(source: Table, target: str | None = None) -> PictureData | None:
    """None unless the table's rows are pictures."""
    found = as_pictures(source, target)
    if not found:
        return None
    labels, known = target_values(source, found[1], "classification")
    return _split_pictures(found[0][known], labels[known])


def table(
    source: Table, target: str, task: Task | None = None, *, drop: Sequence[str] = (), plane: Sequence[str] = ()
) -> TableData:
    """Learn `target` from the other columns, or from the rows that have both of the two in `plane`."""
    target, task = source.find(target).name, task or infer_task(source.find(target))
    y, known = target_values(source, target, task)
    aside = {target, *(source.find(name).name for name in drop)}
    columns = _axes(source, plane, target) if plane else [each for each in source.columns if each.name not in aside]
    rows = np.flatnonzero(np.all([known, *(~np.isnan(each.values) for each in columns if plane)], axis=0))
    if len(rows) < 2 or not columns:
        raise ValueError(f"training needs 2 rows with a value for {target!r}, and another column")
    kept, classifies = Rows(replace(source, columns=columns).take(rows), tidy_labels(y[rows])), task != "regression"
    seen = [kept.X.find(name).values for name in Encoder.fit(kept.X.columns).used]
    data = TableData(*split(kept, np.column_stack([np.zeros(len(rows)), *seen]), classifies), target, classifies)
    if plane and data.encoder.left_out:
        raise ValueError("the column {!r} is {}; choose another".format(*next(iter(data.encoder.left_out.items()))))
    return data


def _axes(source: Table, names: Sequence[str], target: str) -> list[Column]:
    columns = [source.find(name) for name in names]
    if len(columns) != 2 or len({target, *(column.name for column in columns)}) != 3:
        raise ValueError("choose three different columns: one for each axis, and one to predict")
    if others := [column for column in columns if column.kind != "number"]:
        raise ValueError(f"an axis needs numbers, but the column {others[0].name!r} holds {others[0].kind}")
    return columns
