"""The Mistakes view: a model's scores, its answers beside the truth, and one row of a table to play with."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.data.tables import Column, Table, table_from_texts
from fastmlp.evaluation import explain, importances, predict_interval
from fastmlp.explorer import reading, wire
from fastmlp.explorer.model_views import ModelView, PictureView
from fastmlp.insight import datasets, mistakes
from fastmlp.workflow import stored_scores

PAGE = 60  # examples
MAX_POINTS = 3000
LISTED_COLUMNS = 12
EDITED_COLUMNS = 500
MAX_LEVELS = 200
LIKELIEST = 8
REASONS = 5
INTERVAL = 0.9
THRESHOLDS = np.arange(1, 1000) / 1000


def describe(view: ModelView) -> wire.Reply:
    """`saved` are the scores that came with the model's file, whose rows are not at hand."""
    classes = view.model.head.classes
    return {
        "classes": wire.labels(classes[view.target]) if classes else None,
        "identity": view.identity,
        "has_rows": bool(view.splits),
        "is_table": bool(view.splits) and isinstance(view.rows().X, Table),
        "is_pictures": isinstance(view, PictureView),
        "rows_label": view.rows_label,
        "notes": list(view.notes),
        "saved": list(stored_scores(view.model).values()),
    }


def overview(view: ModelView, split: str | None, threshold: float | None) -> wire.Reply:
    """The scores of every split, and the answers on one."""
    split = view.split_name(split)
    verdict = view.verdict(split, threshold)
    scores = {name: _scores(view, name, threshold) for name in view.splits}
    facts = {"split": split, "scores": scores}
    if verdict.classes is None:
        rows = datasets.some_rows(len(verdict.truth), MAX_POINTS)
        return facts | {"rows": rows, "truth": verdict.truth[rows], "predicted": verdict.given[rows]}
    if "threshold" in scores[split] and len(view.model.head.classes) == 1:
        facts["flagging"] = _flagging(verdict, verdict.classes.tolist().index(scores[split]["positive"]))
    return facts | verdict.confusion()._asdict()


def _scores(view: ModelView, split: str, threshold: float | None) -> wire.Reply:
    own = view.scores(split, threshold)
    return {name: value for name, value in own.items() if name != "classes"} | {"question": view.questions.get(split)}


def _flagging(verdict: mistakes.Verdict, positive: int) -> wire.Reply:
    """How many rows of each kind reach each of the `THRESHOLDS`."""

    def reaching(rows: Any) -> Any:
        probabilities = np.sort(verdict.given[rows, positive])
        return len(probabilities) - np.searchsorted(probabilities, THRESHOLDS)

    is_positive = verdict.truth == positive
    return {
        "positives": np.count_nonzero(is_positive),
        "negatives": np.count_nonzero(~is_positive),
        "caught": reaching(is_positive),
        "false_alarms": reaching(~is_positive),
    }


def examples(
    view: ModelView, split: str | None = None, threshold: float | None = None, cell: Any = None, start: int = 0
) -> wire.Reply:
    """One page of those in a cell of the matrix, or else of the worst."""
    verdict = view.verdict(split, threshold)
    rows = verdict.cell(*cell) if cell else verdict.worst()
    start = checks.whole_number("the first example", start, least=0)
    shown = rows[start : start + PAGE]
    page = view.rows(split).take(shown)
    columns = _typed_columns(view, page.X, LISTED_COLUMNS) if isinstance(page.X, Table) else []
    listed = []
    for place, row in enumerate(shown.tolist()):
        entry = {"row": row, "truth": _truth(view, page.y[view.target][place])} | _outcome(verdict, row)
        if isinstance(view, PictureView):
            entry["picture"] = reading.picture(view, view.adapted(page.X[place : place + 1])[0])
        listed.append(entry | {"cells": [_cell(column, place) for column in columns]})
    return {"count": len(rows), "columns": [column.name for column in columns], "examples": listed}


