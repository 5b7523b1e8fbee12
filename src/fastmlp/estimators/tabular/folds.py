"""Which rows each network of an ensemble learns from, and which validate it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.estimators.tabular.preparation import is_large
from fastmlp.estimators.tabular.presets import Preset, TableRecipe
from fastmlp.estimators.tabular.ranks import folds_by_rank, stratified_folds
from fastmlp.estimators.tabular.rows import TrainingRows
from fastmlp.estimators.tabular.targets import TargetTraits
from fastmlp.features.bins import fit_bins
from fastmlp.model import Member

MAX_BIN_VALUES = 2**27  # rows × bins, so that more rows get fewer bins and not more work
TRIAL_ROWS = 30_000
TRIAL_VALUES = 2**23
LARGE_BINS = 600
ROWS_FOR_USUAL_WORK = 100_000
MAX_WORK_FACTOR = 15
MIN_LOG_SPREAD = 0.02  # of the mean: under a logarithm, a target with less would hardly vary at all
TRIAL = -1  # the fold of a large table in which recipes are tried on a sample
NO_FOLD = -2  # all rows are learned from


class EnsembleGoal(NamedTuple):
    """What is settled about one ensemble before its folds are dealt."""

    target: int
    traits: TargetTraits
    preset: Preset
    seed: int
    has_statistics: bool  # whether the encoder has learned quantities
    is_governed: bool  # whether groups or time decide the folds
    by_time: bool

    def suits(self, recipe: TableRecipe) -> bool:
        if recipe.log_target:
            return self.traits.smallest is not None
        return recipe.reads_levels or self.has_statistics


class FoldOrder(NamedTuple):
    """Every recipe is trained on the `first` folds, and the best on the `final` ones."""

    first: list[int]
    final: list[int]


class StoredExamples(NamedTuple):
    """Rows whose inputs are made as they are read, as bins and levels can take a hundred times a row's memory."""

    read: Callable[[Array], Examples]
    rows: int
    stored_bytes: int
    is_large: bool = False  # whether they are streamed however small the inputs are

    def spaced(self, most: int) -> Examples:
        return self.read(np.arange(0, self.rows, -(-self.rows // most)))

    def pieces(self, size: int) -> Iterator[Examples]:
        for start in range(0, self.rows, size):
            yield self.read(np.arange(start, min(start + size, self.rows)))


class Folds:
    """Of a table in memory."""

    def __init__(self, rows: TrainingRows, goal: EnsembleGoal) -> None:
        self.arguments = rows, goal
        self.rows = rows._replace(targets=[rows.targets[goal.target]])
        self.goal = goal
        self.traits = goal.traits
        self.sample, self.held, self.max_bins = self._divide()
        self.spread = self.sample.targets[0].std(axis=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments

    def _divide(self) -> tuple[TrainingRows, dict[int, Array], int]:
        """Rows that are like all, the rows of each fold that is trained, and how many bins they can afford."""
        preset = self.goal.preset
        count = preset.fold_count(self.rows.size)
        if self.rows.ranks is None:
            folds = stratified_folds(self.rows.targets[0], count, self.goal.seed)
        else:
            folds = folds_by_rank(self.rows.ranks, count)
        present = np.unique(folds).tolist()  # a large group can leave the next fold empty
        held = {fold: np.flatnonzero(folds == fold) for fold in present[: preset.trained_folds]}
        return self.rows.for_fold(-1), held, MAX_BIN_VALUES // self.rows.size

    def rounds(self) -> FoldOrder:
        folds = list(self.held)
        first = math.ceil(self.goal.preset.validation_rows / len(self.held[folds[0]]))
        return FoldOrder(folds[:first], folds[first:])

    def member_for(self, recipe: TableRecipe) -> tuple[TableRecipe, Member]:
        """The recipe with its loss chosen, and its member of the ensemble, as yet with no networks."""
        bins = fit_bins(self.sample.encoded.z, recipe.binnings, min(recipe.max_bins, self.max_bins))
        member = Member([], bins, target=self.goal.target)
        if self.traits.classes:
            return recipe, member
        Y = self.sample.targets[0]
        mean = Y.mean(axis=0)
        if recipe.log_target:
            typical = np.exp(self._logs(Y).mean(axis=0))
            return replace(recipe, loss="quadratic"), member._replace(scale=typical, offset=np.zeros_like(mean))
        if recipe.log_link and (self.spread > MIN_LOG_SPREAD * mean).all() and self.rows.targets[0].min() >= 0:
            return replace(recipe, loss="poisson"), member._replace(scale=mean, offset=np.zeros_like(mean))
        return replace(recipe, loss="quadratic"), member._replace(scale=self.spread, offset=mean)

    def split(self, recipe: TableRecipe, member: Member, fold: int) -> tuple[StoredExamples, StoredExamples]:
        """What to learn from, and the held-out examples."""
        if fold == NO_FOLD:
            return self._stored(self.sample, recipe, member), self._stored(self.sample, recipe, member, np.arange(1))
        rows = self.rows.only_fold(list(self.held).index(fold))
        kept = np.delete(np.arange(rows.size), self.held[fold])
        return self._stored(rows, recipe, member, kept), self._stored(rows, recipe, member, self.held[fold])

    def _stored(
        self, rows: TrainingRows, recipe: TableRecipe, member: Member, chosen: Array | None = None
    ) -> StoredExamples:
        def read(places: Array) -> Examples:
            return self.examples(rows.take(places if chosen is None else chosen[places]).for_fold(-1), recipe, member)

        row_bytes = sum(each[:1].nbytes for each in rows.arrays)
        return StoredExamples(read, rows.size if chosen is None else len(chosen), row_bytes)

    def validation_rows(self, fold: int) -> TrainingRows:
        rows = self.rows.take(self.held[fold]).for_fold(-1)
        return rows._replace(weights=self._weights(rows))

    def truth(self, fold: int) -> tuple[Array, Array | None]:
        """The targets and the weights of the fold's rows."""
        rows = self.validation_rows(fold)
        return rows.targets[0], rows.weights

    def target_spread(self) -> Array:
        return np.asarray(np.where(self.spread > 0, self.spread, 1))

    def max_work(self, fold: int) -> float:
        return self.goal.preset.max_work

    def examples(self, rows: TrainingRows, recipe: TableRecipe, member: Member) -> Examples:
        (Y,) = rows.targets
        if member.scale is not None and recipe.log_target:
            Y = (self._logs(Y) - np.log(member.scale)).astype(np.float32)
        elif member.scale is not None:
            Y = ((Y - member.offset) / np.where(member.scale > 0, member.scale, 1)).astype(np.float32)
        encoded = rows.encoded
        if not recipe.reads_levels:
            encoded = encoded._replace(places=encoded.places[:, :0])
        return Examples(encoded.inputs(member.bins), Y, self._weights(rows))

    def _logs(self, Y: Array) -> Array:
        assert self.traits.smallest is not None
        return np.asarray(np.log(np.maximum(Y, self.traits.smallest)))

    def _weights(self, rows: TrainingRows) -> Array | None:
        if self.traits.class_weights is None:
            return rows.weights
        return np.asarray(self.traits.class_weights[rows.targets[0]] * (1 if rows.weights is None else rows.weights))


class LargeFolds(Folds):
    """One held-out sample validates every network. Recipes are tried on another, and the best stream all the rest.

    Where time governs, the latest rows validate only the trials: the final networks must learn those above all.
    """

    def _divide(self) -> tuple[TrainingRows, dict[int, Array], int]:
        rng = np.random.default_rng(self.goal.seed)
        size = self.rows.size
        trial = max(2, min(TRIAL_ROWS, size // 5, TRIAL_VALUES // (self.rows.encoded.z.shape[1] + 1)))
        drawn = rng.choice(size, trial + trial // 2, replace=False)
        sampled = np.sort(drawn[:trial])
        held = dict.fromkeys([TRIAL, 0], np.sort(drawn[trial:]))
        self.unlearned = held[0]
        if self.rows.ranks is not None:
            ranks = self.rows.ranks
            lowest = np.flatnonzero(ranks <= np.quantile(ranks[drawn], trial / 2 / size, method="lower"))
            held[TRIAL] = np.sort(rng.permutation(lowest)[:trial])
            sampled = np.setdiff1d(sampled, lowest)
            if not self.goal.by_time:
                held[0] = held[TRIAL]
                self.unlearned = lowest
        return self.rows.take(sampled), held, LARGE_BINS

    def rounds(self) -> FoldOrder:
        return FoldOrder([TRIAL], [0])

    def split(self, recipe: TableRecipe, member: Member, fold: int) -> tuple[StoredExamples, StoredExamples]:
        held = self._stored(self.rows, recipe, member, self.held[max(fold, TRIAL)])
        if fold == TRIAL:
            return self._stored(self.sample, recipe, member), held
        whole = self._stored(self.rows, recipe, member)
        skipped = self.unlearned[: 0 if fold == NO_FOLD else None]
        gaps = skipped - np.arange(len(skipped))

        def read(places: Array) -> Examples:
            """The places count only the rows that are learned from."""
            return whole.read(places + np.searchsorted(gaps, places, side="right"))

        return StoredExamples(read, whole.rows - len(gaps), whole.stored_bytes, is_large=True), held

    def max_work(self, fold: int) -> float:
        factor = np.clip(self.rows.size / ROWS_FOR_USUAL_WORK, 1, MAX_WORK_FACTOR)
        return self.goal.preset.max_work * (0.5 if fold == TRIAL else float(factor))


def folds_of(rows: TrainingRows, goal: EnsembleGoal) -> Folds:
    streams = rows.learned is None and is_large(rows.size, rows.encoded.z.shape[1])
    return LargeFolds(rows, goal) if streams else Folds(rows, goal)
