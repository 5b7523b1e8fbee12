"""New rows without targets, as a model takes them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.dataset.rows import Note, tell
from fastmlp.data.dataset.tables import is_path, table_or_sample, tables_like
from fastmlp.data.pictures import holds_pictures
from fastmlp.data.tables import ReadOptions, Schema, Table
from fastmlp.model import Labels, Model, RawInputs
from fastmlp.workflow.notes import Notes

ANSWERED_AT_ONCE = 2**22  # probabilities or numbers


class NewRows(NamedTuple):
    X: Any  # a table or pictures
    table: Table | None  # that they came from
    files: list[Path] | None = None


def require_readable(model: Model, source: Any) -> None:
    if not model.pixels and not needed_columns(model):
        raise ValueError(
            f"this {model.kind} does not know its columns' names, so it reads no files; use it from Python"
        )
    if model.pixels and not is_path(source):
        raise ValueError("a model of pictures reads a file or a folder; give arrays to the model itself")
    if not model.pixels and is_path(source) and Path(source).exists() and holds_pictures(source):
        raise ValueError(f"the model is for tables, but {source} is no table file")
    if isinstance(model.head, Labels):
        raise ValueError("this model gives each row any number of labels, which no command shows; use it from Python")


def needed_columns(model: Model) -> list[str]:
    """None for pictures, or for a network that knows only how many numbers it takes."""
    if isinstance(model.inputs, RawInputs):
        return list(model.inputs.columns)
    return model.table.used if model.table else []


def in_blocks(model: Model, rows: int, further_values: int = 0) -> list[Array]:
    """The positions of so many rows, in parts: the probabilities of many classes would not fit in memory at once."""
    width = sum(members[0].outputs for members in model.ensembles) + further_values
    step = max(1, ANSWERED_AT_ONCE // width)
    return [np.arange(start, min(start + step, rows)) for start in range(0, rows, step)]


def schema_for(model: Model, source: Any, targets: list[str], options: ReadOptions) -> tuple[Schema, list[str]]:
    """How to read the model's columns and the targets, and the targets' names as the source spells them."""
    schema = model.table.schema if model.table else None
    if schema and set(targets) <= {column["name"] for column in schema["columns"]}:
        return schema, targets
    # A model that was fitted in Python has its target's name, but not how its file spelled it.
    own, _ = table_or_sample(source, options, targets, needed_columns(model))
    targets = [own.find(name).name for name in targets]
    if schema is None:
        return own.schema, targets
    found = {column["name"]: column for column in own.schema["columns"] if column["name"] in targets}
    kept = [column for column in schema["columns"] if column["name"] not in found]
    return schema | {"columns": [*kept, *found.values()]}, targets


def checked_rows(model: Model, sources: Sequence[Any], options: ReadOptions, notes: Notes) -> Iterator[NewRows]:
    """Each table is checked by itself, as a sound one would hide a faulty one. Pictures are only counted."""
    groups = [sources] if model.pixels else [[source] for source in sources]
    for group in groups:
        check = model.new_check()
        for source in group:
            for piece in _new_rows(model, source, options, notes):
                yield piece._replace(X=model.checked(piece.X, check))
        is_named = len(groups) > 1 and is_path(group[0])
        notes.of_check(check, f"{os.fspath(group[0])}: " if is_named else "")


def _new_rows(model: Model, source: Any, options: ReadOptions, note: Note) -> Iterator[NewRows]:
    if model.pixels:
        from fastmlp.data.dataset.pictures import unlabelled_pictures

        yield NewRows(*unlabelled_pictures(os.fspath(source), model.pixels.shape, options, note))
        return
    schema, _ = schema_for(model, source, [], options)
    for table in tables_like(source, schema, needed_columns(model), options):
        tell(note, table.notes)
        yield NewRows(table, table)
