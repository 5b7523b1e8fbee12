"""A table's rows with their targets."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.wording import counted, listed
from fastmlp.data.dataset.rows import Dataset, Labelled, Note, tell
from fastmlp.data.tables import (
    Column,
    ReadOptions,
    Schema,
    Table,
    is_large,
    read_pieces,
    read_table,
    sample_table,
    table_from_frame,
    table_from_frame_like,
)
from fastmlp.data.targets import ROWS_PER_CLASS, Task, infer_task, is_counts, target_notes, target_values, tidy_labels

TASKS: dict[str, Task] = {"classification": "classification", "regression": "regression"}
COUNTS = "{} is taken as counts, so its predictions are expected counts. For classes, give --task classification."


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def table_or_sample(
    source: Any, options: ReadOptions, targets: Sequence[str], ignored: Sequence[str]
) -> tuple[Table, str | None]:
    """The table, or a sample of large data together with its path."""
    if isinstance(source, Table):
        return source, None
    if not is_path(source):
        return table_from_frame(source), None
    target = next(iter(targets), None)
    others = [*targets[1:], *ignored]
    if is_large(source):
        return sample_table(source, options, target, others), os.fspath(source)
    return read_table(source, options, target, others), None


def tables_like(source: Any, schema: Schema, needed: Sequence[str], options: ReadOptions) -> Iterator[Table]:
    """A path or a frame, typed as the training data was."""
    if is_path(source):
        yield from read_pieces(source, schema, needed, options)
    else:
        yield source if isinstance(source, Table) else table_from_frame_like(source, schema, needed)


def table_dataset(
    table: Table,
    targets: list[str],
    dropped: list[str],
    weight: str | None,
    named_task: str | None,
    large: str | None,
    test: Any,
    options: ReadOptions,
) -> Dataset:
    """The table is a sample, if it comes with the path of `large` data."""
    if not targets:
        return Dataset(Labelled(table, []), table=table, notes=list(table.notes))
    targets = _own_names(table, targets)
    weight = table.find(weight).name if weight else None
    dropped = _own_names(table, dropped)
    twice = [name for name in targets if name in dropped or name == weight]
    if twice:
        raise ValueError(f"the target {listed(sorted(twice))} cannot also be dropped, or be the weight")
    task = _task([table.find(name) for name in targets], named_task)
    notes: list[str] = []
    (whole,) = labelled_rows([table], targets, task, notes.append, weight)
    if large:  # the pieces bring their own notes, with the true counts
        notes = ["The data is large, so it is read in pieces. What follows is of a sample."]
    notes += [note for name in targets for note in target_notes(table, name)]
    if weight:
        notes.append(f"{weight} weights the rows in training, and is no input. The scores count every row alike.")
    if not named_task:
        notes += [COUNTS.format(name) for name in targets if is_counts(table.find(name))]
    classes = [set(y.tolist()) for y in whole.y] if task == "classification" else []
    if not large and 1 in map(len, classes):  # a sample may lack a rare class
        raise ValueError("the target has only one class; if an empty cell stands for another, fill those in")

    def read_test(needed: Sequence[str], note: Note) -> Iterator[Labelled]:
        pieces = tables_like(test, table.schema, [*needed, *targets], options)
        return labelled_rows(pieces, targets, task, note, classes=classes)

    def read_all(needed: Sequence[str], note: Note) -> Iterator[Labelled]:
        pieces = tables_like(large, table.schema, [*needed, *targets, *([weight] if weight else [])], options)
        if task == "classification" and not named_task:
            pieces = _still_classes(pieces, targets)
        return labelled_rows(pieces, targets, task, note, weight, classes)

    not_inputs = {*targets, *dropped, weight}
    inputs = replace(whole.X, columns=[each for each in whole.X.columns if each.name not in not_inputs])
    readers = (None if test is None else read_test, read_all if large else None)
    return Dataset(replace(whole, X=inputs), task, targets, whole.X, dropped, notes, *readers)


def labelled_rows(
    tables: Iterable[Table],
    targets: Sequence[str],
    task: Task,
    note: Note,
    weight: str | None = None,
    classes: Sequence[Iterable[object]] = (),
) -> Iterator[Labelled]:
    """Each table's rows that have a target. `classes` are those that each target had before."""
    seen = 0
    kept = 0
    weightless = 0
    before = dict(zip(targets, classes, strict=False))
    for table in tables:
        tell(note, table.notes)
        found = [target_values(table, name, task, before.get(name, ())) for name in targets]
        rows = np.flatnonzero(np.all([known for _, known in found], axis=0))
        seen += table.rows
        kept += len(rows)
        if len(rows):
            y = [tidy_labels(values[rows]) for values, _ in found]
            weights = _weights(table, weight, rows) if weight else None
            weightless += 0 if weights is None else int(np.count_nonzero(weights == 0))
            yield Labelled(table.take(rows) if len(rows) < table.rows else table, y, weights)
    if not kept:
        raise ValueError(f"no row has a value for {listed(targets)}")
    if kept < seen:
        note(counted(seen - kept, "row has no target and is left out.", "rows have no target and are left out."))
    if weightless:
        note(counted(weightless, "row has", "rows have") + f" a weight of 0 in {weight}, so nothing is learned there.")


def _own_names(table: Table, names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(table.find(name).name for name in names))


def _task(targets: list[Column], named: str | None) -> Task:
    if named:
        return checks.choose("task", named, TASKS)
    tasks = set(map(infer_task, targets))
    if len(tasks) > 1 and any(column.kind == "text" for column in targets):
        raise ValueError("the targets mix classes and numbers; train one model for each kind")
    return tasks.pop() if len(tasks) == 1 else "regression"


def _weights(table: Table, name: str, rows: Array) -> Array:
    column = table.find(name)
    if column.kind != "number":
        raise ValueError(f"the weights in {name!r} must be numbers")
    weights = column.values[rows]
    wrong = weights[~((weights >= 0) & (weights < np.inf))]
    if len(wrong):
        found = "an empty cell" if np.isnan(wrong[0]) else wrong[0]
        raise ValueError(f"the weights in {name!r} must be 0 or more, but one is {found}")
    return np.asarray(weights)


def _still_classes(tables: Iterable[Table], targets: list[str]) -> Iterator[Table]:
    """Numbers that looked like classes in the sample may turn out to be amounts."""
    seen = dict.fromkeys(targets, np.empty(0))
    for table in tables:
        for column in map(table.find, targets):
            if column.kind != "number":
                continue
            seen[column.name] = np.union1d(seen[column.name], column.values[~np.isnan(column.values)])
            if infer_task(replace(column, values=seen[column.name].repeat(ROWS_PER_CLASS))) == "regression":
                raise ValueError(f"{column.name!r} has few values in most rows, but others too; name the --task")
        yield table
