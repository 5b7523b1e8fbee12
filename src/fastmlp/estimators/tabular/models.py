"""`TabularClassifier` and `TabularRegressor`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from fastmlp.cluster.partitions import over_partitions
from fastmlp.core.arrays import Array
from fastmlp.estimators.conventions import store_parameters, threads_for
from fastmlp.estimators.tabular.base import TabularBase
from fastmlp.estimators.tabular.preparation import TableDescription
from fastmlp.evaluation.intervals import predict_interval
from fastmlp.model import Classes, Head, Model, Numbers
from fastmlp.model.heads import check_threshold


class TabularClassifier(ClassifierMixin, TabularBase):  # type: ignore[misc]
    """Classify the rows of a raw table, with no cleaning and no tuning.

    With several columns in y, `classes_` and `predict_proba` are lists.

    Parameters
    ----------
    preset : "fast", "default" or "best".
    hidden, activation, optimizer, rate, batch_size, epochs : where given, each overrides the preset for every network.
    categorical, text : columns to read as levels, or as words, whatever they look like: names, or places from 0.
    time_limit : the seconds that fitting should take.
    threshold : for two classes, the probability from which `positive_class_` is predicted. It can be set after `fit`.
    class_weight : "balanced", or a dict of how much the rows of each class count in training.
    random_state : a seed, which makes the fit repeatable.
    n_jobs : the number of threads. By default all cores are used.
    progress : whether to show a bar. By default a terminal gets one.
    device : "cpu", "cuda", or one GPU such as "cuda:1".

    Returns
    -------
    An estimator to `fit`.

    Examples
    --------
    >>> X = [[area, "town" if area % 2 else "country"] for area in range(100)]
    >>> model = TabularClassifier("fast", random_state=0).fit(X, ["small"] * 50 + ["large"] * 50)
    >>> model.predict([[5, "town"], [95, "town"]]).tolist()
    ['small', 'large']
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
        self._model = replace(model, head=replace(model.head, labels=labels))  # type: ignore[call-arg]

    @property
    def positive_class_(self) -> Any:
        """Of two classes, the one that `threshold` flags and `explain` explains."""
        head = super()._fitted_model().head
        if not isinstance(head, Classes) or [len(labels) for labels in head.labels] != [2]:
            raise AttributeError("positive_class_ is there only for one target of two classes")
        return head.labels[0][head.positive]

    @over_partitions
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability.

        Parameters
        ----------
        X : a frame with training's columns in any order, or an array with them in their own.

        Returns
        -------
        An array of (rows, classes), in the order of `classes_`. With several targets, a list of them.

        Examples
        --------
        >>> model = TabularClassifier("fast", random_state=0).fit([[x] for x in range(100)], ["a"] * 50 + ["b"] * 50)
        >>> model.predict_proba([[5]]).round().tolist()
        [[1.0, 0.0]]
        """
        probabilities = [each.astype(np.float32) for each in self._answers(X)]
        return probabilities if len(probabilities) > 1 else probabilities[0]

    @over_partitions
    def predict(self, X: Any) -> Array:
        """The likeliest class, or the one that `threshold` decides on.

        Parameters
        ----------
        X : a frame with training's columns in any order, or an array with them in their own.

        Returns
        -------
        A label for each row. With several targets, a column for each.

        Examples
        --------
        >>> model = TabularClassifier("fast", random_state=0).fit([[x] for x in range(100)], ["a"] * 50 + ["b"] * 50)
        >>> model.predict([[5], [95]]).tolist()
        ['a', 'b']
        """
        labels = self._fitted_model().head.decide(self._answers(X))
        if len({each.dtype.kind for each in labels}) > 1:  # or numbers would become text
            labels = [each.astype(object) for each in labels]
        return _side_by_side(labels)

    def _fitted_model(self) -> Model:
        """It follows a threshold that was set after fitting."""
        model = super()._fitted_model()
        return model if self.threshold == _threshold_of(model) else model.with_threshold(self.threshold)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        if _threshold_of(model) is not None:
            self.threshold = _threshold_of(model)
        self._check_settings(list(model.head.classes))

    def _check_settings(self, classes: list[Array] | None = None) -> None:
        check_threshold(self.threshold, classes)

    def _head(self, description: TableDescription, names: list[str]) -> Head:
        return Classes(description.classes, targets=names)


class TabularRegressor(RegressorMixin, TabularBase):  # type: ignore[misc]
    """Predict one number or several from the rows of a raw table, with no cleaning and no tuning.

    Parameters
    ----------
    preset : "fast", "default" or "best".
    hidden, activation, optimizer, rate, batch_size, epochs : where given, each overrides the preset for every network.
    categorical, text : columns to read as levels, or as words, whatever they look like: names, or places from 0.
    time_limit : the seconds that fitting should take.
    random_state : a seed, which makes the fit repeatable.
    n_jobs : the number of threads. By default all cores are used.
    progress : whether to show a bar. By default a terminal gets one.
    device : "cpu", "cuda", or one GPU such as "cuda:1".

    Returns
    -------
    An estimator to `fit`.

    Examples
    --------
    >>> X = [[area, "town" if area % 2 else "country"] for area in range(100)]
    >>> model = TabularRegressor("fast", random_state=0).fit(X, range(100))
    >>> round(model.predict([[50, "country"]])[0] / 10)
    5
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
        """The predicted numbers.

        Parameters
        ----------
        X : a frame with training's columns in any order, or an array with them in their own.

        Returns
        -------
        A number for each row. With several targets, a column for each.

        Examples
        --------
        >>> model = TabularRegressor("fast", random_state=0).fit([[x] for x in range(100)], range(100))
        >>> model.predict([[20], [80]]).round(-1).tolist()
        [20.0, 80.0]
        """
        return _side_by_side(self._answers(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """Bounds between which each row's true number lies with the probability `level`.

        Parameters
        ----------
        X : a frame with training's columns in any order, or an array with them in their own.
        level : above 0 and below 1.

        Returns
        -------
        The lower bounds and the upper ones, each shaped like the predictions.

        Examples
        --------
        >>> model = TabularRegressor("fast", random_state=0).fit([[x] for x in range(100)], range(100))
        >>> low, high = model.predict_interval([[50]], 0.9)
        >>> bool(40 < low[0] < high[0] < 60)
        True
        """
        low, high = predict_interval(self._fitted_model(), self._rows(X), level, threads_for(self.n_jobs))
        return _side_by_side(low), _side_by_side(high)

    def _head(self, description: TableDescription, names: list[str]) -> Head:
        return Numbers(description.traits[0].never_negative, targets=names)


def _threshold_of(model: Model) -> float | None:
    return model.head.threshold if isinstance(model.head, Classes) else None


def _side_by_side(targets: list[Array]) -> Array:
    return np.column_stack(targets) if len(targets) > 1 else targets[0]
