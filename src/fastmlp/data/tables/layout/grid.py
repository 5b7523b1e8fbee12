"""The rows of a text file or sheet: one by one as records, and together as a grid of columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import shown
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing.cells import Cells, cell_text, cut_words, joined_cells, trimmed, word_cells

Row = list[str]


class FileRow(NamedTuple):
    """`position` counts the file's records, the empty ones too. It lags behind `line` if cells hold line breaks."""

    cells: Row
    line: int
    position: int

    @property
    def is_filled(self) -> bool:
        starts_plainly = bool(self.cells) and self.cells[0][:1].isalnum()  # which is quicker to see
        return starts_plainly or any(map(cell_text, self.cells))

    def trimmed(self) -> "FileRow":
        return self._replace(cells=trimmed(self.cells))


@dataclass(frozen=True)
class Notation:
    """How the file writes its rows, and so how a message points at one."""

    unit: str = "line"
    sep: str = ","
    quoted: bool = False

    def place(self, line: int) -> str:
        return f"{self.unit} {line}"

    def quote(self, record: FileRow) -> str:
        return f"{self.place(record.line)} ({shown(self.sep.join(record.cells).rstrip(self.sep))})"


@dataclass
class Grid:
    """Rows that are not empty. `uneven` has, by their lines, the cells of those that do not fit the columns."""

    columns: list[Cells]
    lines: NDArray[np.int64]
    positions: NDArray[np.int64]
    uneven: dict[int, Row] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def record(self, row: int) -> FileRow:
        line = int(self.lines[row])
        cells = self.uneven.get(line) or [cells.word(row) for cells in self.columns]
        return FileRow(cells, line, int(self.positions[row]))

    def take(self, rows: NDArray[Any]) -> "Grid":
        columns = [cells.take(rows) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], positions=self.positions[rows])


def grid_of(records: Iterable[FileRow], width: int, least_width: int) -> Grid:
    """Rows may differ in the empty cells after the first `least_width`, and in nothing else."""
    rows = []
    lines = []
    positions = []
    for record in records:
        if record.is_filled:
            rows.append(record.cells)
            lines.append(record.line)
            positions.append(record.position)
    check_size(len(rows), width)
    uneven = {}
    for index, row in enumerate(rows):
        if len(row) != width:
            rows[index] = (row + [""] * width)[:width]
            if len(row) < least_width or any(map(cell_text, row[width:])):
                uneven[lines[index]] = trimmed(row)
    cells = list(chain.from_iterable(rows))  # `zip` would make an iterator for each row
    columns = [word_cells(cut_words(*encode(cells[column::width]))) for column in range(width)]
    return Grid(columns, np.array(lines, np.int64), np.array(positions, np.int64), uneven)


def joined_grids(grids: Sequence[Grid]) -> Grid:
    if len(grids) == 1:
        return grids[0]
    return Grid(
        [joined_cells(parts) for parts in zip(*(grid.columns for grid in grids), strict=True)],
        np.concatenate([grid.lines for grid in grids]),
        np.concatenate([grid.positions for grid in grids]),
        {line: cells for grid in grids for line, cells in grid.uneven.items()},
    )


def commonest_width(widths: Iterable[int]) -> int:
    """Weighted by cells, so that a few title lines cannot outvote a short table."""
    return max(Counter(widths).items(), key=lambda item: (item[0] * item[1], item[1]))[0]


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def first_filled(row: Row) -> tuple[int, str]:
    return next((pair for pair in enumerate(row) if pair[1]), (0, ""))
