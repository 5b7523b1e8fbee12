"""The top of a grid: titles, the header, and a row of units."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.dates import is_date
from fastmlp.data.tables.delimited import commonest_width
from fastmlp.data.tables.grid import Grid, filled
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import loosely, numbered
from fastmlp.data.tables.numerals import WITH_UNIT, is_missing, is_number
from fastmlp.data.tables.source import EMPTY, NoRowsError, Request

HEAD_ROWS, HEAD_CELLS, MIN_HEAD_ROWS = 100, 50_000, 12
JUDGED_COLUMNS, JUDGED_ROWS, LATEST_HEADER = 300, 30, 20
TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|totale|sum|summe|suma|gesamt|totaal|итого|合计)( ?\(.*\))?:?", re.I)
Row = list[str]


@dataclass
class Top:
    """`names` is None with no header. Positions count from record `origin`, and the data starts at record `first`."""

    names: Row | None
    width: int
    origin: int
    first: int
    shapes: dict[int, str]


@lru_cache(maxsize=4096)
def shape(cell: str) -> str:
    if is_missing(cell):
        return "missing"
    return "number" if is_number(cell) or WITH_UNIT.fullmatch(cell) else "date" if is_date(cell) else "text"


def find_top(grid: Grid, request: Request, notes: list[str]) -> Top:
    rows = grid.filled_rows(most=HEAD_ROWS)
    if not rows:
        raise NoRowsError(EMPTY)
    head = _head(grid, rows)
    width = commonest_width(map(len, head))
    start = _first_table_row(head, rows, width, request)
    names = _uneven_header(grid, rows, head, start, request)
    if names is not None:
        start -= 1
    elif _is_header(head[start:], request):
        names = head[start]
    notes += [f"Skipped {grid.quote(index)} above the table." for index in rows[:start]]
    if names is None:
        if request.options.header is None:
            notes.append(
                f"There is no header: {grid.place(rows[start])} is read as data. Pass --header if it is names."
            )
        return Top(None, width, rows[start], rows[start], _column_shapes(head[start:]))
    if request.options.header is None and any(shape(name) == "number" for name in names[:JUDGED_COLUMNS]):
        notes.append(f"The header is {grid.place(rows[start])}, numbers included. Pass --no-header if it is data.")
    units = _is_units(head[start + 1 :]) and not _fits_training(names, head[start + 1], request)
    below = list(zip_longest(names, head[start + 1][: len(names)] if units else [], fillvalue=""))
    if any(lower and not upper for upper, lower in below[1:]):
        names = [lower or upper for upper, lower in below]
        notes.append(f"The names in {grid.place(rows[start + 1])} replace those above them.")
    elif units:
        notes.append(f"Left out {grid.quote(rows[start + 1])}, which holds units and not data.")
    body = start + 1 + units
    if _starts_with_total(head[body:]):
        notes.append(f"Left out {grid.quote(rows[body])}, a total above the data.")
        body += 1
    return Top(names, width, rows[start] + 1, rows[body - 1] + 1, _column_shapes(head[body:]))


def _head(grid: Grid, rows: list[int]) -> list[Row]:
    head, cells = list[Row](), 0
    for index in rows:
        check_size(1, grid.width(index))
        head.append(grid.cells(index))
        cells += len(head[-1])
        if cells > HEAD_CELLS and len(head) >= MIN_HEAD_ROWS:
            break
    return head


def _column_shapes(body: list[Row]) -> dict[int, str]:
    """The columns that are mostly numbers or dates."""
    shapes = {}
    for column in range(min(max(map(len, body), default=0), JUDGED_COLUMNS)):
        seen = [shape(row[column]) for row in body[:JUDGED_ROWS] if column < len(row)]
        for kind in ("number", "date"):
            if 2 * seen.count(kind) > len(seen) - seen.count("missing"):
                shapes[column] = kind
    return shapes


def _misfits(rows: list[Row]) -> tuple[int, int]:
    """Above the columns of numbers and dates, how many cells of the first row are something else, and the same."""
    pairs = [
        (shape(rows[0][column]), kind) for column, kind in _column_shapes(rows[1:]).items() if column < len(rows[0])
    ]
    return sum(own not in (kind, "missing") for own, kind in pairs), sum(own == kind for own, kind in pairs)


def _known_names(row: Row, request: Request) -> int:
    return len(request.names.intersection(map(loosely, row))) if request.names else 0


def _first_table_row(head: list[Row], rows: list[int], width: int, request: Request) -> int:
    most = max(filled(row[:width]) for row in head)
    fitting = [i for i, row in enumerate(head) if len(row) >= width and not any(row[width:])]
    start = next((i for i in fitting if 2 * filled(head[i]) > most), fitting[0])
    for later in fitting:
        if start < later < min(len(head) - 1, LATEST_HEADER) and 2 * filled(head[later]) > most:
            adjacent, after_gap = later == start + 1, rows[later] > rows[later - 1] + 1
            if (adjacent or after_gap) and _outnames(head[later:], head[start], after_gap, request):
                start = later
    while start - 1 in fitting and not any(shape(cell) == "text" for cell in head[start - 1][:JUDGED_COLUMNS]):
        if _misfits(head[start:])[0]:
            break
        start -= 1  # sparse rows of data, not titles
    return start


def _outnames(rows: list[Row], upper: Row, after_gap: bool, request: Request) -> bool:
    """Whether the first of `rows` is the header, and `upper` is a narrow table's title or only groups the columns."""
    lower = rows[0]
    known = _known_names(lower, request) - _known_names(upper, request)
    misfit, fit = _misfits(rows)
    if known < 0 or misfit <= fit:
        return False
    fuller = len(set(lower) - {""}) == filled(lower) > len(set(upper) - {""}) + (not upper[0])
    return known > 0 or fuller or (after_gap and filled(lower) >= filled(upper))


