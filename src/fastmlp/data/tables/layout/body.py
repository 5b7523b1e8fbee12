"""The rows below a header, as raw tables: totals and notes left out, widths checked, columns named."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.layout.grid import FileRow, Grid, Notation, grid_of, joined_grids
from fastmlp.data.tables.layout.header import Top, find_top
from fastmlp.data.tables.layout.totals import MAX_FOOTER_ROWS, NEAREST_ROWS, TotalFinder
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import listed, numbered, unique_names
from fastmlp.data.tables.request import NoRowsError, ReadRequest
from fastmlp.data.tables.typing.cells import spelled
from fastmlp.data.tables.typing.raw import RawTable

FOOTER_REACH = MAX_FOOTER_ROWS + NEAREST_ROWS
MAX_LISTED_LINES = 10
NO_DATA = "there is a header but no row of data; export it again, or pass --no-header"


def sheet_table(rows: list[list[Any]], first_row: int, request: ReadRequest, notes: list[str]) -> RawTable:
    """The table among rows of stored values."""
    records = [FileRow(list(map(_as_shown, row)), first_row + index, index) for index, row in enumerate(rows)]
    top = find_top(records, Notation("row"), request, notes)
    grid = grid_of(records[top.first :], top.width, top.least_width)
    for row in rows:
        for cells, value in zip(grid.columns, row, strict=False):
            if isinstance(value, float) and value % 1:
                cells.mark = "."
    return next(Body(top, replace(request, in_pieces=False, share=1), notes).tables([grid]))


def _as_shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return spelled(value).replace("\r\n", "\n").replace("\r", "\n")


class Body:
    """The rows of one file, from its `top` on."""

    def __init__(self, top: Top, request: ReadRequest, notes: list[str]) -> None:
        self._top = top
        self._request = request
        self._notes = notes
        self._totals = TotalFinder(top, request)
        self._inner_lines: list[int] = []
        self._first_inner = ""

    def tables(self, grids: Iterable[Grid]) -> Iterator[RawTable]:
        """One for each grid if the request is for pieces, and otherwise one in all."""
        data = self._data(grids)
        origin = self._top.origin
        names: dict[int, str] = {}
        for grid in data if self._request.in_pieces else [joined_grids(list(data))]:
            names = names or self._column_names(grid)
            yield self._table(grid, names, origin)
            origin = int(grid.positions[-1]) + 1

    def _data(self, grids: Iterable[Grid]) -> Iterator[Grid]:
        rows = 0
        first = None
        for grid, is_last in _with_whole_footer(grids):
            ends_file = is_last and self._request.share >= 1
            end = len(grid) - (self._totals.footer_length(grid) if ends_file else 0)
            first = grid.positions[0] if first is None else first
            inner = [row for row in self._totals.inner_rows(grid) if row < end]
            self._first_inner = self._first_inner or (self._quote(grid, inner[0]) if inner else "")
            self._inner_lines += grid.lines[inner].tolist()
            rows += end - len(inner)
            if ends_file:
                span = int(grid.positions[end - 1] + 1 - first)
                self._note_left_out(grid, end, empty=span - rows - len(self._inner_lines))
            kept = grid.take(np.delete(np.arange(end), inner)) if inner or end < len(grid) else grid
            self._check_widths(kept)
            check_size(0 if self._request.in_pieces else rows, self._top.width)
            if len(kept):
                self._totals.keep(kept)
                yield kept
        if not rows:
            raise NoRowsError(NO_DATA)

    def _quote(self, grid: Grid, row: int) -> str:
        return self._top.notation.quote(grid.record(row))

    def _note_left_out(self, grid: Grid, end: int, empty: int) -> None:
        lines = self._inner_lines
        if lines:
            others = "".join(f", {line}" for line in lines[1:MAX_LISTED_LINES])
            others += " and more" if len(lines) > MAX_LISTED_LINES else ""
            self._notes.append(
                f"Left out {len(lines):,} subtotals or repeated headers: {self._first_inner}{others}. "
                "If they are data, give them other labels."
            )
        for row in range(end, len(grid)):
            quoted = self._quote(grid, row)
            self._notes.append(f"Left out {quoted}, a total or a note below the data. If it is data, move it up.")
        if empty:
            self._notes.append(f"Left out {empty:,} empty row{'s' * (empty > 1)} inside the data.")

    def _check_widths(self, grid: Grid) -> None:
        uneven = np.flatnonzero(np.isin(grid.lines, list(grid.uneven)))
        if len(uneven):
            row = uneven[0]
            cells = len(grid.record(row).cells)
            raise FileFormatError(
                f"{self._quote(grid, row)} has {cells:,} cell{'s' * (cells > 1)} and the other rows have "
                f"{self._top.width:,}; correct the row, or name the separator with --sep"
            )

    def _column_names(self, grid: Grid) -> dict[int, str]:
        """Without the nameless empty columns. With no header only those at the sides go, so that positions hold."""
        typed = self._top.names
        used = [cells.values is not None or bool(cells.words.levels) for cells in grid.columns]
        if typed is None:
            kept = list(range(self._top.width))
            for side in (-1, 0):
                while len(kept) > max(self._request.width, 1) and not used[kept[side]]:
                    kept.pop(side)
            return dict(zip(kept, numbered(len(kept)), strict=True))
        nameless = [column for column in range(self._top.width) if not typed[column]]
        nameless.sort(key=lambda column: not used[column])
        dropped = {column for column in nameless[self._nameless_in_training() :] if not used[column]}
        kept = [column for column in range(self._top.width) if column not in dropped]
        names = unique_names(typed[column] for column in kept)
        renamed = [name for column, name in zip(kept, names, strict=True) if name != " ".join(typed[column].split())]
        if renamed:
            self._notes.append(f"Columns with an empty or repeated name are called {listed(renamed)}.")
        return dict(zip(kept, names, strict=True))

    def _nameless_in_training(self) -> int:
        """A first piece cannot show that such a column is empty throughout."""
        entries = self._request.schema["columns"] if self._request.schema and self._request.in_pieces else []
        return sum(entry["name"].partition(" (")[0] == "unnamed" for entry in entries)

    def _table(self, grid: Grid, names: dict[int, str], origin: int) -> RawTable:
        notation = self._top.notation
        lines = grid.lines
        return RawTable(
            list(names.values()),
            [grid.columns[column] for column in names],
            header=self._top.names is not None,
            positions=grid.positions - origin,
            place=lambda row: notation.place(lines[row]),
            notes=list(self._notes),
            sep=notation.sep,
        )


def _with_whole_footer(grids: Iterable[Grid]) -> Iterator[tuple[Grid, bool]]:
    """Each grid, and whether it is the last. Short ones are joined, so that no footer is cut in two."""
    held: list[Grid] = []
    coming: list[Grid] = []
    for grid in filter(len, grids):
        coming.append(grid)
        if sum(map(len, coming)) > FOOTER_REACH:
            if held:
                yield joined_grids(held), False
            held = coming
            coming = []
    if held or coming:
        yield joined_grids(held + coming), True
