"""Long and regular blocks of text, cut by DuckDB.

It converts only plain numerals and ISO times, which have one value for every program. Other cells come back as words.
"""

import csv
import glob
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.database import Spool, connect, duckdb_runs, literal, temporary_file
from fastmlp.data.tables.formats.blocks import TextBlock
from fastmlp.data.tables.layout.grid import Grid, Row
from fastmlp.data.tables.layout.header import Top
from fastmlp.data.tables.limits import MAX_CELL_CHARACTERS
from fastmlp.data.tables.names import numbered
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.table import Column, encode
from fastmlp.data.tables.typing.cells import Cells, cut_words, word_cells
from fastmlp.data.tables.typing.dates import SECONDS_A_DAY
from fastmlp.data.tables.typing.numerals import MISSING, PLAIN, is_missing, read_numerals

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MIN_CELLS = 200_000  # below this, starting DuckDB costs more than it saves
MAX_COLUMNS = 150  # DuckDB has a cost for each column, so past this it gets one cell to a line
SPELLED_SINGLY = 4
SPOOLED_FROM = 2**22  # bytes of a block; a folder of small files would otherwise hold one open for each
MARKED_WORDS = 2000
NUMERAL = re.compile(rf" *({PLAIN['.'].pattern}|{PLAIN[','].pattern}) *", re.ASCII)
SPACED_QUOTE = re.compile('"(?: |(?<=  "))')  # DuckDB reads it otherwise than Python's csv
MISSING_WORDS = literal("\n".join(["", *sorted(MISSING), ""]))
# Infinity stands for a cell that needs a closer look, as a real infinity does.
WITH_GAPS = """coalesce({cast}, if({cell} is null
    or contains({missing}, concat('\n', lower(trim({cell})), '\n')), 'nan'::double, 'inf'::double))"""
ISO_TIME = "[12]###-##-##[ T]##:##:##".replace("#", "[0-9]")  # a regular expression, and a glob too
AS_DAYS = f"""coalesce(if({{cell}} glob '{ISO_TIME}', epoch(try_cast({{cell}} as timestamp)) / {SECONDS_A_DAY}, null),
    if({{cell}} is null, 'nan'::double, 'inf'::double))"""
READ = """read_csv({path}, auto_detect=false, header=false, delim={sep}, quote='"', escape='"', new_line='\\n',
    columns={columns}, hive_partitioning=false)"""


class ColumnPlan(NamedTuple):
    """The columns that it does not list hold plain numerals."""

    mark: str | None  # of the numerals
    wordy: dict[int, list[str]]  # each with some of its words
    timed: set[int]


