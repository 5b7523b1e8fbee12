"""What the two tabular estimators share: reading X, fitting ensembles, and their file."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import narwhals.dependencies
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from fastmlp.cluster.connection import Cluster, cluster_for
from fastmlp.cluster.partitions import is_dask, plain_array
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import Interrupted
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.core.threads import allowed_threads
from fastmlp.data.tables import Table, table_from_frame, table_from_frame_like
from fastmlp.engines import check_device
from fastmlp.estimators.conventions import (
    ShowsLayers,
    draw_seed,
    fit_facts,
    plain_parameters,
    restored_parameters,
    store_parameters,
    threads_for,
)
from fastmlp.estimators.recipes import OVERRIDES
from fastmlp.estimators.tabular import ensemble
from fastmlp.estimators.tabular.competition import Blend, Competition
from fastmlp.estimators.tabular.partitioned import prepare_partitions
from fastmlp.estimators.tabular.places import place_for
from fastmlp.estimators.tabular.presets import PRESETS, Preset
from fastmlp.estimators.tabular.rows import MAX_CLASSES, Prepared, Reading, Rows
from fastmlp.features.encoder import Encoded, Encoder
from fastmlp.model.parts import Parts
from fastmlp.network import Network
from fastmlp.training.checkpoints import Checkpoint, Where, checkpointing, digest
from fastmlp.training.history import History
from fastmlp.training.progress import ProgressBar

STORED_HISTORY = {"loss": [NUMBER], "validation_loss": [NUMBER], "validation_epochs": [int]}


class TabularBase(ShowsLayers, BaseEstimator):  # type: ignore[misc]
    CLASSIFIES: ClassVar[bool]

    def __init__(
        self,
        preset: str = "default",
        *,
        hidden: Any = None,
        activation: str | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _known_targets(self, y: Array) -> Array:
        """Which rows of y, (rows, targets), are complete."""
        raise NotImplementedError

    def _learn_targets(self, y: Array) -> tuple[list[Array], list[Array]]:
        """Each target's classes, if it has any; and for each ensemble its class indices, or its rows of targets."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, checkpoint: Where = None, client: Any = None) -> Self:
        """X is a pandas, Polars or Dask frame or an array, as it comes. Rows with no target are left out.

        `checkpoint` names a file that lets the same call carry on after a stop. `client` is a Dask client.
        """
        preset = self._preset()
        check_device(self.device)
        cluster = cluster_for(client, X)
        if cluster and is_dask(X):
            data = prepare_partitions(self._unfitted(), cluster, X, y, sample_weight)
        else:
            data = X if isinstance(X, Prepared) else self._prepare(X, y, sample_weight)
        if data.size < 2 or not data.reading.names:
            got = f"{data.size} sample(s) of {len(data.reading.names)}"
            raise ValueError(f"training needs 1 column, and 2 rows with a target and a weight above 0, but got {got}")
        fitted = self._unfitted()  # so that a fit that fails changes nothing
        names = [] if hasattr(y, "chunks") else getattr(y, "columns", [getattr(y, "name", None)])
        fitted._take_reading(data.reading, names, data.without_target)
        with checkpointing(checkpoint, lambda: fit_facts(self, data.digest())) as kept:
            fitted._fit_ensembles(data, preset.as_begun(kept), cluster, kept)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fitted))
        return self

    @classmethod
    def of_group(cls, group: ensemble.Group, reading: Reading, target: str) -> Self:
        """A fitted model from networks that were trained elsewhere, on the inputs of `reading.encoder`."""
        model = cls()
        model._take_reading(reading, [target], without_target=0)
        return model._take_blends([Blend([group], History())])

    def _unfitted(self) -> Self:
        return type(self)(**self.get_params())

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Prepared:
        table = X if isinstance(X, Table) else table_from_frame(_frame_or_array(X))
        kept, y, weights, without_target = self._usable(y, sample_weight, table.rows)
        if without_target == table.rows:
            raise ValueError("no row has a target: y is empty or all NaN")
        if len(kept) < 2:
            raise ValueError(f"training needs 2 rows, but got {len(kept)} sample(s)")
        table = table.take(kept) if len(kept) < table.rows else table
        reading, targets = self._read(table, y)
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

    def _take_reading(self, reading: Reading, target_names: Any, without_target: int) -> None:
        self.encoder_, self.schema_, names, classes = reading
        self._name_features(names)
        self.n_rows_without_target_ = without_target
        self.target_names_ = [name for name in target_names if isinstance(name, str) and name]
        for count in map(len, classes):
            if not 2 <= count <= MAX_CLASSES:
                raise ValueError(f"the target has {count:,} class(es); it needs from 2 to {MAX_CLASSES:,}")
        if self.CLASSIFIES:
            self.classes_: Any = classes if len(classes) > 1 else classes[0]

    def _fit_ensembles(self, data: Prepared, preset: Preset, cluster: Cluster | None, checkpoint: Checkpoint) -> None:
        seed, bar = checkpoint.remember("seed", lambda: draw_seed(self.random_state)), ProgressBar(self.progress)
        threads, blends = threads_for(self.n_jobs) or allowed_threads(), []
        counts = [len(classes) for classes in data.reading.classes] or [0]
        try:
            for target, classes in enumerate(counts):
                place = place_for(cluster, threads, data, target, classes, preset, seed)
                contest = Competition(place, preset, self.CLASSIFIES, seed, self.device, bar, checkpoint.part(target))
                try:
                    blends.append(contest.run())
                except KeyboardInterrupt:
                    if target + 1 < len(counts) or not (last := contest.so_far()):
                        raise
                    raise Interrupted(self._take_blends([*blends, last])) from None
        finally:
            bar.close()
        self._take_blends(blends)

    def _take_blends(self, blends: list[Blend]) -> Self:
        self.ensembles_, self.history_ = [blend.groups for blend in blends], blends[0].history
        return self

    @property
    def networks_(self) -> list[Network]:
        return [net for groups in self.ensembles_ for group in groups for net in group.networks]

    def _name_features(self, names: list[str]) -> None:
        self.n_features_in_, self._column_names = len(names), names
        if self.schema_["header"]:
            self.feature_names_in_ = np.array(names, object)

    def _preset(self) -> Preset:
        preset = checks.choose("preset", self.preset, PRESETS)
        if all(getattr(self, name, None) is None for name in OVERRIDES):
            return preset
        kept: dict[str, Any] = {"exact_batch": self.batch_size is not None}
        kept |= ({} if self.epochs is None else {"fewest_steps": 0}) | ({} if self.rate is None else {"retries": 0})
        members = tuple(replace(member.overridden_by(self), **kept) for member in preset.members)
        return preset._replace(members=members, most_work=preset.most_work if self.epochs is None else np.inf)

    @property
    def left_out_(self) -> dict[str, str]:
        """The columns that the model does not use, each with the reason."""
        return self.encoder_.left_out

    def _answers(self, X: Any) -> list[Array]:
        check_is_fitted(self)
        encoded = self._encoded(X)
        return [ensemble.predict(groups, encoded, threads_for(self.n_jobs)) for groups in self.ensembles_]

    def _encoded(self, X: Any) -> Encoded:
        if not isinstance(X, Table):
            X = _frame_or_array(X)
            if isinstance(X, np.ndarray) and X.shape[1] != self.n_features_in_:
                expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
                raise ValueError(f"X has {X.shape[1]} features, but {expected}")
            X = table_from_frame_like(X, self.schema_, self.encoder_.used)
        return self.encoder_.encode(X)

    def to_parts(self) -> Parts:
        check_is_fitted(self)
        parts = Parts({"parameters": plain_parameters(self), "schema": self.schema_}, [])
        parts.facts |= {
            "columns": self._column_names,
            "targets": self.target_names_,
            "encoder": self.encoder_.to_json(),
            "history": vars(self.history_),
        }
        parts.facts["rows_without_target"] = self.n_rows_without_target_
        parts.facts["ensembles"] = [[ensemble.store_group(group, parts) for group in each] for each in self.ensembles_]
        return parts

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model, facts = cls(**restored_parameters(parts.facts["parameters"])), parts.facts
        model.schema_, model.encoder_ = facts["schema"], Encoder.from_json(facts["encoder"])
        model.target_names_ = list(map(str, facts["targets"]))
        model.n_rows_without_target_ = facts["rows_without_target"]
        expect("history", facts["history"], STORED_HISTORY)
        model.history_ = History(**{name: facts["history"][name] for name in STORED_HISTORY})
        model._name_features(list(map(str, facts["columns"])))
        model.ensembles_ = [[ensemble.restore_group(group, parts) for group in each] for each in facts["ensembles"]]
        return model


def _frame_or_array(X: Any) -> Any:
    if narwhals.dependencies.is_into_dataframe(X):
        return X
    return check_array(plain_array(X) if isinstance(X, list) else X, dtype=None, ensure_all_finite=False)
