"""From a table and its targets to what networks train on. Memory, disk and cluster all go through here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.threads import single_threaded_blas
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Column, Schema, Table
from fastmlp.estimators.tabular.presets import PRESETS, Preset
from fastmlp.estimators.tabular.ranks import RowRanker, folds_by_rank, group_keys, moments, stratified_folds
from fastmlp.estimators.tabular.rows import TrainingRows
from fastmlp.estimators.tabular.targets import (
    TargetTraits,
    channels,
    class_traits,
    ensemble_targets,
    number_traits,
    tame,
    target_columns,
)
from fastmlp.features import Encoder, Survey, survey
from fastmlp.features.learning import learn_encoder
from fastmlp.features.statistics import CrossFitted, Supervision

# An encoder learns from no more than this.
MAX_LEARNED_ROWS = 1_000_000
MAX_LEARNED_CELLS = 2**23
MAX_LEARNED_LETTERS = 2**23
MIN_LEARNED_ROWS = 10_000
LARGE_ROWS = 200_000  # from this or the next on, the networks' inputs are never all in memory
LARGE_VALUES = 2**26
REFERENCE_ROWS = 512


@dataclass(frozen=True)
class TableSettings:
    """Those of an estimator's parameters that decide how rows are prepared."""

    classifies: bool
    preset: Preset
    categorical: Any = ()
    text: Any = ()
    class_weight: Any = None
    seed: int = 0

    @classmethod
    def of(cls, parameters: Mapping[str, Any], classifies: bool) -> "TableSettings":
        preset = checks.choose("preset", parameters["preset"], PRESETS).overridden_by(parameters)
        categorical, text = (() if parameters[name] is None else parameters[name] for name in ("categorical", "text"))
        return cls(classifies, preset, categorical, text, parameters.get("class_weight"))

    def survey(self, table: Table) -> Survey:
        return survey(table.columns, self.categorical, self.text)


class TableDescription(NamedTuple):
    """What is known of a table before any network is trained."""

    encoder: Encoder
    schema: Schema
    names: list[str]
    classes: list[Array]  # of each target; none for regression
    reference: Table  # a few rows, for explanations to compare with
    is_governed: bool  # whether groups or time decide the folds
    by_time: bool
    size: int = 0
    traits: tuple[TargetTraits, ...] = ()  # of each ensemble
    wild: tuple[tuple[int, Array], ...] = ()  # see `tame`


class Prepared(NamedTuple):
    description: TableDescription
    rows: Any  # `TrainingRows`, in memory or mapped from disk, or a future of them on a cluster


def usable_rows(
    table: Table, y: Any, weights: Any, groups: Any, time: Any, classifies: bool, is_part: bool = False
) -> tuple[Labelled, int]:
    """The rows that have a target and a weight above 0, and how many have no target."""
    columns, has_target = target_columns(y, table.rows, classifies)
    weights = None if weights is None else checks.row_weights(weights, table.rows, is_part)
    rows = Labelled(table, columns, weights, group_keys(groups, table), moments(time, table))
    kept = np.flatnonzero(has_target if weights is None else has_target & (weights > 0))
    if not is_part and not has_target.any():
        raise ValueError("no row has a target: y is empty or all NaN")
    if not is_part and len(kept) < 2:
        raise ValueError(f"training needs 2 rows with a target and a weight above 0, but got {len(kept)} sample(s)")
    return rows.take(kept) if len(kept) < table.rows else rows, int(np.count_nonzero(~has_target))


def table_of(columns: list[Column], schema: Schema) -> Table:
    """A table that holds on to nothing but these columns."""
    rows = len(columns[0].values)
    return Table(columns, [], schema, np.arange(rows), rows, [each.name for each in columns], columns.__getitem__)


def is_large(rows: int, quantities: int) -> bool:
    return rows > LARGE_ROWS or rows * quantities > LARGE_VALUES


