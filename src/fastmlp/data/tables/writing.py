"""Columns into CSV, Parquet or Excel, a piece at a time."""

import csv
import gzip
import io
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastmlp.core.files import atomically
from fastmlp.data.tables.database import connect, duckdb_runs, require_duckdb, temporary_folder
from fastmlp.data.tables.parquet_writing import Blocks, Values, write_parquet
from fastmlp.data.tables.typing.numerals import is_number

Piece = Mapping[str, Iterable[Any]]
FORMULA_STARTS = ("=", "+", "-", "@")
CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # a terminal would obey these
EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
EXCEL_DIGITS = 15
BLOCK_CELLS = 2**19
PARQUET_BLOCK_CELLS = 2**22  # each block has a cost for every column
MANY_FRACTIONS = 100_000  # DuckDB spells them five times as fast, but takes a moment to start


def write_pieces(pieces: Iterable[Piece], path: str | PathLike[str] | None) -> None:
    """Write a table that comes in pieces. A file appears whole or not at all.

    Parameters
    ----------
    pieces : each has the same names, with a column for each. None, NaN and masked values are empty cells.
    path : its suffix picks the format. None means CSV on standard output.

    Examples
    --------
    >>> write_pieces([{"price": [1.5]}, {"price": [2]}], None)
    price
    1.5
    2
    """
    write = None if path is None else _writer(Path(path))
    rest = iter(pieces)
    first = next(rest, {})
    names = list(first)
    cells = PARQUET_BLOCK_CELLS if write is write_parquet else BLOCK_CELLS
    blocks = (block for piece in chain([first], rest) for block in _blocks(piece, names, cells))
    if path is None or write is None:
        texts = _csv(names, blocks)
        sys.stdout.writelines(map(_escaped, texts) if sys.stdout.isatty() else texts)
    else:
        with atomically(Path(path)) as file:
            write(names, blocks, file)


def check_table_suffix(path: str | PathLike[str]) -> None:
    """Raise `ValueError` now if `write_pieces` would later not know the format.

    Parameters
    ----------
    path : the file to be written.

    Examples
    --------
    >>> check_table_suffix("prices.parquet")
    """
    _writer(Path(path))


def _escaped(text: str) -> str:
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def _writer(path: Path) -> Callable[[list[str], Blocks, BinaryIO], None]:
    for suffix, writer in WRITERS.items():
        if path.name.lower().endswith(suffix):
            if writer is write_parquet:
                require_duckdb()
            return writer
    raise ValueError(f"{path} has no suffix of a table; end the name with one of {', '.join(WRITERS)}")


def _blocks(piece: Piece, names: list[str], cells: int) -> Blocks:
    if piece.keys() != set(names):
        raise ValueError("every piece of a table needs the same columns")
    columns = [values if isinstance(values, np.ndarray) else list(values) for values in map(piece.__getitem__, names)]
    if len(set(map(len, columns))) != 1:
        raise ValueError("a table needs one column or more, all of the same length")
    step = cells // len(columns) + 1
    return ([_values(each[at : at + step]) for each in columns] for at in range(0, max(len(columns[0]), 1), step))


def _values(column: NDArray[Any] | list[Any]) -> Values:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return np.ma.masked_where(np.isnan(np.ma.getdata(column)), column)
    items: list[Any] = column.tolist() if isinstance(column, np.ndarray) else column
    return items if set(map(type, items)) <= {str, int, type(None)} else list(map(_plain, items))


def _cells(values: Values) -> list[Any]:
    if isinstance(values, list):
        return values
    cells: list[Any] = (values.astype(str).astype(float) if values.dtype == np.float32 else values).tolist()
    return cells


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        # Through text, float32's 0.1 does not turn into 0.10000000149011612.
        value = float(str(value)) if isinstance(value, np.float32) else value.item()
    return None if isinstance(value, float) and math.isnan(value) else value


def defused(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    if not isinstance(value, str):
        return value
    runs = len(value) > 1 and value.lstrip().startswith(FORMULA_STARTS) and not is_number(value.strip())
    return "'" * runs + value.replace("\r\n", "\n").replace("\r", "\n")  # csv would leave a lone CR unquoted


def _csv(names: list[str], blocks: Blocks, sep: str = ",") -> Iterator[str]:
    header = [list(map(defused, names))]
    for block in blocks:
        fractions = _spelled_fractions(block)
        columns = [fractions.get(index) or _csv_cells(values) for index, values in enumerate(block)]
        text = io.StringIO()
        csv.writer(text, delimiter=sep, lineterminator="\n").writerows(chain(header, zip(*columns, strict=True)))
        header = []
        yield text.getvalue()


def _csv_cells(values: Values) -> list[Any]:
    if not isinstance(values, list):
        return _cells(values)
    changed = {word: defused(word) for word in set(values) if defused(word) != word}
    return list(map(changed.get, values, values)) if changed else values


def _spelled_fractions(block: list[Values]) -> dict[int, list[Any]]:
    spelled: dict[int, list[Any]] = {}
    for dtype in (np.float32, np.float64):
        chosen = {i: values for i, values in enumerate(block) if not isinstance(values, list) and values.dtype == dtype}
        if len(chosen) * len(block[0]) >= MANY_FRACTIONS and duckdb_runs():
            with connect() as connection:
                connection.register(
                    "cells", {"x": np.concatenate([np.ma.filled(each, np.nan) for each in chosen.values()])}
                )
                words = connection.sql("select coalesce(x::varchar, '') as x from cells").fetchnumpy()["x"]
            spelled |= dict(zip(chosen, np.asarray(words).reshape(len(chosen), -1).tolist(), strict=True))
    return spelled


def _gzipped(names: list[str], blocks: Blocks, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
        packed.writelines(map(str.encode, _csv(names, blocks)))


def _excel(names: list[str], blocks: Blocks, file: BinaryIO) -> None:
    import xlsxwriter  # type: ignore[import-untyped, unused-ignore]

    rows = chain([names], (row for block in blocks for row in zip(*map(_cells, block), strict=True)))
    packed = io.BytesIO()  # a zip file that fails to be written complains again when it is collected
    with temporary_folder() as folder:
        try:
            with xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": str(folder)}) as book:
                _write_sheet(book.add_worksheet(), rows)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _write_sheet(sheet: Any, rows: Iterable[Sequence[Any]]) -> None:
    for row, values in enumerate(rows):
        if row == EXCEL_ROWS or len(values) > EXCEL_COLUMNS:
            raise ValueError(f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; write .csv or .parquet")
        for column, value in enumerate(values):
            _write_cell(sheet, row, column, value)


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    exact = (
        math.isfinite(value) if isinstance(value, float) else isinstance(value, int) and abs(value) < 10**EXCEL_DIGITS
    )
    if exact:
        sheet.write(row, column, value)
    elif len(str(value)) > EXCEL_CHARACTERS:
        raise ValueError(
            f"row {row + 1} has a cell past Excel's {EXCEL_CHARACTERS:,} characters; write .csv or .parquet"
        )
    elif value is not None:
        sheet.write_string(row, column, str(value))  # never a formula or a link


WRITERS: dict[str, Callable[[list[str], Blocks, BinaryIO], None]] = {
    ".csv": lambda names, blocks, file: file.writelines(map(str.encode, _csv(names, blocks))),
    ".csv.gz": _gzipped,
    ".tsv": lambda names, blocks, file: file.writelines(map(str.encode, _csv(names, blocks, "\t"))),
    ".parquet": write_parquet,
    ".xlsx": _excel,
}
