"""A table that is too large for memory, encoded once into a temporary file that training maps.

The file has no name, or is deleted as it is closed, so no way of ending the process leaves it behind.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Column
from fastmlp.data.targets import class_indices, tidy_labels
from fastmlp.estimators.tabular.preparation import (
    Prepared,
    RowEncoding,
    TableDescription,
    TableSettings,
    learned_rows,
    prepared,
    table_of,
)
from fastmlp.estimators.tabular.rows import TrainingRows
from fastmlp.estimators.tabular.targets import MAX_CLASSES
from fastmlp.training import digest

RELABELLED_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class CachedRows:
    """Encoded rows on disk, which a table estimator's `fit` takes in place of X, with None for y.

    Parameters
    ----------
    description : the encoder and the classes.
    rows : mapped from a temporary file, which goes when they do.
    records : the same rows, as the file has them.

    Returns
    -------
    The result of `cache_rows`.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> from fastmlp.data.tables import table_from_frame
    >>> piece = Labelled(table_from_frame([[1.0], [2.0], [3.0]]), [np.array([2.0, 4.0, 6.0])])
    >>> cache_rows(TabularRegressor(), piece, lambda: [piece, piece]).size
    6
    """

    description: TableDescription
    rows: TrainingRows
    records: Array

    @property
    def size(self) -> int:
        return self.rows.size

    def prepared(self, settings: TableSettings) -> Prepared:
        return prepared(self.description, self.rows, settings)

    def digest(self) -> str:
        return digest(self.records, *self.description.classes)


def cache_rows(
    estimator: BaseEstimator, sample: Labelled, pieces: Callable[[], Iterable[Labelled]], supervised: bool = True
) -> CachedRows:
    """Encode data that is too large for memory into a temporary file, to train on.

    Parameters
    ----------
    estimator : the `TabularClassifier` or `TabularRegressor` that is to be fitted.
    sample : rows from all over the data, which decide how the columns are read.
    pieces : gives all the rows, piece by piece. It is called a second time if the table has text or many levels, as
        their statistics are learned from as many rows as memory allows.
    supervised : whether the encoder may learn from the target, as such statistics do.

    Returns
    -------
    `CachedRows`, for the estimator's `fit`.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> from fastmlp.data.tables import table_from_frame
    >>> piece = Labelled(table_from_frame([[1.0], [2.0], [3.0]]), [np.array([2.0, 4.0, 6.0])])
    >>> model = TabularRegressor("fast", epochs=2)
    >>> model.fit(cache_rows(model, piece, lambda: [piece, piece]), None).n_features_in_
    1
    """
    settings = TableSettings.of(estimator.get_params(), is_classifier(estimator))
    if not supervised:
        settings = replace(settings, preset=settings.preset._replace(supervised=False))
    encoding = _row_encoding(sample, pieces, settings)
    labels = [_LabelsMet() for _ in sample.y]
    with tempfile.TemporaryFile() as file:
        for number, piece in enumerate(_weighty(pieces())):
            if settings.classifies:
                targets = [met.codes(y) for met, y in zip(labels, piece.y, strict=True)]
            else:
                targets = [np.column_stack(piece.y).astype(np.float64)]
            rows = encoding.encode(piece, targets, number)
            records = _records(rows)
            _write(file, records)
        if not file.tell():
            raise ValueError("no row to learn from has a weight above 0")
        mapped = np.asarray(np.memmap(file, records.dtype, "r+"))
    rows = rows.with_arrays([mapped[name] for name in records.dtype.names or ()])
    classes = list(map(_LabelsMet.sort, labels, rows.targets)) if settings.classifies else []
    return CachedRows(encoding.description._replace(classes=classes), rows, mapped)


def _row_encoding(sample: Labelled, pieces: Callable[[], Iterable[Labelled]], settings: TableSettings) -> RowEncoding:
    sample = next(_weighty([sample]), sample)
    encoding = RowEncoding(sample, settings)
    found = settings.survey(sample.X)
    wanted = learned_rows(sample.X, found)
    if not len(encoding.description.encoder.offsets) or wanted < 2 * len(sample):
        return encoding
    names = [column.name for column in sample.X.columns if column.name in found.kinds]
    larger = RowEncoding(_drawn(_weighty(pieces()), names, wanted), settings)
    encoder = larger.description.encoder
    encoder = replace(encoder, left_out=found.left_out | encoder.left_out)
    larger.description = larger.description._replace(
        encoder=encoder, schema=sample.X.schema, names=encoding.description.names
    )
    return larger


def _weighty(pieces: Iterable[Labelled]) -> Iterator[Labelled]:
    for piece in pieces:
        if piece.weights is not None and not piece.weights.all():
            piece = piece.take(np.flatnonzero(piece.weights))
        if len(piece):
            yield piece


def _drawn(pieces: Iterable[Labelled], names: list[str], wanted: int) -> Labelled:
    """Each row draws a lot, and those with the lowest are kept, with these columns."""
    rng = np.random.default_rng(0)
    kept: list[Labelled] = []
    lots: list[Array] = []
    limit = 1.0
    for piece in pieces:
        own = rng.random(len(piece))
        kept.append(_stacked([piece.take(np.flatnonzero(own < limit))], names))
        lots.append(own[own < limit])
        if sum(map(len, lots)) > 1.25 * wanted:
            limit = np.partition(np.concatenate(lots), wanted)[wanted]
            kept = [
                _stacked([rows.take(np.flatnonzero(each < limit))], names)
                for rows, each in zip(kept, lots, strict=True)
            ]
            lots = [each[each < limit] for each in lots]
    return _stacked(kept, names)


def _stacked(parts: list[Labelled], names: list[str]) -> Labelled:
    """The parts' rows in one table, which holds on to nothing else of theirs."""
    columns = [_stacked_column([part.X.find(name) for part in parts]) for name in names]
    table = table_of(columns, parts[0].X.schema)
    y = [np.concatenate(same) for same in zip(*(part.y for part in parts), strict=True)]
    y = [each.astype(str) if each.dtype == object else each for each in y]  # labels may be numbers in some pieces
    extras = zip(*((part.weights, part.groups, part.time) for part in parts), strict=True)
    return Labelled(table, y, *(None if same[0] is None else np.concatenate(same) for same in extras))


