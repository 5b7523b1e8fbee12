"""How the two tabular estimators fit a `Model`."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any, ClassVar, NamedTuple, Self

from fastmlp.cluster import Cluster, cluster_for, is_dask
from fastmlp.cluster.partitions import is_dask_array
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import Interrupted
from fastmlp.core.memory import release_freed_memory
from fastmlp.core.threads import allowed_threads
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Table, shown, table_from_frame
from fastmlp.engines import check_device
from fastmlp.estimators.conventions import draw_seed, fit_facts, threads_for
from fastmlp.estimators.tabular.disk_cache import CachedRows
from fastmlp.estimators.tabular.executors import executor_for
from fastmlp.estimators.tabular.fitted import FittedTabular, frame_or_array
from fastmlp.estimators.tabular.folds import EnsembleGoal
from fastmlp.estimators.tabular.partitioned import Partition, prepare_partitions
from fastmlp.estimators.tabular.preparation import (
    Prepared,
    TableDescription,
    TableSettings,
    prepare_in_memory,
    usable_rows,
)
from fastmlp.estimators.tabular.presets import PRESETS, Preset
from fastmlp.estimators.tabular.rows import TrainingRows
from fastmlp.estimators.tabular.selection import Ensemble, ModelSelection, TimeLimit
from fastmlp.estimators.tabular.targets import ensemble_targets
from fastmlp.evaluation.record import with_record
from fastmlp.features import Encoder
from fastmlp.model import Head, Model, TableInputs
from fastmlp.network import Network
from fastmlp.training import Checkpoint, ProgressBar, checkpointing, digest
from fastmlp.training.checkpoints import Where, of_another_run
from fastmlp.training.options import checked_time_limit

NETWORKS_SHARE = 0.97  # of a time limit; intervals and explanations are prepared in the rest
WORK_IN_A_SECOND = 6e11  # multiply-adds, as many as two cores do when the networks are hurried


class TableSource(NamedTuple):
    """Training data, wherever it lies. `prepare` also counts the rows that have no target."""

    prepare: Callable[[TableSettings], tuple[Prepared, int]]
    digest: Callable[[], str]
    further_digest: Callable[[], str] = str  # of what a checkpoint of format 1 did not depend on
    rows: Labelled | None = None  # if they are in memory


class TabularBase(FittedTabular):
    CLASSIFIES: ClassVar[bool]

    def _check_settings(self, classes: list[Array] | None = None) -> None:
        """Refuse a parameter that is wrong in itself or, once they are known, for the classes."""

    def _head(self, description: TableDescription, names: list[str]) -> Head:
        """`names` are the targets'."""
        raise NotImplementedError

    def check_settings(self, classes: list[Array] | None = None) -> None:
        """Refuse a wrong parameter now, as `fit` would only after reading the data.

        Parameters
        ----------
        classes : each target's labels, if they are known.

        Examples
        --------
        >>> from fastmlp import TabularRegressor
        >>> TabularRegressor(epochs=0).check_settings()
        Traceback (most recent call last):
        ValueError: epochs must be a whole number of at least 1, not 0
        """
        recipe = TableSettings.of(self.get_params(), self.CLASSIFIES).preset.recipes[0]
        recipe.training_options()
        checks.whole_number("batch_size", recipe.batch_size)
        Network([1, *recipe.hidden, 1], recipe.activation)
        checked_time_limit(self.time_limit)
        check_device(self.device)
        threads_for(self.n_jobs)
        self._check_settings(classes)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        checkpoint: Where = None,
        client: Any = None,
    ) -> Self:
        """Learn from all the rows that have a target.

        Parameters
        ----------
        X : a pandas, Polars or Dask frame or an array, as it comes.
        y : the target, or several as columns.
        sample_weight : how much each row counts.
        groups : a column's name, or a value for each row. The folds that choose recipes keep each group together.
        time : a column's name, or a value for each row. The folds then follow this order.
        checkpoint : a file that lets the same call carry on after a stop.
        client : a Dask client to train on.

        Returns
        -------
        The estimator itself.

        Examples
        --------
        >>> from fastmlp import TabularRegressor
        >>> model = TabularRegressor("fast", epochs=2).fit([[1], [2], [3], [4]], [2, 4, 6, 8])
        >>> model.n_features_in_
        1
        """
        began = monotonic()
        self.check_settings()
        settings = TableSettings.of(self.get_params(), self.CLASSIFIES)
        cluster = cluster_for(client, X)
        source = _source(Partition(X, y, sample_weight, groups, time), cluster, self.CLASSIFIES)
        with checkpointing(checkpoint, lambda: fit_facts(self, source.digest())) as kept:
            seed = kept.remember("seed", lambda: draw_seed(self.random_state))
            settings = replace(settings, preset=settings.preset.as_begun(kept), seed=seed)
            _require_same_data(source, kept)
            release_freed_memory()
            data, without_target = source.prepare(settings)
            release_freed_memory()
            description = data.description
            self._check_settings(description.classes)
            head = self._head(description, _target_names(y))
            _warn_of_wild_targets(description, head, settings.preset.is_linear)
            settings = replace(settings, preset=self._affordable(settings.preset, description.size))
            ensembles, finished = self._fit_ensembles(data, settings, cluster, kept, began)
            inputs = TableInputs(description.encoder, description.schema, description.names)
            members = [member for ensemble in ensembles for member in ensemble.members]
            metadata = {"rows_without_target": without_target}
            model = Model(inputs, members, head, history=ensembles[0].history, metadata=metadata)
            if not finished:
                so_far = type(self)(**self.get_params())
                so_far.model_ = model
                raise Interrupted(so_far)
            model = self._finished(model, description.reference, [each.out_of_fold for each in ensembles])
            self.model_ = model if source.rows is None else with_record(model, source.rows)
        return self

    def _fit_ensembles(
        self, data: Prepared, settings: TableSettings, cluster: Cluster | None, checkpoint: Checkpoint, began: float
    ) -> tuple[list[Ensemble], bool]:
        """Also whether they are finished. After Ctrl-C, the last is what there is of it."""
        bar = ProgressBar(self.progress)
        threads = threads_for(self.n_jobs) or allowed_threads()
        description = data.description
        all_traits = description.traits
        structure = len(description.encoder.offsets) > 0, description.is_governed, description.by_time
        ensembles = []
        try:
            for target, traits in enumerate(all_traits):
                goal = EnsembleGoal(target, traits, settings.preset, settings.seed, *structure)
                limit = self._time_limit(began, len(all_traits) - target)
                executor = executor_for(cluster, threads, data, goal)
                selection = ModelSelection(executor, goal, self.device, bar, checkpoint.part(target), limit)
                try:
                    ensembles.append(selection.run())
                except KeyboardInterrupt:
                    last = selection.so_far() if target + 1 == len(all_traits) else None
                    if last is None:
                        raise
                    return [*ensembles, last], False
        finally:
            bar.close()
        return ensembles, True

    def _affordable(self, preset: Preset, rows: int) -> Preset:
        """Under a tight time limit, a few networks that learn something do better than many that are cut short."""
        if self.time_limit is None or preset.work(rows) <= WORK_IN_A_SECOND * self.time_limit:
            return preset
        return PRESETS["fast"].overridden_by(self.get_params())._replace(folds=preset.folds)

    def _time_limit(self, began: float, ensembles_left: int) -> TimeLimit | None:
        """For the next ensemble. With epochs set too, training ends with whichever comes first."""
        if self.time_limit is None:
            return None
        now = monotonic()
        seconds = (began + NETWORKS_SHARE * self.time_limit - now) / ensembles_left
        spare = PRESETS["best"].overridden_by(self.get_params()).recipes
        return TimeLimit(now + seconds, spare if self.epochs is None else ())


