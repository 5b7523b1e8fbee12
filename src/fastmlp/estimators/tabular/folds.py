"""Which rows each network of an ensemble learns from, and which judge it."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.estimators.tabular.presets import Member, Preset
from fastmlp.estimators.tabular.rows import Rows
from fastmlp.features.bins import fit_bins
from fastmlp.training.piecewise import rows_of

MAX_HELD_OUT = 25_000
MAX_BIN_VALUES = 2**27  # rows × bins, so that more rows get fewer bins and not more memory
LARGE_ROWS, LARGE_VALUES = 200_000, 2**26  # from either on, the networks' inputs are never all in memory
TRIAL_ROWS, TRIAL_VALUES, LARGE_BINS = 30_000, 2**23, 600
ROWS_FOR_USUAL_WORK, MAX_WORK_FACTOR = 100_000, 15
TRIAL = -1  # the fold of a large table in which recipes are tried on a sample


class Plan(NamedTuple):
    """Every recipe is trained on the `heats`, and the best on the `finals`."""

    heats: list[int]
    finals: list[int]


class Unread(NamedTuple):
    """Rows to be streamed."""

    read: Callable[[Array], Examples]
    rows: int
    stored_bytes: int


class Folds:
    """Of a table in memory. `classes` is 0 for regression."""

    def __init__(self, rows: Rows, target: int, classes: int, preset: Preset, seed: int) -> None:
        self.arguments = rows, target, classes, preset, seed
        self.rows, self.classes, self.preset, self.seed = (
            rows._replace(targets=[rows.targets[target]]),
            classes,
            preset,
            seed,
        )
        self.lock = threading.Lock()
        self._latest: tuple[Any, Examples] | None = None
        self.sample, self.held, self.most_bins = self._divide(np.random.default_rng(seed))
        self.spread = self.sample.targets[0].std(axis=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments

    def _divide(self, rng: np.random.Generator) -> tuple[Rows, list[Array], int]:
        """Dealt in order of target, so that each fold is like the whole."""
        rows = self.rows.count
        count = min(rows, max(self.preset.folds, rows // MAX_HELD_OUT))
        order = np.lexsort((rng.random(rows), self.rows.targets[0].reshape(rows, -1)[:, 0]))
        # Shuffled within each deal, or one fold would always get the smallest target.
        places = rng.permuted(np.tile(np.arange(count), (-(-rows // count), 1)), axis=1).ravel()[:rows]
        held = [np.sort(order[places == fold]) for fold in range(min(self.preset.trained_folds, count))]
        return self.rows, held, MAX_BIN_VALUES // rows

    def plan(self) -> Plan:
        folds, heats = list(range(len(self.held))), math.ceil(self.preset.judges / len(self.held[0]))
        return Plan(folds[:heats], folds[heats:])

    def group_for(self, member: Member) -> tuple[Member, Group]:
        """The member with its loss chosen, and its group, as yet with no networks."""
        bins = fit_bins(self.sample.encoded.z, member.binnings, min(member.most_bins, self.most_bins))
        if self.classes:
            return member, Group(bins, [], np.ones(self.classes), np.zeros(self.classes))
        mean = self.sample.targets[0].mean(axis=0)
        # Under a logarithm, a target that varies little about its mean would hardly vary at all.
        if member.log_link and (self.spread > 0.02 * mean).all() and self.rows.targets[0].min() >= 0:
            return replace(member, loss="poisson"), Group(bins, [], mean, np.zeros_like(mean))
        return replace(member, loss="quadratic"), Group(bins, [], self.spread, mean)

    def split(self, member: Member, group: Group, fold: int) -> tuple[Examples | Unread, Examples]:
        """What to learn from, and the held-out examples. A member's folds come in turn, and share its inputs."""
        with self.lock:
            if self._latest is None or self._latest[0] != member:
                self._latest = member, examples_of(self.rows, group)
            whole = self._latest[1]
        kept = np.setdiff1d(np.arange(self.rows.count), self.held[fold], assume_unique=True)
        return rows_of(whole, kept), rows_of(whole, self.held[fold])

    def truth(self, fold: int) -> Array:
        return np.asarray(self.rows.targets[0][self.held[fold]])

    def most_work(self, fold: int) -> float:
        return self.preset.most_work


class LargeFolds(Folds):
    """One held-out sample judges every network. Recipes are tried on another, and the best stream all the rest."""

    def _divide(self, rng: np.random.Generator) -> tuple[Rows, list[Array], int]:
        trial = max(2, min(TRIAL_ROWS, self.rows.count // 5, TRIAL_VALUES // (self.rows.encoded.z.shape[1] + 1)))
        drawn = rng.choice(self.rows.count, trial + trial // 2, replace=False)
        return self.rows.take(np.sort(drawn[:trial])), [np.sort(drawn[trial:])], LARGE_BINS

    def plan(self) -> Plan:
        return Plan([TRIAL], [0])

    def split(self, member: Member, group: Group, fold: int) -> tuple[Examples | Unread, Examples]:
        held, gaps = examples_of(self.rows.take(self.held[0]), group), self.held[0] - np.arange(len(self.held[0]))
        if fold == TRIAL:
            return examples_of(self.sample, group), held

        def read(places: Array) -> Examples:
            """The places count only the rows that are not held out."""
            return examples_of(self.rows.take(places + np.searchsorted(gaps, places, side="right")), group)

        return Unread(read, self.rows.count - len(gaps), sum(each[:1].nbytes for each in self.rows.arrays)), held

    def most_work(self, fold: int) -> float:
        factor = np.clip(self.rows.count / ROWS_FOR_USUAL_WORK, 1, MAX_WORK_FACTOR)
        return self.preset.most_work * (0.5 if fold == TRIAL else float(factor))


def folds_of(rows: Rows, target: int, classes: int, preset: Preset, seed: int) -> Folds:
    large = rows.count > LARGE_ROWS or rows.encoded.z.size > LARGE_VALUES
    return (LargeFolds if large else Folds)(rows, target, classes, preset, seed)


def examples_of(rows: Rows, group: Group) -> Examples:
    (Y,) = rows.targets
    if Y.ndim == 2:
        Y = ((Y - group.offset) / np.where(group.scale > 0, group.scale, 1)).astype(np.float32)
    return Examples(rows.encoded.inputs(group.bins), Y, rows.weights)
