"""Faults that users have reported in other libraries, and others of their kinds."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.special
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError

import fastmlp
from fastmlp import DivergenceError, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = make_classification(200, 6, n_informative=4, n_classes=4, random_state=0)
LETTERS = np.array([*"abcd"])[y]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("options", [{}, {"solver": "sgd", "learning_rate": "invscaling"}, {"dropout": 0.3}])
def test_a_pickled_model_trains_on_as_if_it_never_was(duplicate, options):
    model = MLPClassifier(max_iter=3, batch_size=32, random_state=0, **options).fit(X, y)
    twin, before = duplicate(model), model.network_.parameters.copy()
    for each in (model, twin):
        each.partial_fit(X, y)
    np.testing.assert_array_equal(twin.network_.parameters, model.network_.parameters)
    assert (model.network_.parameters != before).any()


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_two_rows_are_too_few_for_early_stopping(kind):
    model = kind(early_stopping=True)
    with pytest.raises(ValueError, match=r"too small|too few"):
        model.fit(X[:2], [0, 1])
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"solver": "sgd", "learning_rate_init": 1e3}, 1),
        ({"solver": "sgd", "learning_rate_init": 1e6, "early_stopping": True}, 1),
        ({"solver": "adam", "learning_rate_init": 1e6}, 1),
        ({"solver": "sgd"}, 1e10),
    ],
)
def test_divergence_stops_at_once_and_keeps_the_last_model(kind, options, scale):
    seen = []
    model = kind(max_iter=2, batch_size=20, random_state=0).fit(X, y)
    before = model.predict(X)
    with pytest.raises(DivergenceError, match=r"diverged.*Try a rate"):
        model.set_params(max_iter=200, callbacks=seen.append, **options).fit(X * scale, y)
    assert len(seen) <= 1
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("labels", [LETTERS, LETTERS.astype(object), pd.Categorical(LETTERS), y > 1])
def test_early_stopping_takes_any_labels_and_a_frame_without_a_warning(labels):
    frame = pd.DataFrame(X, columns=[*"uvwxyz"])
    model = MLPClassifier(early_stopping=True, learning_rate_init=0.02, random_state=0).fit(frame, labels)
    assert model.score(frame, labels) > 0.55


def test_a_warm_start_runs_max_iter_more_epochs_even_after_converging():
    model = MLPClassifier(warm_start=True, max_iter=3, random_state=0).fit(X, y).fit(X, y)
    assert (model.n_iter_, len(model.loss_curve_)) == (3, 6)
    assert model.set_params(max_iter=200, tol=1).fit(X, y).n_iter_ < 20
    assert model.set_params(max_iter=3).fit(X, y).n_iter_ == 3


@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_warm_start_on_other_targets_is_not_judged_by_the_old_best(early_stopping):
    options = {"warm_start": True, "learning_rate_init": 0.01, "batch_size": 20, "random_state": 0}
    model = MLPRegressor(early_stopping=early_stopping, **options).fit(X, X[:, 0])
    noisy = X[:, 1] + np.random.default_rng(0).normal(0, 0.3, 200)
    assert model.fit(X, noisy).score(X, noisy) > 0.85


def test_a_warm_start_can_change_solver():
    model = MLPClassifier(solver="lbfgs", warm_start=True, max_iter=5, random_state=0).fit(X, y)
    loss = model.loss_
    assert model.set_params(solver="adam").fit(X, y).loss_curve_[0] == pytest.approx(loss)


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_batch_may_hold_only_one_of_the_declared_classes(warm_start):
    model = MLPClassifier(warm_start=warm_start).partial_fit(X[y == 3], LETTERS[y == 3], classes=[*"dcba"])
    assert model.partial_fit(X[y == 3], LETTERS[y == 3]).predict_proba(X).shape == (200, 4)
    with pytest.raises(ValueError, match=r"\['a' 'b' 'c' 'd'\].*\['e'\]"):
        model.partial_fit(X[:1], np.array(["e"]))


def test_a_warm_refit_with_other_labels_names_both_sets():
    model = MLPClassifier(warm_start=True, max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match=r"\[0 1 2 3\].*\[1 2 3 4\]"):
        model.fit(X, y + 1)
    assert model.classes_.tolist() == [0, 1, 2, 3]


def test_without_shuffling_rows_are_used_in_order():
    whole, single = (MLPRegressor(shuffle=False, batch_size=1, max_iter=1, random_state=0) for _ in range(2))
    for row in range(20):
        single.partial_fit(X[row : row + 1], y[row : row + 1])
    np.testing.assert_allclose(whole.fit(X[:20], y[:20]).network_.parameters, single.network_.parameters, atol=1e-14)


def test_several_labels_a_row_get_independent_probabilities():
    model = MLPClassifier(learning_rate_init=0.05, random_state=0).fit(np.eye(2), [[1, 1, 0], [0, 0, 1]])
    np.testing.assert_allclose(model.predict_proba(np.eye(2)), [[1, 1, 0], [0, 0, 1]], atol=0.01)


def test_the_shuffle_carries_on_from_one_partial_fit_to_the_next():
    def after_two_calls(random_state):
        model = MLPRegressor(batch_size=10, random_state=random_state)
        return model.partial_fit(X, y).partial_fit(X, y).network_.parameters

    np.testing.assert_array_equal(after_two_calls(0), after_two_calls(np.random.RandomState(0)))


def test_a_batch_whose_weights_are_all_zero_is_no_error():
    model = MLPRegressor(batch_size=10, shuffle=False, max_iter=2).fit(X, y, sample_weight=np.arange(200) >= 10)
    assert np.isfinite(model.loss_curve_).all()


def test_a_bad_batch_costs_no_training():
    model, twin = (MLPRegressor(random_state=0).partial_fit(X, y) for _ in range(2))
    for bad in ((X * np.nan, y), (X, y * np.nan), (X[:, 1:], y), (X, y[1:]), (X[:0], y[:0]), (X, np.c_[y, y])):
        with pytest.raises(ValueError, match=r"NaN|features|inconsistent|0 sample|shape"):
            model.partial_fit(*bad)
    np.testing.assert_array_equal(model.partial_fit(X, y).predict(X), twin.partial_fit(X, y).predict(X))


def test_weights_that_were_set_aside_can_be_put_back_and_trained_on():
    model, twin = (MLPRegressor(random_state=0).partial_fit(X, y) for _ in range(2))
    coefs, intercepts = model.coefs_, model.intercepts_
    model.coefs_, model.intercepts_ = [0 * each for each in coefs], [0 * each for each in intercepts]
    assert not model.predict(X).any()
    model.coefs_, model.intercepts_ = coefs, intercepts
    np.testing.assert_array_equal(model.partial_fit(X, y).predict(X), twin.partial_fit(X, y).predict(X))


def test_dropping_an_input_keeps_the_intercepts():
    model = MLPRegressor(max_iter=1).fit(X, y)
    expected = model.predict(X * [1, 1, 1, 1, 1, 0])
    model.coefs_ = [model.coefs_[0][:5], model.coefs_[1]]
    np.testing.assert_allclose(model.predict(X[:, :5]), expected)


def test_a_subclass_keeps_its_own_fitted_attributes():
    class Centred(MLPRegressor):
        def fit(self, X, y):
            self.mean_ = y.mean()
            return super().fit(X, y - self.mean_)

    assert Centred(max_iter=1).fit(X, y).mean_ == y.mean()


@pytest.mark.parametrize(
    "change", [{"activation": "tanh"}, {"dropout": 0.5}, {"precision": "float32"}, {"loss": "huber"}]
)
def test_a_setting_changed_between_partial_fits_takes_effect(change):
    model, twin = (MLPRegressor(random_state=0).partial_fit(X, y) for _ in range(2))
    assert model.set_params(**change).partial_fit(X, y).loss_ != twin.partial_fit(X, y).loss_


def test_partial_fit_notices_divergence_across_calls_and_takes_the_advice():
    model = MLPRegressor(solver="sgd", learning_rate_init=1e6, random_state=0).partial_fit(X, y)
    with pytest.raises(DivergenceError):
        model.partial_fit(X, y)
    model = MLPRegressor(solver="sgd", learning_rate_init=1e3, batch_size=2)
    with pytest.raises(DivergenceError):
        model.partial_fit(X, y)
    assert model.set_params(learning_rate_init=1e-3).partial_fit(X, y).loss_ < 2


def test_the_output_activation_can_be_switched_off_for_logits():
    model = MLPClassifier(max_iter=1).fit(X, y)
    expected, model.out_activation_ = model.predict_proba(X), "identity"
    np.testing.assert_allclose(scipy.special.softmax(model.predict_proba(X), axis=1), expected)


def test_nan_weights_give_no_class():
    model = MLPClassifier(max_iter=1).fit(X, y)
    model.coefs_[1][:] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X)


def test_endless_patience_and_labels_of_minus_one_are_fitted_and_saved(tmp_path):
    model = MLPClassifier(n_iter_no_change=np.inf, max_iter=1).fit(X, np.sign(X[:, :2]))
    fastmlp.save(model, tmp_path / "m")
    assert fastmlp.load(tmp_path / "m").get_params() == model.get_params()


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize(
    "options",
    [{"alpha": 0.3}, {"solver": "sgd", "learning_rate": "invscaling"}, {"dropout": 0.3, "precision": "float32"}],
)
def test_plain_arrays_and_lists_give_partial_fit_the_same_bits(kind, options):
    quick, checked = (kind(max_iter=1, random_state=0, **options).fit(X, y) for _ in range(2))
    for rows in (slice(0, 32), slice(32, 33), slice(33, 40), slice(0, 200)):
        quick.partial_fit(X[rows], y[rows])
        checked.partial_fit(X[rows].tolist(), y[rows].tolist())
    np.testing.assert_array_equal(quick.network_.parameters, checked.network_.parameters)
    assert (quick.loss_curve_, quick.t_) == (checked.loss_curve_, checked.t_)


def test_numpy_integers_of_a_narrow_type_are_parameters_like_any_other():
    narrow = MLPClassifier(np.uint8(200), max_iter=np.int8(3), batch_size=np.uint8(2), random_state=0).fit(X, y)
    assert narrow.loss_ == MLPClassifier(200, max_iter=3, batch_size=2, random_state=0).fit(X, y).loss_


def test_a_class_too_rare_for_early_stopping_is_named_by_its_label():
    with pytest.raises(ValueError, match="fraud"):
        MLPClassifier(early_stopping=True).fit(X, ["fraud", *["honest"] * 199])


def test_classes_that_the_second_partial_fit_would_refuse_are_refused_by_the_first():
    with pytest.raises(ValueError, match=r"columns of y: \[0 1 2\]"):
        MLPClassifier().partial_fit(X, X[:, :3] > 0, classes=[0, 1])


@pytest.mark.parametrize("given", [np.array, np.ndarray.tolist])
def test_threads_that_call_partial_fit_on_one_model_take_turns(given):
    def feed(model):
        for _ in range(50):
            model.partial_fit(given(X), given(y), classes=range(4))

    shared, alone = (MLPClassifier(random_state=0, batch_size=50) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, [shared] * 4))
    for _ in range(4):
        feed(alone)
    assert shared.loss_curve_ == alone.loss_curve_


@pytest.mark.filterwarnings("ignore:Setting the:DeprecationWarning")
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_callback_that_reshapes_or_frees_the_rows_changes_nothing(solver):
    def meddle(epoch):
        rows.shape = (-1, 1)
        with pytest.raises(ValueError, match="cannot resize"):
            rows.resize(0, refcheck=False)

    rows = X.copy()
    model = MLPClassifier(solver=solver, max_iter=5, random_state=0)
    assert model.fit(X, y).loss_ == model.set_params(callbacks=meddle).fit(rows, y).loss_


def test_an_assigned_network_is_trained_and_answers():
    model = MLPRegressor(random_state=0).partial_fit(X, y)
    old = model.network_
    before = old.variables.copy()
    model.network_ = net = fastmlp.Network([5, 3, 1], "tanh", seed=0, dtype=np.float64)
    untrained = net(X[:, :5])
    np.testing.assert_array_equal(model.partial_fit(X[:, :5], y).predict(X[:, :5]), net(X[:, :5]).ravel())
    assert (net(X[:, :5]) != untrained).all()
    np.testing.assert_array_equal(old.variables, before)


def test_assigned_classes_are_trained_on_and_answered():
    model, twin = (MLPClassifier(random_state=0).partial_fit(X, y, classes=range(4)) for _ in range(2))
    model.classes_ = [*"dcba"]
    answers = model.partial_fit(X, model.classes_[y], classes=[*"abcd"]).predict(X)
    np.testing.assert_array_equal(answers, model.classes_[twin.partial_fit(X, y).predict(X)])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("classes_", [0, 1, 2]),
        ("n_outputs_", 7),
        ("n_layers_", 9),
        ("n_features_in_", 2),
        ("out_activation_", "nonsense"),
        ("network_", fastmlp.Network([6, 3], loss="cross_entropy")),
        ("network_", fastmlp.Network([6, 4])),
        ("network_", None),
        ("model_", MLPRegressor().partial_fit(X, y).model_),
    ],
)
def test_an_assignment_that_cannot_be_followed_is_refused_and_changes_nothing(name, value):
    model, twin = (MLPClassifier(random_state=0).partial_fit(X, y, classes=range(4)) for _ in range(2))
    with pytest.raises(ValueError, match=r"."):
        setattr(model, name, value)
    np.testing.assert_array_equal(model.partial_fit(X, y).predict_proba(X), twin.partial_fit(X, y).predict_proba(X))


def test_training_goes_through_an_assigned_output_activation_or_says_that_it_cannot():
    model = MLPRegressor(alpha=0, random_state=0).partial_fit(X, y)
    model.out_activation_ = "logistic"
    expected = np.mean((model.predict(X) - y) ** 2) / 2
    assert model.partial_fit(X, y).loss_ == pytest.approx(expected)
    model = MLPClassifier().partial_fit(X, y, classes=range(4))
    model.out_activation_ = "identity"
    with pytest.raises(ValueError, match="out_activation_ is 'identity'"):
        model.partial_fit(X, y)
    model.out_activation_ = "softmax"
    assert model.partial_fit(X, y).t_ == 400


@pytest.mark.parametrize("change", [{"learning_rate_init": 0.1}, {"solver": "sgd"}, {"beta_1": 0}, {"random_state": 1}])
def test_the_optimizer_and_the_order_follow_their_parameters(change):
    model, twin = (MLPRegressor(random_state=0, batch_size=50).partial_fit(X, y) for _ in range(2))
    assert model.set_params(**change).partial_fit(X, y).loss_ != twin.partial_fit(X, y).loss_
    with pytest.raises(ValueError, match="hidden layers of the last fit"):
        model.set_params(hidden_layer_sizes=3).partial_fit(X, y)


def test_weights_that_a_callback_assigns_are_the_ones_that_go_on():
    def assign(epoch):
        model.coefs_ = [each / 2 for each in model.coefs_]

    def in_place(epoch):
        for each in model.coefs_:
            each /= 2

    model = MLPRegressor(max_iter=4, random_state=0)
    assert model.set_params(callbacks=assign).fit(X, y).loss_ == model.set_params(callbacks=in_place).fit(X, y).loss_


def test_a_callback_that_widens_the_network_in_every_epoch_gets_max_iter_epochs():
    def widen(epoch):
        model.network_ = fastmlp.Network([X.shape[1], 3 + epoch.number, 1], seed=0, dtype=np.float64)

    model = MLPRegressor(max_iter=5, random_state=0, learning_rate="cosine", callbacks=widen)
    assert (model.fit(X, y).n_iter_, model.network_.sizes[1]) == (5, 8)
