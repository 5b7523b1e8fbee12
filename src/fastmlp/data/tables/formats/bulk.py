"""Long and regular blocks of text, cut by DuckDB.

It converts only plain numerals, which have one value for every program. All other cells come back as words.
"""

import glob
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.database import connect, literal
from fastmlp.data.tables.formats.blocks import TextBlock
from fastmlp.data.tables.layout.grid import Grid, Row
from fastmlp.data.tables.limits import MAX_CELL_CHARACTERS
from fastmlp.data.tables.table import Column, encode
from fastmlp.data.tables.typing.cells import Cells, cut_words, word_cells
from fastmlp.data.tables.typing.numerals import MISSING, PLAIN, is_missing, read_numerals

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MIN_CELLS = 200_000  # below this, starting DuckDB costs more than it saves
MAX_COLUMNS = 150  # DuckDB has a cost for each column, so past this it gets one cell to a line
SPELLED_SINGLY = 4
MARKED_WORDS = 2000
NOT_PLAIN = ("_", "+-", "(")  # DuckDB would take 1_000, +-1 and nan(1) for numbers
ODD_QUOTES = ('  "', '" ')  # it reads these otherwise than Python's csv
MISSING_WORDS = literal("\n".join(["", *sorted(MISSING), ""]))
# Infinity stands for a cell that needs a closer look, as a real infinity does.
NUMBER = """coalesce(try_cast({numeral} as double), if({cell} is null
    or contains({missing}, concat('\n', lower(trim({cell})), '\n')), 'nan'::double, 'inf'::double))"""
READ = """read_csv({path}, auto_detect=false, header=false, delim={sep}, quote='"', escape='"', new_line='\\n',
    columns={columns}, hive_partitioning=false)"""