def _truth(view: ModelView, value: Any) -> str | float:
    return str(value) if view.model.head.classifies else float(value)


def _outcome(verdict: mistakes.Verdict, row: int) -> wire.Reply:
    predicted = verdict.predicted[row]
    if verdict.classes is None:
        return {"predicted": predicted}
    return {"predicted": str(verdict.classes[predicted]), "share": verdict.given[row, predicted]}


def _typed_columns(view: ModelView, table: Table, most: int) -> list[Column]:
    return [table.as_typed(name) for name in view.columns[:most]]


def _cell(typed: Column, row: int) -> str:
    return typed.levels[typed.values[row]] if typed.values[row] >= 0 else ""


def importance(view: ModelView, split: str | None) -> wire.Reply:
    rows = view.rows(split)
    rises = importances(view.model, rows.X, [rows.y[view.target]], check=view.model.new_check(), target=view.target)
    return {"rises": list(rises.items())}


def row_form(view: ModelView, split: str | None, row: int) -> wire.Reply:
    own = view.row(row, split)
    fields = [
        {"name": typed.name, "value": _cell(typed, 0), "levels": _commonest(view.rows(split).X.find(typed.name))}
        for typed in _typed_columns(view, own.X, EDITED_COLUMNS)
    ]
    return {"truth": _truth(view, own.y[view.target][0]), "fields": fields}


def _commonest(column: Column) -> list[str]:
    if column.kind != "text":
        return []
    counts = np.bincount(column.values[column.values >= 0], minlength=len(column.levels))
    return [column.levels[code] for code in np.argsort(-counts, kind="stable")[:MAX_LEVELS]]


def what_if(view: ModelView, split: str | None, row: int, changes: dict[str, str]) -> wire.Reply:
    """The answer for a row in which some cells were typed anew. They are read as a file's cells would be."""
    model = view.model
    table = view.row(row, split).X
    notes = []
    if changes:
        typed = table_from_texts(changes, table.schema, beside=view.rows(split).X)
        table = _with_columns(table, typed)
        notes = typed.notes
    check = model.new_check()
    (given,) = model.answers(table, check=check)[view.target]
    warnings = [f"Warning: {warning}" for warning in check.warnings()]
    facts = {"notes": [*notes, *warnings, *check.notes()], "reasons": _reasons(view, table)}
    if not model.head.classifies:
        return facts | {"number": given, "interval": _interval(view, table)}
    likeliest = np.sort(np.argsort(-given, kind="stable")[:LIKELIEST])
    return facts | {"labels": wire.labels(model.head.classes[view.target][likeliest]), "shares": given[likeliest]}


def _with_columns(row: Table, typed: Table) -> Table:
    """The other cells keep the values that they were read as."""
    owners = [typed if column.name in typed.names else row for column in row.columns]
    names = [column.name for column in row.columns]
    columns = [owner.find(name) for owner, name in zip(owners, names, strict=True)]
    return replace(row, columns=columns, names=names, spell=lambda index: owners[index].as_typed(names[index]))


def _reasons(view: ModelView, table: Table) -> wire.Reply | None:
    if not view.model.table:
        return None
    found = explain(view.model, table, view.target, check=view.model.new_check())
    strongest = sorted(found.contributions[0], key=abs, reverse=True)
    texts = [text for (text,) in found.reasons(REASONS) if text]
    return {
        "texts": texts,
        "sizes": strongest[: len(texts)],
        "baseline": np.ravel(found.baseline)[0],
        "rest": sum(strongest[len(texts) :]),
        "of_class": None if found.classes is None else str(found.classes[0]),
    }


def _interval(view: ModelView, table: Table) -> wire.Reply:
    """Or why there is none."""
    try:
        low, high = predict_interval(view.model, table, INTERVAL, check=view.model.new_check())
    except ValueError as error:
        return {"lacking": str(error)}
    return {"level": INTERVAL, "low": low[view.target][0], "high": high[view.target][0]}
