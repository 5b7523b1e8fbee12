"""`TabularClassifier` and `TabularRegressor` on raw frames."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmlp
from fastmlp import TabularClassifier, TabularRegressor
from fastmlp.data.tables import table_from_frame
from fastmlp.estimators.tabular import blending, presets
from fastmlp.features.bins import Binning, Bins, fit_bins
from fastmlp.features.encoder import Encoded, Encoder
from fastmlp.features.numbers import squashed
from fastmlp.model import members

QUICK = {"preset": "fast", "random_state": 0}


def houses(rows, seed=0):
    """Every kind of column. The price follows from area, town, garden, a weekend sale and a missing year."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "House ID": rng.permutation(rows) + 1000 * seed,
            "area": rng.uniform(30, 200, rows),
            "town": rng.choice(["Ayr", "Bath", "Cork"], rows),
            "garden": rng.random(rows) < 0.5,
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "built": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(1900, 2000, rows)),
            "country": "here",
            "remarks": [f"secret remark {seed} {row}" for row in range(rows)],
        }
    )
    parts = frame.area, 50 * (frame.town == "Bath"), 30 * frame.garden, 40 * (frame.sold.dt.day_of_week >= 5)
    return frame, (sum(parts) + 30 * frame.built.isna()).rename("price")


@pytest.fixture(scope="module")
def model():
    return TabularRegressor(**QUICK).fit(*houses(600))


def test_a_recipe_that_diverges_is_calmed_but_a_users_own_rate_is_not(monkeypatch):
    X, y = houses(200)
    wild = presets.recipe((16,), 20, 300, 6.0, optimizer="sgd")
    monkeypatch.setitem(presets.PRESETS, "fast", presets.PRESETS["fast"]._replace(recipes=(replace(wild, retries=3),)))
    assert TabularRegressor(**QUICK).fit(X, y).score(X, y) > 0.9
    with pytest.raises(fastmlp.DivergenceError, match="below 6"):
        TabularRegressor(**QUICK, rate=6.0).fit(X, y)


def test_every_kind_of_column_is_used_or_left_out_with_a_reason(model):
    assert model.score(*houses(200, seed=1)) > 0.99
    assert {name: reason[:5] for name, reason in model.left_out_.items()} == {
        "House ID": "an id",
        "country": "const",
        "remarks": "an id",
    }
    assert model.target_names_ == ["price"]


def test_columns_are_matched_by_name_in_any_kind_of_frame(model):
    X = houses(20, seed=1)[0]
    expected = model.predict(X)
    assert model.networks_[0].dtype == np.float32
    polars = pl.DataFrame({name: X[name].to_numpy() if name == "sold" else X[name].tolist() for name in X})
    for other in (
        X.iloc[:, ::-1],
        X.drop(columns="remarks").assign(extra=1),
        polars,
        X.assign(town=X.town.str.upper()),
    ):
        np.testing.assert_array_equal(model.predict(other), expected)
    with pytest.raises(ValueError, match="area"):
        model.predict(X.drop(columns="area"))


def test_what_training_never_saw_gives_a_sane_answer(model):
    X = houses(4, seed=1)[0].assign(town=["Zug", None, "Ayr", "Ayr"], area=[100, 100, np.nan, 1e300])
    with pytest.warns(UserWarning, match="'area'"):
        predictions = model.predict(X)
    assert ((predictions[:3] > 0) & (predictions[:3] < 1000)).all()
    assert 0 < predictions[3] < 100_000  # the trend in area is followed for a while


def test_a_saved_model_predicts_the_same_and_holds_no_training_rows(model, tmp_path):
    fastmlp.save(model, tmp_path / "m")
    (X, y), content = houses(600), (tmp_path / "m").read_bytes()
    np.testing.assert_array_equal(fastmlp.load(tmp_path / "m").predict(X), model.predict(X))
    assert b"secret" not in content
    for values in (X.area.to_numpy(), y.to_numpy()):
        assert not any(each.tobytes() in content for each in values)
        assert sum(repr(each).encode() in content for each in values.tolist()) <= 1  # the median


def test_the_number_of_threads_changes_no_bit():
    X, y = houses(60)
    one, three = (TabularRegressor(**QUICK, n_jobs=jobs).fit(X, y).predict(X) for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_twenty_rows_are_enough_for_the_default():
    X = pd.DataFrame({"year": range(2000, 2020), "kind": ["a", "b"] * 10})
    assert TabularRegressor(random_state=0).fit(X, 2.0 * X.year).score(X, 2.0 * X.year) > 0.95
    assert TabularClassifier(random_state=0).fit(X, X.kind == "a").score(X, X.kind == "a") == 1


@pytest.mark.parametrize("shape", [lambda x: np.exp(2 * x), lambda x: 1e12 + x, lambda x: -1e-9 * x])
def test_targets_of_any_skew_and_scale_are_learned(shape, rng):
    X = rng.uniform(-2, 2, (400, 1))
    assert TabularRegressor(**QUICK).fit(X[:300], shape(X[:300, 0])).score(X[300:], shape(X[300:, 0])) > 0.98


def test_a_constant_target_is_met(rng):
    assert TabularRegressor(**QUICK).fit(rng.random((30, 2)), [3.7] * 30).predict([[0, 0]]) == pytest.approx(3.7)


def test_several_targets_are_learned_together_and_saved(tmp_path):
    X, y = houses(200)
    numbers, classes = pd.DataFrame({"price": y, "tiny": X.area / 1e6}), X[["town", "garden"]]
    for kind, Y in ((TabularRegressor, numbers), (TabularClassifier, classes)):
        fastmlp.save(kind(**QUICK).fit(X, Y), tmp_path / "m")
        loaded = fastmlp.load(tmp_path / "m")
        assert loaded.target_names_ == list(Y)
        assert loaded.score(X, Y) > 0.97 if kind is TabularRegressor else (loaded.predict(X) == Y.to_numpy()).all()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_rows_without_a_target_are_counted_and_a_class_of_one_is_kept(dtype):
    X = houses(50)[0]
    y = pd.Series([None] * 3 + ["rare"] + X.town[4:].tolist(), dtype=dtype)
    fitted = TabularClassifier(**QUICK).fit(X, y)
    assert (fitted.n_rows_without_target_, fitted.classes_.tolist()) == (3, ["Ayr", "Bath", "Cork", "rare"])
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1, rtol=1e-5)


