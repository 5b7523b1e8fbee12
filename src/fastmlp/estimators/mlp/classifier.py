"""`MLPClassifier`."""

import math
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.estimators.conventions import store_parameters, threads_for
from fastmlp.estimators.mlp.base import BaseMLP, only_with_steps
from fastmlp.model import Classes, Head, Labels, Model
from fastmlp.network import Network
from fastmlp.training.config import LossConventions
from fastmlp.training.divergence import all_true


class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    """scikit-learn's `MLPClassifier`, with the same parameters, attributes and results.

    Parameters
    ----------
    hidden_layer_sizes, activation, solver, alpha, batch_size, learning_rate, learning_rate_init, power_t, max_iter,
    shuffle, random_state, tol, verbose, warm_start, momentum, nesterovs_momentum, early_stopping,
    validation_fraction, beta_1, beta_2, epsilon, n_iter_no_change, max_fun : as in scikit-learn. `activation` may
        also be a list with one for each hidden layer, and `learning_rate` may be "cosine" or "one_cycle".
    dropout, precision, callbacks : as in `train`.
    n_jobs : threads. None and -1 choose by the work.
    class_weight : "balanced", or a dict from each class to its weight.

    Examples
    --------
    >>> model = MLPClassifier((8,), "tanh", solver="lbfgs", random_state=0)
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model.fit(X, [0, 1, 1, 0]).predict(X)
    array([0, 1, 1, 0])
    """

    KIND = "MLPClassifier"
    loss = "log_loss"  # as in scikit-learn, an attribute and no parameter
    _multilabel = False
    _sparse_labels = False

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        dropout: Any = 0.0,
        class_weight: Any = None,
        precision: str | None = None,
        n_jobs: int | None = None,
        callbacks: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the outputs. As many others may be assigned."""
        try:
            classes: Array = self.__dict__["classes_"]
        except KeyError:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.") from None
        return classes

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        classes = np.asarray(labels)
        if classes.ndim != 1 or (self.__sklearn_is_fitted__() and self._outputs_for(classes) != self.n_outputs_):
            raise ValueError(f"the classes {classes} do not fit the network's outputs; assign coefs_ first")
        self.__dict__["classes_"] = classes

    @only_with_steps  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One epoch on these rows.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`.
        classes : all that will ever occur. The first call must name them.

        Returns
        -------
        The estimator.

        Examples
        --------
        >>> MLPClassifier().partial_fit([[0], [1]], ["a", "b"], classes=["a", "b", "c"]).n_outputs_
        3
        """
        if not hasattr(self, "network_"):
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
        elif classes is not None and _distinct(classes) != sorted(self.classes_.tolist()):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {self.classes_!r}"
            )
        return self._partial_fit(X, y, sample_weight, classes)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class. For several labels a row, they need not sum to 1.

        Parameters
        ----------
        X : rows of numbers, dense or sparse.

        Returns
        -------
        An array with a column for each of `classes_`.

        Examples
        --------
        >>> MLPClassifier().partial_fit([[0], [1]], [0, 1], classes=[0, 1]).predict_proba([[2]]).shape
        (1, 2)
        """
        outputs = self._outputs(X)
        return outputs if outputs.shape[1] > 1 else np.concatenate((1 - outputs, outputs), axis=1)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : rows of numbers, dense or sparse.

        Returns
        -------
        An array with a column for each of `classes_`.

        Examples
        --------
        >>> bool(MLPClassifier().partial_fit([[0], [1]], [0, 1], classes=[0, 1]).predict_log_proba([[2]]).max() <= 0)
        True
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> Any:
        """The likeliest class.

        Parameters
        ----------
        X : rows of numbers, dense or sparse.

        Returns
        -------
        A label for each row, or a row of 0 and 1 if it was fitted on several labels a row.

        Examples
        --------
        >>> MLPClassifier(solver="lbfgs", random_state=0).fit([[0], [1]], [5, 7]).predict([[0], [1]])
        array([5, 7])
        """
        outputs = self._outputs(X)
        if np.isnan(outputs).any():
            raise ValueError("the outputs are NaN: the weights hold NaN or infinity, or X is far too large")
        chosen = self._choose(outputs)
        if self._multilabel:
            return scipy.sparse.csr_matrix(chosen) if self._sparse_labels else chosen
        return self.classes_[chosen.ravel() * (len(self.classes_) > 1)]  # a lone class's output means nothing

    def _choose(self, outputs: Array) -> Array:
        """Shaped like the engine's targets."""
        independent = self._multilabel or outputs.shape[1] == 1
        return np.asarray((outputs > 0.5).astype(np.int64) if independent else outputs.argmax(axis=1))

    def _output_and_loss(self, outputs: int) -> tuple[str, str]:
        return "sigmoid" if self._multilabel or outputs == 1 else "softmax", "cross_entropy"

    def _conventions(self) -> LossConventions:
        # scikit-learn reports the logarithm of probabilities clipped at the type's epsilon.
        terms = self.network_.sizes[-1] if self._multilabel else 1
        return LossConventions(loss_cap=-terms * math.log(np.finfo(self.network_.dtype).eps), by_batch=True)

    def _learn_targets(self, y: Any, classes: Any) -> int:
        y = _thinned(y)
        check_classification_targets(y)
        self._multilabel = y.ndim == 2
        self._sparse_labels = scipy.sparse.issparse(y)
        if self._multilabel and type_of_target(y) != "multilabel-indicator":
            raise ValueError("Multioutput target data is not supported: several labels a row must each be 0 or 1")
        self.classes_ = unique_labels(y if classes is None or self._multilabel else classes)
        if self._multilabel and classes is not None and _distinct(classes) != self.classes_.tolist():
            raise ValueError(f"with several labels a row, `classes` numbers the columns of y: {self.classes_}")
        return self._outputs_for(self.classes_)

    def _outputs_for(self, classes: Array) -> int:
        return len(classes) if self._multilabel or len(classes) > 2 else 1

    def _require_fitting_outputs(self, net: Network) -> None:
        outputs = self._outputs_for(self.classes_) if hasattr(self, "classes_") else net.sizes[-1]
        if net.sizes[-1] != outputs:
            raise ValueError(f"the classes {self.classes_} need {outputs} output(s), but there are {net.sizes[-1]}")
        last = net.architecture.activations[-1].name
        if last != self._output_and_loss(outputs)[0]:
            raise ValueError(f"this classifier's network cannot end in {last}")

    def _check_warm_targets(self, y: Any) -> None:
        labels = unique_labels(y)
        if labels.tolist() != sorted(self.classes_.tolist()):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous call to fit. "
                f"Previously got {self.classes_}, `y` has {labels}"
            )

    def _encode(self, y: Any) -> Array:
        if self._multilabel != (y.ndim == 2):
            wanted = "several labels" if self._multilabel else "one label"
            raise ValueError(f"y has shape {y.shape}, but this model takes {wanted} a row")
        if self._multilabel:
            return np.asarray((y.toarray() if scipy.sparse.issparse(y) else y) > 0)
        labels, places = (y, slice(None)) if y.dtype == object else np.unique(y, return_inverse=True)
        known = {label: place for place, label in enumerate(self.classes_.tolist())}
        if not known.keys() >= set(labels.tolist()):
            both = f"`self.classes_` has {self.classes_}. 'y' has {np.unique(labels)}."
            raise ValueError(f"`y` has classes not in `self.classes_`. {both}")
        return np.asarray(np.array([known[label] for label in labels.tolist()])[places])

    def _plain_targets(self, y: Array) -> Array | None:
        classes = self.classes_
        if y.ndim != 1 or self._multilabel or y.dtype.kind != classes.dtype.kind or y.dtype.kind == "O":
            return None
        places = classes.searchsorted(y)
        if not all_true(classes.take(places, mode="clip") == y):
            return None
        return np.asarray(places if len(classes) > 2 else places.astype(self.network_.dtype)[:, None])

    def _strata(self, Y: Array) -> Array | None:
        return self.classes_[Y.ravel().astype(int)] if Y.shape[1:] == (1,) else None

    def _row_weights(self, Y: Array, weights: Array | None, incremental: bool) -> Array | None:
        if self.class_weight is None:
            return weights
        if incremental and self.class_weight == "balanced":
            raise ValueError("partial_fit sees too few rows for class_weight='balanced'; give a dict of weights")
        if self._multilabel:
            factors = compute_sample_weight(self.class_weight, Y.astype(int))
        else:
            places = Y.ravel().astype(int)
            options = {"classes": self.classes_, "y": self.classes_[places], "sample_weight": weights}
            factors = compute_class_weight(self.class_weight, **options)[places]
        return checks.row_weights(factors if weights is None else factors * weights, len(Y))

    def _validation_score(self, examples: Examples) -> float:
        right = self._choose(self.network_(examples.X, threads=threads_for(self.n_jobs))) == examples.Y
        return float(np.average(right.reshape(len(right), -1).all(axis=1), weights=examples.weights))

    def _head(self) -> Head:
        return Labels(self.classes_) if self._multilabel else Classes([self.classes_])

    def _metadata(self) -> dict[str, Any]:
        return super()._metadata() | {"sparse_labels": self._sparse_labels}

    def _adopt_head(self, model: Model) -> None:
        if not model.head.classifies:
            raise ValueError("MLPClassifier takes a model of classes or labels")
        self._multilabel = isinstance(model.head, Labels)
        self._sparse_labels = bool(model.metadata.get("sparse_labels"))
        self.classes_ = model.head.classes[0]


def _thinned(y: Any) -> Any:
    """Each text label twice, which scikit-learn's checks judge alike. They sort y, and Python strings sort slowly."""
    if y.dtype != object or y.ndim != 1 or not isinstance(y[0], str):
        return y
    labels = list(dict.fromkeys(y))
    return np.array(labels * 2, object) if 2 * len(labels) <= len(y) else y


def _distinct(classes: Any) -> list[Any]:
    return sorted(set(np.asarray(classes).tolist()))
