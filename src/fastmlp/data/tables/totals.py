"""The totals and notes that people put below their data."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.cells import Cells
from fastmlp.data.tables.grid import JOINT, Grid, cell_text, filled
from fastmlp.data.tables.header import TOTAL, Top, first_filled, shape
from fastmlp.data.tables.numerals import read_numerals

SUMMARY = re.compile(r"(total|average|mean|median|min|max|count)\b", re.IGNORECASE)
MEANS = ("average", "mean")
GROUP_TOTAL = re.compile(r"(.+) (?:[Ss]ubt|[Tt])otal:?|Total (?:for )?(.+?):?")
FOOTNOTE = re.compile(r"(sources?|notes?) ?:|[*©]|# |\(\d+ rows", re.IGNORECASE)
MAX_FOOTER_ROWS, NEAREST_ROWS, MIN_SUMMED = 10, 3, 8


@dataclass
class Tally:
    """What judging a total needs to know of the pieces that are gone."""

    sums: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    nonzero: Counter[int] = field(default_factory=Counter)
    labels: set[tuple[int, str]] = field(default_factory=set)
    rows: int = 0

    def add(self, columns: list[Cells], rows: int, top: Top) -> None:
        self.rows += rows
        for column, cells in enumerate(columns):
            values = cells.values
            if values is None:
                words = cells.words
                self.labels.update((column, word) for word in filter(TOTAL.fullmatch, words.levels))
                if top.shapes.get(column) == "number":
                    values = np.append(_numbers(list(words.levels)), np.nan)[words.values]
            if values is not None:
                known = np.where(np.isfinite(values), values, 0)
                self.sums[column] += float(known.sum())
                self.nonzero[column] += int(np.count_nonzero(known))


def footer_length(grid: Grid, rows: list[int], top: Top, earlier: Tally) -> int:
    length = 0
    while length < min(MAX_FOOTER_ROWS, len(rows) - 1) and top.width > 1:
        above, last = rows[: -length - 1], rows[-length - 1]
        nearest = above[-NEAREST_ROWS:]
        after_gap = last - nearest[0] > len(nearest)
        if not (_is_note(grid.cells(last), after_gap) or _is_total(grid, last, above, top, earlier)):
            break
        length += 1
    return length


def _is_note(cells: list[str], after_gap: bool) -> bool:
    if filled(cells) > 1 or shape(text := max(cells)) != "text" or text.startswith("```"):
        return False
    return bool(FOOTNOTE.match(text)) or (after_gap and " " in text)


def _is_total(grid: Grid, last: int, above: list[int], top: Top, earlier: Tally) -> bool:
    cells = grid.cells(last)
    column, label = first_filled(cells)
    if TOTAL.fullmatch(label) or (column in top.shapes and SUMMARY.match(label)):
        # A label that comes back is a category, as in Male, Female, Total.
        return (column, label) not in earlier.labels and not any(
            label in grid.records[i] and grid.cells(i)[column : column + 1] == [label] for i in above
        )
    if len(above) < 3 or not (column > 0 or SUMMARY.match(label)):
        return False
    if label.lower().rstrip(":") in MEANS and _holds_sums(grid, cells, above, earlier, earlier.rows + len(above)):
        return True
    follows_total = SUMMARY.fullmatch(label.rstrip(":")) and TOTAL.fullmatch(first_filled(grid.cells(above[-1]))[1])
    if follows_total:
        return _is_total(grid, above[-1], above[:-1], top, earlier)
    return _holds_sums(grid, cells, above, earlier)


def closes_group(record: str, above: str) -> bool:
    """A spreadsheet's subtotal of the rows of North is called "North Total" or "Total North"."""
    pairs = zip(record.split(JOINT), above.split(JOINT), strict=False)
    words = ((cell.strip(), group.strip()) for cell, group in pairs if shape(cell.strip()) in ("text", "date"))
    label, group = next(words, ("", ""))
    match = GROUP_TOTAL.fullmatch(label)
    return match is not None and (match[1] or match[2]) == group and next(words, None) is None


def _holds_sums(grid: Grid, cells: list[str], above: list[int], earlier: Tally, divisor: int = 1) -> bool:
    columns = [column for column, cell in enumerate(cells) if shape(cell) == "number"][:3]
    for column in columns:
        words = [cell_text((grid.records[index] + JOINT * column).split(JOINT, column + 1)[column]) for index in above]
        values = _numbers([*words, cells[column]])
        total = earlier.sums[column] + np.nansum(values[:-1])
        nonzero = earlier.nonzero[column] + np.count_nonzero(np.nan_to_num(values))
        if nonzero < 4 or not np.isclose(total / divisor, values[-1], 1e-4 if divisor == 1 else 2e-3):
            return False
    # A short sum can match by chance.
    return len(columns) > 1 or (bool(columns) and earlier.rows + len(above) >= MIN_SUMMED)


def _numbers(words: list[str]) -> NDArray[np.float64]:
    numerals = read_numerals(words)
    return numerals.by_mark[numerals.own_mark() or "."]
