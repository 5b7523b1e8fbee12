"""Which rows belong in one fold. A row's rank runs from 0 to 1, and equal stretches of that make the folds."""

import zlib
from typing import Any

import numpy as np

from fastmlp.cluster.partitions import plain_array
from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Column, Table, table_from_frame

UNKNOWN_GROUP = -1
LATEST_SHARE = 0.2
MAX_MARKS = 10_000
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def group_keys(groups: Any, table: Table) -> Array | None:
    """Whole numbers that stand for the same groups in every piece of the data."""
    if groups is None:
        return None
    if not isinstance(groups, str) and plain_array(groups).dtype.kind in "iu":
        return _one_for_each_row("groups", groups, table).astype(np.int64)
    column = _column("groups", groups, table)
    if column.kind != "text":
        return np.where(np.isnan(column.values), UNKNOWN_GROUP, (column.values + 0.0).view(np.int64))
    keys = [zlib.crc32(level.encode(errors="replace")) for level in column.levels]
    return np.asarray(np.array([*keys, UNKNOWN_GROUP], np.int64)[column.values])


def moments(time: Any, table: Table) -> Array | None:
    if time is None:
        return None
    column = _column("time", time, table)
    if column.kind == "text":
        raise ValueError(f"time must hold dates or numbers, but it holds text such as {column.levels[0]!r}")
    return column.values


def _column(what: str, given: Any, table: Table) -> Column:
    if isinstance(given, str):
        return table.find(given)
    return table_from_frame(_one_for_each_row(what, given, table)[:, None]).columns[0]


def _one_for_each_row(what: str, given: Any, table: Table) -> Array:
    values = plain_array(given)
    if values.shape != (table.rows,):
        raise ValueError(f"{what} must name a column or have {table.rows:,} values, not the shape {values.shape}")
    return values


class RowRanker:
    """Groups keep together, and rows that are close in time do too. The latest rank first, and then the earliest.

    It is made from a sample, and ranks any rows of the same data.
    """

    def __init__(self, sample: Labelled, seed: int) -> None:
        self.by_group = sample.groups is not None
        self.by_time = sample.time is not None
        self.marks = np.empty(0)
        if sample.time is not None:
            known = np.sort(sample.time[~np.isnan(sample.time)])
            if not len(known) or known[0] == known[-1]:
                raise ValueError("time must differ between the rows, or the folds cannot follow it")
            self.marks = known[:: len(known) // MAX_MARKS + 1]
        if sample.groups is not None:
            self.groups, self.group_ranks = self._rank_groups(sample.groups, sample.time, seed)

    @property
    def governs(self) -> bool:
        return self.by_group or self.by_time

    def ranks(self, rows: Labelled, rng: np.random.Generator) -> Array:
        if rows.groups is None:
            return rng.random(len(rows)) if rows.time is None else _latest_first(self._ages(rows.time))
        places = np.searchsorted(self.groups, rows.groups).clip(max=len(self.groups) - 1)
        hashed = (rows.groups.view(np.uint64) * GOLDEN_RATIO >> np.uint64(11)) / 2**53
        ranks = np.where(self.groups[places] == rows.groups, self.group_ranks[places], hashed)
        return np.where(rows.groups == UNKNOWN_GROUP, rng.random(len(rows)), ranks)

    def _ages(self, time: Array) -> Array:
        """The share of the rows that are later. Rows with no time count as the earliest."""
        time = np.nan_to_num(time, nan=-np.inf)
        later = len(self.marks) - np.searchsorted(self.marks, time, "right")
        return np.asarray(np.minimum((later + 0.5) / len(self.marks), 1))

    def _rank_groups(self, keys: Array, time: Array | None, seed: int) -> tuple[Array, Array]:
        groups, places, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        if len(groups) < 2:
            raise ValueError("groups must name at least 2 groups, or no group can be held out")
        ages = np.zeros(len(groups)) if time is None else np.bincount(places, self._ages(time)) / sizes
        order = np.lexsort((np.random.default_rng(seed).random(len(groups)), ages))
        middles = np.empty(len(groups))
        middles[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(keys)
        return groups, middles


def _latest_first(ages: Array) -> Array:
    """The earliest come next, so that the second network to be trained has learned all recent rows."""
    return np.where(ages < LATEST_SHARE, ages, 1 + LATEST_SHARE - ages)


def folds_by_rank(ranks: Array, count: int) -> Array:
    return np.asarray(np.minimum(ranks * count, count - 1).astype(np.int64))


def stratified_folds(target: Array, count: int, seed: int) -> Array:
    """Dealt in order of target, so that each fold is like the whole."""
    rng = np.random.default_rng(seed)
    rows = len(target)
    order = np.lexsort((rng.random(rows), target.reshape(rows, -1)[:, 0]))
    # Shuffled within each deal, or one fold would always get the smallest target.
    deals = rng.permuted(np.tile(np.arange(count), (-(-rows // count), 1)), axis=1)
    folds = np.empty(rows, np.int64)
    folds[order] = deals.ravel()[:rows]
    return folds
