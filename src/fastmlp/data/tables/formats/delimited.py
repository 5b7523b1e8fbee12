"""Text with separators, or with aligned spaces, cut into cells."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.formats.ahead import mapped_ahead
from fastmlp.data.tables.formats.blocks import TextBlock, TextFile, joined_blocks, some_of
from fastmlp.data.tables.formats.bulk import BulkCutter
from fastmlp.data.tables.formats.separators import DECLARED, ONE_COLUMN, separator_of, single_spaced
from fastmlp.data.tables.layout.body import FOOTER_REACH, Body
from fastmlp.data.tables.layout.grid import FileRow, Grid, Notation, Row, grid_of
from fastmlp.data.tables.layout.header import Top, find_top
from fastmlp.data.tables.limits import MAX_CELL_CHARACTERS
from fastmlp.data.tables.names import shown
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.typing.raw import RawTable

PLANNED_CELLS = 20_000
LONG_CELL = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
OPEN_QUOTE = "a quote is not closed at the end of its cell"


def delimited_tables(file: TextFile, request: ReadRequest, notes: list[str]) -> Iterator[RawTable]:
    head = file.head
    sep = separator_of(head.lines, request.options.sep)
    if DECLARED.fullmatch(head.lines[0]):
        head = head.from_line(1)
    notation = Notation("line", "," if sep == ONE_COLUMN else sep, quoted='"' in head.text)
    top = find_top(Cutter(sep).records(_spaced(head, sep)), notation, request, notes)
    start, lag = _below(top, head, sep)
    bulk = BulkCutter(partial(_first_rows, start, sep, top.width), top, sep, request)
    blocks: Iterable[TextBlock] = (_spaced(block, sep) for block in file.blocks(start, top.width))
    if request.share < 1:
        blocks = [joined_blocks(_thinned(blocks, sep, request.share))]
    attempts = mapped_ahead(bulk.grid, blocks, request.in_pieces)
    with closing(attempts):
        yield from Body(top, request, notes).tables(Cutter(sep, lag).grids(attempts, top))


def _first_rows(block: TextBlock, sep: str, width: int) -> list[Row]:
    records = islice(Cutter(sep).records(_spaced(block, sep)), PLANNED_CELLS // width + 2)
    return [record.cells for record in records if len(record.cells) == width]


def _below(top: Top, head: TextBlock, sep: str) -> tuple[TextBlock, int]:
    """The lines of the head that hold data, and how far their positions lag behind their numbers."""
    cutter = Cutter(sep)
    records = cutter.records(_spaced(head, sep))
    first = next((record for record in records if record.position >= top.first), None)
    line = first.line if first else head.numbers[-1] + 1 - len(cutter.unfinished.numbers)
    return head.from_line(line - head.numbers[0]), int(line - top.first)


class Cutter:
    """Python's csv over one block after another. `lag` is how far the count of records is behind that of lines."""

    def __init__(self, sep: str, lag: int = 0) -> None:
        self._sep = sep
        self._lag = lag
        self.unfinished = joined_blocks([])  # the lines of a record whose quote is open at the end of a block

    def records(self, block: TextBlock) -> Iterator[FileRow]:
        if self.unfinished.text:
            block = joined_blocks([self.unfinished, block])
        numbers = block.numbers.tolist()
        ended = (line.rstrip(" ") + "\n" for line in block.lines)
        reader = csv.reader(ended, delimiter=self._sep, skipinitialspace='"' in block.text, strict=True)
        start = 0
        try:
            for cells in reader:
                yield FileRow(cells, numbers[start], numbers[start] - self._lag)
                self._lag += reader.line_num - start - 1
                start = reader.line_num
        except csv.Error as error:
            if "end of data" not in str(error):
                raise _fault(block.from_line(start), f"{LONG_CELL}, or " * ("limit" in str(error))) from None
        self.unfinished = block.from_line(start)

    def grids(self, attempts: Iterable[tuple[TextBlock, Grid | None]], top: Top) -> Iterator[Grid]:
        """DuckDB's grid of a block holds unless the block began inside a quoted cell."""
        for block, grid in attempts:
            if grid is None or self.unfinished.text:
                yield grid_of(self.records(block), top.width, top.least_width)
            else:
                grid.positions = grid.positions - self._lag
                self._lag += block.continued
                yield grid
        if self.unfinished.text:
            raise _fault(self.unfinished)


def _fault(block: TextBlock, other_cause: str = "") -> FileFormatError:
    where = f"line {block.numbers[0]} ({shown(block.lines[0])})"
    return FileFormatError(f'{where}: {other_cause}{OPEN_QUOTE}; close it, and write a quote inside a cell as ""')


def _spaced(block: TextBlock, sep: str) -> TextBlock:
    if sep != " ":
        return block
    return TextBlock("".join([f"{single_spaced(line)}\n" for line in block.lines]), block.numbers)


def _thinned(blocks: Iterable[TextBlock], sep: str, share: float) -> Iterator[TextBlock]:
    """A share of each block's records. Its last ones stay out, as a sample cannot tell a total."""
    rng = np.random.default_rng(0)
    cutter = Cutter(sep)
    for index, block in enumerate(blocks):
        starts = list(range(len(block.numbers) + 1))
        if cutter.unfinished.text or ('"' in block.text and any(line.count('"') % 2 for line in block.lines)):
            earlier = cutter.unfinished
            lines = [record.line for record in cutter.records(block)]
            block = joined_blocks([earlier, block])
            starts = [line - block.numbers[0] for line in lines] + [len(block.numbers) - len(cutter.unfinished.numbers)]
        records = len(starts) - 1
        candidates = max(records - FOOTER_REACH, 0 if index else min(records, 1))
        chosen = some_of(candidates, share * starts[-1] / max(records, 1), rng)  # the share is reckoned in lines
        yield block.take([line for record in chosen for line in range(starts[record], starts[record + 1])])
