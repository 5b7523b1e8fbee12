import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import fitted, frame

import fastmlp
from fastmlp import TabularRegressor
from fastmlp.evaluation.intervals import predict_interval


def shops(rows, seed):
    """The noise grows with the size, and is four times as large abroad."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(1, 10, rows), "where": rng.choice(["home", "abroad"], rows)})
    return X, 10 * X["size"] + X["size"] * np.where(X["where"] == "abroad", 2, 0.5) * rng.normal(size=rows)


@functools.cache
def model():
    return TabularRegressor("fast", random_state=0).fit(*shops(5000, 0))


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_their_level(level):
    X, y = shops(10_000, 1)
    low, high = model().predict_interval(X, level)
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(level, abs=0.07 * np.sqrt(level * (1 - level)))
    assert ((low <= model().predict(X)) & (model().predict(X) <= high)).all()


def test_the_width_follows_the_noise():
    X, y = shops(10_000, 1)
    low, high = model().predict_interval(X)
    parts = [pd.qcut(X["size"], 5), X["where"]]
    assert ((low <= y) & (y <= high)).groupby(parts, observed=True).mean().between(0.8, 0.97).all()
    widths = pd.Series(high - low).groupby(parts, observed=True).mean()
    assert widths.max() > 10 * widths.min()


def test_a_saved_model_gives_the_same_intervals_for_each_target(tmp_path):
    estimator, X = fitted("numeric table")
    fastmlp.save(estimator, tmp_path / "m")
    low, high = estimator.predict_interval(X)
    assert low.shape == high.shape == (len(X), 2)
    np.testing.assert_array_equal(fastmlp.load(tmp_path / "m").predict_interval(X), (low, high))


def test_a_target_that_is_never_negative_has_no_negative_bound():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1))
    low, high = TabularRegressor("fast", random_state=0).fit(X, rng.poisson(np.exp(X[:, 0] - 1))).predict_interval(X)
    assert low.min() == 0 < high.min()


def test_a_constant_target_has_no_width():
    X = np.arange(60)[:, None]
    np.testing.assert_allclose(TabularRegressor("fast", epochs=1).fit(X, [7.5] * 60).predict_interval(X), 7.5)


def test_what_cannot_be_promised_is_refused():
    X, y = shops(30, 0)
    old = fastmlp.load(Path(__file__).with_name("saved") / "TabularRegressor-1.safetensors")
    for call, message in (
        (lambda: model().predict_interval(X, 90), "such as 0.9, not 90"),
        (lambda: TabularRegressor("fast", epochs=1).fit(X, y).predict_interval(X, 0.99), "allow intervals up to"),
        (lambda: old.predict_interval(frame(3)), "train it again"),
        (lambda: predict_interval(fitted("TabularClassifier")[0].model_, frame(3)), "predicts numbers"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
