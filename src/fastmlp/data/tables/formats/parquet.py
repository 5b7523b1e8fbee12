"""A Parquet file, read by DuckDB."""

import glob
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.database import connect, identifier, literal, require_duckdb
from fastmlp.data.tables.formats.ahead import mapped_ahead
from fastmlp.data.tables.formats.arrow_types import CATEGORY, PERIODS, TIME_UNITS, arrow_types, pandas_periods
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import unique_names
from fastmlp.data.tables.request import NO_ROWS, NoRowsError, ReadRequest
from fastmlp.data.tables.typing.cells import Cells, Speller, array_cells, spelled, spelled_in_utc
from fastmlp.data.tables.typing.raw import RawTable

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAGIC = b"PAR1\x15"
PANDAS_INDEX = "__index_level_"
INDEX_NOTE = "The frame's index is not used. To use it, give it a name before saving."
CELL_MEMORY = 20
WORD_MEMORY = 60
MEASURED_ROWS = 2048
ZONED = ("timestamp with time zone", "timestamptz_ns")
EXACT_DIGITS = 15  # a float keeps so many


def is_parquet(start: bytes, path: Path) -> bool:
    return start.startswith(MAGIC) or (start.startswith(MAGIC[:4]) and path.suffix.lower() == ".parquet")


@contextmanager
def open_parquet(path: Path) -> Iterator["Parquet"]:
    require_duckdb()
    import duckdb

    try:
        with connect() as connection:
            # Otherwise a whole row group is loaded for any few of its rows.
            connection.execute("set disable_parquet_prefetching = true")
            yield Parquet(connection, path)
    except (duckdb.Error, struct.error) as error:
        reason = str(error).splitlines()[0]
        raise FileFormatError(f"the Parquet file is cut short or damaged ({reason}); export it again") from None


class Parquet:
    def __init__(self, connection: "DuckDBPyConnection", path: Path) -> None:
        self._connection = connection
        pattern = literal(glob.escape(str(path.absolute())))
        self._file = f"read_parquet({pattern}, hive_partitioning=false)"
        stored = connection.sql(f"from {self._file}")
        self._renamed = stored.columns
        self._types = stored.types
        names = _top_names(connection.sql(f"select name, num_children from parquet_schema({pattern})").fetchall())
        self._names = {at: name for at, name in enumerate(names) if not name.startswith(PANDAS_INDEX)}
        recorded = dict(connection.sql(f"select key, value from parquet_kv_metadata({pattern})").fetchall())
        self._arrow_types = arrow_types(recorded[b"ARROW:schema"]) if b"ARROW:schema" in recorded else {}
        periods = pandas_periods(recorded.get(b"pandas", b"{}"))
        self._periods = {at: periods[name] for at, name in self._names.items() if name in periods}
        self._selected = [self._readable(at) for at in self._names]
        self.rows = len(stored)
        check_size(1, len(self._names))
        if not self.rows or not self._names:
            raise NoRowsError(NO_ROWS)

    def row_memory(self) -> float:
        """About how many bytes a row takes while it is read."""
        words = [f"coalesce(avg(strlen({each})), 0)" for each in self._selected if each.endswith("::varchar")]
        query = f"select {', '.join(['0', *words])} from (from {self._file} limit {MEASURED_ROWS}) limit 1"
        characters = sum(self._connection.sql(query).fetchall()[0])
        return CELL_MEMORY * len(self._names) + WORD_MEMORY * len(words) + 2 * float(characters)

    def tables(self, request: ReadRequest) -> Iterator[RawTable]:
        if request.is_whole:
            check_size(self.rows, len(self._names))
            yield self._table("true", np.arange(self.rows))
            return
        if "file_row_number" in map(str.lower, self._renamed):
            raise ValueError("a large Parquet file cannot have a column called 'file_row_number'; rename it")
        if request.in_pieces:
            step = int(request.memory_for(len(self._names)) / self.row_memory()) + 1
            spans = (np.arange(start, min(start + step, self.rows)) for start in range(0, self.rows, step))
            with closing(mapped_ahead(self._piece, spans, frugal=True)) as pieces:
                yield from (table for _, table in pieces)
            return
        # By a hash, as a fixed step could keep time with a pattern in the data.
        chosen = f"hash(file_row_number) % {self.rows} < {request.share * self.rows} or file_row_number = 0"
        found = self._connection.sql(f"select file_row_number as number from {self._file} where {chosen}")
        yield self._table(chosen, np.asarray(found.fetchnumpy()["number"]))

    def _piece(self, numbers: NDArray[np.int64]) -> RawTable:
        return self._table(f"file_row_number between {numbers[0]} and {numbers[-1]}", numbers)

    def _table(self, condition: str, numbers: NDArray[np.int64]) -> RawTable:
        selected = ", ".join(f"{each} as c{at}" for at, each in enumerate(self._selected))
        with self._connection.cursor() as cursor:
            arrays = cursor.execute(f"select {selected} from {self._file} where {condition}").fetchnumpy()
        cells = [self._cells(at, array) for at, array in zip(self._names, arrays.values(), strict=True)]
        notes = [INDEX_NOTE] if len(self._names) < len(self._renamed) else []
        names = unique_names(self._names.values())
        return RawTable(names, cells, True, np.arange(len(numbers)), lambda row: f"row {numbers[row] + 1}", notes)

    def _readable(self, at: int) -> str:
        column = identifier(self._renamed[at])
        kind: str = self._types[at].id
        if kind in ("boolean", "float", "double") or kind.endswith(("int", "integer")):
            return column
        if kind in ("timestamp_ns", "timestamptz_ns"):
            return f"make_timestamp_ns(epoch_ns({column}))"
        if kind.startswith(("date", "timestamp")):
            return f"make_timestamp(epoch_us({column}))"  # in UTC, whatever the machine's time zone
        if kind == "interval":
            return f"(epoch({column}) * 1e6)::bigint"
        is_short_decimal = kind == "decimal" and dict(self._types[at].children)["precision"] <= EXACT_DIGITS  # type: ignore[operator]
        return f"{column}::{'double' if is_short_decimal else 'varchar'}"

    def _cells(self, at: int, array: NDArray[Any]) -> Cells:
        values = np.asarray(array)
        kind = "us" if self._types[at].id == "interval" else self._arrow_types.get(at)
        if kind in TIME_UNITS and values.dtype == np.int64:
            values = values.view(f"m8[{kind}]")
        if at in self._periods and values.dtype == np.int64:
            values = PERIODS[self._periods[at]](values)
        cells = array_cells(values, np.ma.getmaskarray(array), self._speller(at))
        if kind == CATEGORY:
            return Cells(cells.spell, "category")
        if self._types[at].id == "decimal" and cells.values is None:
            cells.mark = "."
        return cells

    def _speller(self, at: int) -> Speller:
        """It restores what the array has lost: a decimal's trailing zeros, and that a time is in UTC."""
        stored = self._types[at]
        if stored.id == "decimal":
            scale = dict(stored.children)["scale"]
            return lambda value: f"{value:.{scale}f}"
        return spelled_in_utc if stored.id in ZONED else spelled


def _top_names(elements: list[tuple[Any, ...]]) -> list[str]:
    """As the file has them, where DuckDB renames the second of x and X. The elements are a tree, depth first."""
    names = []
    below = 0
    for name, children in elements[1:]:
        if below:
            below -= 1
        else:
            names.append(name)
        below += children or 0
    return names
