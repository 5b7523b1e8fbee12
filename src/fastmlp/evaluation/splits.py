"""Which rows to keep from training, so that a score says how new rows will fare."""

from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array

RANDOM = "random"
LATER = "later"
NEW_GROUPS = "new_groups"
HELD_OUT_EVERY = 5
MIN_ROWS_TO_HOLD_OUT = 10
MAX_LATER_SHARE = 0.6  # where most rows have the last date, too few are left to learn from
MIN_GROUPS_TO_HOLD_TWO = 6


class Split(NamedTuple):
    """The rows of one fit, and under the name of each kind of split the rows to score it on, as positions."""

    learned: Array
    held: dict[str, Array]


def one_split(target: Array, classifies: bool, time: Array | None, groups: Array | None, seed: int) -> Split:
    """The latest fifth of the rows, a fifth of the groups, and a random fifth of the rest, so that one fit serves.

    A kind that would leave too little to learn from is left out.
    """
    rng = np.random.default_rng(seed)
    free = np.ones(len(target), bool)
    held: dict[str, Array] = {}

    def hold(name: str, chosen: Array) -> None:
        if (free & chosen).any() and _can_learn(target[free & ~chosen], classifies):
            held[name] = np.flatnonzero(free & chosen)
            free[chosen] = False

    if len(target) < MIN_ROWS_TO_HOLD_OUT:
        return Split(np.flatnonzero(free), {})
    if time is not None:
        latest = _periods(time, HELD_OUT_EVERY) == HELD_OUT_EVERY - 1
        hold(LATER, latest & (latest.mean() <= MAX_LATER_SHARE))
    if groups is not None:
        new = _group_folds(np.where(free, groups, -1), target, _every_for(groups[free]), rng) == 0
        hold(NEW_GROUPS, new)
        if LATER in held and NEW_GROUPS in held:  # the later rows answer for groups that are known
            known = ~np.isin(groups[held[LATER]], groups[new])
            held[LATER] = held[LATER][known] if known.any() else held[LATER]
    dealt = np.full(len(target), -1)
    dealt[free] = _row_folds(target[free], classifies, HELD_OUT_EVERY, rng)
    hold(RANDOM, dealt == 1)
    return Split(np.flatnonzero(free), {name: held[name] for name in (RANDOM, LATER, NEW_GROUPS) if name in held})


def cross_validation(
    target: Array, classifies: bool, time: Array | None, groups: Array | None, folds: int, seed: int
) -> list[Split]:
    """Each row and each group is held out once. Each of the last periods is scored by a fit on those before it."""
    rng = np.random.default_rng(seed)
    dealt = _row_folds(target, classifies, folds, rng, keep_firsts=False)
    masks = [(RANDOM, dealt != fold, dealt == fold) for fold in range(folds)]
    if time is not None:
        periods = _periods(time, folds + 1)
        masks += [(LATER, periods < period, periods == period) for period in range(1, folds + 1)]
    if groups is not None:
        dealt = _group_folds(groups, target, folds, rng)
        masks += [(NEW_GROUPS, dealt != fold, dealt == fold) for fold in range(folds)]
    return [
        Split(np.flatnonzero(learned), {name: np.flatnonzero(held)})
        for name, learned, held in masks
        if held.any() and _can_learn(target[learned], classifies)
    ]


def _can_learn(target: Array, classifies: bool) -> bool:
    return len(target) >= 2 and not (classifies and (target == target[0]).all())


def _row_folds(
    target: Array, classifies: bool, folds: int, rng: np.random.Generator, keep_firsts: bool = True
) -> Array:
    """Dealt class by class. A class's first row can be kept in no fold, so that the model has seen every class."""
    order = rng.permutation(len(target))
    places = np.arange(len(target)) % folds
    if classifies:
        codes = np.unique(target, return_inverse=True)[1]
        order = order[np.argsort(codes[order], kind="stable")]
    if classifies and keep_firsts:
        firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        _swap_with_next(places, firsts[places[firsts] == 1], codes[order])
    dealt = np.empty(len(target), np.intp)
    dealt[order] = places
    return dealt


def _swap_with_next(places: Array, firsts: Array, codes: Array) -> None:
    """The next row of its class, if there is one, is held out in the place of a class's first."""
    places[firsts] = -1
    firsts = firsts[firsts + 1 < len(codes)]
    places[firsts[codes[firsts + 1] == codes[firsts]] + 1] = 1


def _periods(time: Array, count: int) -> Array:
    """Each row's period, of about equally many rows, or -1 if it has no time. Rows of one time stay together."""
    known = ~np.isnan(time)
    _, places, sizes = np.unique(time[known], return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / known.sum()
    of_time = (middles * count).astype(np.intp)
    of_time[-1:] = count - 1
    periods = np.full(len(time), -1)
    periods[known] = of_time[places]
    return periods


def _every_for(groups: Array) -> int:
    """A margin needs two groups, so few groups give up more than a fifth."""
    count = len(np.unique(groups[groups >= 0]))
    return min(HELD_OUT_EVERY, count // 2) if count >= MIN_GROUPS_TO_HOLD_TWO else HELD_OUT_EVERY


def _group_folds(groups: Array, target: Array, folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold, or -1 if it has no group. Groups are dealt in order of target, so that the folds are alike."""
    known = groups >= 0
    places = np.unique(groups[known], return_inverse=True)[1]
    sizes = np.bincount(places)
    ranks = np.unique(target[known], return_inverse=True)[1]
    order = np.lexsort((rng.random(len(sizes)), np.bincount(places, ranks) / sizes))
    of_group = np.empty(len(sizes), np.intp)
    for start in range(0, len(sizes), folds):
        hand = order[start : start + folds]
        of_group[hand] = rng.permutation(folds if start else len(hand))[: len(hand)]
    dealt = np.full(len(groups), -1)
    dealt[known] = of_group[places]
    return dealt
