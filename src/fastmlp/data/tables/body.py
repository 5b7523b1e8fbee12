"""The rows below a header, as sources: totals and notes left out, widths checked, columns cut."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import compress, count, repeat
from operator import contains

import numpy as np
from numpy.typing import NDArray

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.cells import Cells
from fastmlp.data.tables.cutting import cut_columns
from fastmlp.data.tables.grid import FILLED, JOINT, Grid
from fastmlp.data.tables.header import Top, find_top
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import listed, numbered, unique_names
from fastmlp.data.tables.source import NoRowsError, Request, Source
from fastmlp.data.tables.totals import MAX_FOOTER_ROWS, NEAREST_ROWS, Tally, closes_group, footer_length

SUBTOTAL = re.compile(r"\s*sub-? ?total", re.IGNORECASE)
HELD_BACK = MAX_FOOTER_ROWS + NEAREST_ROWS
NO_DATA = "there is a header but no row of data; export it again, or pass --no-header"


def grid_source(grid: Grid, request: Request, notes: list[str]) -> Source:
    source = Body(grid, request, notes).take(grid, is_last=True)
    assert source is not None
    return source


class Body:
    """Takes a file's grids in order, starting with `head`. `kept_elsewhere` gives the columns that later ones fill."""

    def __init__(
        self, head: Grid, request: Request, notes: list[str], kept_elsewhere: Callable[[], Iterable[int]] = list
    ) -> None:
        self.top = find_top(head, request, notes)
        self.kept: list[int] = []
        self._request, self._notes, self._kept_elsewhere = request, notes, kept_elsewhere
        # Files joined end to end repeat their header.
        self._header = head.records[self.top.origin - 1] if self.top.names and self.top.shapes else None
        self._names: list[str] = []
        self._above = ""  # the last record of the rows so far
        self._held: Grid | None = None
        self._origin = self.top.origin  # the record of the next grid from which positions count
        self._earlier, self._empty, self._inside, self._first_inside = Tally(), 0, 0, ""

    def take(self, grid: Grid, is_last: bool) -> Source | None:
        """The rows so far, if any. Those that could be a footer wait until the end is known."""
        start = self.top.first if self._held is None else 0
        grid = grid if self._held is None else self._held.followed_by(grid)
        filled = grid.filled_rows(start)
        end = len(filled) - (footer_length(grid, filled, self.top, self._earlier) if is_last else HELD_BACK)
        rows = self._without_inside(grid, filled[: max(end, 0)])
        if is_last and not rows and not self._names:
            raise NoRowsError(NO_DATA)
        done = filled[end - 1] + 1 if end > 0 else start
        if end > 0:
            stop = rows[-1] + 1 if is_last and rows else done
            self._empty += stop - (start if self._names else filled[0]) - bisect_left(filled, stop)
        if is_last:
            self._note_left_out(grid, filled[end:])
        source = self._source(grid, rows, is_last) if rows else None
        self._held, self._origin = grid.after(done), (rows[-1] + 1 if rows else self._origin) - done
        return source

    def fits(self, record: str) -> bool:
        return bool(FILLED.search(record)) and _evened(record, self.top) is not None

    def _without_inside(self, grid: Grid, rows: list[int]) -> list[int]:
        records = list(map(grid.records.__getitem__, rows))
        inside = set(compress(rows, map(SUBTOTAL.match, records)))
        for at in compress(count(), map(contains, records, repeat("otal"))):
            if closes_group(records[at], records[at - 1] if at else self._above):
                inside.add(rows[at])
        self._above = records[-1] if records else self._above
        if self._header:
            inside.update(compress(rows, map(self._header.__eq__, records)))
        if not inside:
            return rows
        self._inside, self._first_inside = self._inside + len(inside), self._first_inside or grid.quote(min(inside))
        return [index for index in rows if index not in inside]

    def _note_left_out(self, grid: Grid, footer: list[int]) -> None:
        if self._inside:
            self._notes.append(
                f"Left out {self._inside:,} subtotals or repeated headers, from {self._first_inside} on."
            )
        self._notes += [f"Left out {grid.quote(index)}, a total or a note below the data." for index in footer]
        if self._empty:
            self._notes.append(f"Left out {self._empty:,} empty row{'s' * (self._empty > 1)} inside the data.")

    def _source(self, grid: Grid, rows: list[int], is_last: bool) -> Source:
        top = self.top
        check_size(len(rows), top.width)
        cells = cut_columns(_even_records(grid, rows, top), top.width, grid.pointed)
        if not is_last:
            self._earlier.add(cells, len(rows), top)
        if not self._names:
            self._name_columns(cells, is_last)
        indices = np.array(rows, np.int64)
        place = partial(_place, replace(grid, records=[]), indices)
        columns = [cells[column] for column in self.kept]
        source = Source(self._names, columns, top.names is not None, indices - self._origin, place, self._notes)
        return replace(source, sep=grid.sep, options=self._request.options)

    def _name_columns(self, cells: list[Cells], is_last: bool) -> None:
        self.kept, typed = _kept_columns(cells, self.top, self._request), self.top.names
        if len(self.kept) < len(cells) and not is_last:
            self.kept = sorted({*self.kept, *self._kept_elsewhere()})
        self._names = _header_names([typed[c] for c in self.kept], self._notes) if typed else numbered(len(self.kept))


def _place(grid: Grid, indices: NDArray[np.int64], row: int) -> str:
    return grid.place(int(indices[row]))


def _header_names(typed: list[str], notes: list[str]) -> list[str]:
    names = unique_names(typed)
    if renamed := [new for old, new in zip(typed, names, strict=True) if new != " ".join(old.split())]:
        notes.append(f"Columns with an empty or repeated name are called {listed(renamed)}.")
    return names


def _even_records(grid: Grid, rows: list[int], top: Top) -> list[str]:
    records = list(map(grid.records.__getitem__, rows))
    for row, joints in enumerate(map(str.count, records, repeat(JOINT))):
        if joints != top.width - 1:
            if (record := _evened(records[row], top)) is None:
                raise FileFormatError(
                    f"{grid.quote(rows[row])} has {joints + 1:,} cell{'s' * (joints > 0)} and the other rows "
                    f"have {top.width:,}; correct the row, or name the separator with --sep"
                )
            records[row] = record
    return records


def _evened(record: str, top: Top) -> str | None:
    """Rows may differ in the empty cells after the last named column, and in nothing else."""
    if record.count(JOINT) == top.width - 1:
        return record
    cells = record.split(JOINT)
    is_short = any(top.names[len(cells) :]) if top.names else len(cells) < top.width
    if is_short or any(map(FILLED.search, cells[top.width :])):
        return None
    return JOINT.join((cells + [""] * top.width)[: top.width])


def _kept_columns(cells: list[Cells], top: Top, request: Request) -> list[int]:
    """Without the nameless empty ones. With no header only those at the sides go, so that positions hold."""
    used = [column.values is not None or bool(column.words.levels) for column in cells]
    if top.names is not None:
        return [column for column in range(top.width) if top.names[column] or used[column]]
    kept = list(range(top.width))
    for side in (-1, 0):
        while len(kept) > max(request.width, 1) and not used[kept[side]]:
            kept.pop(side)
    return kept
