"""Data as one plain network learns from it, and the way back from that network to a model of the raw data.

Examples
--------
>>> from fastmlp.data.dataset import open_dataset
>>> data = prepare(open_dataset("digits"))
>>> data.X.shape, data.outputs
((1438, 64), 10)
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastmlp.core import Array, Inputs
from fastmlp.core.wording import counted, listed
from fastmlp.data.dataset import Dataset, Labelled
from fastmlp.data.tables import Column, Table
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.explanations import with_reference
from fastmlp.evaluation.hashes import row_hashes
from fastmlp.evaluation.intervals import with_intervals
from fastmlp.evaluation.record import TrainingRecord
from fastmlp.evaluation.sketch import Sketch
from fastmlp.evaluation.tally import baseline_of
from fastmlp.features.encoder import Encoder
from fastmlp.features.pixels import ImageSpec
from fastmlp.insight.drawing import enlarged_digits
from fastmlp.model import Classes, Member, Model, ModelInputs, Numbers, PixelInputs, TableInputs
from fastmlp.network import Network
from fastmlp.workflow import HoldOut, hold_out

MAX_CLASSES = 1000
REFERENCE_ROWS = 2000
ONLY_TRAIN = "Only `fastmlp train` learns from free text and rare values."


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`X` and `Y` are the `learned` rows for `fastmlp.train`, and `validation` is the first split of the `held` ones.

    Classes become indices. A number to predict is output·scale + offset.
    """

    inputs: ModelInputs
    learned: Labelled
    classifies: bool
    held: dict[str, Labelled] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)  # what the score on each split answers
    notes: Sequence[str] = ()
    targets: Sequence[str] = ()
    kind: str = "Model"  # what `fastmlp.load` makes of its model's file
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        if self.classes is not None and not 2 <= len(self.classes) <= MAX_CLASSES:
            raise ValueError(f"there must be from 2 to {MAX_CLASSES:,} classes, not {len(self.classes):,}")

    @cached_property
    def classes(self) -> Array | None:
        return np.unique(self.learned.y[0]) if self.classifies else None

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    @property
    def spec(self) -> ImageSpec | None:
        """Of pictures."""
        return self.inputs.spec if isinstance(self.inputs, PixelInputs) else None

    @property
    def used(self) -> list[str]:
        """Of a table, the columns that the network reads."""
        return self.inputs.used if isinstance(self.inputs, TableInputs) else []

    @property
    def nbytes(self) -> int:
        """About as much memory as it holds: the rows as they came, and encoded."""
        rows = len(self.learned) + sum(map(len, self.held.values()))
        encoded: int = (self.X if isinstance(self.X, np.ndarray) else self.X.data).nbytes
        return 3 * encoded * rows // len(self.learned)

    @property
    def input_scale(self) -> float:
        return self.spec.input_scale if self.spec else 1.0

    @cached_property
    def X(self) -> Inputs:
        return self.encoded(self.learned.X)

    @cached_property
    def Y(self) -> Array:
        return self.encoded_targets(self.learned.y[0])

    @cached_property
    def validation_rows(self) -> Labelled | None:
        """Without those of a class that was never learned, as they have no cost."""
        rows = next(iter(self.held.values()), None)
        if rows and self.classes is not None:
            rows = of_classes(self.classes, rows)
        return rows or None

    @cached_property
    def validation(self) -> tuple[Inputs, Array] | None:
        rows = self.validation_rows
        return (self.encoded(rows.X), self.encoded_targets(rows.y[0])) if rows else None

    def encoded(self, X: Any) -> Inputs:
        return self.inputs.network_inputs(self.inputs.read(X), Member([]))

    def encoded_targets(self, y: Array) -> Array:
        return (y - self.offset) / self.scale if self.classes is None else class_indices(self.classes, y)

    def model(self, net: Network) -> Model:
        """What to save. Like one of `fastmlp train`, it knows its training data, and gives reasons and intervals."""
        model = self.plain_model(net)
        sketch = Sketch()
        sketch.add(row_hashes(self.learned.X, self.used))
        model = TrainingRecord(baseline_of(model.head, self.learned.y), sketch).added_to(model)
        table = model.table
        if not table:
            return model
        model = with_reference(model, self.learned.X.take(some_rows(len(self.learned), REFERENCE_ROWS)))
        held = self.validation_rows
        if self.classifies or not held:
            return model
        (predicted,) = model.unchecked_answers(held.X)
        return with_intervals(model, table.encoder.encode(held.X), predicted[:, None], held.y[0][:, None])

    def plain_model(self, net: Network) -> Model:
        """It takes rows as they came, and answers with their labels."""
        if self.classes is None:
            member = Member([net], scale=np.array([self.scale]), offset=np.array([self.offset]))
            return Model(self.inputs, [member], Numbers(targets=self.targets), self.kind)
        has_sigmoids = net.architecture.activations[-1].name == "sigmoid"
        return Model(
            self.inputs, [Member([net])], Classes([self.classes], has_sigmoids, targets=self.targets), self.kind
        )


