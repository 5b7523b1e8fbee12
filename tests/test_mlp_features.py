"""What the drop-in estimators add, and how they sit in scikit-learn's tools."""

import tracemalloc

import joblib
import numpy as np
import pytest
import scipy.sparse
import sklearn
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastmlp import MLPClassifier, MLPRegressor
from fastmlp.core.threads import allowed_threads

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = make_classification(400, 6, n_informative=4, n_classes=3, weights=[0.7, 0.2], random_state=0)


def test_assigning_to_coefs_takes_effect():
    model = MLPRegressor(hidden_layer_sizes=(2,), max_iter=1).fit(X[:, :1], y)
    model.coefs_, model.intercepts_ = [np.array([[1, -1]]), np.array([[1], [1]])], [[0, 0], [0]]
    assert model.predict([[-3]]) == 3
    model.coefs_[1] = [[2], [2]]
    model.intercepts_[1] += 1
    model.coefs_[0][0, 1] = -10
    assert model.predict([[-3]]) == 61


def test_a_model_can_be_assembled_by_hand():
    model = MLPClassifier()
    model.coefs_, model.intercepts_, model.classes_ = [np.eye(3)], [np.zeros(3)], np.array([*"abc"])
    model.n_layers_, model.n_outputs_, model.out_activation_ = 2, 3, "softmax"
    assert model.predict([[0, 5, 0]]) == "b"
    assert model.partial_fit(np.eye(3), [*"abc"]).t_ == 3


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.5, 2: 4}])
def test_class_weights_act_as_sample_weights(class_weight):
    weights = sklearn.utils.compute_sample_weight(class_weight, y)
    by_class = MLPClassifier(class_weight=class_weight, max_iter=3, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        by_class.coefs_[0], MLPClassifier(max_iter=3, random_state=0).fit(X, y, weights).coefs_[0]
    )


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"loss": "absolute_error"}, np.log(2)),
        ({"loss": "quantile", "quantile": 0.9}, np.log(10)),
        ({"loss": "huber", "delta": 100}, 1),
        ({"loss": "huber", "delta": 0.01}, np.log(2)),
    ],
)
def test_each_loss_learns_its_own_centre_of_an_exponential(options, expected, solver):
    targets = -np.log(np.linspace(0.0005, 0.9995, 1000))
    settings = {"learning_rate_init": 0.05, "learning_rate": "cosine", "tol": 1e-7, "random_state": 0}
    model = MLPRegressor(hidden_layer_sizes=(), solver=solver, **options, **settings).fit(np.zeros((1000, 1)), targets)
    assert model.predict([[0]]) == pytest.approx(expected, abs=0.02)


def test_own_validation_rows_are_scored_and_leave_all_training_rows_in():
    options = {"early_stopping": True, "learning_rate_init": 0.01, "random_state": 0}
    model = MLPClassifier(**options).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    best = np.argmax(model.validation_scores_)
    assert model.t_ == 300 * model.n_iter_
    assert model.best_validation_score_ == model.score(X[300:], y[300:])
    assert model.validation_loss_curve_[best] == pytest.approx(log_loss(y[300:], model.predict_proba(X[300:])))
    model = MLPRegressor(**options).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:], sample_weight_val=y[300:] + 1)
    assert model.best_validation_score_ == pytest.approx(
        r2_score(y[300:], model.predict(X[300:]), sample_weight=y[300:] + 1)
    )


def test_hidden_layers_have_their_own_activations_and_can_be_read():
    model = MLPClassifier((5, 4), ["logistic", "silu"], max_iter=2, random_state=0).fit(X, y)
    first, second = model.hidden_activations(X)
    np.testing.assert_allclose(first, scipy.special.expit(X @ model.coefs_[0] + model.intercepts_[0]))
    sums = first @ model.coefs_[1] + model.intercepts_[1]
    np.testing.assert_allclose(second, sums * scipy.special.expit(sums))
    nudge = np.eye(6)[2] * 1e-6
    measured = (model.predict_proba(X + nudge) - model.predict_proba(X - nudge)) / 2e-6
    np.testing.assert_allclose(model.input_gradients(X)[:, :, 2], measured, atol=1e-8)


