"""What the two tabular estimators share: reading X, fitting ensembles, and their file."""

from dataclasses import replace
from typing import Any, Self

import narwhals.dependencies
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from fastmlp import checks
from fastmlp.data.tables import Table, table_from_frame, table_from_frame_like
from fastmlp.engines.contract import Array
from fastmlp.engines.cpu.threads import allowed_threads
from fastmlp.estimators.conventions import (
    draw_seed,
    plain_parameters,
    restored_parameters,
    store_parameters,
    threads_for,
)
from fastmlp.estimators.recipes import OVERRIDES
from fastmlp.estimators.tabular import ensemble
from fastmlp.estimators.tabular.competition import Competition
from fastmlp.estimators.tabular.presets import PRESETS, Preset
from fastmlp.features.encoder import Encoded, Encoder
from fastmlp.parts import Parts
from fastmlp.training.progress import ProgressBar


class TabularBase(BaseEstimator):  # type: ignore[misc]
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
    ) -> None:
        store_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _known_targets(self, y: Array) -> Array:
        """Which rows of y, (rows, targets), are complete."""
        raise NotImplementedError

    def _learn_targets(self, y: Array) -> list[Array]:
        """For each ensemble its class indices, or its rows of targets."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X is a pandas or Polars frame or an array, as it comes. Rows with no target are left out."""
        preset, table = self._preset(), X if isinstance(X, Table) else table_from_frame(_frame_or_array(X))
        targets = self._target_rows(y, table.rows)
        known = self._known_targets(targets)
        if not known.any():
            raise ValueError("no row has a target: y is empty or all NaN")
        weights = None if sample_weight is None else checks.row_weights(sample_weight, table.rows)
        kept = np.flatnonzero(known if weights is None else known & (weights > 0))
        if len(kept) < 2 or not table.columns:
            raise ValueError(
                f"training needs 2 rows and 1 column, but got {len(kept)} sample(s) of {len(table.columns)}"
            )
        if len(kept) < table.rows:
            table, targets, weights = table.take(kept), targets[kept], None if weights is None else weights[kept]
        fitted = type(self)(**self.get_params())  # so that a fit that fails changes nothing
        fitted._fit_table(table, targets, weights, preset)
        fitted.n_rows_without_target_ = int(np.count_nonzero(~known))
        named = getattr(y, "columns", [getattr(y, "name", None)])
        fitted.target_names_ = [name for name in named if isinstance(name, str) and name]
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fitted))
        return self

    def _target_rows(self, y: Any, rows: int) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        targets = np.array(y, object) if isinstance(y, list) and not np.isreal(y[:1]).all() else np.asarray(y)
        if targets.ndim not in (1, 2) or len(targets) != rows or not targets.size:
            raise ValueError(f"X has {rows} rows, but y has the shape {targets.shape}")
        return targets

    def _fit_table(self, table: Table, y: Array, weights: Array | None, preset: Preset) -> None:
        all_targets = self._learn_targets(y)
        self.encoder_, self.schema_ = Encoder.fit(table.columns), table.schema
        self._name_features([column.name for column in table.columns])
        encoded, seed, bar = self.encoder_.encode(table), draw_seed(self.random_state), ProgressBar(self.progress)
        threads = threads_for(self.n_jobs) or allowed_threads()
        try:
            self.ensembles_ = [Competition(encoded, Y, weights, preset, seed, threads, bar).run() for Y in all_targets]
        finally:
            bar.close()

    def _name_features(self, names: list[str]) -> None:
        self.n_features_in_, self._column_names = len(names), names
        if self.schema_["header"]:
            self.feature_names_in_ = np.array(names, object)

    def _preset(self) -> Preset:
        preset = checks.choose("preset", self.preset, PRESETS)
        if all(getattr(self, name, None) is None for name in OVERRIDES):
            return preset
        exact: dict[str, Any] = {"fewest_steps": 0} if self.epochs is not None else {}
        members = tuple(
            replace(member.overridden_by(self), exact_batch=self.batch_size is not None, **exact)
            for member in preset.members
        )
        return preset._replace(members=members, most_work=np.inf if exact else preset.most_work)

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
        }
        parts.facts["rows_without_target"] = self.n_rows_without_target_
        parts.facts["ensembles"] = [[ensemble.store_group(group, parts) for group in each] for each in self.ensembles_]
        return parts

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model, facts = cls(**restored_parameters(parts.facts["parameters"])), parts.facts
        model.schema_, model.encoder_ = facts["schema"], Encoder.from_json(facts["encoder"])
        model.target_names_, model.n_rows_without_target_ = (
            list(map(str, facts["targets"])),
            facts["rows_without_target"],
        )
        model._name_features(list(map(str, facts["columns"])))
        model.ensembles_ = [[ensemble.restore_group(group, parts) for group in each] for each in facts["ensembles"]]
        return model


def _frame_or_array(X: Any) -> Any:
    if narwhals.dependencies.is_into_dataframe(X):
        return X
    # A list that mixes numbers and text must not become all text.
    mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
    return check_array(np.array(X, object) if mixed else X, dtype=None, ensure_all_finite=False)
