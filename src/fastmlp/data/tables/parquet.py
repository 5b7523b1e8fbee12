"""A Parquet file, as sources."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.cells import array_cells
from fastmlp.data.tables.database import database, identifier, literal
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import unique_names
from fastmlp.data.tables.source import INFERRED, NoRowsError, ReadOptions, Source

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAGIC = b"PAR1\x15"
KEPT_TYPES = ("boolean", "float", "double", "varchar")
PANDAS_INDEX = "__index_level_"
CELL_MEMORY, WORD_MEMORY, MEASURED_ROWS = 20, 60, 2048


def is_parquet(start: bytes, path: Path) -> bool:
    return start.startswith(MAGIC) or (start.startswith(MAGIC[:4]) and path.suffix.lower() == ".parquet")


@contextmanager
def open_parquet(path: Path, options: ReadOptions = INFERRED) -> Iterator["Parquet"]:
    import duckdb

    try:
        with database() as (connection, _):
            # Otherwise a whole row group is loaded for any few of its rows.
            connection.execute("set disable_parquet_prefetching = true; set enable_external_file_cache = false")
            yield Parquet(connection, path, options)
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise FileFormatError(f"the Parquet file is cut short or damaged ({reason}); export it again") from None


class Parquet:
    def __init__(self, connection: "DuckDBPyConnection", path: Path, options: ReadOptions) -> None:
        self._connection, self._options = connection, options
        self._file = f"read_parquet({literal(glob.escape(str(path.absolute())))}, hive_partitioning=false)"
        stored = connection.sql(f"from {self._file}")
        types = zip(stored.columns, stored.types, strict=True)
        self._types = {name: kind.id for name, kind in types if not name.startswith(PANDAS_INDEX)}
        self._selected = [_readable(identifier(name), kind) for name, kind in self._types.items()]
        self.rows, self.width = len(stored), len(self._types)
        check_size(1, self.width)
        if not self.rows or not self.width:
            raise NoRowsError("there is no row of data; export it again")

    def row_memory(self) -> float:
        """About how many bytes a row takes while it is read."""
        words = [
            f"{WORD_MEMORY} + 2 * coalesce(avg(strlen({identifier(name)}::varchar)), 0)"
            for name, kind in self._types.items()
            if kind == "varchar" or _readable("", kind) == "::varchar"
        ]
        query = f"select {', '.join(words)} from (from {self._file} limit {MEASURED_ROWS})"
        return CELL_MEMORY * self.width + float(sum(self._connection.sql(query).fetchall()[0]) if words else 0)

    def whole(self) -> Source:
        check_size(self.rows, self.width)
        return self._source("true", np.arange(self.rows))

    def pieces(self, rows: int) -> Iterator[Source]:
        for start in range(0, self.rows, rows):
            numbers = np.arange(start, min(start + rows, self.rows))
            yield self._source(f"{self._row_number()} between {start} and {numbers[-1]}", numbers)

    def sample(self, rows: int) -> Source:
        """Rows picked by a hash, as a fixed step could keep time with a pattern in the data."""
        if rows >= self.rows:
            return self.whole()
        chosen = f"hash({self._row_number()}) % {self.rows} < {rows} or file_row_number = 0"
        found = self._connection.sql(f"select file_row_number as number from {self._file} where {chosen}")
        return self._source(chosen, np.asarray(found.fetchnumpy()["number"]))

    def _row_number(self) -> str:
        if "file_row_number" in map(str.lower, self._types):
            raise ValueError("a large Parquet file cannot have a column called 'file_row_number'; rename it")
        return "file_row_number"

    def _source(self, condition: str, numbers: NDArray[np.int64]) -> Source:
        query = f"select {', '.join(self._selected)} from {self._file} where {condition}"
        arrays = self._connection.sql(query).fetchnumpy().values()
        cells = [array_cells(np.asarray(array), np.ma.getmaskarray(array)) for array in arrays]
        names, positions = unique_names(self._types), np.arange(len(numbers))
        return Source(names, cells, True, positions, lambda i: f"row {numbers[i] + 1}", options=self._options)


def _readable(column: str, kind: str) -> str:
    if kind in KEPT_TYPES or kind.endswith(("int", "integer")):
        return column
    if kind.startswith(("date", "timestamp")):
        return f"make_timestamp(epoch_us({column}))"  # in UTC, whatever the machine's time zone
    if kind == "interval":
        return f"epoch({column}) / 86400"
    return f"{column}::{'double' if kind == 'decimal' else 'varchar'}"
