"""`evaluate` and `predict`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli import picture_jobs, table_jobs
from fastmlp.cli.jobs import TableOptions
from fastmlp.cli.output import check_output, say
from fastmlp.cli.scoring import answers, class_report, in_words, score
from fastmlp.data.pictures import PictureSet, holds_pictures
from fastmlp.data.tables import Table, check_table_suffix, read_table_like, write_table
from fastmlp.engines.contract import Array
from fastmlp.estimators.conventions import class_lists

Columns = dict[str, Any]


def evaluate(path: Path, source: str, options: TableOptions, as_json: bool) -> None:
    model = _load(path, [source])
    if isinstance(model, fastmlp.ImageClassifier):
        data = picture_jobs.labelled(source, picture_jobs.look_of(model), options)
    else:
        data = table_jobs.labelled(model, source, options)
    given = answers(model, data.X)
    scores = score(model, given, data)
    print(json.dumps(scores) if as_json else f"On {data.rows:,} rows: {in_words(scores)}")
    if hasattr(model, "classes_") and not as_json:
        for target in zip(class_lists(model), given, data.y, strict=True):
            print("", *class_report(*target), sep="\n")


def predict(
    path: Path, sources: list[str], output: Path | None, options: TableOptions, keep: list[str], probabilities: bool
) -> None:
    if output:
        check_output(output, [path, *sources])
        check_table_suffix(output)
    model = _load(path, sources)
    if probabilities and not hasattr(model, "classes_"):
        raise ValueError("a regression model has no probabilities")
    parts = [_predict_source(model, source, options, keep, probabilities) for source in sources]
    names = dict.fromkeys(name for part in parts for name in part)
    blanks = [[None] * len(next(iter(part.values()))) for part in parts]
    write_table(
        {
            name: [cell for part, blank in zip(parts, blanks, strict=True) for cell in part.get(name, blank)]
            for name in names
        },
        output,
    )


def _load(path: Path, sources: list[str]) -> Any:
    model = fastmlp.load(path)
    if not isinstance(model, fastmlp.ImageClassifier):
        if not hasattr(model, "schema_"):
            raise ValueError(f"{path} holds a {type(model).__name__}, which reads no files; use it from Python")
        for source in sources:
            if Path(source).exists() and holds_pictures(source):
                raise ValueError(f"{path} is a model for tables, but {source} is no table file")
    return model


def _predict_source(model: Any, source: str, options: TableOptions, keep: list[str], probabilities: bool) -> Columns:
    if not isinstance(model, fastmlp.ImageClassifier):
        table = read_table_like(source, model.schema_, model.encoder_.used, options.reading)
        return _beside_the_sheet(table, _predictions(model, table, probabilities), keep)
    if not holds_pictures(source):
        table, images, _ = picture_jobs.pixel_table(source, picture_jobs.look_of(model), options)
        return _beside_the_sheet(table, _predictions(model, images, probabilities), keep)
    if keep:
        raise ValueError(f"--keep copies a table's columns, but {source} holds pictures")
    images, _, paths = PictureSet(source).read("test", picture_jobs.look_of(model))
    return _predictions(model, images, probabilities) | ({"file": list(map(str, paths))} if paths else {})


def _predictions(model: Any, X: Any, probabilities: bool) -> Columns:
    given, columns = answers(model, X), {}
    names = getattr(model, "target_names_", None) or range(1, len(given) + 1)
    for number, (name, values) in enumerate(zip(names, given, strict=True)):
        suffix = f"_{name}" if len(given) > 1 else ""
        classes = class_lists(model)[number] if values.ndim == 2 else None
        columns[f"prediction{suffix}"] = values if classes is None else classes[values.argmax(axis=1)]
        if probabilities and classes is not None:
            columns |= {f"probability{suffix}_{label}": values[:, place] for place, label in enumerate(classes)}
    return columns


def _beside_the_sheet(table: Table, columns: Columns, keep: list[str]) -> Columns:
    """One output row for every input row, the empty and the left-out ones too."""
    for note in table.notes:
        say(note)
    kept = {}
    for column in map(table.as_typed, keep):
        name = f"{column.name} (input)" if column.name in columns else column.name
        kept[name] = np.array([*column.levels, None], object)[column.values]
    return {name: _spread(values, table.positions, table.span) for name, values in (kept | columns).items()}


def _spread(values: Array, positions: Array, span: int) -> list[Any]:
    cells: list[Any] = [None] * span
    for position, value in zip(positions.tolist(), values, strict=True):
        cells[position] = value
    return cells