class BulkCutter:
    """A file's `first_rows` show which columns hold plain numerals, and the words that recur in the others."""

    def __init__(self, first_rows: Callable[[], list[Row]], top: Top, sep: str, request: ReadRequest) -> None:
        self.width = top.width
        self.sep = sep
        self.gappy: set[int] = set()  # a bare cast is much quicker, so only these columns are searched for gaps
        self.is_whole = request.is_whole
        self._first_rows = first_rows
        self._users_mark = request.options.mark
        target = request.target or (request.schema or {}).get("target")
        self._target = [at for at, name in enumerate(top.names or numbered(top.width)) if name == target]

    def grid(self, block: TextBlock) -> Grid | None:
        """None if the file is short, or DuckDB cannot run or objects to the block."""
        if block.numbers.max(initial=0) * self.width < MIN_CELLS or not duckdb_runs():
            return None
        if '"' in block.text and SPACED_QUOTE.search(block.text):
            return None
        grid = BulkBlock(block.text, block.numbers, self).grid()
        return self._grid_of_filled(block) if grid is None else grid

    def _grid_of_filled(self, block: TextBlock) -> Grid | None:
        """DuckDB counts no lines. So the empty ones are taken out, and those inside quotes are counted here."""
        lines = block.text.split("\n")[:-1]
        continued = np.cumsum([0, *(line.count('"') for line in lines[:-1])]) % 2 == 1
        filled = np.array(list(map(re.compile(rf"[^\s,{re.escape(self.sep)}]").search, lines)), bool)
        starts = filled & ~continued
        if starts.all() or not starts.any():
            return None
        text = "".join([f"{line}\n" for line in compress(lines, filled | continued)])
        grid = BulkBlock(text, block.numbers[starts], self).grid()
        if grid is not None:
            grid.positions = grid.lines - np.cumsum(continued)[starts]
            block.continued = int(continued.sum())
        return grid

    @cached_property
    def spool(self) -> Spool:
        return Spool()

    @cached_property
    def plan(self) -> ColumnPlan:
        rows = self._first_rows()
        columns = list(zip(*rows, strict=True)) or [("",)] * self.width
        cells = {cell for row in rows for cell in row}
        words = {cell for cell in cells if not NUMERAL.fullmatch(cell) and not is_missing(cell.strip())}
        wordy = {at: _recurring(column) for at, column in enumerate(columns) if not words.isdisjoint(column)}
        numerals = [cell for at, column in enumerate(columns) if at not in wordy for cell in column]
        marked = [cell.strip() for cell in numerals if "." in cell or "," in cell]
        readings = read_numerals(marked[:: len(marked) // MARKED_WORDS + 1])
        marks = {mark for mark, other in (".,", ",.") if np.isnan(readings.under(other)).any()}
        mark = min(marks) if len(marks) == 1 and self._users_mark in (None, *marks) else None
        labels = {at: _recurring(columns[at]) for at in self._target if at < self.width}
        timed = {at for at, known in wordy.items() if not known and _are_times(columns[at])}
        wordy = {at: known for at, known in wordy.items() if at not in timed}
        return ColumnPlan(mark, {at: known for at, known in labels.items() if known} | wordy, timed)


def _are_times(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(ISO_TIME, cell) for cell in cells if cell)


def _recurring(cells: Sequence[str]) -> list[str]:
    distinct = dict.fromkeys(filter(None, cells))
    return list(distinct) if 2 * len(distinct) < len(cells) else []


class BulkBlock:
    """One block's queries. The text is kept, so that a column of numbers can still be spelled as it was typed."""

    def __init__(self, text: str, lines: NDArray[np.int64], cutter: BulkCutter) -> None:
        self._lines = lines
        self._cutter = cutter
        self._width = cutter.width
        self._mark, self._wordy, self._timed = cutter.plan
        self._is_wide = cutter.width > MAX_COLUMNS
        content = (_one_cell_a_line(text, cutter.sep, cutter.width) if self._is_wide else text).encode()
        self._content: Callable[[], bytes] = lambda: content
        self._words: dict[int, Column] = {}
        self._asked = 0
        # DuckDB would take 1_000, +-1 and nan(1) for numbers. The quick search comes first.
        guards = {"_": r"_\d", "+-": r"\+-", "(": r"\((?<=[nN].)"} | ({} if self._mark == "." else {".": r"\."})
        self._guards = [sign for sign, where in guards.items() if sign[0] in text and re.search(where, text)]

    def grid(self) -> Grid | None:
        import duckdb

        try:
            numbers = self._cut_wide() if self._is_wide else self._cut_narrow()
            if numbers is None:
                return None
            self._fetch_words([at for at in range(self._width) if at not in numbers and at not in self._words])
            if self._cutter.is_whole and len(self._content()) >= SPOOLED_FROM:  # it is larger than its numbers
                self._content = self._cutter.spool.keep(self._content())
        except (duckdb.Error, csv.Error, OSError):
            return None  # Python's csv needs no temporary file, and names the line of a fault
        if any(max(map(len, words.levels), default=0) > MAX_CELL_CHARACTERS for words in self._words.values()):
            return None
        columns = [self._cells(at, numbers.get(at)) for at in range(self._width)]
        empty = np.ones(len(self._lines), bool)
        for cells in columns:
            empty &= cells.are_empty()
            if not empty.any():
                return Grid(columns, self._lines, self._lines)
        return None  # here a row of missing words cannot be told from an empty one

    def _cells(self, at: int, values: NDArray[np.float64] | None) -> Cells:
        if values is None:
            return word_cells(self._words[at])
        spell = partial(self._spell, at)
        return Cells(spell, "date", values) if at in self._timed else Cells(spell, "number", values, self._mark)

    def _cut_narrow(self) -> dict[int, NDArray[np.float64]] | None:
        import duckdb

        plain = [at for at in range(self._width) if at not in self._cutter.gappy]
        try:
            arrays = self._query(self._outputs(range(self._width)))
        except duckdb.ConversionException:  # it moves a bare try_cast into its scan, where a failure is an error
            self._cutter.gappy.update(plain)
            arrays = self._query(self._outputs(range(self._width)))
        if len(next(iter(arrays.values()))) != len(self._lines):
            return None
        gappy = [at for at in plain if np.ma.is_masked(arrays.get(f"cast{at}"))]
        self._cutter.gappy.update(gappy)
        arrays |= self._query(self._outputs(gappy))
        for at, known in self._wordy.items():
            self._words[at] = _words(arrays.get(f"word{at}"), known, arrays.get(f"cast{at}"))
        columns = {at: np.asarray(arrays[f"cast{at}"]) for at in range(self._width) if at not in self._wordy}
        return {at: values for at, values in columns.items() if _are_numbers(values)}

    def _outputs(self, columns: Iterable[int]) -> dict[str, str]:
        """Known words come as codes, which are fetched many times as fast."""
        outputs = {}
        for at in columns:
            if at in self._timed:
                outputs[f"cast{at}"] = AS_DAYS.format(cell=f"c{at}")
            elif at not in self._wordy:
                outputs[f"cast{at}"] = self._number(at)
            elif not self._wordy[at]:
                outputs[f"word{at}"] = f"c{at}"
            else:
                code = f"enum_code(try_cast(c{at} as enum({', '.join(map(literal, self._wordy[at]))})))"
                outputs[f"cast{at}"] = code
                if at in self._cutter.gappy:
                    outputs[f"word{at}"] = f"if({code} is null, c{at}, null)"
        return outputs

    def _cut_wide(self) -> dict[int, NDArray[np.float64]] | None:
        values = np.asarray(self._query({"n": self._number(0)})["n"])
        if len(values) != len(self._lines) * self._width:
            return None
        matrix = values.reshape(-1, self._width)
        return {at: matrix[:, at] for at in np.flatnonzero(_are_numbers(matrix)).tolist() if at not in self._timed}

    def _number(self, at: int) -> str:
        numeral = f"replace(c{at}, ',', '.')" if self._mark == "," else f"c{at}"
        if self._guards:
            tests = " or ".join(f"contains(c{at}, '{text}')" for text in self._guards)
            numeral = f"if({tests}, null, {numeral})"
        cast = f"try_cast({numeral} as double)"
        has_gaps = self._is_wide or at in self._cutter.gappy
        return WITH_GAPS.format(cast=cast, cell=f"c{at}", missing=MISSING_WORDS) if has_gaps else cast

    def _spell(self, column: int) -> Column:
        if column not in self._words:
            self._asked += 1
            rest = [at for at in range(self._width) if at not in self._words]
            self._fetch_words([column] if self._asked <= SPELLED_SINGLY else rest)
        return self._words[column]

    def _fetch_words(self, columns: list[int]) -> None:
        if not self._is_wide:
            arrays = self._query({f"word{at}": f"c{at}" for at in columns}).values()
            self._words.update(zip(columns, map(_words, arrays), strict=True))
        elif columns:
            content = self._content()
            breaks = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n"))
            for at in columns:
                ends = np.arange(at, len(breaks), self._width)
                spans = zip(np.where(ends, breaks[ends - 1] + 1, 0).tolist(), breaks[ends].tolist(), strict=True)
                cells = (content[start:end].decode() for start, end in spans)
                rows = csv.reader(cells, delimiter=self._cutter.sep, skipinitialspace=True)
                self._words[at] = cut_words(*encode(list(map("".join, rows))))

    def _query(self, selected: dict[str, str]) -> dict[str, Any]:
        if not selected:
            return {}
        types = {f"c{at}": "VARCHAR" for at in range(1 if self._is_wide else self._width)}
        outputs = ", ".join(f"{value} as {name}" for name, value in selected.items())
        with temporary_file(self._content()) as path, _connection().cursor() as cursor:
            source = READ.format(path=literal(glob.escape(path)), sep=literal(self._cutter.sep), columns=types)
            return dict(cursor.execute(f"select {outputs} from {source}").fetchnumpy())


def _one_cell_a_line(text: str, sep: str, width: int) -> str:
    """Empty unless each line has `width` cells."""
    parts = text.split('"')
    is_even = all(line.count(sep) == width - 1 for line in "".join(parts[::2]).split("\n")[:-1])
    if not is_even or "\n" in "".join(parts[1::2]):
        return ""
    parts[::2] = [part.replace(sep, "\n") for part in parts[::2]]
    return '"'.join(parts)


@cache
def _connection() -> "DuckDBPyConnection":
    """Kept, as opening one takes as long as a block. DuckDB fetches on one thread, so the threads are ours."""
    return connect(threads=1)


def _are_numbers(values: NDArray[np.float64]) -> Any:
    """For each column, whether it has a number, and no cell that needs a closer look."""
    return np.isfinite(np.fmax.reduce(values)) & np.isfinite(np.fmin.reduce(values))


def _words(cells: NDArray[Any] | None, known: Sequence[str] = (), codes: NDArray[Any] | None = None) -> Column:
    """Each cell has a code into the `known` words, or is among the `cells`, or is empty. The rest are masked."""
    rows = 0 if cells is None else len(cells)
    every = np.full(rows, -1, np.int32) if codes is None else np.ma.filled(codes.astype(np.int32), -1)
    counts = np.bincount(every + 1, minlength=len(known) + 1)[1:]
    words = [word if count else "" for word, count in zip(known, counts, strict=True)]
    if cells is not None:
        present = ~np.ma.getmaskarray(cells)
        others = np.ma.getdata(cells)[present].tolist()
        every[present] = np.arange(len(others)) + len(known)
        words += others
    return cut_words(every, words)
