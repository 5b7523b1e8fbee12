"""`TabularClassifier` and `TabularRegressor`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fastmlp.cluster.partitions import over_partitions
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.estimators.conventions import store_parameters
from fastmlp.estimators.tabular.base import TabularBase
from fastmlp.model import Classes, Head, Model, Numbers
from fastmlp.model.heads import check_threshold


class TabularClassifier(ClassifierMixin, TabularBase):  # type: ignore[misc]
    """Classify the rows of a raw table, with no cleaning and no tuning.

    `preset` is "fast", "default" or "best"; the other parameters, where given, override it for every network.
    With several columns in y, `classes_` and `predict_proba` are lists.
    """

    KIND = "TabularClassifier"
    CLASSIFIES = True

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
        categorical: Sequence[str | int] | None = None,
        text: Sequence[str | int] | None = None,
        time_limit: float | None = None,
        threshold: float | None = None,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    @property
    def classes_(self) -> Any:
        """The labels, in the order of `predict_proba`. With several targets, a list of them."""
        classes = self._fitted_model().head.classes
        return list(classes) if len(classes) > 1 else classes[0]

    @classes_.setter
    def classes_(self, classes: Any) -> None:
        model = self._fitted_model()
        labels = [np.asarray(each) for each in (classes if len(model.ensembles) > 1 else [classes])]
        self.model_ = replace(model, head=replace(model.head, labels=labels))  # type: ignore[call-arg]

    @over_partitions
    def predict_proba(self, X: Any) -> Any:
        probabilities = [each.astype(np.float32) for each in self._answers(X)]
        return probabilities if len(probabilities) > 1 else probabilities[0]

    @over_partitions
    def predict(self, X: Any) -> Array:
        labels = self._fitted_model().head.decide(self._answers(X))
        return np.column_stack(labels) if len(labels) > 1 else labels[0]

    def _fitted_model(self) -> Model:
        """It follows a threshold that was set after fitting."""
        model = super()._fitted_model()
        return model if self.threshold is None else model.with_threshold(self.threshold)

    def _check_settings(self, classes: list[Array] | None = None) -> None:
        check_threshold(self.threshold, classes)

    def _head(self, classes: list[Array], names: list[str]) -> Head:
        return Classes(classes, targets=names)

    def _target_rows(self, y: Any, rows: int) -> Array:
        targets = super()._target_rows(y, rows)
        return column_or_1d(targets, warn=True)[:, None] if targets.shape[1:] in ((), (1,)) else targets

    def _known_targets(self, y: Array) -> Array:
        return np.asarray(~_missing(y).any(axis=1))

    def _learn_targets(self, y: Array) -> tuple[list[Array], list[Array]]:
        found = []
        for column in y.T:
            # Numbers that shared an array of objects with a missing value or another target are numbers again.
            labels = np.array(column.tolist()) if column.dtype == object and not isinstance(column[0], str) else column
            if labels.dtype.kind == "f":
                checks.require_finite("y", labels, labels.dtype)
            check_classification_targets(labels)
            found.append(np.unique(labels, return_inverse=True))
        return [classes for classes, _ in found], [indices for _, indices in found]


class TabularRegressor(RegressorMixin, TabularBase):  # type: ignore[misc]
    """Predict one number or several from the rows of a raw table, with no cleaning and no tuning.

    `preset` is "fast", "default" or "best"; the other parameters, where given, override it for every network.
    """

    KIND = "TabularRegressor"
    CLASSIFIES = False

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
        categorical: Sequence[str | int] | None = None,
        text: Sequence[str | int] | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @over_partitions
    def predict(self, X: Any) -> Array:
        answers = self._answers(X)
        return np.column_stack(answers) if len(answers) > 1 else answers[0]

    def _head(self, classes: list[Array], names: list[str]) -> Head:
        return Numbers(targets=names)

    def _target_rows(self, y: Any, rows: int) -> Array:
        targets = super()._target_rows(y, rows).reshape(rows, -1)
        filled = np.where(_missing(targets), np.nan, targets) if targets.dtype == object else targets
        return checks.numbers("y", filled).astype(np.float64)

    def _known_targets(self, y: Array) -> Array:
        checks.require_finite("y", np.where(np.isnan(y), 0, y), y.dtype)
        return np.asarray(~np.isnan(y).any(axis=1))

    def _learn_targets(self, y: Array) -> tuple[list[Array], list[Array]]:
        return [], [y]


def _missing(y: Array) -> Array:
    """None, NaN, and pandas' NA, which will not say whether it equals itself."""
    if y.dtype != object:
        return np.asarray(y != y)
    return np.asarray(np.frompyfunc(lambda value: value is None or str(value == value) != "True", 1, 1)(y), bool)
