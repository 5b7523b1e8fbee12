"""The rows below a grid's header, as a source: totals and notes left out, widths checked, columns cut."""

import re
from bisect import bisect
from dataclasses import replace
from functools import partial
from itertools import compress, count, repeat

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.bulk import plain_numbers
from fastmlp.data.tables.cells import Cells, encode, text_column
from fastmlp.data.tables.grid import FILLED, JOINT, Grid, cell_text, filled
from fastmlp.data.tables.header import Top, find_top, shape
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import listed, numbered, unique_names
from fastmlp.data.tables.numerals import read_numerals
from fastmlp.data.tables.source import Request, Source
from fastmlp.data.tables.table import Column
from fastmlp.errors import FileFormatError

TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|totale|sum|summe|suma|gesamt|totaal|итого|合计)( ?\(.*\))?:?", re.I)
SUBTOTAL = re.compile(r"\s*sub-? ?total", re.IGNORECASE)
SUMMARY = re.compile(r"(total|average|mean|median|min|max|count)\b", re.IGNORECASE)
FOOTNOTE = re.compile(r"(sources?|notes?) ?:|[*©]|# |\(\d+ rows", re.IGNORECASE)
MOST_FOOTER_ROWS, FEWEST_SUMMED, CUT_AT_ONCE = 10, 8, 2**20


def grid_source(grid: Grid, request: Request, notes: list[str]) -> Source:
    rows = list(compress(count(), map(FILLED.search, grid.records)))
    if not rows:
        raise FileFormatError("the file is empty; export it again")
    top = find_top(grid, rows, request, notes)
    rows = _data_rows(grid, top, notes)
    check_size(len(rows), top.width)
    cells = _cut_columns(_even_records(grid, rows, top), top.width, grid.pointed)
    kept = _kept_columns(cells, top, request)
    names = numbered(len(kept)) if top.names is None else _header_names([top.names[c] for c in kept], notes)
    positions = np.array(rows, np.int64) - top.origin
    place = partial(_place, replace(grid, records=[]), positions + top.origin)
    return Source(names, [cells[column] for column in kept], top.names is not None, positions, place, notes)


def _place(grid: Grid, indices: NDArray[np.int64], row: int) -> str:
    return grid.place(int(indices[row]))


def _header_names(typed: list[str], notes: list[str]) -> list[str]:
    names = unique_names(typed)
    if renamed := [new for old, new in zip(typed, names, strict=True) if new != " ".join(old.split())]:
        notes.append(f"Columns with an empty or repeated name are called {listed(renamed)}.")
    return names


def _data_rows(grid: Grid, top: Top, notes: list[str]) -> list[int]:
    rows = list(top.rows)
    footer = [rows.pop() for _ in range(_footer_length(grid, rows, top))]
    records = list(map(grid.records.__getitem__, rows))
    inside = set(compress(rows, map(SUBTOTAL.match, records)))
    if top.names and top.shapes:  # files joined end to end repeat their header
        inside.update(compress(rows, map(grid.records[top.origin - 1].__eq__, records)))
    if inside:
        notes.append(f"Left out {len(inside):,} subtotals or repeated headers, from {grid.quote(min(inside))} on.")
        rows = [index for index in rows if index not in inside]
    notes += [f"Left out {grid.quote(index)}, a total or a note below the data." for index in reversed(footer)]
    if not rows:
        raise FileFormatError("there is a header but no row of data; export it again, or pass --no-header")
    if empty := rows[-1] - top.rows[0] + 1 - bisect(top.rows, rows[-1]):
        notes.append(f"Left out {empty:,} empty row{'s' * (empty > 1)} inside the data.")
    return rows


def _footer_length(grid: Grid, rows: list[int], top: Top) -> int:
    length = 0
    while length < min(MOST_FOOTER_ROWS, len(rows) - 1) and top.width > 1:
        above, last = rows[: -length - 1], rows[-length - 1]
        nearest = above[-3:]
        after_gap = last - nearest[0] > len(nearest)
        if not (_is_note(grid.cells(last), top, after_gap) or _is_total(grid, last, above, top)):
            break
        length += 1
    return length


def _is_note(cells: list[str], top: Top, after_gap: bool) -> bool:
    if filled(cells) > 1 or shape(text := max(cells)) != "text" or text.startswith("```"):
        return False
    return bool(FOOTNOTE.match(text)) or (after_gap and " " in text)