def test_dropout_acts_in_training_only():
    plain, dropped = (MLPClassifier(dropout=rate, max_iter=30, random_state=0).fit(X, y) for rate in (0, 0.7))
    assert dropped.loss_ > plain.loss_
    assert dropped.loss_ > log_loss(y, dropped.predict_proba(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("schedule", ["cosine", "one_cycle"])
def test_a_schedule_runs_to_its_end_and_comes_to_rest(schedule):
    seen = []
    watch = {"callbacks": [lambda epoch: seen.append(epoch.network.parameters.copy())], "tol": 10}
    MLPClassifier(learning_rate=schedule, max_iter=40, **watch).fit(X, y)
    moves = np.linalg.norm(np.diff(seen, axis=0), axis=1)
    assert len(seen) == 40
    assert moves[-1] < moves.max() / 50


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_callback_can_end_the_fit(solver):
    assert MLPClassifier(solver=solver, callbacks=lambda epoch: epoch.number == 4).fit(X, y).n_iter_ == 4


def test_precision_overrides_the_type_of_the_rows():
    assert MLPClassifier(precision="float32", max_iter=1).fit(X, y).coefs_[0].dtype == np.float32


def test_wide_sparse_rows_are_never_made_dense():
    rows = scipy.sparse.random_array((2000, 50_000), density=0.001, format="csr", rng=0)
    MLPClassifier(max_iter=1).fit(X, y)
    tracemalloc.start()
    MLPClassifier((2,), max_iter=1, n_jobs=2).fit(rows, np.arange(2000) % 2).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_parallel_search_over_a_pipeline_gives_the_serial_result(tmp_path):
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(learning_rate="cosine", max_iter=20, random_state=0))
    grid = {"mlpclassifier__learning_rate_init": [1e-4, 1e-2]}
    parallel, serial = (GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs).fit(X, y) for jobs in (-1, None))
    np.testing.assert_array_equal(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    joblib.dump(parallel, tmp_path / "search")
    np.testing.assert_array_equal(joblib.load(tmp_path / "search", mmap_mode="r").predict(X), serial.predict(X))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(allowed_threads)()]) == [1]


def test_metadata_reaches_fit():
    with sklearn.config_context(enable_metadata_routing=True):
        model = MLPClassifier(max_iter=50, learning_rate_init=0.01).set_fit_request(sample_weight=True)
        options = {"params": {"sample_weight": y == 2}, "return_estimator": True, "cv": 2}
        fitted = cross_validate(model.set_score_request(sample_weight=False), X, y, **options)["estimator"][0]
    assert set(fitted.predict(X)) == {2}


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "newton"},
        {"alpha": -1},
        {"momentum": 2},
        {"learning_rate_init": 0},
        {"shuffle": "yes"},
        {"batch_size": 0},
        {"max_iter": 2.5},
        {"hidden_layer_sizes": (5, 0)},
        {"activation": ["relu", "relu"]},
        {"dropout": 1.0},
        {"dropout": 0.5, "solver": "lbfgs"},
        {"precision": "half"},
        {"n_jobs": 0},
    ],
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MLPClassifier(**options).fit(X, y)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_a_notebook_shows_the_layers_once_they_exist(kind):
    model = kind(hidden_layer_sizes=(17,), max_iter=1)
    assert "fastmlp-layers" not in model._repr_html_()
    for html in (model.fit(X, y)._repr_html_(), model._repr_mimebundle_()["text/html"]):
        assert html.index("hidden_layer_sizes") < html.index("Layers of 6, 17")
    with sklearn.config_context(display="text"):
        assert "text/html" not in model._repr_mimebundle_()
