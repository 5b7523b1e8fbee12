"""The Mistakes view: a model's answers beside the truth, and one row of a table to play with."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.data.tables import Column, Table
from fastmlp.explorer import reading, wire
from fastmlp.explorer.exhibits import Exhibit, PictureExhibit
from fastmlp.insight.mistakes import used_columns
from fastmlp.insight.models import answers, some_rows

MAX_EXAMPLES, MAX_POINTS = 60, 3000
LISTED_COLUMNS, EDITED_COLUMNS, MAX_LEVELS, LIKELIEST = 12, 500, 200, 8
DAY = np.timedelta64(86_400, "s")
EPOCH = np.datetime64(0, "s")


def overview(shown: Exhibit) -> wire.Reply:
    verdict = shown.verdict
    facts = {
        "scores": verdict.scores,
        "classes": wire.labels(verdict.classes),
        "is_table": isinstance(shown.needed_rows.X, Table),
        "rows_label": shown.rows_label,
    }
    if verdict.classes is None:
        rows = some_rows(len(verdict.truth), MAX_POINTS)
        return facts | {"rows": rows, "truth": verdict.truth[rows], "predicted": verdict.given[rows]}
    return facts | verdict.confusion()._asdict() | {"unknown": np.count_nonzero(verdict.truth < 0)}


def examples(shown: Exhibit, cell: list[int] | None) -> wire.Reply:
    """Of one cell of the matrix, or else the worst."""
    X, rows = shown.needed_rows.X, shown.verdict.cell(*cell) if cell else shown.verdict.worst()
    columns = _columns(shown)[:LISTED_COLUMNS] if isinstance(X, Table) else []
    listed = [_outcome(shown, row) for row in rows[:MAX_EXAMPLES].tolist()]
    for each in listed:
        if isinstance(shown, PictureExhibit):
            each["picture"] = reading.picture(shown, X[each["row"]])
        each["cells"] = [_spelled(column, each["row"]) for column in columns]
    return {"count": len(rows), "columns": [column.name for column in columns], "examples": listed}


def _outcome(shown: Exhibit, row: int) -> wire.Reply:
    (classes, given, _), truth = shown.verdict, shown.needed_rows.y[row]
    if classes is None:
        return {"row": row, "truth": float(truth), "predicted": given[row]}
    return {"row": row, "truth": str(truth), "predicted": str(classes[given[row].argmax()]), "share": given[row].max()}


def _columns(shown: Exhibit) -> list[Column]:
    table = shown.needed_rows.X
    return [table.find(name) for name in used_columns(shown.model, table)]


def row_form(shown: Exhibit, row: int) -> wire.Reply:
    row = checks.whole_number("the row", row, least=0, most=len(shown.needed_rows.y) - 1)
    fields = [
        {"name": each.name, "kind": each.kind, "value": _spelled(each, row), "levels": _commonest(each)}
        for each in _columns(shown)[:EDITED_COLUMNS]
    ]
    return _outcome(shown, row) | {"fields": fields}


def _commonest(column: Column) -> list[str]:
    if column.kind != "text":
        return []
    counts = np.bincount(column.values[column.values >= 0], minlength=len(column.levels))
    return [column.levels[code] for code in np.argsort(-counts, kind="stable")[:MAX_LEVELS]]


def what_if(shown: Exhibit, row: int, changes: list[tuple[str, str]]) -> wire.Reply:
    """The answer for a row in which some (name, text) pairs replace the cells."""
    table, typed = shown.needed_rows.X.take([row]), dict(changes)
    columns = [_parsed(each, typed[each.name]) if each.name in typed else each for each in table.columns]
    (given,), classes = answers(shown.model, replace(table, columns=columns), shown.target), shown.verdict.classes
    if classes is None:
        return {"number": given}
    likeliest = np.sort(np.argsort(-given, kind="stable")[:LIKELIEST])
    return {"labels": wire.labels(classes[likeliest]), "shares": given[likeliest]}


def _spelled(column: Column, row: int) -> str:
    value = column.values[row]
    if column.kind == "text":
        return column.levels[value] if value >= 0 else ""
    if math.isnan(value):
        return ""
    if column.kind == "number":
        return f"{value:.15g}"
    return str(EPOCH + np.timedelta64(round(value * 86_400), "s")).removesuffix("T00:00:00")


def _parsed(column: Column, text: str) -> Column:
    """An empty cell is a missing value."""
    text = text.strip()
    if column.kind == "text":
        return Column(column.name, "text", np.array([0 if text else -1], np.int32), (text,))
    try:
        value: Any = text or "nan" if column.kind == "number" else (np.datetime64(text, "s") - EPOCH) / DAY
        return Column(column.name, column.kind, np.array([value], np.float64))
    except ValueError:
        example = "a number such as 2.5" if column.kind == "number" else "a date such as 2024-12-31"
        raise ValueError(f"{column.name} needs {example}, not {text[:40]!r}") from None
