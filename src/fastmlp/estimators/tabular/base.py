"""How the two tabular estimators fit a `Model`."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from fastmlp.cluster.connection import Cluster, cluster_for
from fastmlp.cluster.partitions import is_dask, plain_array
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import Interrupted
from fastmlp.core.threads import allowed_threads
from fastmlp.data.tables import Table, table_from_frame
from fastmlp.engines import check_device
from fastmlp.estimators.conventions import draw_seed, fit_facts, threads_for
from fastmlp.estimators.recipes import OVERRIDES
from fastmlp.estimators.tabular import ensemble
from fastmlp.estimators.tabular.competition import Blend, Competition
from fastmlp.estimators.tabular.fitted import FittedTabular, frame_or_array
from fastmlp.estimators.tabular.partitioned import prepare_partitions
from fastmlp.estimators.tabular.places import place_for
from fastmlp.estimators.tabular.presets import PRESETS, Preset
from fastmlp.estimators.tabular.rows import MAX_CLASSES, Prepared, Reading, Rows
from fastmlp.features.encoder import Encoder
from fastmlp.model import Head, Member, Model, TableInputs
from fastmlp.training.checkpoints import Checkpoint, Where, checkpointing, digest
from fastmlp.training.history import History
from fastmlp.training.progress import ProgressBar


class TabularBase(FittedTabular):
    CLASSIFIES: ClassVar[bool]

    def _check_settings(self, classes: list[Array] | None = None) -> None:
        """Refuse a parameter that is wrong in itself or, once they are known, for the classes."""

    def _head(self, classes: list[Array], names: list[str]) -> Head:
        """For these classes of each target, and the targets' names."""
        raise NotImplementedError

    def _known_targets(self, y: Array) -> Array:
        """Which rows of y, (rows, targets), are complete."""
        raise NotImplementedError

    def _learn_targets(self, y: Array) -> tuple[list[Array], list[Array]]:
        """Each target's classes, if it has any; and for each ensemble its class indices, or its rows of targets."""
        raise NotImplementedError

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
        preset = self._preset()
        self._check_settings()
        check_device(self.device)
        cluster = cluster_for(client, X)
        if cluster and is_dask(X):
            data = prepare_partitions(self._unfitted(), cluster, X, y, sample_weight)
        else:
            data = X if isinstance(X, Prepared) else self._prepare(X, y, sample_weight)
        _require_enough(data)
        self._check_settings(data.reading.classes)
        head = self._head(data.reading.classes, _target_names(y))
        with checkpointing(checkpoint, lambda: fit_facts(self, data.digest())) as kept:
            self.model_ = self._fit_model(data, head, preset.as_begun(kept), cluster, kept)
        return self

    @classmethod
    def of_group(cls, group: ensemble.Group, reading: Reading, target: str) -> Self:
        """A fitted model from networks that were trained elsewhere, on the inputs of `reading.encoder`."""
        head = cls()._head(reading.classes, [target])
        return cls.from_model(_assembled(reading, head, [Blend([group], History())], without_target=0))

    def _unfitted(self) -> Self:
        return type(self)(**self.get_params())

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Prepared:
        table = X if isinstance(X, Table) else table_from_frame(frame_or_array(X))
        kept, y, weights, without_target = self._usable(y, sample_weight, table.rows)
        if without_target == table.rows:
            raise ValueError("no row has a target: y is empty or all NaN")
        if len(kept) < 2:
            raise ValueError(f"training needs 2 rows, but got {len(kept)} sample(s)")
        table = table.take(kept) if len(kept) < table.rows else table
        reading, targets = self._read(table, y)
        if getattr(self, "class_weight", None) is not None:
            weights = compute_sample_weight(self.class_weight, y) * (1 if weights is None else weights)
        rows = Rows(reading.encoder.encode(table), targets, weights)
        return Prepared(reading, rows, len(kept), without_target, lambda: digest(*rows.arrays, *reading.classes))

    def _usable(
        self, y: Any, sample_weight: Any, rows: int, may_be_zero: bool = False
    ) -> tuple[Array, Array, Array | None, int]:
        """The rows that count, their targets and weights, and how many have no target."""
        targets = self._target_rows(y, rows)
        known = self._known_targets(targets)
        weights = None if sample_weight is None else checks.row_weights(sample_weight, rows, may_be_zero)
        kept = np.flatnonzero(known if weights is None else known & (weights > 0))
        return kept, targets[kept], None if weights is None else weights[kept], int(np.count_nonzero(~known))

    def _read(self, table: Table, y: Array) -> tuple[Reading, list[Array]]:
        classes, targets = self._learn_targets(y)
        return Reading.of(table, Encoder.fit(table.columns), classes), targets

    def _target_rows(self, y: Any, rows: int) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        targets = plain_array(y)
        if targets.ndim not in (1, 2) or len(targets) != rows or not targets.size:
            raise ValueError(f"X has {rows} rows, but y has the shape {targets.shape}")
        return targets

    def _fit_model(
        self, data: Prepared, head: Head, preset: Preset, cluster: Cluster | None, checkpoint: Checkpoint
    ) -> Model:
        seed = checkpoint.remember("seed", lambda: draw_seed(self.random_state))
        bar = ProgressBar(self.progress)
        threads = threads_for(self.n_jobs) or allowed_threads()
        counts = [len(classes) for classes in data.reading.classes] or [0]
        blends = []
        try:
            for target, classes in enumerate(counts):
                place = place_for(cluster, threads, data, target, classes, preset, seed)
                contest = Competition(place, preset, self.CLASSIFIES, seed, self.device, bar, checkpoint.part(target))
                try:
                    blends.append(contest.run())
                except KeyboardInterrupt:
                    last = contest.so_far() if target + 1 == len(counts) else None
                    if last is None:
                        raise
                    so_far = self._unfitted()
                    so_far.model_ = _assembled(data.reading, head, [*blends, last], data.without_target)
                    raise Interrupted(so_far) from None
        finally:
            bar.close()
        return _assembled(data.reading, head, blends, data.without_target)

    def _preset(self) -> Preset:
        preset = checks.choose("preset", self.preset, PRESETS)
        if all(getattr(self, name, None) is None for name in OVERRIDES):
            return preset
        kept: dict[str, Any] = {"exact_batch": self.batch_size is not None}
        kept |= ({} if self.epochs is None else {"fewest_steps": 0}) | ({} if self.rate is None else {"retries": 0})
        members = tuple(replace(member.overridden_by(self), **kept) for member in preset.members)
        return preset._replace(members=members, most_work=preset.most_work if self.epochs is None else np.inf)