class BulkCutter:
    """A file's `first_rows` show which columns hold plain numerals, and the words that recur in the others."""

    def __init__(self, first_rows: Iterable[Row], width: int, sep: str, users_mark: str | None) -> None:
        self._rows = [row for row in first_rows if len(row) == width]
        self.width = width
        self.sep = sep
        self._users_mark = users_mark

    def grid(self, block: TextBlock) -> Grid | None:
        """None if the block is short, or has rows that are uneven or take several lines."""
        if len(block.numbers) * self.width < MIN_CELLS:
            return None
        if '"' in block.text and any(odd in block.text for odd in ODD_QUOTES):
            return None
        grid = BulkBlock(block, self).grid()
        if grid is None:
            filled = re.compile(rf"[^\s,{re.escape(self.sep)}]").search
            rows = [index for index, line in enumerate(block.text.split("\n")) if filled(line)]
            grid = BulkBlock(block.take(rows), self).grid() if 0 < len(rows) < len(block.numbers) else None
        return grid

    @cached_property
    def plan(self) -> tuple[str | None, dict[int, list[str]]]:
        """The decimal mark of the numerals, and the columns that are read as words, each with some of its words."""
        cells = {cell for row in self._rows for cell in row}
        words = {cell for cell in cells if not PLAIN["."].fullmatch(cell.strip().replace(",", "."))}
        words = {cell for cell in words if not is_missing(cell.strip())}
        columns = list(zip(*self._rows, strict=True)) or [("",)] * self.width
        wordy = {index for index, column in enumerate(columns) if not words.isdisjoint(column)}
        numerals = {cell.strip(): 0 for index, column in enumerate(columns) if index not in wordy for cell in column}
        marked = [word for word in numerals if "." in word or "," in word]
        readings = read_numerals(marked[:: len(marked) // MARKED_WORDS + 1])
        marks = {mark for mark, other in (".,", ",.") if np.isnan(readings.under(other)).any()}
        mark = min(marks) if len(marks) == 1 and self._users_mark in (None, *marks) else None
        return mark, {index: _recurring(columns[index]) for index in sorted(wordy)}


def _recurring(cells: Sequence[str]) -> list[str]:
    counts = Counter(filter(None, cells))
    return list(counts) if 2 * len(counts) < len(cells) else []


class BulkBlock:
    """One block's queries. The text is kept, so that a column of numbers can still be spelled as it was typed."""

    def __init__(self, block: TextBlock, cutter: BulkCutter) -> None:
        self._text = block.text
        self._lines = block.numbers
        self._width = cutter.width
        self._sep = cutter.sep
        self._mark, self._wordy = cutter.plan
        self._is_wide = cutter.width > MAX_COLUMNS
        self._words: dict[int, Column] = {}
        self._asked = 0

    def grid(self) -> Grid | None:
        import duckdb

        try:
            numbers = self._cut_wide() if self._is_wide else self._cut_narrow()
            if numbers is None:
                return None
            self._fetch_words([at for at in range(self._width) if at not in numbers and at not in self._words])
        except (duckdb.Error, OSError):  # Python's csv needs no temporary file, and names the line of a fault
            return None
        if any(max(map(len, words.levels), default=0) > MAX_CELL_CHARACTERS for words in self._words.values()):
            return None
        columns = [
            Cells(partial(self._spell, at), "number", numbers[at], self._mark)
            if at in numbers
            else word_cells(self._words[at])
            for at in range(self._width)
        ]
        return None if self._has_empty_row(columns) else Grid(columns, self._lines, self._lines)

    def _has_empty_row(self, columns: list[Cells]) -> bool:
        """A row of missing words looks empty too, until the empty lines have been taken out."""
        empty = np.ones(len(self._lines), bool)
        for cells in columns:
            empty &= cells.are_empty()
            if not empty.any():
                return False
        return True

    def _cut_narrow(self) -> dict[int, NDArray[np.float64]] | None:
        selected = {f"n{at}": self._number(f"c{at}") for at in range(self._width) if at not in self._wordy}
        for at, known in self._wordy.items():
            selected[f"w{at}"] = f"c{at}"
            if known:  # a code is fetched many times as fast as a word
                code = f"enum_code(try_cast(c{at} as enum({', '.join(map(literal, known))})))"
                selected[f"k{at}"] = f"coalesce({code}::integer, -1)"
                selected[f"w{at}"] = f"if({code} is null, c{at}, null)"
        arrays = self._query(", ".join(f"{value} as {name}" for name, value in selected.items()))
        if len(next(iter(arrays.values()))) != len(self._lines):
            return None
        for at, known in self._wordy.items():
            self._words[at] = _words(arrays[f"w{at}"], known, arrays.get(f"k{at}"))
        columns = {at: np.asarray(arrays[f"n{at}"]) for at in range(self._width) if at not in self._wordy}
        return {at: values for at, values in columns.items() if _are_numbers(values)}

    def _cut_wide(self) -> dict[int, NDArray[np.float64]] | None:
        if any(line.count(self._sep) != self._width - 1 for line in self._text.split("\n")[:-1]):
            return None
        values = np.asarray(self._query(f"{self._number('c0')} as n")["n"])
        if len(values) != len(self._lines) * self._width:
            return None
        matrix = values.reshape(-1, self._width)
        return {int(at): matrix[:, at] for at in np.flatnonzero(_are_numbers(matrix))}

    def _number(self, cell: str) -> str:
        marks = [] if self._mark == "." else ["."]
        tests = [f"contains({cell}, '{text}')" for text in (*NOT_PLAIN, *marks) if text[0] in self._present]
        numeral = f"replace({cell}, ',', '.')" if self._mark == "," else cell
        numeral = f"if({' or '.join(tests)}, null, {numeral})" if tests else numeral
        return NUMBER.format(numeral=numeral, cell=cell, missing=MISSING_WORDS)

    @cached_property
    def _present(self) -> set[str]:
        return {text[0] for text in (*NOT_PLAIN, ".") if text[0] in self._text}

    def _spell(self, column: int) -> Column:
        if column not in self._words:
            self._asked += 1
            rest = [at for at in range(self._width) if at not in self._words]
            self._fetch_words([column] if self._asked <= SPELLED_SINGLY else rest)
        return self._words[column]

    def _fetch_words(self, columns: list[int]) -> None:
        if not columns:
            return
        if self._is_wide:
            chosen = f"(row_number() over () - 1) % {self._width} in ({', '.join(map(str, columns))})"
            arrays = list(self._query("c0", f"qualify {chosen}")["c0"].reshape(-1, len(columns)).T)
        else:
            arrays = list(self._query(", ".join(f"c{at}" for at in columns)).values())
        self._words.update(zip(columns, map(_words, arrays), strict=True))

    def _query(self, selected: str, condition: str = "") -> dict[str, Any]:
        names = [f"c{at}" for at in range(1 if self._is_wide else self._width)]
        with tempfile.TemporaryDirectory(prefix="fastmlp-") as folder, _connection().cursor() as cursor:
            path = Path(folder, "block")
            path.write_bytes((self._text.replace(self._sep, "\n") if self._is_wide else self._text).encode())
            types = dict.fromkeys(names, "VARCHAR")
            source = READ.format(path=literal(glob.escape(str(path))), sep=literal(self._sep), columns=types)
            return dict(cursor.execute(f"select {selected} from {source} {condition}").fetchnumpy())


@cache
def _connection() -> "DuckDBPyConnection":
    """Kept, as opening one takes as long as a block. DuckDB fetches on one thread, so the threads are ours."""
    return connect(threads=1)


def _are_numbers(values: NDArray[np.float64]) -> Any:
    """For each column, whether it has a number, and no cell that needs a closer look."""
    return np.isfinite(np.fmax.reduce(values)) & np.isfinite(np.fmin.reduce(values))


def _words(cells: NDArray[Any], known: Sequence[str] = (), codes: NDArray[Any] | None = None) -> Column:
    """The cells are masked where they are empty, or have a code into the `known` words."""
    present = ~np.ma.getmaskarray(cells)
    codes = np.full(len(cells), -1, np.int32) if codes is None else np.array(codes)
    others, distinct = encode(np.ma.getdata(cells)[present].tolist())
    codes[present] = others + len(known)
    counts = np.bincount(codes + 1, minlength=len(known) + 1)[1:]
    return cut_words(codes, [word if count else "" for word, count in zip(known, counts, strict=False)] + distinct)