def test_sample_weights_pull_the_answer():
    y = np.arange(200) % 2
    X = np.arange(200)[:, None] // 100
    fitted = TabularClassifier(**QUICK).fit(X, y, sample_weight=1 + 8 * y)
    assert fitted.predict_proba([[0], [1]])[:, 1] == pytest.approx(0.9, abs=0.03)


def test_a_table_with_no_usable_column_is_refused():
    with pytest.raises(ValueError, match=r"no column is left to learn from.*constant"):
        TabularClassifier(**QUICK).fit(np.ones((200, 1)), np.arange(200) % 2)


def test_rare_spellings_join_the_common_one_and_common_ones_stay_apart():
    values = ["Red"] * 50 + ["RED", "red", "red"] + ["AA", "Aa", "aa"] * 20
    (found,) = Encoder.fit(table_from_frame(pd.DataFrame({"x": values})).columns).categories
    assert found.levels == ["Red", "AA", "Aa", "aa"]
    assert found.codes(table_from_frame(pd.DataFrame({"x": ["rEd", "aa", "new"]})).columns[0]).tolist() == [0, 3, 4]


@pytest.mark.parametrize("seed", range(5))
def test_bins_interpolate_and_level_off_beyond_the_data(seed):
    z = np.random.default_rng(seed).standard_t(2, (500, 1)).round(seed).astype(np.float32)
    probe = np.sort(np.vstack([z, [[-1e30], [1e30]]]), axis=0).astype(np.float32)
    np.testing.assert_allclose(fit_bins(z, [Binning("hats", 9)], 99).of(probe).sum(axis=1), 1, atol=1e-5)
    ramps = fit_bins(z, [Binning("ramps", 9)], 99)
    assert (np.diff(ramps.of(probe), axis=0) >= 0).all()
    np.testing.assert_allclose(ramps.of(z).mean(axis=0), 0, atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_the_compiled_inputs_are_those_of_the_formulas(seed):
    rng = np.random.default_rng(seed)
    quantities = int(rng.integers(1, 9))
    z = rng.standard_t(2, (200, quantities)).round(seed % 4).astype(np.float32)
    bins = fit_bins(z, [Binning("ramps", 1 + seed), Binning("hats", 5), Binning("values", 9)][seed % 3 :], 99)
    z[:2] = [[-1e30], [1e30]]
    levels = 3000 if seed % 2 else 20
    places = rng.integers(0, levels // 2, (200, 2)) + np.array([0, levels // 2])
    places[::7, 0] = -1
    flags = rng.random((200, 2)) < 0.3
    X = Encoded(np.asfortranarray(z), flags, places, z[:, :0], levels).inputs(bins)
    assert isinstance(X, np.ndarray) == (levels == 20)
    one_hots = (places[:, :, None] == np.arange(levels)).any(axis=1)
    expected = np.hstack([squashed(z), flags, bins.of(z), one_hots])
    np.testing.assert_allclose(X if levels == 20 else X.toarray(), expected, atol=1e-6)


@pytest.mark.parametrize("source", [-1, 2])
def test_bins_of_a_quantity_that_is_not_there_are_refused(source):
    bins = Bins(np.array([source]), *np.ones((6, 1), np.float32))
    with pytest.raises(ValueError, match="do not fit"):
        bins.fill(np.zeros((3, 2), np.float32), np.zeros((3, 1), np.float32))


def test_the_blend_finds_the_mix_whose_errors_cancel(rng):
    error = rng.standard_normal((100, 1))
    assert blending.shares([error, -3 * error, error**2 + 1], False, None).tolist() == [0.75, 0.25, 0]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([TabularClassifier("fast"), TabularRegressor("fast")])
def test_scikit_learns_own_checks(estimator, check):
    if "sample_weight_equivalence" in check.func.__name__:
        pytest.skip("folds and bins are made of rows, so a repeated row is not a weighted one")
    check(estimator)


def test_rows_shared_among_threads_get_the_same_answers(monkeypatch):
    X, y = houses(300)
    model = fastmlp.TabularRegressor("fast", epochs=2, random_state=0, n_jobs=3).fit(X, y)
    whole = model.predict(X)
    monkeypatch.setattr(members, "PREDICTED_AT_ONCE", 1)
    np.testing.assert_array_equal(model.predict(X), whole)