def _require_enough(data: Prepared) -> None:
    if data.size < 2 or not data.reading.names:
        got = f"{data.size} sample(s) of {len(data.reading.names)}"
        raise ValueError(f"training needs 1 column, and 2 rows with a target and a weight above 0, but got {got}")
    for count in map(len, data.reading.classes):
        if not 2 <= count <= MAX_CLASSES:
            raise ValueError(f"the target has {count:,} class(es); it needs from 2 to {MAX_CLASSES:,}")
    if not data.reading.encoder.used:
        reasons = [f"{name}: {reason}" for name, reason in data.reading.encoder.left_out.items()]
        raise ValueError(f"no column is left to learn from ({'; '.join(reasons[:5])})")


def _target_names(y: Any) -> list[str]:
    """None, unless every target has one."""
    if hasattr(y, "chunks"):
        return []  # a Dask array's name is that of its task
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    return names if all(isinstance(name, str) and name for name in names) else []


def _assembled(reading: Reading, head: Head, blends: list[Blend], without_target: int) -> Model:
    members = [
        Member(group.networks, group.bins, group.scale, group.offset, group.share, target)
        for target, blend in enumerate(blends)
        for group in blend.groups
    ]
    inputs = TableInputs(reading.encoder, reading.schema, reading.names)
    return Model(inputs, members, head, history=blends[0].history, metadata={"rows_without_target": without_target})
