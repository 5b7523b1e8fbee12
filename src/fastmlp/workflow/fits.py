"""What each fit of a run learns from: rows in memory, or large data that is kept on disk."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Dataset, Labelled
from fastmlp.data.dataset.rows import Note
from fastmlp.data.tables import Table
from fastmlp.estimators.tabular import CachedRows, cache_rows
from fastmlp.evaluation.hashes import group_codes, row_hashes
from fastmlp.evaluation.sketch import Sketch
from fastmlp.evaluation.splits import LATER, NEW_GROUPS, RANDOM, Split
from fastmlp.training import digest
from fastmlp.workflow.holding import HoldOut

WORTH_A_REFIT = 0.05  # of large data, held out
MIN_SAMPLED = 50_000  # rows; a fit on fewer is too far behind the saved model to stand for it


class Fit(NamedTuple):
    arguments: dict[str, Any]  # of the estimator's `fit`
    rows: int


class FitPlan(ABC):
    """With `by_time` and `by_group`, the estimator's own folds follow those columns too."""

    sketch: Sketch
    digest: str  # of the data
    refits: bool  # whether enough is held out to fit again on all the rows

    def __init__(self, dataset: Dataset, dealt: HoldOut, by_time: bool, by_group: bool) -> None:
        self.dataset = dataset
        self.dealt = dealt
        self.by_time = by_time
        self.by_group = by_group
        self.splits = dealt.splits
        self.sampled: Split | None = None  # whose fit learns only from large data's sample

    def sizes(self) -> list[int]:
        """In proportion to the rows of each fit."""
        return [len(split.learned) for split in self.splits] + [len(self.dealt.rows)] * self.refits

    def governed(self, rows: Labelled) -> Labelled:
        return replace(rows, time=rows.time if self.by_time else None, groups=rows.groups if self.by_group else None)

    def fit_in_memory(self, rows: Labelled) -> Fit:
        rows = self.governed(rows)
        y = rows.y[0] if len(rows.y) == 1 else np.array(rows.y, object if self.dataset.classifies else float).T
        extras = {"sample_weight": rows.weights, "groups": _if_several(rows.groups), "time": _if_several(rows.time)}
        given = {name: each for name, each in extras.items() if each is not None}
        return Fit({"X": rows.X, "y": y} | given, len(rows))

    @abstractmethod
    def fit_for(self, split: Split) -> Fit: ...

    @abstractmethod
    def refit(self) -> Fit: ...

    @abstractmethod
    def repeated(self, split: Split, used: list[str]) -> Array:
        """Which of the random rows equal a learned one, in these columns."""


def _if_several(values: Array | None) -> Array | None:
    """Of two groups or dates, holding one out leaves none for the folds to follow."""
    if values is None:
        return None
    known = values[~np.isnan(values) if values.dtype.kind == "f" else values >= 0]
    return values if (known != known[:1]).any() else None


class FitsInMemory(FitPlan):
    def __init__(self, dataset: Dataset, dealt: HoldOut, by_time: bool, by_group: bool) -> None:
        super().__init__(dataset, dealt, by_time, by_group)
        self.sketch = Sketch()
        self.sketch.add(dealt.hashes)
        self.digest = _digest(dealt.rows)
        self.refits = bool(dealt.splits[0].held)

    def fit_for(self, split: Split) -> Fit:
        return self.fit_in_memory(self.dealt.learned_in(split))

    def refit(self) -> Fit:
        return self.fit_in_memory(self.dealt.rows)

    def repeated(self, split: Split, used: list[str]) -> Array:
        hashes = self.dealt.hashes if set(used) == set(self.dealt.used) else row_hashes(self.dealt.rows.X, used)
        return np.isin(hashes[split.held[RANDOM]], hashes[split.learned])


def _digest(rows: Labelled) -> str:
    X = [[each.name, each.values, each.levels] for each in rows.X.columns] if isinstance(rows.X, Table) else [rows.X]
    return digest(*X, *rows.y, rows.weights)


