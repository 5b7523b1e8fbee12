"""A table that is too large for memory, encoded once into a temporary file that training maps.

The file has no name, or is deleted as it is closed, so no way of ending the process leaves it behind.
"""

import shutil
import tempfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.data.targets import tidy_labels
from fastmlp.estimators.tabular.rows import MAX_CLASSES, Prepared, Reading, Rows
from fastmlp.evaluation.scores import class_columns
from fastmlp.features.encoder import Encoded, Encoder
from fastmlp.training.checkpoints import digest

RELABELLED_AT_ONCE = 2**20
Piece = tuple[Table, list[Array], Array | None]  # columns, an array for each target, and row weights


def spool(sample: Table, pieces: Iterable[Piece], classifies: bool, held: Table | None) -> tuple[Prepared, Prepared]:
    """The rows that look like none of `held` to a model, and all rows. The `sample` decides how they are encoded."""
    encoder, labels = Encoder.fit(sample.columns), Labels()
    twins = _fingerprints(encoder.encode(held)) if held else np.empty(0, np.uint64)
    with tempfile.TemporaryFile() as file, tempfile.TemporaryFile() as aside:
        for table, y, weights in pieces:
            rows = Rows(encoder.encode(table), labels.codes(y) if classifies else [np.column_stack(y)], weights)
            records, is_twin = _records(rows), np.isin(_fingerprints(rows.encoded), twins)
            counts = np.ones(len(records), bool) if weights is None else weights > 0
            _write(file, records[counts & ~is_twin])
            _write(aside, records[counts & is_twin])
        if not file.tell():
            raise ValueError("no row to learn from has a weight above 0")
        others = file.tell() // records.itemsize
        aside.seek(0)
        shutil.copyfileobj(aside, file)
        file.flush()
        mapped = np.asarray(np.memmap(file, records.dtype, "r+"))
    rows = rows.with_arrays([mapped[name] for name in records.dtype.names or ()])
    classes = labels.sort(rows.targets) if classifies else []
    reading = Reading.of(sample, encoder, classes)

    def prepared(size: int) -> Prepared:
        return Prepared(reading, rows.take(slice(size)), size, 0, lambda: digest(mapped[:size], *classes))

    return prepared(others), prepared(len(mapped))


def _write(file: IO[bytes], records: Array) -> None:
    try:
        file.write(records.view(np.uint8).data)
    except OSError as error:
        advice = "set TMPDIR to a folder with more room"
        raise OSError(f"cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}; {advice}") from None


def _records(rows: Rows) -> Array:
    """A row's values side by side, so that reading it touches one page."""
    arrays = rows.arrays
    records = np.zeros(rows.count, np.dtype([("", each.dtype, each.shape[1:]) for each in arrays], align=True))
    for name, each in zip(records.dtype.names or (), arrays, strict=True):
        records[name] = each
    return records


def _fingerprints(encoded: Encoded) -> Array:
    total, rng = np.zeros(len(encoded.z), np.uint64), np.random.default_rng(0)
    for values in ((encoded.z + 0).view(np.uint32), encoded.flags, encoded.places):  # adding 0 turns −0 into 0
        total += values.astype(np.uint64) @ (rng.integers(2**64, size=values.shape[1], dtype=np.uint64) | np.uint64(1))
    return total


class Labels:
    """Each target's classes, numbered as they are met: a rare one may come late."""

    def __init__(self) -> None:
        self.met: dict[int, list[str]] = {}

    def codes(self, y: list[Array]) -> list[Array]:
        return [self._codes(self.met.setdefault(target, []), labels) for target, labels in enumerate(y)]

    def _codes(self, met: list[str], labels: Array) -> Array:
        codes = class_columns(np.array(met, object), labels)
        if (codes >= 0).all():
            return codes
        met += sorted(map(str, set(labels[codes < 0].tolist())))
        if len(met) > MAX_CLASSES:
            raise ValueError(f"the target has more than {MAX_CLASSES:,} classes")
        return class_columns(np.array(met, object), labels)

    def sort(self, targets: list[Array]) -> list[Any]:
        """Number the classes in order instead, in place, and return them."""
        found = [np.unique(tidy_labels(np.array(met, object)), return_inverse=True) for met in self.met.values()]
        for codes, (_, places) in zip(targets, found, strict=True):
            for part in (
                codes[start : start + RELABELLED_AT_ONCE] for start in range(0, len(codes), RELABELLED_AT_ONCE)
            ):
                part[:] = places[part]
        return [classes for classes, _ in found]
