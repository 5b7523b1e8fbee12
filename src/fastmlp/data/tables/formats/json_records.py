"""JSON: a list of records, JSON Lines, or a frame's columns. Numbers reach the cell parser as they were typed."""

import json
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.formats.blocks import TextBlock, TextFile, some_of
from fastmlp.data.tables.layout.body import sheet_table
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import Names, listed, loosely, shown, unique_names
from fastmlp.data.tables.request import NoRowsError, ReadRequest
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing.cells import Cells, array_cells, blank_cells, cut_words, word_cells
from fastmlp.data.tables.typing.raw import RawTable, joined_tables

START = re.compile(r"""(?:\s*(?://|#|/\*).*\n)*\s*(\{\s*(["}]|'[^']*'\s*:)|\[\s*(\{|\[|\]\s*$)|[\[{] *\n)""")
ARRAY_LINES = re.compile(r'\s*\[["\d-][^][\n]*\]\s*\n\[')
NAMED_ROWS = list(product(("columns", "header", "headers", "fields"), ("data", "rows", "values")))
NOT_SPACE = re.compile(r"\S")
NO_RECORDS = 'give a list of records, such as [{"age": 30}, {"age": 41}], or one record on each line'


class JsonFraction(str):
    """A number with a decimal point, whatever the text around it has."""


DECODER = json.JSONDecoder(parse_int=str, parse_float=JsonFraction, parse_constant=str, strict=False)


def is_json(head: str) -> bool:
    return bool(START.match(head) or ARRAY_LINES.match(head))


def is_json_lines(lines: list[str]) -> bool:
    filled = [line.strip() for line in lines[:100] if line.strip()][:2]
    return len(filled) == 2 and all(line[0] + line[-1] == "{}" for line in filled)


def json_tables(file: TextFile, request: ReadRequest, notes: list[str]) -> Iterator[RawTable]:
    try:
        if not is_json_lines(file.head.lines):
            yield _document_table(file.whole(), request, notes)
        elif request.in_pieces:
            yield from _line_tables(file, request, notes)
        else:
            yield joined_tables(list(_line_tables(file, request, notes)))
    except RecursionError:
        raise FileFormatError(f"the JSON is nested too deeply; {NO_RECORDS}") from None


def _line_tables(file: TextFile, request: ReadRequest, notes: list[str]) -> Iterator[RawTable]:
    rng = np.random.default_rng(0)
    for block in file.blocks(file.head):
        values, lines = _values(block.take(some_of(len(block.numbers), request.share, rng)))
        if not values:
            continue
        table = _records_table(values, notes, [f"line {line}" for line in lines])
        present = Names(table.names)
        for name in request.columns if request.in_pieces else ():  # a rare key may be absent from a whole piece
            if present.get(name) is None:
                table.names = [*table.names, name]
                table.cells.append(blank_cells(table.rows))
        yield table


def _values(block: TextBlock) -> tuple[list[Any], list[int]]:
    """The values that follow each other in the text, and the lines on which they start."""
    values = []
    lines = []
    index = 0
    counted = 0
    start = NOT_SPACE.search(block.text)
    while start:
        index += block.text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = DECODER.raw_decode(block.text, counted)
        except json.JSONDecodeError as error:
            line = block.numbers[min(error.lineno, len(block.numbers)) - 1]
            found = shown(block.text[error.pos :].partition("\n")[0])
            raise FileFormatError(f"line {line} is not JSON at {found} ({error.msg}); correct it") from None
        values.append(value)
        lines.append(int(block.numbers[index]))
        start = NOT_SPACE.search(block.text, end)
    return values, lines


def _document_table(block: TextBlock, request: ReadRequest, notes: list[str]) -> RawTable:
    values = _values(block)[0]
    rows = values if len(values) > 1 else _rows_of(values[0], request, notes)
    if not rows:
        raise NoRowsError("there is no record; export it again")
    if all(isinstance(row, list) for row in rows):
        return sheet_table([list(map(_stored, row)) for row in rows], 1, request, notes)
    return _records_table(rows, notes, [f"record {number}" for number in range(1, len(rows) + 1)])


def _rows_of(document: Any, request: ReadRequest, notes: list[str]) -> list[Any]:
    """An object may wrap the records, be one, or hold a frame in one of pandas' orientations."""
    if isinstance(document, list):
        return document
    parts = list(document.values())
    for header, rows in NAMED_ROWS:
        if isinstance(document.get(header), list) and _is_list_of(document.get(rows), list):
            names = unique_names(map(_text, document[header]))
            return [dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in document[rows]]
    if len(parts) == 1 and _is_list_of(parts[0], list):
        return list(parts[0])
    fields = dict(_fields(document))
    wrapped = [key for key, part in fields.items() if part and _is_list_of(part, dict)]
    wrapped = [key for key in wrapped if key in document] or wrapped
    if parts and _is_list_of(parts, dict) and len(wrapped) != 1:
        are_columns = request.names & set(map(loosely, document)) or all(map(str.isdecimal, parts[0]))
        if not are_columns or all(map(str.isdecimal, document)):
            return parts
        labels = dict.fromkeys(label for part in parts for label in part)
        return [{name: part.get(label) for name, part in document.items()} for label in labels]
    if wrapped and not (request.schema and request.names & set(map(loosely, fields.keys() - wrapped))):
        if len(wrapped) > 1 and request.options.sheet not in wrapped:
            question = f"several lists hold records ({listed(wrapped)})"
            raise request.options.asking(question, "choose with --sheet", "sheet", {key: key for key in wrapped})
        key = str(request.options.sheet) if len(wrapped) > 1 else wrapped[0]
        others = [other for other in (document if key in document else fields) if other != key]
        if others:
            notes.append(f"The records under {shown(key)} are read, and not {listed(others)}.")
        return list(fields[key])
    if _is_list_of(parts, list) and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _records_table(records: list[Any], notes: list[str], places: list[str]) -> RawTable:
    for record, place in zip(records, places, strict=True):
        if not isinstance(record, dict):
            raise FileFormatError(f"{place} ({shown(_text(record))}) is no record; {NO_RECORDS}")
    flat = [dict(_fields(record)) if dict in map(type, record.values()) else record for record in records]
    keys = list(dict.fromkeys(key for record in flat for key in record))
    if not keys:
        raise NoRowsError(f"the records are empty; {NO_RECORDS}")
    check_size(len(flat), len(keys))
    cells = [_cells([record.get(key) for record in flat]) for key in keys]
    return RawTable(unique_names(keys), cells, True, np.arange(len(flat)), places.__getitem__, list(notes))


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """{"home": {"town": "Oslo"}} has the column home.town."""
    for key, value in record.items():
        yield from _fields(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _cells(values: list[Any]) -> Cells:
    types = set(map(type, values))
    if bool in types and types <= {bool, type(None)}:
        return array_cells(np.array(values, object))
    words = values if types <= {str, JsonFraction} else list(map(_text, values))
    codes, distinct = encode(words)
    return word_cells(cut_words(codes, list(map(str, distinct))), "." if JsonFraction in types else None)


def _stored(value: Any) -> Any:
    return float(value) if isinstance(value, JsonFraction) else _text(value)


def _text(value: Any) -> str:
    """A list becomes its items with commas between them."""
    if isinstance(value, list | dict):
        return ", ".join(map(_text, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value)
