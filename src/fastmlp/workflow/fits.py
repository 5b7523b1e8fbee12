"""What each fit of a run learns from: rows in memory, or large data that is kept on disk."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Dataset, Labelled
from fastmlp.data.tables import Table
from fastmlp.estimators.tabular import cache_rows
from fastmlp.evaluation.hashes import group_codes, row_hashes
from fastmlp.evaluation.sketch import Sketch
from fastmlp.evaluation.splits import LATER, NEW_GROUPS, RANDOM, Split
from fastmlp.training import digest
from fastmlp.workflow.holding import HoldOut
from fastmlp.workflow.notes import Notes

WORTH_A_REFIT = 0.05  # of large data, held out


class Fit(NamedTuple):
    arguments: dict[str, Any]  # of the estimator's `fit`
    rows: int


@dataclass(frozen=True)
class FitPlan:
    fit_for: Callable[[Split], Fit]
    refit: Fit | None  # on all rows, if enough were held out
    rows: int  # of the last fit
    repeated: Callable[[Split, list[str]], Array]  # which random rows equal a learned one, in these columns
    sketch: Sketch
    digest: str


def plan_fits(dataset: Dataset, dealt: HoldOut, estimator: Any, by_time: bool, by_group: bool, notes: Notes) -> FitPlan:
    """With `by_time` and `by_group`, the estimator's own folds follow those columns too."""

    def governed(rows: Labelled) -> Labelled:
        return replace(rows, time=rows.time if by_time else None, groups=rows.groups if by_group else None)

    def repeated(split: Split, used: list[str]) -> Array:
        hashes = dealt.hashes if set(used) == set(dealt.used) else row_hashes(dealt.rows.X, used)
        return np.isin(hashes[split.held[RANDOM]], hashes[split.learned])

    if dataset.large:
        return _plan_on_disk(dataset, dealt, estimator, governed, notes)
    sketch = Sketch()
    sketch.add(dealt.hashes)
    return FitPlan(
        fit_for=lambda split: _fit_of(governed(dealt.learned_in(split)), dataset.classifies),
        refit=_fit_of(governed(dealt.rows), dataset.classifies) if dealt.splits[0].held else None,
        rows=len(dealt.rows),
        repeated=repeated,
        sketch=sketch,
        digest=_digest(dealt.rows),
    )


def _fit_of(rows: Labelled, classifies: bool) -> Fit:
    y = rows.y[0] if len(rows.y) == 1 else np.array(rows.y, object if classifies else float).T
    extras = {"sample_weight": rows.weights, "groups": rows.groups, "time": rows.time}
    return Fit({"X": rows.X, "y": y} | {name: each for name, each in extras.items() if each is not None}, len(rows))


def _digest(rows: Labelled) -> str:
    X = [[each.name, each.values, each.levels] for each in rows.X.columns] if isinstance(rows.X, Table) else [rows.X]
    return digest(*X, *rows.y, rows.weights)


def _plan_on_disk(
    dataset: Dataset, dealt: HoldOut, estimator: Any, governed: Callable[[Labelled], Labelled], notes: Notes
) -> FitPlan:
    assert dataset.large
    sieve = Sieve(dealt)
    large = dataset.large

    def pieces(without_held: bool) -> Iterator[Labelled]:
        nonlocal sieve
        sieve = Sieve(dealt) if without_held else sieve
        for rows in map(sieve.with_structure, large([*dealt.used, *filter(None, [dealt.time, dealt.group])], notes)):
            yield governed(rows.take(np.flatnonzero(~sieve.is_held(rows))) if without_held else rows)

    others = cache_rows(estimator, governed(dealt.learned), lambda: pieces(True))
    whole = cache_rows(estimator, governed(dealt.rows), lambda: pieces(False))
    # The latest rows are those that a model needs most.
    is_worth_it = others.size < (1 - WORTH_A_REFIT) * whole.size or LATER in dealt.splits[0].held
    first = Fit({"X": others, "y": None}, others.size)
    refit = Fit({"X": whole, "y": None}, whole.size) if is_worth_it else None
    return FitPlan(lambda split: first, refit, (refit or first).rows, sieve.repeated, sieve.sketch, whole.digest())


class Sieve:
    """Finds in the pieces of large data the rows that a split of its sample stands for."""

    def __init__(self, dealt: HoldOut) -> None:
        held = dealt.splits[0].held
        none = np.empty(0, np.intp)
        self.dealt = dealt
        self.sketch = Sketch()
        self.first_later = np.inf
        self.new_groups = none
        if dealt.rows.time is not None and LATER in held:
            self.first_later = dealt.rows.time[held[LATER]].min()
        if dealt.rows.groups is not None:
            self.new_groups = np.unique(dealt.rows.groups[held.get(NEW_GROUPS, none)])
        self.random = np.unique(dealt.hashes[held.get(RANDOM, none)])
        self.is_also_learned = np.zeros(len(self.random), bool)
        sampled = dealt.rows.take(held.get(RANDOM, none))
        self.to_meet = Counter(_identities(dealt.hashes[held.get(RANDOM, none)], sampled.y))

    def with_structure(self, rows: Labelled) -> Labelled:
        time = rows.X.find(self.dealt.time).values if self.dealt.time else None
        groups = group_codes(rows.X.find(self.dealt.group)) if self.dealt.group else None
        return replace(rows, time=time, groups=groups)

    def is_held(self, rows: Labelled) -> Array:
        hashes = row_hashes(rows.X, self.dealt.used)
        self.sketch.add(hashes)
        held = np.zeros(len(rows), bool)
        if rows.time is not None:
            held |= rows.time >= self.first_later
        if rows.groups is not None:
            held |= np.isin(rows.groups, self.new_groups)
        alike = np.flatnonzero(np.isin(hashes, self.random) & ~held)
        # Of rows that are equal in every way, as many are held out as the sample's split holds.
        for row, identity in zip(alike, _identities(hashes[alike], [y[alike] for y in rows.y]), strict=False):
            if self.to_meet[identity]:
                self.to_meet[identity] -= 1
                held[row] = True
        self.is_also_learned |= np.isin(self.random, hashes[alike][~held[alike]])
        return held

    def repeated(self, split: Split, used: list[str]) -> Array:
        return np.isin(self.dealt.hashes[split.held[RANDOM]], self.random[self.is_also_learned])


def _identities(hashes: Array, y: list[Array]) -> Iterator[tuple[Any, ...]]:
    return zip(hashes.tolist(), *(map(str, values.tolist()) for values in y), strict=True)
