"""`MLPClassifier`."""

import math
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import expect
from fastmlp.engines.contract import Examples
from fastmlp.estimators.conventions import store_parameters, threads_for
from fastmlp.estimators.mlp.base import BaseMLP, all_true, only_with_steps
from fastmlp.model.parts import Parts, labels_from_json, labels_to_json
from fastmlp.training.trainer import Conventions


class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    """scikit-learn's `MLPClassifier`, with the same parameters, attributes and results.

    It also takes `dropout`, `class_weight`, `precision`, `n_jobs`, `callbacks`, one activation for each
    hidden layer, and the rates "cosine" and "one_cycle". `docs/scikit-learn.md` describes them.
    """

    loss = "log_loss"  # as in scikit-learn, an attribute and no parameter
    _multilabel = _sparse_labels = False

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

    @only_with_steps  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One epoch on these rows. The first call must name all the `classes`."""
        if not hasattr(self, "network_"):
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
        elif classes is not None and _distinct(classes) != self.classes_.tolist():
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {self.classes_!r}"
            )
        return self._partial_fit(X, y, sample_weight, classes)

    def predict_proba(self, X: Any) -> Array:
        """One column for each of `classes_`. For several labels a row, they need not sum to 1."""
        outputs = self._outputs(X)
        return outputs if outputs.shape[1] > 1 else np.concatenate((1 - outputs, outputs), axis=1)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> Any:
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

    def _head(self, outputs: int) -> tuple[str, str]:
        return "sigmoid" if self._multilabel or outputs == 1 else "softmax", "cross_entropy"

    def _conventions(self) -> Conventions:
        # scikit-learn reports the logarithm of probabilities clipped at the type's epsilon.
        terms = self.network_.sizes[-1] if self._multilabel else 1
        return Conventions(loss_cap=-terms * math.log(np.finfo(self.network_.dtype).eps), by_batch=True)

    def _learn_targets(self, y: Any, classes: Any) -> int:
        check_classification_targets(y := _thinned(y))
        self._multilabel, self._sparse_labels = y.ndim == 2, scipy.sparse.issparse(y)
        if self._multilabel and type_of_target(y) != "multilabel-indicator":
            raise ValueError("Multioutput target data is not supported: several labels a row must each be 0 or 1")
        self.classes_ = unique_labels(y if classes is None or self._multilabel else classes)
        if self._multilabel and classes is not None and _distinct(classes) != self.classes_.tolist():
            raise ValueError(f"with several labels a row, `classes` numbers the columns of y: {self.classes_}")
        return len(self.classes_) if self._multilabel or len(self.classes_) > 2 else 1

    def _check_warm_targets(self, y: Any) -> None:
        if (labels := unique_labels(y)).tolist() != self.classes_.tolist():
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
        if y.ndim != 1 or self._multilabel or y.dtype.kind != self.classes_.dtype.kind or y.dtype == object:
            return None
        places = self.classes_.searchsorted(y)
        if not all_true(self.classes_.take(places, mode="clip") == y):
            return None
        return np.asarray(places if len(self.classes_) > 2 else places.astype(self.network_.dtype)[:, None])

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

    def to_parts(self) -> Parts:
        parts = super().to_parts()
        parts.facts |= {"classes": labels_to_json(self.classes_), "sparse_labels": self._sparse_labels}
        return parts

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model = super().from_parts(parts)
        expect("facts", parts.facts, {"classes": {"values": list}, "sparse_labels": bool})
        outputs, stored, last = model.n_outputs_, parts.facts["classes"], model.network_.architecture.activations[-1]
        if last.name not in ("sigmoid", "softmax"):
            raise ValueError(f"a classifier's network cannot end in {last.name}")
        model.classes_ = labels_from_json(stored, outputs if outputs > 1 else 1 if len(stored["values"]) == 1 else 2)
        model._multilabel, model._sparse_labels = outputs > 1 and last.name == "sigmoid", parts.facts["sparse_labels"]
        return model


def _thinned(y: Any) -> Any:
    """Each text label twice, which scikit-learn's checks judge alike. They sort y, and Python strings sort slowly."""
    if y.dtype != object or y.ndim != 1 or not isinstance(y[0], str):
        return y
    labels = list(dict.fromkeys(y))
    return np.array(labels * 2, object) if 2 * len(labels) <= len(y) else y


def _distinct(classes: Any) -> list[Any]:
    return sorted(set(np.asarray(classes).tolist()))
