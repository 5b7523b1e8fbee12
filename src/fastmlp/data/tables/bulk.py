"""The columns of a large file, cut and cast by DuckDB. What it leaves is read word by word."""

import glob
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.database import connect, literal
from fastmlp.data.tables.grid import JOINT
from fastmlp.data.tables.numerals import MISSING, is_missing, read_numerals

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_THREADS = 8
MIN_CELLS = 200_000  # below this, starting DuckDB costs more than it saves
MIN_NUMBERS_IN = 10  # casting a word in vain costs about a tenth of reading a number in Python
SAMPLED_CELLS, CAST_AT_ONCE = 2_000, 2**19
# Past these DuckDB gets one cell to a line: it has a cost for each column, and a limit on a line's length.
MAX_COLUMNS, LONGEST_LINE = 150, 2**18
# The decimal mark becomes a point, and the others a letter, so that the cast fails on them.
RESPELLED = {".": {"_": "x"}, ",": {"_": "x", ".": "x", ",": "."}, None: {"_": "x", ".": "x"}}
MISSING_WORDS = literal("\n".join(["", *sorted(MISSING), ""]))
# Infinity stands for a cell that needs a closer look, as a real infinity does.
NUMBER = """coalesce(try_cast({respelled} as double),
    if(contains({missing}, concat('\n', lower(trim({cell})), '\n')), 'nan'::double, 'inf'::double))"""
READ = """select {selected} from read_csv({path}, auto_detect=false, header=false, delim={joint}, quote='', escape='',
    new_line='\\n', columns={columns}, hive_partitioning=false)"""


class Bulk(NamedTuple):
    """By column: those of nothing but numbers and missing cells, read with the decimal `mark`, and some of words."""

    numbers: dict[int, NDArray[np.float64]]
    words: dict[int, list[str]]
    mark: str | None = None


def cut_in_bulk(records: list[str], width: int) -> Bulk:
    if len(records) * width < MIN_CELLS:
        return Bulk({}, {})
    sampled = JOINT.join(records[:: len(records) * width // SAMPLED_CELLS + 1]).split(JOINT)
    sample = list(map(str.strip, sampled))
    numerals = read_numerals(sample)
    is_word = ~(numerals.readable() | np.fromiter(map(is_missing, sample), bool))
    if MIN_NUMBERS_IN * numerals.readable().sum() < is_word.sum():
        return Bulk({}, {})
    mark = _only_mark(numerals.by_mark)
    is_narrow = width <= MAX_COLUMNS and max(map(len, records)) <= LONGEST_LINE
    wordy = is_word.reshape(-1, width).any(axis=0).tolist() if is_narrow else [False]
    columns = _cut(records, width, wordy, mark)
    cast = {index: each for index, each in enumerate(columns) if each.dtype != object}
    return Bulk(
        {index: each for index, each in cast.items() if not np.isinf(each).any() and not np.isnan(each).all()},
        {index: each.tolist() for index, each in enumerate(columns) if index not in cast},
        mark,
    )


def _only_mark(by_mark: dict[str, NDArray[np.float64]]) -> str | None:
    point, comma = np.isnan(by_mark["."]), np.isnan(by_mark[","])
    marks = "." * bool((comma & ~point).any()) + "," * bool((point & ~comma).any())
    return marks if len(marks) == 1 else None


@cache
def _connection() -> "DuckDBPyConnection":
    """Kept, as opening one takes half as long as a block. DuckDB fetches on one thread, so the threads are ours."""
    return connect(threads=1)


def _cut(records: list[str], width: int, wordy: list[bool], mark: str | None) -> list[NDArray[Any]]:
    """`wordy` has an entry for each cell of a line as DuckDB gets it."""
    columns = [np.empty(len(records), object if wordy[index % len(wordy)] else float) for index in range(width)]
    step, connection = CAST_AT_ONCE // width + 1, _connection()

    def cut_block(start: int) -> None:
        block = records[start : start + step]
        text = "\n".join([*block, ""]) if len(wordy) == width else JOINT.join([*block, ""]).replace(JOINT, "\n")
        path = Path(folder, str(start))
        with connection.cursor() as cursor:
            cells = _fetch(cursor, path, text, wordy, mark)
        path.unlink()  # only now, as Windows deletes no file that is open
        for column, values in zip(
            columns, cells if len(wordy) == width else cells[0].reshape(-1, width).T, strict=True
        ):
            column[start : start + step] = values

    with (
        tempfile.TemporaryDirectory(prefix="fastmlp-") as folder,
        ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool,
    ):
        list(pool.map(cut_block, range(0, len(records), step)))
    return columns


def _fetch(
    cursor: "DuckDBPyConnection", path: Path, text: str, wordy: list[bool], mark: str | None
) -> list[NDArray[Any]]:
    respelled = "{cell}"
    for old, new in RESPELLED[mark].items():
        respelled = f"replace({respelled}, '{old}', '{new}')" if old in text else respelled
    number = NUMBER.format(respelled=respelled, missing=MISSING_WORDS, cell="{cell}")
    names = [f"c{index}" for index in range(len(wordy))]
    selected = [
        f"coalesce({name}, '')" if is_wordy else number.format(cell=name)
        for name, is_wordy in zip(names, wordy, strict=True)
    ]
    query = READ.format(
        selected=", ".join(f"{each} as v{index}" for index, each in enumerate(selected)),
        path=literal(glob.escape(str(path))),
        joint=literal(JOINT),
        columns=dict.fromkeys(names, "VARCHAR"),
    )
    path.write_bytes(text.encode())
    return list(map(np.asarray, cursor.execute(query).fetchnumpy().values()))
