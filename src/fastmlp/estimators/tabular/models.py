"""`TabularClassifier` and `TabularRegressor`."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fastmlp.cluster.partitions import over_partitions
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.estimators.conventions import class_lists
from fastmlp.estimators.tabular.base import TabularBase
from fastmlp.estimators.tabular.file_checks import checked_model
from fastmlp.model.parts import Parts, labels_from_json, labels_to_json


class TabularClassifier(ClassifierMixin, TabularBase):  # type: ignore[misc]
    """Classify the rows of a raw table, with no cleaning and no tuning.

    `preset` is "fast", "default" or "best"; the other parameters, where given, override it for every network.
    With several columns in y, `classes_` and `predict_proba` are lists.
    """

    CLASSIFIES = True

    @over_partitions
    def predict_proba(self, X: Any) -> Any:
        probabilities = [each.astype(np.float32) for each in self._answers(X)]
        return probabilities if len(probabilities) > 1 else probabilities[0]

    @over_partitions
    def predict(self, X: Any) -> Array:
        answers = self._answers(X)
        labels = [classes[each.argmax(axis=1)] for classes, each in zip(class_lists(self), answers, strict=True)]
        return np.column_stack(labels) if len(labels) > 1 else labels[0]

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

    def to_parts(self) -> Parts:
        parts = super().to_parts()
        parts.facts["classes"] = [labels_to_json(classes) for classes in class_lists(self)]
        return parts

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model = checked_model(super().from_parts, parts, classifies=True)
        stored = zip(parts.facts["classes"], model.ensembles_, strict=True)
        lists = [labels_from_json(classes, len(groups[0].scale)) for classes, groups in stored]
        model.classes_ = lists if len(lists) > 1 else lists[0]
        return model


class TabularRegressor(RegressorMixin, TabularBase):  # type: ignore[misc]
    """Predict one number or several from the rows of a raw table, with no cleaning and no tuning.

    `preset` is "fast", "default" or "best"; the other parameters, where given, override it for every network.
    """

    CLASSIFIES = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @over_partitions
    def predict(self, X: Any) -> Array:
        (answers,) = self._answers(X)
        return answers if answers.shape[1] > 1 else answers[:, 0]

    def _target_rows(self, y: Any, rows: int) -> Array:
        targets = super()._target_rows(y, rows).reshape(rows, -1)
        filled = np.where(_missing(targets), np.nan, targets) if targets.dtype == object else targets
        return checks.numbers("y", filled).astype(np.float64)

    def _known_targets(self, y: Array) -> Array:
        checks.require_finite("y", np.where(np.isnan(y), 0, y), y.dtype)
        return np.asarray(~np.isnan(y).any(axis=1))

    def _learn_targets(self, y: Array) -> tuple[list[Array], list[Array]]:
        return [], [y]

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        return checked_model(super().from_parts, parts, classifies=False)


def _missing(y: Array) -> Array:
    """None, NaN, and pandas' NA, which will not say whether it equals itself."""
    if y.dtype != object:
        return np.asarray(y != y)
    return np.asarray(np.frompyfunc(lambda value: value is None or str(value == value) != "True", 1, 1)(y), bool)
