"""Take over a model that scikit-learn trained."""

import copy
from typing import Any

from sklearn import neural_network
from sklearn.utils.validation import check_is_fitted

from fastmlp.estimators.mlp.classifier import MLPClassifier
from fastmlp.estimators.mlp.regressor import MLPRegressor


def from_sklearn(fitted: Any) -> MLPClassifier | MLPRegressor:
    """A copy that predicts the same. `partial_fit` carries on from its weights with a fresh optimizer.

    Parameters
    ----------
    fitted : scikit-learn's `MLPClassifier` or `MLPRegressor`.

    Returns
    -------
    fastmlp's estimator of the same name.

    Examples
    --------
    >>> theirs = neural_network.MLPRegressor().partial_fit([[0], [1]], [0, 1])
    >>> bool(abs(from_sklearn(theirs).predict([[2]]) - theirs.predict([[2]])) < 1e-12)
    True
    """
    if not isinstance(fitted, neural_network.MLPClassifier | neural_network.MLPRegressor):
        raise ValueError(
            f"from_sklearn takes scikit-learn's MLPClassifier or MLPRegressor, not {type(fitted).__name__}"
        )
    check_is_fitted(fitted)
    state = copy.deepcopy(vars(fitted))
    settings = copy.deepcopy(fitted.get_params())
    model: MLPClassifier | MLPRegressor
    if isinstance(fitted, neural_network.MLPClassifier):
        model = MLPClassifier(**settings)
        model.classes_ = state["classes_"]
        model._multilabel = fitted.out_activation_ == "logistic" and fitted.n_outputs_ > 1
        model._sparse_labels = bool(getattr(state.get("_label_binarizer"), "sparse_input_", False))
    else:
        model = MLPRegressor(**settings)
    model.coefs_ = fitted.coefs_
    model.intercepts_ = fitted.intercepts_
    model._adopt_records(state)
    if "feature_names_in_" in state:
        model.feature_names_in_ = state["feature_names_in_"]
    return model
