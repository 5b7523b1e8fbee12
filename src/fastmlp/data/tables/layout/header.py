"""The top of a file: titles, the header, and a row of units."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

from fastmlp.data.tables.layout.grid import FileRow, Notation, Row, commonest_width, filled, first_filled
from fastmlp.data.tables.layout.shapes import JUDGED_COLUMNS, Shape, column_shapes, misfits, shape
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import loosely, numbered
from fastmlp.data.tables.request import EMPTY, NoRowsError, ReadRequest
from fastmlp.data.tables.typing.text_columns import TOTAL

HEAD_ROWS = 100
HEAD_CELLS = 50_000
MIN_HEAD_ROWS = 12
LATEST_HEADER = 20
YEAR = re.compile(r"(19|20)\d\d")


@dataclass
class Top:
    """`names` is None with no header. Positions count from `origin`, and the data starts at position `first`."""

    names: Row | None
    width: int
    origin: int
    first: int
    shapes: dict[int, Shape]
    notation: Notation
    header: Row  # as typed

    @property
    def least_width(self) -> int:
        """A row may leave out the empty cells after the last name."""
        named = [column + 1 for column, name in enumerate(self.names or ()) if name]
        return min(max(named, default=self.width), self.width)


def find_top(records: Iterable[FileRow], notation: Notation, request: ReadRequest, notes: list[str]) -> Top:
    typed = _head(records)
    head = [record.trimmed() for record in typed]
    rows = [record.cells for record in head]
    width = commonest_width(map(len, rows))
    start = _first_table_row(head, width, request)
    names = _uneven_header(head, start, notation, request)
    if names is not None:
        start -= 1
    elif _is_header(rows[start:], request):
        names = rows[start]
    for record in typed[:start]:
        notes.append(f"Skipped {notation.quote(record)} above the table. If it is the header, name every column in it.")
    place = notation.place(head[start].line)
    position = head[start].position
    is_guessed = request.options.header is None
    if names is None:
        if is_guessed:
            notes.append(f"There is no header: {place} is read as data. Pass --header if it is names.")
        return Top(None, width, position, position, column_shapes(rows[start:]), notation, [])
    if is_guessed and any(shape(name) == "number" for name in names[:JUDGED_COLUMNS]):
        notes.append(f"The header is {place}, numbers included. Pass --no-header if it is data.")
    body = start + 1
    if _is_units(rows[body:]) and not _fits_training(names, rows[body], request):
        names = _with_second_row(names, head[body], notation, notes)
        body += 1
    if _starts_with_total(rows[body:], request):
        notes.append(f"Left out {notation.quote(head[body])}, a total above the data. If it is data, move it down.")
        body += 1
    first = head[body - 1].position + 1
    return Top(names, width, position + 1, first, column_shapes(rows[body:]), notation, rows[start])


def _head(records: Iterable[FileRow]) -> list[FileRow]:
    head = []
    cells = 0
    for record in records:
        if not record.is_filled:
            continue
        check_size(1, len(record.cells))
        head.append(record)
        cells += len(record.cells)
        if len(head) == HEAD_ROWS or (cells > HEAD_CELLS and len(head) >= MIN_HEAD_ROWS):
            break
    if not head:
        raise NoRowsError(EMPTY)
    return head


def _with_second_row(names: Row, second: FileRow, notation: Notation, notes: list[str]) -> Row:
    """A second row of words holds units, unless it names columns that the first leaves without a name."""
    pairs = list(zip_longest(names, second.cells[: len(names)], fillvalue=""))
    if any(lower and not upper for upper, lower in pairs[1:]):
        notes.append(f"The names in {notation.place(second.line)} replace those above them.")
        return [lower or upper for upper, lower in pairs]
    notes.append(f"Left out {notation.quote(second)}, which holds units and not data. If it is data, correct it.")
    return names


def _known_names(row: Row, request: ReadRequest) -> int:
    return len(request.names.intersection(map(loosely, row))) if request.names else 0


def _follows_gap(head: list[FileRow], index: int) -> bool:
    return head[index].position > head[index - 1].position + 1


def _first_table_row(head: list[FileRow], width: int, request: ReadRequest) -> int:
    rows = [record.cells for record in head]
    most = max(filled(row[:width]) for row in rows)
    fitting = [index for index, row in enumerate(rows) if len(row) >= width and not any(row[width:])]
    full = [index for index in fitting if 2 * filled(rows[index]) > most]
    start = (full or fitting)[0]
    for later in full:
        if start < later < min(len(rows) - 1, LATEST_HEADER):
            after_gap = _follows_gap(head, later)
            if (later == start + 1 or after_gap) and _outnames(rows[later:], rows[start], after_gap, request):
                start = later
    while start - 1 in fitting and not any(shape(cell) == "text" for cell in rows[start - 1][:JUDGED_COLUMNS]):
        if misfits(rows[start:])[0]:
            break
        start -= 1  # sparse rows of data, not titles
    return start


def _outnames(rows: list[Row], upper: Row, after_gap: bool, request: ReadRequest) -> bool:
    """Whether the first of `rows` is the header, and `upper` is a narrow table's title or only groups the columns."""
    lower = rows[0]
    misfit, fit = misfits(rows)
    if misfit <= fit:
        return False
    known = _known_names(lower, request) - _known_names(upper, request)
    if known:
        return known > 0
    fuller = len(set(lower) - {""}) == filled(lower) > len(set(upper) - {""}) + (not upper[0])
    return fuller or (after_gap and filled(lower) >= filled(upper))


