"""Columns into CSV, Parquet or Excel."""

import csv
import glob
import gzip
import io
import json
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fastmlp.data.tables.database import database, identifier, literal
from fastmlp.data.tables.numerals import is_number
from fastmlp.files import write_atomically

Columns = dict[str, list[Any]]
FORMULA_STARTS = ("=", "+", "-", "@")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15


def write_table(columns: Mapping[str, Iterable[Any]], path: str | PathLike[str] | None) -> None:
    """The suffix picks the format, and no path means CSV on stdout. None and NaN are empty cells."""
    plain = {name: [_plain(value) for value in values] for name, values in columns.items()}
    if len(set(map(len, plain.values()))) != 1:
        raise ValueError("a table needs one column or more, all of the same length")
    if path is None:
        sys.stdout.write(_csv(plain))
    else:
        write_atomically(Path(path), _writer(Path(path))(plain))


def check_table_suffix(path: str | PathLike[str]) -> None:
    _writer(Path(path))


def _writer(path: Path) -> Callable[[Columns], bytes]:
    for suffix, writer in WRITERS.items():
        if path.name.lower().endswith(suffix):
            return writer
    raise ValueError(f"{path} has no suffix of a table; end the name with one of {', '.join(WRITERS)}")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        # Through text, float32's 0.1 does not turn into 0.10000000149011612.
        value = float(str(value)) if isinstance(value, np.float32) else value.item()
    return None if isinstance(value, float) and math.isnan(value) else value


def _defused(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    if not isinstance(value, str):
        return value
    runs = len(value) > 1 and value.lstrip().startswith(FORMULA_STARTS) and not is_number(value.strip())
    return "'" * runs + value.replace("\r\n", "\n").replace("\r", "\n")  # csv would leave a lone CR unquoted


def _csv(columns: Columns, sep: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator="\n")
    writer.writerow(map(_defused, columns))
    writer.writerows(zip(*(map(_defused, values) for values in columns.values()), strict=True))
    return text.getvalue()


def _parquet(columns: Columns) -> bytes:
    types = {f"c{index}": _parquet_type(values) for index, values in enumerate(columns.values())}
    named = ", ".join(f"{key} as {identifier(name)}" for key, name in zip(types, columns, strict=True))
    with database() as (connection, folder):
        # JSON lines keep None apart from empty text, and need neither pandas nor PyArrow.
        with (folder / "rows").open("w", encoding="utf-8") as file:
            for row in zip(*columns.values(), strict=True):
                file.write(json.dumps(dict(zip(types, row, strict=True)), default=str) + "\n")
        rows = f"read_ndjson({literal(glob.escape(str(folder / 'rows')))}, columns={types}, hive_partitioning=false)"
        connection.execute(f"copy (select {named} from {rows}) to {literal(folder / 'table')} (format parquet)")
        return (folder / "table").read_bytes()


def _parquet_type(values: list[Any]) -> str:
    types = set(map(type, values)) - {type(None)}
    if types == {int} and all(abs(value or 0) < 2**63 for value in values):
        return "BIGINT"
    return "BOOLEAN" if types == {bool} else "DOUBLE" if {float} <= types <= {int, float} else "VARCHAR"


def _excel(columns: Columns) -> bytes:
    import xlsxwriter  # type: ignore[import-untyped, unused-ignore]

    if len(columns) > EXCEL_COLUMNS or any(len(values) >= EXCEL_ROWS for values in columns.values()):
        raise ValueError(f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns; write .csv or .parquet")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for column, (name, values) in enumerate(columns.items()):
            for row, value in enumerate([name, *values]):
                _write_cell(sheet, row, column, value)
    return content.getvalue()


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


WRITERS: dict[str, Callable[[Columns], bytes]] = {
    ".csv": lambda columns: _csv(columns).encode(),
    ".csv.gz": lambda columns: gzip.compress(_csv(columns).encode(), mtime=0),
    ".tsv": lambda columns: _csv(columns, "\t").encode(),
    ".parquet": _parquet,
    ".xlsx": _excel,
}
