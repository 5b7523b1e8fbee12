"""What a fitted table estimator shows of its `Model`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals.dependencies
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_array

from fastmlp.cluster.partitions import plain_array
from fastmlp.core.arrays import Array
from fastmlp.data.dataset.tables import is_path
from fastmlp.data.tables import Table
from fastmlp.estimators.conventions import ModelEstimator, threads_for
from fastmlp.estimators.tabular.selection import OutOfFold
from fastmlp.estimators.tabular.targets import target_columns
from fastmlp.evaluation.explanations import Explanation, explain, with_reference
from fastmlp.evaluation.intervals import with_intervals
from fastmlp.evaluation.permutation import importances
from fastmlp.model import Classes, Model, TableInputs
from fastmlp.model.heads import positive_class
from fastmlp.network import Network


class FittedTabular(ModelEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        return tags

    def _check_model(self, model: Model) -> None:
        wanted = "classes" if is_classifier(self) else "numbers"
        if model.table is None or wanted != model.head.TYPE:
            raise ValueError(f"a {self.KIND} needs a model that reads a table and predicts {wanted}")

    @property
    def _table(self) -> TableInputs:
        table = self._fitted_model().table
        assert table is not None
        return table

    @property
    def networks_(self) -> list[Network]:
        """The blend's networks."""
        return self._fitted_model().networks

    @property
    def left_out_(self) -> dict[str, str]:
        """The columns that the model does not use, each with the reason."""
        return dict(self._table.encoder.left_out)

    @property
    def n_features_in_(self) -> int:
        """The number of training's columns, used or not."""
        return len(self._table.columns)

    @property
    def feature_names_in_(self) -> Array:
        """The names of training's columns, if they had any."""
        if not self._table.schema["header"]:
            raise AttributeError("feature_names_in_ is there only if training's columns had names")
        return np.array(self._table.columns, object)

    @property
    def n_rows_without_target_(self) -> int:
        """How many of training's rows were left out because their target was missing."""
        return int(self._fitted_model().metadata.get("rows_without_target", 0))

    @property
    def target_names_(self) -> list[str]:
        """The targets' names, or none if they had no names."""
        return list(self._fitted_model().head.targets)

    def explain(self, X: Any, target: int = 0) -> Explanation:
        """Share each row's answer among the columns.

        Parameters
        ----------
        X : rows, as for `predict`.
        target : which of several targets, counted from 0.

        Returns
        -------
        An `Explanation`. Its `baseline` plus a row of its `contributions` is the prediction, or a class's logit.

        Examples
        --------
        >>> from fastmlp import TabularRegressor
        >>> model = TabularRegressor("fast", random_state=0).fit([[x % 7, x] for x in range(100)], range(100))
        >>> model.explain([[3, 90]]).reasons(1)[0][0].startswith("2 = 90 (+")
        True
        """
        return explain(self._fitted_model(), self._rows(X), target, threads_for(self.n_jobs))

    def importances(self, X: Any, y: Any) -> dict[str, float]:
        """How much the loss rises when each column is shuffled: the log loss, or the mean squared error.

        Parameters
        ----------
        X, y : rows and their targets, best those that the model did not learn from.

        Returns
        -------
        A dict from each column to the rise, the largest first.

        Examples
        --------
        >>> from fastmlp import TabularRegressor
        >>> X = [[x % 7, x] for x in range(100)]
        >>> list(TabularRegressor("fast", random_state=0).fit(X, range(100)).importances(X, range(100)))
        ['2', '1']
        """
        table = self._table.read(self._rows(X))
        targets, is_known = target_columns(y, table.rows, is_classifier(self))
        known = np.flatnonzero(is_known)
        targets = [values[known] for values in targets]
        return importances(self._fitted_model(), table.take(known), targets, threads_for(self.n_jobs))

    def _finished(self, model: Model, sample: Table, out_of_fold: Sequence[OutOfFold]) -> Model:
        """With what thresholds, intervals and explanations need to know of the training rows."""
        held = out_of_fold[0]
        if isinstance(model.head, Classes):
            positive = positive_class(model.head.labels[0], np.bincount(held.truth, minlength=2))
            model = replace(model, head=replace(model.head, positive=positive if len(out_of_fold) == 1 else 1))
        else:
            model = with_intervals(model, held.encoded, model.head.meaning(held.answers), held.truth, held.ranks)
        return with_reference(model, sample, threads_for(self.n_jobs))

    def _rows(self, X: Any) -> Any:
        """With scikit-learn's own errors for an array."""
        expected = self.n_features_in_
        if isinstance(X, Table):
            return X
        X = frame_or_array(X)
        if isinstance(X, np.ndarray) and X.shape[1] != expected:
            name = type(self).__name__
            raise ValueError(f"X has {X.shape[1]} features, but {name} is expecting {expected} features as input")
        return X

    def _answers(self, X: Any) -> list[Array]:
        return self._fitted_model().answers(self._rows(X), threads_for(self.n_jobs))


def frame_or_array(X: Any) -> Any:
    if narwhals.dependencies.is_into_dataframe(X):
        return X
    if is_path(X):
        advice = "for a file, use fastmlp.open_dataset, fastmlp.evaluate or fastmlp.workflow.write_predictions"
        raise ValueError(f"X is a path, but must be a data frame or an array; {advice}")
    return check_array(plain_array(X) if isinstance(X, list) else X, dtype=None, ensure_all_finite=False)