def _uneven_header(head: list[FileRow], start: int, notation: Notation, request: ReadRequest) -> Row | None:
    """The names on the line above the first full row, if that row is data and the line is no title."""
    body = [record.cells for record in head[start:]]
    if not start or request.options.header is False or _follows_gap(head, start) or misfits(body)[0]:
        return None
    names = head[start - 1].cells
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
    if len(names) == width - 1 and "text" in map(shape, names) and _has_row_names(body, notation.quoted):
        return ["", *names]
    if _is_header(body, request) and len(names) < width:
        return None
    raise request.options.asking(
        f"{notation.quote(head[start - 1])} has {len(names)} cells and the rows below have {width}",
        "give each column a name or remove the line, or for numbers with decimal commas pass --sep ';'",
        "sep",
        {"the commas are decimal commas": ";"} if notation.sep == "," else {},
    )


def _has_row_names(body: list[Row], quoted: bool) -> bool:
    """R writes no name above its row names. Other distinct numbers may be the whole parts of 120,5 and 340,2."""
    labels = [row[0] for row in body]
    is_counted = labels == numbered(len(labels)) or (quoted and len(body[0]) > 2)
    return len(set(labels)) == len(labels) and (is_counted or shape(labels[0]) != "number")


def _is_header(rows: list[Row], request: ReadRequest) -> bool:
    if request.options.header is not None:
        return request.options.header
    first, *body = rows
    judged = first[:JUDGED_COLUMNS]
    words = [column for column, cell in enumerate(judged) if shape(cell) == "text"]
    if _known_names(first, request) and not _is_data_by_chance(first, request):
        return True
    if request.schema and not request.schema["header"]:
        kinds = [entry["kind"] for entry in request.schema["columns"]]
        return len(words) == len(judged) and kinds.count("text") < len(words) and "number" in kinds
    misfit, fit = misfits(rows)
    if misfit:
        return True
    if not words:
        return first[:3] == ["", "0", "1"] and _counts_up(first[1:])  # pandas' default names, after its index
    repeated = sum(any(row[column : column + 1] == [first[column]] for row in body) for column in words)
    if fit:
        return not repeated and _are_numbered_names(first, body)
    are_new = 2 * repeated < len(words) + (len(words) == 2)
    return are_new and (bool(body) or 2 * len(words) > filled(judged))


def _is_data_by_chance(first: Row, request: ReadRequest) -> bool:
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
    names = [first[column] for column in columns]
    if len(names) > 2 and _counts_up(names):
        return True
    below = [row[column] for row in body[:3] for column in columns if column < len(row)]
    return bool(names) and all(map(YEAR.fullmatch, names)) and not all(map(YEAR.fullmatch, below))


def _is_units(rows: list[Row]) -> bool:
    if len(rows) < 2:
        return False
    misfit, fit = misfits(rows)
    if fit or any(shape(cell) == "quantity" or (cell[:1].isdigit() and len(cell) > 3) for cell in rows[0]):
        return False
    typed = column_shapes(rows[1:])
    bare = all(shape(cell) == "missing" or column in typed for column, cell in enumerate(rows[0])) and len(rows[0]) > 1
    bracketed = any(cell[:1] + cell[-1:] in ("()", "[]") for cell in rows[0])
    return misfit > 1 or (misfit == 1 and (bare or bracketed))


def _starts_with_total(rows: list[Row], request: ReadRequest) -> bool:
    """A label that comes back is a category, and a row with other words is a record."""
    if len(rows) < 4:
        return False
    column, label = first_filled(rows[0])
    if not TOTAL.fullmatch(label) or label.casefold() in request.categories:
        return False
    rest = set(map(shape, rows[0][column + 1 : JUDGED_COLUMNS])) - {"missing"}
    is_alone = not any(row[column : column + 1] == [label] for row in rows[1:])
    return is_alone and bool(rest) and rest <= {"number", "quantity"}


def _fits_training(names: Row, row: Row, request: ReadRequest) -> bool:
    """Whether the row's words are all in columns that the training file read as text, or did not have."""
    if request.schema is None:
        return False
    typed = {loosely(entry["name"]) for entry in request.schema["columns"] if entry["kind"] != "text"}
    return not any(shape(cell) == "text" and loosely(name) in typed for name, cell in zip(names, row, strict=False))
