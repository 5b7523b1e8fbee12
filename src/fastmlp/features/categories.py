"""Columns of categories: their levels, and which spellings mean which level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column
from fastmlp.data.tables.table import encode, level_counts
from fastmlp.features.numbers import LARGEST
from fastmlp.formulas.namespace import Numbers

MIN_ROWS = 5  # for an input of its own: the weights of a rarer level would only learn noise
MIN_REPEATS = 2  # for a level to be known at all, so that no single row's text is in the model file
OWN_LEVEL_SHARE = 0.2  # a spelling this common beside its commonest twin is meant to be different
TRUTHS = {"true": "yes", "y": "yes", "false": "no", "n": "no"}
TRUTH_DIGITS = {"yes": "1", "no": "0"}
ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
DASHES = re.compile("[\u2010-\u2015\u2212]")
# A sign is part of A- and of -1, and a separator keeps the digits of 1-2 apart.
SEPARATORS = re.compile(r"(?<=[^\W\d_])[-_/.,\s]+(?=\w)|(?<=\d)[-_/.,\s]+(?=[^\W\d_])|['’`]|\.$")
SPACES = re.compile(r"(?<!\d)\s+|\s+(?!\d)")
LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")


def fold(text: str) -> str:
    """What spellings share that differ only in letter case or spacing."""
    return " ".join(text.casefold().split())


def essence(text: str) -> str:
    """What spellings share that a reader would take for one: `Month to month` and `month-to-month`, `007` and `7`."""
    text = ACCENTS.sub("", unicodedata.normalize("NFKD", fold(text)))
    text = SEPARATORS.sub("", DASHES.sub("-", text))
    text = LEADING_ZEROS.sub("", SPACES.sub("", text))
    return TRUTHS.get(text, text)


def as_levels(values: Numbers) -> Numbers:
    """Fractions are rounded to float32, so that they keep their level in a frame of that type."""
    rounded = values.clip(-LARGEST, LARGEST).astype(np.float32).astype(np.float64)
    return np.where(values == np.floor(values), values, rounded)


def min_cells(rows: int) -> int:
    """That a level or a column must have, to get an input."""
    return min(MIN_ROWS, max(MIN_REPEATS, rows // 20))


@dataclass(eq=False)
class Categories:
    """Codes 0 to n − 1 are the `levels`, commonest first. Code n is any other value, and n + 1 a missing cell.

    The levels are text, or the numbers of a column of codes. The first `own_inputs` of them have an input each.
    Then come one input for all other values and one for a missing cell, each of which stays off if training never
    saw it often enough to learn its weights.
    """

    column: str
    levels: list[Any]
    has_other: bool
    has_missing: bool
    own_inputs: int

    @property
    def width(self) -> int:
        return self.own_inputs + 2

    @property
    def n_codes(self) -> int:
        return len(self.levels) + 2

    @property
    def other_code(self) -> int:
        return len(self.levels)

    @property
    def is_numeric(self) -> bool:
        return bool(self.levels) and not isinstance(self.levels[0], str)

    @property
    def other_place(self) -> int:
        return self.own_inputs if self.has_other else -1

    @property
    def missing_place(self) -> int:
        return self.own_inputs + 1 if self.has_missing else -1

    @cached_property
    def input_places(self) -> Array:
        """Each code's input, or -1."""
        places = np.arange(self.n_codes)
        places[self.own_inputs :] = self.other_place
        places[-1] = self.missing_place
        return places

    @cached_property
    def exact_codes(self) -> dict[str, int]:
        """Each level's code."""
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def folded_codes(self) -> dict[str, int]:
        return {fold(level): code for level, code in reversed(self.exact_codes.items())}

    @cached_property
    def _essences(self) -> dict[str, int]:
        """Where levels have the same essence, their spelling is what tells them apart, so it matches none."""
        essences = {folded: essence(folded) for folded in self.folded_codes}
        counts = Counter(essences.values())
        codes = {key: self.folded_codes[folded] for folded, key in essences.items() if counts[key] == 1}
        if codes.keys() >= TRUTH_DIGITS.keys():
            return {digit: codes[word] for word, digit in TRUTH_DIGITS.items()} | codes
        return codes

    @cached_property
    def _sorted_numbers(self) -> tuple[Array, Array]:
        numbers = np.array(self.levels, np.float64)
        order = np.argsort(numbers)
        return numbers[order], order

    def codes(self, column: Column) -> Array:
        if self.is_numeric:
            return self._number_codes(as_levels(column.values))
        column = column.compacted()
        known = self.exact_codes
        by_level = [known[level] if level in known else self._respelled(level) for level in column.levels]
        return np.asarray(np.array([*by_level, self.other_code + 1], np.int32)[column.values])

    def unknown(self, column: Column) -> Array:
        """The rows whose value is none of the levels."""
        column = column.compacted()
        if not self.is_numeric and all(level in self.exact_codes for level in column.levels):
            return np.empty(0, np.intp)
        return np.flatnonzero(self.codes(column) == self.other_code)

    def _respelled(self, text: str) -> int:
        code = self.folded_codes.get(fold(text))
        if code is None and self.levels:
            code = self._essences.get(essence(text))
        return self.other_code if code is None else code

    def _number_codes(self, values: Array) -> Array:
        numbers, order = self._sorted_numbers
        nearest = np.searchsorted(numbers, values).clip(max=len(numbers) - 1)
        return np.where(numbers[nearest] == values, order[nearest], self.other_code + np.isnan(values))


