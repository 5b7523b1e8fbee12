"""`evaluate` and `predict`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli import picture_jobs, table_jobs
from fastmlp.cli.jobs import TableOptions
from fastmlp.cli.output import check_output, say
from fastmlp.cli.scoring import Tally, answers, class_report, in_words
from fastmlp.core.arrays import Array
from fastmlp.data.pictures.sets import PictureSet, holds_pictures
from fastmlp.data.tables import Table, check_table_suffix, is_large, read_pieces, write_pieces
from fastmlp.estimators.conventions import class_lists

Columns = dict[str, Any]


def evaluate(path: Path, source: str, options: TableOptions, as_json: bool) -> None:
    model = _load(path, [source])
    tally = Tally(model)
    if isinstance(model, fastmlp.ImageClassifier):
        pieces = iter([picture_jobs.labelled(source, picture_jobs.look_of(model), options)])
    else:
        pieces = table_jobs.labelled_pieces(model, source, options)
    for data in pieces:
        tally.add(answers(model, data.X), data)
    scores = tally.scores()
    print(json.dumps(scores) if as_json else f"On {scores['rows']:,} rows: {in_words(scores)}")
    for target in [] if as_json else tally.targets:
        print("", *class_report(target), sep="\n")


def predict(
    path: Path, sources: list[str], output: Path | None, options: TableOptions, keep: list[str], probabilities: bool
) -> None:
    if output:
        check_output(output, [path, *sources])
        check_table_suffix(output)
    model = _load(path, sources)
    if probabilities and not hasattr(model, "classes_"):
        raise ValueError("a regression model has no probabilities")
    pieces = (piece for source in sources for piece in _predict_source(model, source, options, keep, probabilities))
    # Small inputs are all read before the first line is printed, so that a fault leaves no half result.
    streamed = hasattr(model, "schema_") and any(map(is_large, sources))
    write_pieces(pieces if streamed else _with_same_columns(list(pieces)), output)


def _with_same_columns(pieces: list[Columns]) -> Iterator[Columns]:
    names = dict.fromkeys(name for piece in pieces for name in piece)
    for piece in pieces:
        blank = [None] * len(next(iter(piece.values())))
        yield {name: piece.get(name, blank) for name in names}


def _load(path: Path, sources: list[str]) -> Any:
    model = fastmlp.load(path)
    if not isinstance(model, fastmlp.ImageClassifier):
        if not hasattr(model, "schema_"):
            raise ValueError(f"{path} holds a {type(model).__name__}, which reads no files; use it from Python")
        for source in sources:
            if Path(source).exists() and holds_pictures(source):
                raise ValueError(f"{path} is a model for tables, but {source} is no table file")
    return model


def _predict_source(
    model: Any, source: str, options: TableOptions, keep: list[str], probabilities: bool
) -> Iterator[Columns]:
    if not isinstance(model, fastmlp.ImageClassifier):
        tables = read_pieces(source, model.schema_, model.encoder_.used, options.reading)
        for table in table_jobs.noting_strangers(model, tables):
            yield _beside_the_sheet(table, _predictions(model, table, probabilities), keep)
    elif not holds_pictures(source):
        table, images, _ = picture_jobs.pixel_table(source, picture_jobs.look_of(model), options)
        yield _beside_the_sheet(table, _predictions(model, images, probabilities), keep)
    elif keep:
        raise ValueError(f"--keep copies a table's columns, but {source} holds pictures")
    else:
        images, _, paths = PictureSet(source).read("test", picture_jobs.look_of(model))
        yield _predictions(model, images, probabilities) | ({"file": list(map(str, paths))} if paths else {})


def _predictions(model: Any, X: Any, probabilities: bool) -> Columns:
    given, columns = answers(model, X), {}
    names = getattr(model, "target_names_", None) or range(1, len(given) + 1)
    for number, (name, values) in enumerate(zip(names, given, strict=True)):
        suffix = f"_{name}" if len(given) > 1 else ""
        if values.ndim == 1:
            columns[f"prediction{suffix}"] = values.astype(_precise_enough(model, number))
            continue
        classes = class_lists(model)[number]
        columns[f"prediction{suffix}"] = classes[values.argmax(axis=1)]
        if probabilities:
            columns |= {f"probability{suffix}_{label}": values[:, place] for place, label in enumerate(classes)}
    return columns


def _precise_enough(model: Any, target: int) -> type[np.floating]:
    """Networks answer in float32, so further digits are noise, unless a target is far from 0 for its spread."""
    scales = [(group.scale[target], group.offset[target]) for group in model.ensembles_[0]]
    fits = all(1e-30 < scale < 1e30 and abs(offset) < 1000 * scale for scale, offset in scales)
    return np.float32 if fits else np.float64


def _beside_the_sheet(table: Table, columns: Columns, keep: list[str]) -> Columns:
    """One output row for every input row, the empty and the left-out ones too."""
    for note in table.notes:
        say(note)
    kept = {}
    for column in map(table.as_typed, keep):
        name = f"{column.name} (input)" if column.name in columns else column.name
        kept[name] = np.array([*column.levels, None], object)[column.values]
    return {name: _spread(values, table.positions, table.span) for name, values in (kept | columns).items()}


def _spread(values: Array, positions: Array, span: int) -> Array:
    cells = np.ma.array(np.zeros(span, values.dtype), mask=True)
    cells[positions] = values
    return cells
