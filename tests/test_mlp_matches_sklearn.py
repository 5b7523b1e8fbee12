"""The drop-in estimators against scikit-learn's own."""

import inspect

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import pick
from sklearn import neural_network
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmlp

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:Got `batch_size`")
TASKS = ("binary", "multiclass", "multilabel", "regression", "multioutput", "poisson")


def problem(task, rng, rows=120):
    X = rng.standard_normal((rows, 7)) * (rng.random((rows, 7)) < 0.7)
    scores = X @ rng.standard_normal((7, 4))
    y = {
        "binary": np.where(scores[:, 0] > 0, "yes", "no"),
        "multiclass": scores.argmax(axis=1) * 3 - 2,
        "multilabel": (scores > 0).astype(int),
        "regression": scores[:, 0],
        "multioutput": scores,
        "poisson": rng.poisson(np.exp(scores[:, 0] / 3)),
    }[task]
    return X, y


def random_settings(task, rng):
    options = {
        "hidden_layer_sizes": [(), 9, (5,), [12, 3], (20, 17, 4)],
        "activation": ["identity", "logistic", "tanh", "relu"],
        "solver": ["adam", "adam", "sgd", "sgd", "lbfgs"],
        "alpha": [0, 1e-4, 0.5],
        "batch_size": ["auto", 7, 32, 500],
        "learning_rate": ["constant", "invscaling", "adaptive"],
        "learning_rate_init": [1e-3, 0.02],
        "power_t": [0.5, 0.1],
        "shuffle": [True, True, False],
        "tol": [1e-4, 0.05],
        "momentum": [0, 0.5, 0.9],
        "nesterovs_momentum": [True, False],
        "early_stopping": [False, False, True],
        "validation_fraction": [0.1, 0.3],
        "beta_1": [0.9, 0.5],
        "beta_2": [0.999, 0.9],
        "epsilon": [1e-8, 1e-3],
        "n_iter_no_change": [1, 10],
    }
    return {name: pick(rng, values) for name, values in options.items()} | ({"loss": task} if task == "poisson" else {})


def pair(task, random_state, **settings):
    name = "MLPClassifier" if task in TASKS[:3] else "MLPRegressor"
    theirs = getattr(neural_network, name)(random_state=np.random.RandomState(random_state), **settings)
    return getattr(fastmlp, name)(random_state=random_state, **settings), theirs


def assert_same(ours, theirs, X):
    for name in (name for name in vars(theirs) if name.endswith("_")):
        found, expected = getattr(ours, name), getattr(theirs, name)
        if name in ("coefs_", "intercepts_"):
            found, expected = (np.concatenate([layer.ravel() for layer in each]) for each in (found, expected))
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8, err_msg=name)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=name)
    if hasattr(theirs, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8, strict=True)
        np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-6)
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    else:
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7, strict=True)


@pytest.mark.parametrize("seed", range(150))
def test_five_epochs_give_the_same_model_and_the_same_words(seed, capsys):
    rng, task = np.random.default_rng(seed), TASKS[seed % 6]
    X, y = problem(task, rng)
    X = pick(
        rng, [np.asarray, np.asfortranarray, scipy.sparse.csc_array, lambda X: pd.DataFrame(X, columns=[*"abcdefg"])]
    )(X)
    settings, weights = random_settings(task, rng), pick(rng, [None, rng.random(120) + 0.1])
    ours, theirs = pair(task, seed, max_iter=5, verbose=settings["solver"] != "lbfgs", **settings)
    printed = [(model.fit(X, y, weights), capsys.readouterr().out)[1] for model in (ours, theirs)]
    assert_same(ours, theirs, X)
    assert printed[0] == printed[1]


@pytest.mark.parametrize("seed", range(36))
def test_repeated_partial_fits_give_the_same_model(seed):
    rng, task = np.random.default_rng(seed), TASKS[seed % 6]
    X, y = problem(task, rng)
    settings = random_settings(task, rng) | {"solver": pick(rng, ["sgd", "adam"]), "early_stopping": False}
    classes = {"classes": np.arange(4) if y.ndim == 2 else np.unique(y)} if task in TASKS[:3] else {}
    models = pair(task, seed, **settings)
    for rows in (slice(0, 50), slice(50, 51), slice(40, 120), slice(0, 32), slice(0, 32)):
        for model in models:
            model.partial_fit(X[rows], y[rows], **classes)
    assert_same(*models, X)


@pytest.mark.parametrize("seed", range(36))
def test_warm_starts_give_the_same_model(seed):
    rng, task = np.random.default_rng(seed), TASKS[seed % 6]
    X, y = problem(task, rng)
    models = pair(task, seed, warm_start=True, max_iter=2, **random_settings(task, rng) | {"n_iter_no_change": 10})
    for model in models * 3:
        model.fit(X, y)
    assert_same(*models, X)


def test_unscaled_pixels_give_the_same_curve_where_probabilities_are_clipped():
    X, y = load_digits(return_X_y=True)
    models = [model.fit(X * 5, y) for model in pair("multiclass", 0, max_iter=3)]
    np.testing.assert_allclose(models[0].loss_curve_, models[1].loss_curve_, rtol=1e-8)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("fitted_on", ["f4", "f8", "u1", "i8"])
def test_results_have_the_same_types(solver, fitted_on, rng):
    X, y = rng.integers(0, 3, (30, 4)), np.arange(30) % 3
    ours, theirs = (model.fit(X.astype(fitted_on), y) for model in pair("multiclass", 0, max_iter=2, solver=solver))
    assert ours.coefs_[0].dtype == theirs.coefs_[0].dtype
    for rows in map(X.astype, ["f4", "f8", "u1", "i8"]):
        np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-5, strict=True)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_every_parameter_has_the_same_default_and_place(name):
    ours, theirs = getattr(fastmlp, name), getattr(neural_network, name)
    assert theirs().get_params().items() <= ours().get_params().items()
    for method in ("__init__", "fit", "partial_fit", "predict"):
        expected = list(inspect.signature(getattr(theirs, method)).parameters)
        assert list(inspect.signature(getattr(ours, method)).parameters)[: len(expected)] == expected


@pytest.mark.parametrize("task", TASKS)
def test_a_trained_model_is_taken_over_saved_and_trained_on(task, rng, tmp_path):
    X, y = problem(task, rng)
    X = pd.DataFrame(X, columns=[*"abcdefg"])
    theirs = pair(task, 0, max_iter=5, **random_settings(task, rng) | {"solver": "adam"})[1].fit(X, y)
    fastmlp.save(fastmlp.from_sklearn(theirs), tmp_path / "m")
    for ours in (fastmlp.from_sklearn(theirs), fastmlp.load(tmp_path / "m")):
        assert_same(ours, theirs, X)
        ours.set_params(early_stopping=False).partial_fit(X, y)
        ours.set_params(early_stopping=True, warm_start=True).fit(X, y)
        assert len(ours.loss_curve_) == theirs.n_iter_ + 1 + ours.n_iter_


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([fastmlp.MLPClassifier(), fastmlp.MLPRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_no_public_name_is_missing(task, rng):
    ours, theirs = (model.fit(*problem(task, rng)) for model in pair(task, 0, max_iter=1))
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    assert ours.loss == theirs.loss
