"""`MLPClassifier` and `MLPRegressor` against scikit-learn's, with the same arguments, dtype and epochs."""

import statistics
import warnings
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import neural_network
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

import fastmlp
from benchmarks.table_data import read_table, table_index
from benchmarks.timing import DATA, figure, header, lead, race, row
from fastmlp.data.pictures.sets import PictureSet

CALLS = 300


def both(kind, **settings):
    settings = {"random_state": 0, "n_iter_no_change": 10**6} | settings
    return {"scikit-learn": getattr(neural_network, kind)(**settings), "fastmlp": getattr(fastmlp, kind)(**settings)}


def compare(name, runners, unit=1e3, rounds=3):
    times = race(runners, rounds)
    row(name, *(figure(time * unit) for time in times.values()), f"{lead(times):.1f}×")
    return lead(times)


def fits(name, kind, X, y, weights=None, rounds=3, **settings):
    models = both(kind, **settings)
    return compare(name, {peer: partial(model.fit, X, y, weights) for peer, model in models.items()}, rounds=rounds)


def numeric_tables():
    """Each table as people prepare it for scikit-learn's MLP: filled in, one-hot and standardised."""
    for name, spec in table_index().items():
        X, y = read_table(spec)
        X = X.drop(columns=spec["ids"])
        X = pd.get_dummies(X.fillna(X.median(numeric_only=True)), dtype=float)
        if spec["task"] == "regression":
            yield name, "MLPRegressor", np.ascontiguousarray(scale(X)), scale(y)
        else:
            yield name, "MLPClassifier", np.ascontiguousarray(scale(X)), y.to_numpy()


def repeated(call, *arguments):
    return lambda: [call(*arguments) for _ in range(CALLS)]


def small_calls(X, y):
    header("One call, µs", "scikit-learn", "fastmlp", "Lead")
    for kind, method in (("MLPClassifier", "predict_proba"), ("MLPRegressor", "predict")):
        models = {peer: model.fit(X, y) for peer, model in both(kind, max_iter=2).items()}
        calls = {peer: repeated(getattr(model, method), X[:1]) for peer, model in models.items()}
        compare(f"{kind}.{method}, one row", calls, 1e6 / CALLS, 7)
        calls = {peer: repeated(model.partial_fit, X[:32], y[:32]) for peer, model in models.items()}
        compare(f"{kind}.partial_fit, 32 rows", calls, 1e6 / CALLS, 7)


def options(X, y):
    rng = np.random.default_rng(0)
    header("Other fits, ms", "scikit-learn", "fastmlp", "Lead")
    cases = {
        "lbfgs": {"solver": "lbfgs", "tol": 0},
        "sgd, adaptive": {"solver": "sgd", "learning_rate": "adaptive"},
        "early stopping": {"early_stopping": True},
        "tanh, 3 × 256": {"activation": "tanh", "hidden_layer_sizes": (256,) * 3, "max_iter": 5},
        "logistic, one batch": {"activation": "logistic", "batch_size": len(X)},
        "batch 1": {"batch_size": 1, "max_iter": 1},
    }
    for name, settings in cases.items():
        fits(name, "MLPClassifier", X, y, **{"max_iter": 20} | settings)
    fits("sample weights", "MLPClassifier", X, y, rng.random(len(y)), max_iter=20)
    fits("multilabel", "MLPClassifier", X, X[:, 20:30] > 0.5, max_iter=20)
    fits("data frame", "MLPClassifier", pd.DataFrame(X).add_prefix("x"), y, max_iter=20)
    fits("Poisson", "MLPRegressor", X, y, loss="poisson", max_iter=20)
    fits("lbfgs, 20 rows", "MLPRegressor", X[:20], y[:20], solver="lbfgs", tol=0, max_iter=20)
    text = scipy.sparse.random_array((4000, 50_000), density=0.002, format="csr", rng=0)
    labels = rng.integers(0, 20, 4000)
    fits("sparse, 50,000 columns", "MLPClassifier", text, labels, rounds=1, max_iter=1)
    fits("sparse, lbfgs", "MLPClassifier", text, labels, rounds=1, solver="lbfgs", hidden_layer_sizes=20, max_iter=3)
    models = {peer: model.fit(text[:400], labels[:400]) for peer, model in both("MLPClassifier", max_iter=1).items()}
    for rows in (1, 4000):
        compare(
            f"sparse, predict {rows:,}", {peer: partial(model.predict, text[:rows]) for peer, model in models.items()}
        )


def main():
    warnings.simplefilter("ignore")
    X, y = load_digits(return_X_y=True)
    header("`fit`, 20 epochs, ms", "scikit-learn", "fastmlp", "Lead")
    leads = [fits(*job, max_iter=20) for job in [("digits", "MLPClassifier", X / 16, y), *numeric_tables()]]
    images, labels = PictureSet(DATA / "mnist").read_labelled("train")
    for dtype in ("float64", "float32"):
        pixels = images.reshape(-1, 784).astype(dtype) / 255
        fits(f"MNIST, {dtype}, 3 epochs", "MLPClassifier", pixels, labels, max_iter=3)
    print(f"\nGeometric mean without MNIST: {statistics.geometric_mean(leads):.1f}× (target 5×; MNIST 3×)\n")
    small_calls(X / 16, y)
    print()
    options(X / 16, y)
