"""Text columns: one input for each level that is common enough, and one for all the others."""

from functools import cached_property

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column

MIN_ROWS = 5  # a rarer level teaches nothing, and would put a single row's text in the model file
OWN_LEVEL_SHARE = 0.2  # a spelling this common beside its commonest twin is meant to be different
MIN_COVERAGE = 0.1


def fold(text: str) -> str:
    return " ".join(text.casefold().split())


def fewest_cells(rows: int) -> int:
    """That a level or a column must have, to be learned from."""
    return min(MIN_ROWS, max(2, rows // 20))


class Categories:
    """Inputs 0 to n − 1 are the `levels`, commonest first. Input n is any other text, and n + 1 a missing cell.

    Either of the last two stays off if training never saw it often enough to learn its weights.
    """

    def __init__(self, column: str, levels: list[str], has_other: bool, has_missing: bool) -> None:
        self.column, self.levels, self.has_other, self.has_missing = column, levels, has_other, has_missing

    @property
    def width(self) -> int:
        return len(self.levels) + 2

    @property
    def other_place(self) -> int:
        return len(self.levels) if self.has_other else -1

    @property
    def missing_place(self) -> int:
        return len(self.levels) + 1 if self.has_missing else -1

    @cached_property
    def exact_places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def folded_places(self) -> dict[str, int]:
        return {fold(level): place for level, place in reversed(self.exact_places.items())}

    def places(self, column: Column) -> Array:
        """Each row's input, or -1."""
        exact, folded, other = self.exact_places, self.folded_places, self.other_place
        lookup = [exact[level] if level in exact else folded.get(fold(level), other) for level in column.levels]
        return np.asarray(np.array([*lookup, self.missing_place])[column.values])

    def unknown(self, column: Column) -> Array:
        """The rows whose text is none of the levels."""
        return np.flatnonzero((column.values >= 0) & (self.places(column) == self.other_place))


def categories(column: Column, most_levels: int) -> Categories | str:
    """The column's categories, or the reason why it has none."""
    rows, present = len(column.values), column.values[column.values >= 0]
    fewest = fewest_cells(rows)
    counts = _merged_counts(column.levels, np.bincount(present, minlength=len(column.levels)), fewest)
    levels = sorted((level for level in counts if counts[level] >= fewest), key=lambda level: (-counts[level], level))
    levels = levels[:most_levels]
    covered, missing = sum(counts[level] for level in levels), rows - len(present)
    if not len(present) or max(counts.values()) == rows:
        return "constant" if len(present) else "empty"
    if covered < MIN_COVERAGE * len(present):
        if min(missing, len(present)) < max(fewest, MIN_COVERAGE * rows):
            return "an id or free text: hardly any value repeats"
        levels, covered = [], 0  # only whether it is filled in says something
    return Categories(column.name, levels, len(present) - covered >= fewest, missing >= fewest)


def _merged_counts(levels: tuple[str, ...], counts: Array, fewest: int) -> dict[str, int]:
    """Rare spellings are counted with the commonest one that differs only in letter case or spacing."""
    merged: dict[str, int] = {}
    commonest: dict[str, tuple[str, int]] = {}
    for negated, level in sorted(zip((-counts).tolist(), levels, strict=True)):
        twin, twin_count = commonest.setdefault(fold(level), (level, -negated))
        name = level if -negated >= max(fewest, OWN_LEVEL_SHARE * twin_count) else twin
        merged[name] = merged.get(name, 0) - negated
    return merged