def learned_rows(table: Table, found: Survey) -> int:
    """How many rows like these an encoder learns from."""
    letters = 1.0
    for column in map(table.find, found.texts):
        letters += np.array([*map(len, column.levels), 0])[column.values].mean()
    affordable = min(MAX_LEARNED_ROWS, MAX_LEARNED_CELLS // len(found.kinds), int(MAX_LEARNED_LETTERS / letters))
    return max(MIN_LEARNED_ROWS, affordable)


class RowEncoding:
    """Learned from a sample, or from all rows. It encodes training rows so that none sees its own target."""

    def __init__(self, sample: Labelled, settings: TableSettings, is_whole: bool = False) -> None:
        table = sample.X
        preset = settings.preset
        found = settings.survey(table)
        classes, self.targets = ensemble_targets(sample.y, settings.classifies)
        self.ranker = RowRanker(sample, settings.seed)
        self.is_nested = is_whole and not is_large(table.rows, len(found.quantities))
        self.n_folds = preset.fold_count(table.rows) if self.is_nested else PRESETS["default"].folds
        rng = np.random.default_rng(settings.seed)
        self.ranks = self.ranker.ranks(sample, rng)
        if self.is_nested and not self.ranker.governs:
            self.ranks = (stratified_folds(self.targets[0], self.n_folds, settings.seed) + 0.5) / self.n_folds
        present = np.unique(folds_by_rank(self.ranks, self.n_folds)).tolist()
        self.validated_folds = present[: preset.trained_folds] if self.is_nested else []
        if preset.supervised:
            with single_threaded_blas:  # so that the number of threads changes no bit
                self.fitted = self._learn(sample, found, settings, rng)
        else:
            self.fitted = CrossFitted(Encoder.fit(table.columns), np.zeros((self.n_folds,) * 2, np.int64))
        encoder = self.fitted.encoder
        chosen = rng.permutation(table.rows)[:REFERENCE_ROWS]
        reference = table_of([table.find(name).take(chosen) for name in encoder.used], table.schema)
        names = [column.name for column in table.columns]
        structure = self.ranker.governs, self.ranker.by_time
        self.description = TableDescription(encoder, table.schema, names, classes, reference, *structure)

    def _learn(self, sample: Labelled, found: Survey, settings: TableSettings, rng: np.random.Generator) -> CrossFitted:
        chosen = np.sort(rng.permutation(len(sample))[: learned_rows(sample.X, found)])
        table = sample.X if len(chosen) == len(sample) else sample.X.take(chosen)
        targets = [each[chosen] for each in self.targets]
        if not settings.classifies:
            tame(targets[0])
        weights = np.ones(len(chosen)) if sample.weights is None else sample.weights[chosen]
        folds = folds_by_rank(self.ranks[chosen], self.n_folds)
        supervision = Supervision(
            channels(targets), weights / weights.mean(), folds, self.n_folds, self.validated_folds
        )
        numbers = None if settings.classifies else targets[0]
        return learn_encoder(table, sample.X.columns, found, supervision, numbers, settings.preset.is_linear)

    def encode(self, rows: Labelled, targets: list[Array], seed: int) -> TrainingRows:
        """Some rows of the data, with a seed of their own."""
        return self._encode(rows, targets, self.ranker.ranks(rows, np.random.default_rng(seed)))

    def encode_whole(self, rows: Labelled) -> TrainingRows:
        """The rows that it learned from, if they are all that there are."""
        if not self.is_nested or not len(self.fitted.encoder.offsets):
            return self._encode(rows, self.targets, self.ranks)
        folds = folds_by_rank(self.ranks, self.n_folds)
        plain, learned = self.fitted.encode_for_folds(rows.X, folds, [*self.validated_folds, folds])
        return TrainingRows(plain, self.targets, rows.weights, self.ranks, learned.swapaxes(0, 1))

    def _encode(self, rows: Labelled, targets: list[Array], ranks: Array) -> TrainingRows:
        encoded = self.fitted.encode(rows.X, folds_by_rank(ranks, self.n_folds))
        return TrainingRows(encoded, targets, rows.weights, ranks if self.ranker.governs else None)


def prepare_in_memory(rows: Labelled, settings: TableSettings) -> Prepared:
    encoding = RowEncoding(rows, settings, is_whole=True)
    return prepared(encoding.description, encoding.encode_whole(rows), settings)


def prepared(description: TableDescription, rows: TrainingRows, settings: TableSettings) -> Prepared:
    """With what only all the targets together can tell. Wild ones are tamed in place."""
    description = description._replace(size=rows.size)
    if settings.classifies:
        class_weights = _for_each_target(settings.class_weight, len(rows.targets))
        traits = tuple(map(class_traits, description.classes, rows.targets, class_weights))
        return Prepared(description._replace(traits=traits), rows)
    if not settings.preset.supervised:
        return Prepared(description._replace(traits=(TargetTraits(),)), rows)
    (Y,) = rows.targets
    is_linear = settings.preset.is_linear  # least squares is what was asked for, whatever it answers
    wild = tuple(tame(Y.copy() if is_linear else Y))
    return Prepared(description._replace(traits=(TargetTraits() if is_linear else number_traits(Y),), wild=wild), rows)


def _for_each_target(class_weight: Any, targets: int) -> list[Any]:
    if not isinstance(class_weight, list | tuple):
        return [class_weight] * targets
    if len(class_weight) != targets:
        raise ValueError(f"class_weight lists {len(class_weight)} sets of weights for {targets} target(s)")
    return list(class_weight)
