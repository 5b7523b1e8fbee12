"""Numbers that stand in rows and columns."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.layout import Phrase, Stroke

# Distances are in heights of the writing.
NARROWEST_CELL = 2.0  # closer walls are those of squared paper, or of boxes for single digits
SAME_WALL = 0.3
SEARCHED = 6
SAME_COLUMN = 0.8


def walls(is_rule: Array, phrase: Phrase) -> Array:
    """The places along a phrase at which a printed line parts two cells."""
    along = np.arange(phrase.left - SEARCHED * phrase.height, phrase.right + SEARCHED * phrase.height)
    places = (along + 1j * np.linspace(phrase.top, phrase.bottom, 9)[:, None]) * phrase.direction
    rows = places.imag.astype(int).clip(0, len(is_rule) - 1)
    columns = places.real.astype(int).clip(0, is_rule.shape[1] - 1)
    found = along[is_rule[rows, columns].mean(axis=0) > 0.5]
    found = found[np.diff(found, prepend=-np.inf) > SAME_WALL * phrase.height]
    is_fine = len(found) > 2 and np.median(np.diff(found)) < NARROWEST_CELL * phrase.height
    return np.asarray(found[:0] if is_fine else found)


def columns_of(rows: list[list[Stroke]]) -> list[list[int]]:
    """The column of each number. The fullest row starts the columns, and the rows nearest to it follow."""
    if not rows:
        return []
    fullest = max(range(len(rows)), key=lambda row: len(rows[row]))
    columns: list[list[Stroke]] = []
    for row in sorted(range(len(rows)), key=lambda row: abs(row - fullest)):
        unplaced = list(rows[row])
        free = list(range(len(columns)))
        pairs = [(_gap(number, columns[column]), number, column) for number in unplaced for column in free]
        for gap, number, column in sorted(pairs, key=lambda pair: pair[0]):
            if gap < SAME_COLUMN * number.height and number in unplaced and column in free:
                columns[column].append(number)
                unplaced.remove(number)
                free.remove(column)
        columns += [[number] for number in unplaced]
    columns.sort(key=lambda column: np.mean([each.centre.real for each in column]))
    places = {number: place for place, column in enumerate(columns) for number in column}
    return [[places[number] for number in row] for row in rows]


def _gap(number: Stroke, column: list[Stroke]) -> float:
    """Negative if they overlap. Only the nearest rows count, as a column may drift."""
    near = sorted(column, key=lambda each: abs(each.top - number.top))[:3]
    return max(number.left, min(each.left for each in near)) - min(number.right, max(each.right for each in near))