def _stacked_column(parts: list[Column]) -> Column:
    if parts[0].kind != "text":
        return replace(parts[0], values=np.concatenate([part.values for part in parts]))
    codes: dict[str, int] = {}
    values = []
    for part in parts:
        present, places = np.unique(part.values, return_inverse=True)
        own = [codes.setdefault(part.levels[code], len(codes)) if code >= 0 else -1 for code in present.tolist()]
        values.append(np.array(own, np.int32)[places])
    return replace(parts[0], values=np.concatenate(values), levels=tuple(codes))


def _write(file: IO[bytes], records: Array) -> None:
    try:
        file.write(records.view(np.uint8).data)
        file.flush()
    except OSError as error:
        advice = "set TMPDIR to a folder with more room"
        raise OSError(f"cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}; {advice}") from None


def _records(rows: TrainingRows) -> Array:
    """A row's values side by side, so that reading it touches one page."""
    arrays = rows.arrays
    records = np.zeros(rows.size, np.dtype([("", each.dtype, each.shape[1:]) for each in arrays], align=True))
    for name, each in zip(records.dtype.names or (), arrays, strict=True):
        records[name] = each
    return records


class _LabelsMet:
    """One target's classes, numbered as they are met: a rare one may come late."""

    def __init__(self) -> None:
        self.met: list[str] = []

    def codes(self, labels: Array) -> Array:
        codes = class_indices(np.array(self.met, object), labels)
        if (codes >= 0).all():
            return codes
        self.met += sorted(map(str, set(labels[codes < 0].tolist())))
        if len(self.met) > MAX_CLASSES:
            raise ValueError(f"the target has more than {MAX_CLASSES:,} classes")
        return class_indices(np.array(self.met, object), labels)

    def sort(self, codes: Array) -> Array:
        """Number the classes in order instead, in place, and return them."""
        classes, places = np.unique(tidy_labels(np.array(self.met, object)), return_inverse=True)
        for start in range(0, len(codes), RELABELLED_AT_ONCE):
            part = codes[start : start + RELABELLED_AT_ONCE]
            part[:] = places[part]
        return classes