def _uneven_header(grid: Grid, rows: list[int], head: list[Row], start: int, request: Request) -> Row | None:
    """The names on the line above the first full row, if that row is data and the line is no title."""
    if not start or request.options.header is False or rows[start] > rows[start - 1] + 1 or _misfits(head[start:])[0]:
        return None
    names, body = head[start - 1], head[start:]
    width = len(body[0])
    if _known_names(body[0], request) > _known_names(names, request) and _is_header(body, request):
        return None
    used = max(column + 1 for row in body for column, cell in enumerate(row) if cell)
    if used <= len(names) <= width:
        is_title = filled(names) == 1 and used > 1 and (bool(names[0]) or used > 2)
        is_title = is_title or (filled(body[0]) > filled(names) and _is_header(body, request))
        return None if is_title and not _known_names(names, request) else names + [""] * (width - len(names))
    if filled(names) == 1 and (width > 2 or _is_header(body, request)):
        return None
    if len(names) == width - 1 and "text" in map(shape, names) and _has_row_names(body, grid.quoted):
        return ["", *names]
    if _is_header(body, request) and len(names) < width:
        return None
    raise FileFormatError(
        f"{grid.quote(rows[start - 1])} has {len(names)} cells and the rows below have {width}; give each column "
        "a name or remove the line, or for numbers with decimal commas pass --sep ';'"
    )


def _has_row_names(body: list[Row], quoted: bool) -> bool:
    """R writes no name above its row names. Other distinct numbers may be the whole parts of 120,5 and 340,2."""
    labels = [row[0] for row in body]
    is_counted = labels == numbered(len(labels)) or (quoted and len(body[0]) > 2)
    return len(set(labels)) == len(labels) and (is_counted or shape(labels[0]) != "number")


def _is_header(rows: list[Row], request: Request) -> bool:
    if request.options.header is not None:
        return request.options.header
    first, body = rows[0], rows[1:]
    words = [column for column, cell in enumerate(first[:JUDGED_COLUMNS]) if shape(cell) == "text"]
    if _known_names(first, request) and not _is_data_by_chance(first, request):
        return True
    if request.schema and not request.schema["header"]:
        kinds = [entry["kind"] for entry in request.schema["columns"]]
        return len(words) == len(first[:JUDGED_COLUMNS]) and kinds.count("text") < len(words) and "number" in kinds
    misfit, fit = _misfits(rows)
    if misfit:
        return True
    if not words:
        return first[:3] == ["", "0", "1"] and _counts_up(first[1:])  # pandas' default names, after its index
    repeated = sum(any(row[column : column + 1] == [first[column]] for row in body) for column in words)
    if fit:
        return not repeated and _are_numbered_names(first, body)
    return 2 * repeated < len(words) + (len(words) == 2) and (
        bool(body) or 2 * len(words) > filled(first[:JUDGED_COLUMNS])
    )


def _is_data_by_chance(first: Row, request: Request) -> bool:
    """A row of numbers may hold the position given as the target, or one of many names that are numbers."""
    if request.schema:
        return not any(shape(cell) == "text" for cell in first) and 2 * _known_names(first, request) <= filled(first)
    target = request.target or ""
    return target.isdecimal() and 1 <= int(target) <= len(first) and not _counts_up(first)


def _counts_up(cells: Row) -> bool:
    return all(map(str.isdecimal, cells)) and cells == [str(int(cells[0]) + step) for step in range(len(cells))]


def _are_numbered_names(first: Row, body: list[Row]) -> bool:
    """Years, or 1, 2, 3, above columns of other numbers."""
    columns = [column for column, cell in enumerate(first) if shape(cell) == "number"]
    names, year = [first[column] for column in columns], re.compile(r"(19|20)\d\d").fullmatch
    below = [row[column] for row in body[:3] for column in columns if column < len(row)]
    return (len(names) > 2 and _counts_up(names)) or (
        bool(names) and all(map(year, names)) and not all(map(year, below))
    )


def _is_units(rows: list[Row]) -> bool:
    if len(rows) < 2:
        return False
    misfit, fit = _misfits(rows)
    typed = _column_shapes(rows[1:])
    bare = all(is_missing(cell) or column in typed for column, cell in enumerate(rows[0])) and len(rows[0]) > 1
    bracketed = any(cell[:1] + cell[-1:] in ("()", "[]") for cell in rows[0])
    has_digits = any(cell[:1].isdigit() and len(cell) > 3 for cell in rows[0])
    return not fit and not has_digits and (misfit > 1 or (misfit == 1 and (bare or bracketed)))


def first_filled(row: Row) -> tuple[int, str]:
    return next((pair for pair in enumerate(row) if pair[1]), (0, ""))


def _starts_with_total(rows: list[Row]) -> bool:
    """A label that comes back is a category, and a row with other words is a record."""
    if len(rows) < 4:
        return False
    column, label = first_filled(rows[0])
    is_alone = not any(row[column : column + 1] == [label] for row in rows[1:])
    rest = set(map(shape, rows[0][column + 1 : JUDGED_COLUMNS])) - {"missing"}
    return bool(TOTAL.fullmatch(label)) and is_alone and rest == {"number"}


def _fits_training(names: Row, row: Row, request: Request) -> bool:
    """Whether the row's words are all in columns that the training file read as text, or did not have."""
    if request.schema is None:
        return False
    typed = {loosely(entry["name"]) for entry in request.schema["columns"] if entry["kind"] != "text"}
    return not any(shape(cell) == "text" and loosely(name) in typed for name, cell in zip(names, row, strict=False))