class FitsOnDisk(FitPlan):
    """The rows of `dealt` are a sample. One fit's rows are on disk at a time.

    Later rows and new groups are too many to do without, so their scores take a fit of their own. Unless their column
    was named, that learns only from the sample, and the one fit on disk lacks just the sample's random rows.
    """

    def __init__(
        self, dataset: Dataset, dealt: HoldOut, by_time: bool, by_group: bool, estimator: Any, note: Note
    ) -> None:
        super().__init__(dataset, dealt, by_time, by_group)
        self.estimator = estimator
        self.note = note
        (whole,) = dealt.splits
        apart = {name: rows for name, rows in whole.held.items() if name != RANDOM}
        may_sample = len(whole.learned) >= MIN_SAMPLED and not (by_time or by_group)
        if apart and RANDOM in whole.held and may_sample:
            others = np.setdiff1d(np.arange(len(dealt.rows)), whole.held[RANDOM])
            self.sampled = Split(whole.learned, apart)
            self.splits = [self.sampled, Split(others, {RANDOM: whole.held[RANDOM]})]
        self._cache()
        if self.sampled and self.refits:  # it comes to two fits on disk anyway
            self.sampled = None
            self.splits = [whole]
            self._cache()

    def _cache(self) -> None:
        split = self.splits[-1]
        self.cached: list[CachedRows] = []  # an earlier file goes first
        sample = self.governed(self.dealt.learned_in(split))
        self.cached.append(cache_rows(self.estimator, sample, lambda: self._without_held(split)))
        self.sketch = self.sieve.sketch
        self.digest = digest(self.cached[0].digest(), self.sieve.digest)
        # The latest rows are those that a model needs most.
        self.refits = self.sieve.held > WORTH_A_REFIT * self.sketch.rows or LATER in split.held

    def sizes(self) -> list[int]:
        return [len(self.sampled.learned), self.sketch.rows] if self.sampled else super().sizes()

    def _pieces(self) -> Iterator[Labelled]:
        """Only the first pass over the data gives notes."""
        assert self.dataset.large
        structure = [name for name in (self.dealt.time, self.dealt.group) if name]
        for rows in self.dataset.large(list(dict.fromkeys([*self.dealt.used, *structure])), self.note):
            time = rows.X.find(self.dealt.time).values if self.dealt.time else None
            groups = group_codes(rows.X.find(self.dealt.group)) if self.dealt.group else None
            yield replace(rows, time=time, groups=groups)
        self.note = lambda sentence: None

    def _without_held(self, split: Split) -> Iterator[Labelled]:
        self.sieve = Sieve(self.dealt, split)
        for rows in self._pieces():
            held = self.sieve.is_held(rows)
            yield self.governed(rows.take(np.flatnonzero(~held)) if held.any() else rows)

    def fit_for(self, split: Split) -> Fit:
        return self.fit_in_memory(self.dealt.learned) if split is self.sampled else self._fit_of(self.cached.pop())

    def refit(self) -> Fit:
        sample = self.governed(self.dealt.rows)
        return self._fit_of(cache_rows(self.estimator, sample, lambda: map(self.governed, self._pieces())))

    def _fit_of(self, cached: CachedRows) -> Fit:
        return Fit({"X": cached, "y": None}, cached.size)

    def repeated(self, split: Split, used: list[str]) -> Array:
        return np.isin(self.dealt.hashes[split.held[RANDOM]], self.sieve.random[self.sieve.is_also_learned])


class Sieve:
    """Finds in the pieces of large data the rows that a split of its sample stands for."""

    def __init__(self, dealt: HoldOut, split: Split) -> None:
        held = defaultdict(lambda: np.empty(0, np.intp), split.held)
        sample = dealt.rows
        self.used = dealt.used
        self.first_later = np.inf if sample.time is None else sample.time[held[LATER]].min(initial=np.inf)
        self.new_groups: Array = np.empty(0) if sample.groups is None else np.unique(sample.groups[held[NEW_GROUPS]])
        self.to_meet = Counter(_identities(dealt.hashes, sample.y, held[RANDOM]))
        self.random = np.unique(dealt.hashes[held[RANDOM]])
        self.is_also_learned = np.zeros(len(self.random), bool)
        self.sketch = Sketch()
        self.held = 0
        self.digest = ""  # of the held rows

    def is_held(self, rows: Labelled) -> Array:
        hashes = row_hashes(rows.X, self.used)
        held = np.zeros(len(rows), bool)
        if rows.time is not None:
            held |= rows.time >= self.first_later
        if rows.groups is not None:
            held |= np.isin(rows.groups, self.new_groups)
        alike = np.flatnonzero(np.isin(hashes, self.random) & ~held)
        # Of rows that are equal in every way, only as many are held out as the sample's split holds.
        for row, identity in zip(alike, _identities(hashes, rows.y, alike), strict=True):
            if self.to_meet[identity]:
                self.to_meet[identity] -= 1
                held[row] = True
        self.is_also_learned |= np.isin(self.random, hashes[alike][~held[alike]])
        self.sketch.add(hashes)
        self.held += int(held.sum())
        self.digest = digest(self.digest, hashes[held], *(y[held] for y in rows.y))
        return held


def _identities(hashes: Array, y: list[Array], rows: Array) -> Iterator[tuple[Any, ...]]:
    """A label may be a number in one piece and text in another."""
    return zip(hashes[rows].tolist(), *(map(str, values[rows].tolist()) for values in y), strict=True)