def _is_total(grid: Grid, last: int, above: list[int], top: Top) -> bool:
    cells = grid.cells(last)
    column, label = next((pair for pair in enumerate(cells) if pair[1]), (0, ""))
    if TOTAL.fullmatch(label) or (column in top.shapes and SUMMARY.match(label)):
        # A label that comes back is a category, as in Male, Female, Total.
        return not any(label in grid.records[i] and grid.cells(i)[column : column + 1] == [label] for i in above)
    return len(above) > 2 and (column > 0 or bool(SUMMARY.match(label))) and _holds_sums(grid, cells, above)


def _holds_sums(grid: Grid, cells: list[str], above: list[int]) -> bool:
    columns = [column for column, cell in enumerate(cells) if shape(cell) == "number"][:3]
    for column in columns:
        words = [cell_text((grid.records[index] + JOINT * column).split(JOINT, column + 1)[column]) for index in above]
        numbers = read_numerals([*words, cells[column]])
        values = numbers.by_mark[numbers.own_mark() or "."]
        if np.count_nonzero(np.nan_to_num(values)) < 4 or not np.isclose(np.nansum(values[:-1]), values[-1], 1e-4):
            return False
    return len(columns) > 1 or (bool(columns) and len(above) >= FEWEST_SUMMED)  # a short sum can match by chance


def _even_records(grid: Grid, rows: list[int], top: Top) -> list[str]:
    """Rows may differ in the empty cells after the last named column, and in nothing else."""
    named = max((column + 1 for column, name in enumerate(top.names or []) if name), default=top.width)
    records = list(map(grid.records.__getitem__, rows))
    for row, joints in enumerate(map(str.count, records, repeat(JOINT))):
        if joints != top.width - 1:
            cells = records[row].split(JOINT)
            if len(cells) < named or any(map(FILLED.search, cells[top.width :])):
                raise FileFormatError(
                    f"{grid.quote(rows[row])} has {len(cells):,} cell{'s' * (len(cells) > 1)} and the other rows "
                    f"have {top.width:,}; correct the row, or name the separator with --sep"
                )
            records[row] = JOINT.join((cells + [""] * top.width)[: top.width])
    return records


def _cut_columns(records: list[str], width: int, pointed: set[int]) -> list[Cells]:
    numbers, mark = plain_numbers(records, width)
    wordy = [column for column in range(width) if column not in numbers]
    words = dict(zip(wordy, _words(records, width, wordy), strict=True))
    return [
        Cells(partial(_one_column, records, column), "number", numbers[column], mark)
        if column in numbers
        else Cells(partial(words.__getitem__, column), mark="." if column in pointed else None)
        for column in range(width)
    ]


def _words(records: list[str], width: int, columns: list[int]) -> list[Column]:
    if len(columns) < 3:
        return [_one_column(records, column) for column in columns]
    cut: list[list[str]] = [[] for _ in columns]
    step = max(CUT_AT_ONCE // width, 100)
    for start in range(0, len(records), step):
        flat = JOINT.join(records[start : start + step]).split(JOINT)
        for cells, column in zip(cut, columns, strict=True):
            cells += flat[column::width]
    return [_encoded(cells) for cells in cut]


def _one_column(records: list[str], column: int) -> Column:
    if 2 * column > (last := records[0].count(JOINT)):  # a target is often last, and splitting is the cost
        return _encoded([record.rsplit(JOINT, last - column + 1)[1] for record in records])
    return _encoded([record.split(JOINT, column + 1)[column] for record in records])


def _encoded(cells: list[str]) -> Column:
    codes, distinct = encode(cells)
    return text_column(codes, [cell_text(cell) for cell in distinct])


def _kept_columns(cells: list[Cells], top: Top, request: Request) -> list[int]:
    """Without the nameless empty ones. With no header only those at the sides go, so that positions hold."""
    used = [column.values is not None or bool(column.words.levels) for column in cells]
    if top.names is not None:
        return [column for column in range(top.width) if top.names[column] or used[column]]
    kept = list(range(top.width))
    for side in (-1, 0):
        while len(kept) > max(request.width, 1) and not used[kept[side]]:
            kept.pop(side)
    return kept