def _source(given: Partition, cluster: Cluster | None, classifies: bool) -> TableSource:
    X = given.X
    if isinstance(X, CachedRows):
        if any(each is not None for each in given[1:]):
            raise ValueError("cached rows bring their own targets, weights, groups and time; pass None for y")
        return TableSource(lambda settings: (X.prepared(settings), 0), X.digest)
    if cluster and is_dask(X):
        return TableSource(
            lambda settings: prepare_partitions(cluster, given, settings),
            lambda: digest(*given[:3], cluster=cluster),
            lambda: digest(*given[3:], cluster=cluster),
        )
    table = X if isinstance(X, Table) else table_from_frame(frame_or_array(X))
    rows, without_target = usable_rows(table, given.y, given.weights, given.groups, given.time, classifies)
    return TableSource(
        lambda settings: (prepare_in_memory(rows, settings), without_target),
        lambda: _plain_digest(rows, classifies),
        lambda: digest(*([each.values, each.levels] for each in rows.X.columns), rows.groups, rows.time),
        rows,
    )


def _plain_digest(rows: Labelled, classifies: bool) -> str:
    """Of the rows as an encoder reads them that has learned nothing from the target."""
    classes, targets = ensemble_targets(rows.y, classifies)
    with suppress(ValueError):  # such an encoder has no use for a table of text alone
        encoded = Encoder.fit(rows.X.columns).encode(rows.X)
        return digest(*TrainingRows(encoded, targets, rows.weights).arrays, *classes)
    return digest(*targets, rows.weights, *classes)


def _require_same_data(source: TableSource, checkpoint: Checkpoint) -> None:
    if checkpoint.file:
        now = source.further_digest()
        if checkpoint.remember("columns", lambda: now) != now:
            raise of_another_run(checkpoint.file.path, ["the training data differ"])


def _target_names(y: Any) -> list[str]:
    """None, unless every target has one."""
    if is_dask_array(y):
        return []  # a Dask array's name is that of its task
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    return names if all(isinstance(name, str) and name for name in names) else []


def _warn_of_wild_targets(description: TableDescription, head: Head, is_linear: bool) -> None:
    for place, values in description.wild:
        target = f"the target {shown(head.targets[place])}" if head.targets else "the target"
        examples = ", ".join(f"{value:,.10g}" for value in values[:5])
        count = "1 value" if len(values) == 1 else f"{len(values):,} values"
        effect = "Least squares bends to that" if is_linear else "Training takes the most extreme of the others instead"
        message = f"Far from all others, {target} has {count}: {examples}. {effect}; if it is a slip, mend it."
        warnings.warn(message, stacklevel=3)