def prepare(dataset: Dataset, plane: Sequence[str] = ()) -> TrainingData:
    """Split as `fastmlp train` splits. With `plane`, only those two columns of a table are learned from."""
    if plane:
        return _on_plane(dataset, plane)
    split = hold_out(dataset)
    if dataset.table is None:
        inputs = PixelInputs(ImageSpec.learn(split.learned.X))
        data = TrainingData(inputs, split.learned, classifies=True, kind="ImageClassifier")
    else:
        data = _of_table(dataset, split.learned, _plain_encoder(split))
    notes = list(split.notes)
    unused = [name for name in split.used if name not in data.used]
    if unused:
        notes.append(f"{ONLY_TRAIN} Left out here: {listed(unused)}.")
    questions = {name: _question(split, name) for name in split.held}
    return replace(data, held=split.held, questions=questions, notes=notes)


def _plain_encoder(split: HoldOut) -> Encoder:
    try:
        return Encoder.fit(split.learned.X.columns)
    except ValueError:  # `hold_out` has refused a table that the command cannot learn from either
        raise ValueError(f"{ONLY_TRAIN} This table has nothing else: {listed(split.used)}.") from None


def _question(split: HoldOut, name: str) -> str:
    column = split.column(name)
    return split.question(name) + (f" The split is by {column}." if column else "")


def large_digits() -> TrainingData:
    """scikit-learn's digits, enlarged to MNIST's size."""
    pictures, labels = enlarged_digits()
    return prepare(Dataset(Labelled(pictures, [labels])))


def _of_table(dataset: Dataset, learned: Labelled, encoder: Encoder) -> TrainingData:
    inputs = TableInputs(encoder, learned.X.schema, [column.name for column in learned.X.columns])
    data = TrainingData(inputs, learned, dataset.classifies, targets=dataset.targets, kind="TabularClassifier")
    if dataset.classifies:
        return data
    (y,) = learned.y
    return replace(data, kind="TabularRegressor", scale=float(y.std()) or 1.0, offset=float(y.mean()))


def _on_plane(dataset: Dataset, names: Sequence[str]) -> TrainingData:
    """The rows are split before the other columns go. Two alone would make most rows look like copies of others."""
    names = _axes(dataset, names)
    split = hold_out(dataset, time="none", group="none")

    def projected(rows: Labelled) -> Labelled:
        table = replace(rows.X, columns=[rows.X.find(name) for name in names])
        return replace(rows, X=table).take(np.flatnonzero(~np.isnan(coordinates(table)).any(axis=1)))

    learned = projected(split.learned)
    if len(learned) < 2:
        raise ValueError(f"fewer than 2 rows have both {names[0]!r} and {names[1]!r}")
    encoder = Encoder.fit(learned.X.columns)
    for name, reason in encoder.left_out.items():
        raise ValueError(f"the column {name!r} is {reason}; choose another")
    notes = list(dataset.notes)
    missing = len(dataset.rows) - len(projected(dataset.rows))
    if missing:
        notes.append(f"{counted(missing, 'row lacks', 'rows lack')} {names[0]} or {names[1]}, and cannot be placed.")
    held = {name: projected(rows) for name, rows in split.held.items()}
    return replace(_of_table(dataset, learned, encoder), held=held, notes=notes)


def _axes(dataset: Dataset, names: Sequence[str]) -> list[str]:
    if dataset.table is None:
        raise ValueError("pictures have no two columns to draw")
    columns = [dataset.table.find(name) for name in names]
    if len(columns) != 2 or len({*dataset.targets, *(column.name for column in columns)}) != 3:
        raise ValueError("choose three different columns: one for each axis, and one to predict")
    for column in columns:
        if column.kind != "number":
            raise ValueError(f"an axis needs numbers, but the column {column.name!r} holds {column.kind}")
    return [column.name for column in columns]


def of_classes(classes: Array, rows: Labelled) -> Labelled:
    """Without the rows of any other class."""
    return rows.take(np.flatnonzero(class_indices(classes, rows.y[0]) >= 0))


def with_numbers(like: Any, values: Array) -> Any:
    """Other numbers in the same columns, as a table if `like` is one."""
    if not isinstance(like, Table):
        return values
    columns = [Column(each.name, each.kind, column) for each, column in zip(like.columns, values.T, strict=True)]
    return replace(like, columns=columns, positions=np.arange(len(values)))


def coordinates(X: Any) -> Array:
    """The numbers of a table, or of an array, as an array."""
    return np.column_stack([column.values for column in X.columns]) if isinstance(X, Table) else np.asarray(X)


def some_rows(rows: int, most: int) -> Array:
    """The same random ones every time, in their own order."""
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
