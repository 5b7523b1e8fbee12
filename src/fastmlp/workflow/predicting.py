"""`write_predictions`: one row of output for each row of input."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fastmlp import evaluation
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.data.dataset.rows import Labelled, Note
from fastmlp.data.dataset.tables import is_path
from fastmlp.data.tables import INFERRED, ReadOptions, check_table_suffix, is_large, write_pieces
from fastmlp.model import Model, ModelSource, model_of
from fastmlp.model.inputs import NoCheck
from fastmlp.workflow.notes import Notes
from fastmlp.workflow.outputs import check_output
from fastmlp.workflow.reading import NewRows, checked_rows, in_blocks, require_readable

MAX_REASONS = 1000
NamedColumns = list[tuple[str, Array]]


def write_predictions(
    model: ModelSource,
    sources: Any,
    output: str | PathLike[str] | None = None,
    *,
    probabilities: bool = False,
    interval: float | None = None,
    reasons: int = 0,
    keep: Sequence[str] = (),
    options: ReadOptions = INFERRED,
    note: Note | None = None,
) -> list[str]:
    """Write a prediction for each row or picture of data of any size, as `fastmlp predict` does.

    Parameters
    ----------
    model : a fitted estimator or a `Model`, of tables or of pictures.
    sources : a path or a frame, or a list of those.
    output : a .csv, .parquet or .xlsx file. With None, CSV is printed.
    probabilities : add a column for each class.
    interval : add the bounds between which the true number lies with this probability.
    reasons : add so many of each row's strongest reasons.
    keep : input columns to copy.
    options : how to read a table file, if what is inferred is wrong.
    note : is called with each note and warning as it comes.

    Returns
    -------
    The notes and warnings, in sentences.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastmlp import TabularClassifier
    >>> frame = pd.DataFrame({"size": ["big", "small"] * 20})
    >>> model = TabularClassifier("fast").fit(frame, ["dear", "cheap"] * 20)
    >>> notes = write_predictions(model, frame[:2], keep=["size"])
    size,prediction
    big,dear
    small,cheap
    """
    model = model_of(model)
    sources = sources if isinstance(sources, list | tuple) else [sources]
    paths = [source for source in sources if is_path(source)]
    if output is not None:
        check_output(Path(output), paths)
        check_table_suffix(output)
    for source in sources:
        require_readable(model, source)
    if probabilities and not model.head.classifies:
        raise ValueError("a regression model has no probabilities")
    if reasons:
        checks.whole_number("the number of reasons", reasons, most=MAX_REASONS)
    keep = [keep] if isinstance(keep, str) else keep
    notes = Notes(note)
    pieces: Iterable[NewRows] = checked_rows(model, sources, options, notes)
    has_files = False
    if model.pixels or not any(map(is_large, paths)):
        pieces = list(pieces)  # before the first line is printed, so that a fault leaves no half result
        has_files = any(piece.files for piece in pieces)
        for piece in pieces:
            _kept_columns(piece, keep)
    layout = OutputColumns(model, probabilities, interval, reasons, keep, has_files)
    write_pieces((block for piece in pieces for block in layout.blocks(piece)), output)
    return notes.sentences


@dataclass
class OutputColumns:
    model: Model
    probabilities: bool
    interval: float | None
    reasons: int
    keep: Sequence[str]
    has_files: bool

    def blocks(self, piece: NewRows) -> Iterator[dict[str, Array]]:
        """Every row of a sheet gets its output row, the empty and the left-out ones too."""
        kept = _kept_columns(piece, self.keep)
        rows = piece.table.rows if piece.table else len(piece.X)
        positions = piece.table.positions if piece.table else np.arange(rows)
        ends = np.append(positions[1:], piece.table.span if piece.table else rows)
        files = np.array([str(path) for path in piece.files] if piece.files else [None] * rows * self.has_files, object)
        for part in in_blocks(self.model, rows, len(piece.table.names) if self.reasons and piece.table else 0):
            X = piece.X if len(part) == rows else Labelled(piece.X, []).take(part).X
            answered = self._answered(X) + ([("file", files[part])] if self.has_files else [])
            taken = {name for name, _ in answered}
            copied = [(f"{name} (input)" if name in taken else name, cells[part]) for name, cells in kept]
            first = ends[part[0] - 1] if part[0] else 0
            yield _spread(copied + answered, positions[part] - first, ends[part[-1]] - first)

    def _answered(self, X: Any) -> NamedColumns:
        head = self.model.head
        answers = self.model.unchecked_answers(X)
        names = head.targets or range(1, len(answers) + 1)
        columns: NamedColumns = []
        bounds = {}
        if self.interval is not None:
            low, high = evaluation.predict_interval(self.model, X, self.interval, check=NoCheck())
            bounds = {"low": low, "high": high}
        for target, predicted in enumerate(head.decide(answers)):
            suffix = f"_{names[target]}" if len(answers) > 1 else ""
            if not head.classifies:
                predicted = predicted.astype(_precise_enough(self.model, target))
            columns.append((f"prediction{suffix}", predicted))
            columns += [(f"{side}{suffix}", each[target].astype(predicted.dtype)) for side, each in bounds.items()]
            if self.probabilities:
                by_class = zip(head.classes[target], answers[target].astype(np.float32).T, strict=True)
                columns += [(f"probability{suffix}_{label}", values) for label, values in by_class]
            if self.reasons:
                ranked = evaluation.explain(self.model, X, target, check=NoCheck()).reasons(self.reasons)
                columns += [(f"reason{suffix}_{rank}", np.array(each, object)) for rank, each in enumerate(ranked, 1)]
        return columns


def _kept_columns(piece: NewRows, keep: Sequence[str]) -> NamedColumns:
    if piece.table is None and keep:
        raise ValueError("--keep copies a table's columns, but the data holds pictures")
    columns = {column.name: column for column in map(piece.table.as_typed, keep)} if piece.table else {}
    return [(name, np.array([*column.levels, None], object)[column.values]) for name, column in columns.items()]


def _precise_enough(model: Model, target: int) -> type[np.floating]:
    """Networks answer in float32, so further digits are noise, unless a target is far from 0 for its spread."""
    for member in model.members:
        if member.scale is not None and member.offset is not None:
            scale = member.scale[target]
            if not 1e-30 < scale < 1e30 or abs(member.offset[target]) >= 1000 * scale:
                return np.float64
    return np.float32


def _spread(columns: NamedColumns, positions: Array, span: int) -> dict[str, Array]:
    """Under names that differ: the targets a and a_b, with the classes b_c and c, would spell one twice."""
    spread: dict[str, Array] = {}
    for name, values in columns:
        spellings = (name if number == 1 else f"{name} ({number})" for number in count(1))
        unused = next(each for each in spellings if each not in spread)
        spread[unused] = values
        if len(positions) < span:
            spread[unused] = np.ma.array(np.zeros(span, values.dtype), mask=True)
            spread[unused][positions] = values
    return spread
