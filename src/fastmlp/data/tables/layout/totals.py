"""The totals, repeated headers and notes that people put among and below their data."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.layout.grid import Grid, Row, filled, first_filled
from fastmlp.data.tables.layout.header import Top
from fastmlp.data.tables.layout.shapes import shape
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.typing.cells import Cells
from fastmlp.data.tables.typing.numerals import read_numerals
from fastmlp.data.tables.typing.text_columns import SUMMARY, TOTAL

MEANS = ("average", "mean")
SUBTOTAL = re.compile(r"sub-? ?total", re.IGNORECASE)
GROUP_TOTAL = re.compile(r"(.+) (?:[Ss]ubt|[Tt])otal:?|Total (?:for )?(.+?):?")
FOOTNOTE = re.compile(r"(sources?|notes?) ?:|[*©]|# |\(\d+ rows", re.IGNORECASE)
MAX_FOOTER_ROWS = 10
NEAREST_ROWS = 3
MIN_SUMMED = 8
CHECKED_SUMS = 3


class TotalFinder:
    """Finds the rows of a file that are no data. It is shown the file's grids in order, and told what is kept."""

    def __init__(self, top: Top, request: ReadRequest) -> None:
        self._top = top
        self._request = request
        self._above: Callable[[], Row] = list  # the last row of the grid before
        self._rows = 0
        self._grids: list[Grid] = []
        # Of the pieces that are gone, only these are known.
        self._sums = defaultdict[int, float](float)
        self._nonzero = Counter[int]()
        self._labels: set[tuple[int, str]] = set()

    def keep(self, grid: Grid) -> None:
        self._rows += len(grid)
        if not self._request.in_pieces:
            self._grids.append(grid)
            return
        for column, cells in enumerate(grid.columns):
            if self._top.shapes.get(column) == "number":
                values = _amounts(cells)
                self._sums[column] += values.sum()
                self._nonzero[column] += int(np.count_nonzero(values))
            elif cells.values is None:
                self._labels.update((column, word) for word in filter(TOTAL.fullmatch, cells.words.levels))

    def inner_rows(self, grid: Grid) -> list[int]:
        """Subtotals, and the headers of files that were joined end to end."""
        found = set(self._repeated_headers(grid))
        for cells in grid.columns:
            if cells.values is None and "otal" in "".join(cells.words.levels).lower():
                rows = _rows_with(cells, _is_subtotal_label)
                found.update(row for row in rows if self._is_subtotal(grid, row))
        self._above = lambda: grid.record(len(grid) - 1).cells
        return sorted(found)

    def footer_length(self, grid: Grid) -> int:
        length = 0
        while length < min(MAX_FOOTER_ROWS, len(grid) - 1) and self._top.width > 1:
            last = len(grid) - length - 1
            cells = grid.record(last).cells
            if not (_is_note(grid, last, cells) or self._is_total(grid, last, cells)):
                break
            length += 1
        return length

    def _repeated_headers(self, grid: Grid) -> list[int]:
        header = self._top.header
        words = (at for at, name in enumerate(header[: self._top.width]) if name and shape(name) != "number")
        column = next(words, None)
        if column is None or grid.columns[column].values is not None or not (self._top.shapes or filled(header) > 1):
            return []
        if header[column] not in grid.columns[column].words.levels:
            return []
        rows = _rows_with(grid.columns[column], header[column].__eq__)
        return [row for row in rows if list(filter(None, grid.record(row).cells)) == list(filter(None, header))]

    def _is_subtotal(self, grid: Grid, row: int) -> bool:
        """A spreadsheet's subtotal of the rows of North is called "Subtotal", "North Total" or "Total North"."""
        cells = grid.record(row).cells
        label = first_filled(cells)[1]
        if SUBTOTAL.match(label):
            return label.casefold() not in self._request.categories
        above = grid.record(row - 1).cells if row else self._above()
        pairs = (pair for pair in zip(cells, above, strict=False) if shape(pair[0]) not in ("number", "missing"))
        words = list(islice(pairs, 2))
        match = GROUP_TOTAL.fullmatch(words[0][0]) if len(words) == 1 else None
        if match is None or match[0].casefold() in self._request.categories:
            return False
        return (match[1] or match[2]) == words[0][1]

    def _is_total(self, grid: Grid, last: int, cells: Row) -> bool:
        column, label = first_filled(cells)
        is_among_numbers = column in self._top.shapes
        if label.casefold() in self._request.categories and not is_among_numbers:
            return False
        if TOTAL.fullmatch(label) or (is_among_numbers and SUMMARY.match(label)):
            if self._recurs(grid, last, column, label):  # a category, as in Male, Female, Total
                return False
            others = ((at, cell) for at, cell in enumerate(cells) if at > column and shape(cell) == "text")
            is_record = not is_among_numbers and any(self._recurs(grid, last, *other) for other in others)
            return not is_record or self._holds_sums(grid, last)
        if last < NEAREST_ROWS or not (column > 0 or SUMMARY.match(label)):
            return False
        if label.lower().rstrip(":") in MEANS and self._holds_sums(grid, last, self._rows + last):
            return True
        above = grid.record(last - 1).cells
        if SUMMARY.fullmatch(label.rstrip(":")) and TOTAL.fullmatch(first_filled(above)[1]):
            return self._is_total(grid, last - 1, above)
        return self._holds_sums(grid, last)

    def _recurs(self, grid: Grid, last: int, column: int, word: str) -> bool:
        if column >= self._top.width:
            return False
        earlier = (each.columns[column] for each in self._grids)
        if (column, word) in self._labels or any(each.values is None and word in each.words.levels for each in earlier):
            return True
        return _rows_with(grid.columns[column], word.__eq__)[:1] not in ([], [last])

    def _holds_sums(self, grid: Grid, last: int, divisor: int = 1) -> bool:
        cells = grid.record(last).cells[: self._top.width]
        columns = [column for column, cell in enumerate(cells) if shape(cell) == "number"][:CHECKED_SUMS]
        for column in columns:
            earlier = [_amounts(each.columns[column]) for each in self._grids]
            values = np.concatenate([*earlier, _amounts(grid.columns[column])[: last + 1]])
            total = self._sums[column] + values[:-1].sum()
            nonzero = self._nonzero[column] + np.count_nonzero(values)
            if nonzero < 4 or not np.isclose(total / divisor, values[-1], 1e-4 if divisor == 1 else 2e-3):
                return False
        # A short sum can match by chance.
        return len(columns) > 1 or (bool(columns) and self._rows + last >= MIN_SUMMED)


def _is_subtotal_label(word: str) -> bool:
    """The second pattern is slow on prose, so a quick look comes first."""
    return bool(SUBTOTAL.match(word) or ("otal" in word and GROUP_TOTAL.fullmatch(word)))


def _rows_with(cells: Cells, is_wanted: Callable[[str], object]) -> list[int]:
    levels = cells.words.levels
    codes = list(compress(range(len(levels)), map(is_wanted, levels)))
    return [int(row) for row in np.flatnonzero(np.isin(cells.words.values, codes))]


def _is_note(grid: Grid, last: int, cells: Row) -> bool:
    text = max(cells)
    if filled(cells) > 1 or shape(text) != "text" or text.startswith("```"):
        return False
    nearest = max(last - NEAREST_ROWS, 0)
    after_gap = grid.positions[last] - grid.positions[nearest] > last - nearest
    return bool(FOOTNOTE.match(text) or (after_gap and " " in text))


def _amounts(cells: Cells) -> NDArray[np.float64]:
    """With 0 for a cell that is no number."""
    values = cells.values
    if values is None:
        numerals = read_numerals(cells.words.levels)
        values = np.append(numerals.under(numerals.own_mark()), np.nan)[cells.words.values]
    return np.where(np.isfinite(values), values, 0)
