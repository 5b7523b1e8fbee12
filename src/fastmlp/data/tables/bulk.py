"""The plain numbers of a large file, cast by DuckDB. Every other column is typed word by word."""

import glob
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.database import database, literal
from fastmlp.data.tables.grid import JOINT
from fastmlp.data.tables.numerals import MISSING, read_numerals

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_THREADS = 8
FEWEST_CELLS = 200_000  # below this, starting DuckDB costs more than it saves
FEWEST_NUMBERS_IN = 10  # casting a word in vain costs about a tenth of reading a number in Python
SAMPLED_CELLS, CAST_AT_ONCE = 5_000, 2**19
# Each mark becomes a point if it is the decimal one, and otherwise a letter, so that the cast fails on it.
RESPELL = {
    mark: bytes.maketrans(f"{JOINT}_.,".encode(), f"\nx{point}{comma}".encode())
    for mark, point, comma in ((".", ".", "x"), (",", "x", "."), (None, "x", "x"))
}
# Infinity stands for a cell that needs a closer look, as a real infinity does.
CAST = """select coalesce(try_cast(cell as double),
    case when cell is null or lower(trim(cell)) in ({missing}) then 'nan'::double else 'inf'::double end) as number
    from read_csv({path}, auto_detect=false, header=false, delim={joint}, quote='', escape='', new_line='\\n',
    columns={{'cell': 'VARCHAR'}}, hive_partitioning=false)"""


def plain_numbers(records: list[str], width: int) -> tuple[dict[int, NDArray[np.float64]], str | None]:
    """The columns that hold only numbers and missing cells, and the decimal mark that they were read with."""
    if len(records) * width < FEWEST_CELLS:
        return {}, None
    sample = JOINT.join(records[:: len(records) * width // SAMPLED_CELLS + 1]).split(JOINT)
    numerals = read_numerals([cell.strip() for cell in sample])
    if FEWEST_NUMBERS_IN * numerals.readable().sum() < len(sample) - sample.count(""):
        return {}, None
    mark = _only_mark(numerals.by_mark)
    columns = _cast(records, width, mark)
    plain = ~np.isinf(columns).any(axis=1) & ~np.isnan(columns).all(axis=1)
    return {int(column): columns[column] for column in np.flatnonzero(plain)}, mark


def _only_mark(by_mark: dict[str, NDArray[np.float64]]) -> str | None:
    point, comma = np.isnan(by_mark["."]), np.isnan(by_mark[","])
    marks = "." * bool((comma & ~point).any()) + "," * bool((point & ~comma).any())
    return marks if len(marks) == 1 else None


def _cast(records: list[str], width: int, mark: str | None) -> NDArray[np.float64]:
    """A row for each column. DuckDB fetches on one thread, so blocks of records go to threads of our own."""
    columns, step = np.empty((width, len(records))), CAST_AT_ONCE // width + 1
    with database() as (connection, folder), ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:

        def cast_block(start: int) -> None:
            with connection.cursor() as cursor:
                cells = _cast_cells(cursor, folder / str(start), records[start : start + step], mark)
            columns[:, start : start + step] = cells.reshape(-1, width).T

        list(pool.map(cast_block, range(0, len(records), step)))
    return columns


def _cast_cells(cursor: "DuckDBPyConnection", path: Path, records: list[str], mark: str | None) -> NDArray[np.float64]:
    """DuckDB gets one cell to a line: its cost per column would make a wide table slow."""
    path.write_bytes(JOINT.join([*records, ""]).encode().translate(RESPELL[mark]))
    missing = ", ".join(literal(word) for word in sorted(MISSING) if "." not in word)
    query = CAST.format(missing=missing, path=literal(glob.escape(str(path))), joint=literal(JOINT))
    cells = np.asarray(cursor.sql(query).fetchnumpy()["number"], np.float64)
    path.unlink()
    return cells
