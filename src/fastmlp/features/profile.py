"""What training saw in each column, in figures too coarse to hold any row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column
from fastmlp.features.categories import Categories, min_cells

MARKED_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
DIGITS = 3  # of the distance between two figures, that they are rounded to


class Profile(NamedTuple):
    """NaN stands for what is not known. `missing` follows the encoder's `used` columns, `unknown` its categories,
    and the others its `measured` columns.
    """

    rows: Array  # one number
    missing: Array  # the share of empty cells
    unknown: Array  # the share of rows like training's that would have none of the levels
    ends: Array  # (columns, 2): the range
    marks: Array  # (columns, marks): values from all over the range
    below: Array  # the share of the filled cells that are below each mark
    above: Array


def profile_of(
    columns: dict[str, Column], used: Sequence[str], measured: Sequence[str], categories: Sequence[Categories]
) -> Profile:
    rows = len(next(iter(columns.values())).values)
    missing = [np.mean(is_missing(columns[name])) for name in used]
    unknown = [_unknown_share(each, columns[each.column]) for each in categories]
    ends = np.empty((len(measured), 2))
    marks, below, above = np.empty((3, len(measured), len(MARKED_SHARES)))
    for place, name in enumerate(measured):
        values = columns[name].values
        values = np.sort(values[~np.isnan(values)])
        exact = values[np.rint(MARKED_SHARES * (len(values) - 1)).astype(int)]
        step = _step(exact[-1] - exact[0] or values[-1] - values[0])
        ends[place] = _rounded_outwards(values[0], values[-1], step)
        marks[place] = np.round(exact / step) * step
        below[place] = np.searchsorted(values, marks[place], "left") / len(values)
        above[place] = 1 - np.searchsorted(values, marks[place], "right") / len(values)
    return Profile(np.array([rows], float), np.array(missing), np.array(unknown), ends, marks, below, above)


def is_missing(column: Column) -> Array:
    return np.asarray(column.values < 0 if column.kind == "text" else np.isnan(column.values))


def _unknown_share(categories: Categories, column: Column) -> float:
    """A row counts too if its level would be too rare without it, as a new row has no part in the levels' counts."""
    counts = np.bincount(categories.codes(column), minlength=categories.n_codes)
    of_levels = counts[: categories.other_code]
    others = counts[categories.other_code]
    limit = max(min_cells(len(column.values)), of_levels.min(initial=len(column.values)) if others else 0)
    if len(categories.levels) > categories.own_inputs:
        limit = of_levels.min()
    return float((others + of_levels[of_levels <= limit].sum()) / len(column.values))


def _step(distance: float) -> float:
    """A power of ten."""
    return float(10 ** (np.floor(np.log10(np.clip(distance or 1, 1e-290, 1e290))) - DIGITS + 1))


@np.errstate(over="ignore")
def _rounded_outwards(low: float, high: float, step: float) -> tuple[float, float]:
    rounded = np.array([np.floor(low / step), np.ceil(high / step)]) * step
    rounded = np.where(np.isfinite(rounded), rounded, [low, high])
    return min(low, rounded[0]), max(high, rounded[1])