@dataclass(frozen=True, eq=False)
class LevelCounts:
    """The levels that recur in a column, commonest first, with the rows of each."""

    column: str
    levels: list[Any]
    counts: Array
    filled: int
    rows: int

    @classmethod
    def of(cls, column: Column) -> "LevelCounts":
        rows = len(column.values)
        distinct: Sequence[Any]
        if column.kind == "text":
            column = column.compacted()
            distinct = column.levels
            counts = _merged_counts(column.levels, level_counts(column), min_cells(rows))
        else:
            numbers, counts = np.unique(as_levels(column.values[~np.isnan(column.values)]), return_counts=True)
            distinct = numbers.tolist()
        recurs = counts >= MIN_REPEATS
        ranked = sorted(zip((-counts[recurs]).tolist(), compress(distinct, recurs), strict=True))
        levels = [level for _, level in ranked]
        return cls(column.name, levels, np.sort(counts[recurs])[::-1], int(counts.sum()), rows)

    def covered(self, min_rows: int = MIN_REPEATS) -> float:
        """The share of the filled cells whose level has so many rows."""
        return float(self.counts[self.counts >= min_rows].sum() / max(1, self.filled))

    def categories(self, max_inputs: int, min_rows: int = 0) -> Categories:
        """Of the levels that get an input."""
        needed = min_cells(self.rows)
        own = min(max_inputs, int(np.count_nonzero(self.counts >= max(needed, min_rows))))
        has_other = self.filled - int(self.counts[:own].sum()) >= needed
        has_missing = self.rows - self.filled >= needed
        return Categories(self.column, self.levels[:own], has_other, has_missing, own)


def _merged_counts(levels: tuple[str, ...], counts: Array, min_rows: int) -> Array:
    """Rare spellings are counted with the commonest one that differs only in letter case or spacing."""
    kinds, _ = encode(list(map(fold, levels)))
    have_twins = np.flatnonzero(np.bincount(kinds)[kinds] > 1)
    merged = counts.copy()
    commonest: dict[int, int] = {}
    for code in sorted(have_twins.tolist(), key=lambda code: (-counts[code], levels[code])):
        twin = commonest.setdefault(kinds[code], code)
        if counts[code] < max(min_rows, OWN_LEVEL_SHARE * counts[twin]):
            merged[code] -= counts[code]
            merged[twin] += counts[code]
    return merged
