"""The table presets against gradient boosting at its defaults. Peers get the tables without their ids."""

import statistics
from functools import partial

import catboost
import numpy as np
import pandas as pd
from sklearn import ensemble

import fastmlp
from benchmarks.table_data import read_table, split, table_index
from benchmarks.timing import header, row, seconds

PEERS = ("CatBoost", "histogram boosting")


def model_for(name, regression, text):
    kind = "Regressor" if regression else "Classifier"
    if name == "CatBoost":
        return getattr(catboost, f"CatBoost{kind}")(
            cat_features=text, verbose=0, allow_writing_files=False, random_seed=0
        )
    if name == "histogram boosting":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0)
    return getattr(fastmlp, f"Tabular{kind}")(name, random_state=0)


def measure(name, spec):
    """RMSE or log loss on the test quarter, and the seconds of `fit`."""
    X, y = read_table(spec)
    text = [column for column in X if not pd.api.types.is_numeric_dtype(X[column]) and column not in spec["ids"]]
    if name in PEERS:
        X = X.drop(columns=spec["ids"]).fillna(dict.fromkeys(text, "missing")).astype(dict.fromkeys(text, "category"))
    X, y, X_test, y_test = split(X, y.reset_index(drop=True))
    model = model_for(name, spec["task"] == "regression", text)
    time = seconds(partial(model.fit, X, y.to_numpy()))
    return loss_of(model, spec, X_test, y_test), time


def loss_of(model, spec, X_test, y_test):
    truth = y_test.to_numpy()
    if spec["task"] == "regression":
        return np.sqrt(np.mean((model.predict(X_test) - truth) ** 2))
    of_truth = (model.predict_proba(X_test) * (truth[:, None] == np.asarray(model.classes_))).sum(axis=1)
    return -np.log(np.clip(of_truth, 1e-15, 1)).mean()


def warm_up():
    for precision in ("float32", "bfloat16"):  # compiled once for each install, and timed by `process`
        fastmlp.train(fastmlp.Network([1, 1]), [0], [0], precision=precision)


def compare(names):
    """Losses are over CatBoost's: this run's if it takes part, and otherwise those recorded with the tables."""
    warm_up()
    header("Table", "CatBoost's loss", *names)
    ratios, times = {name: [] for name in names}, dict.fromkeys(names, 0.0)
    for table, spec in table_index().items():
        results = {name: measure(name, spec) for name in names}
        reference = results.get("CatBoost", [spec["peers"]["catboost"]])[0]
        for name, (loss, time) in results.items():
            ratios[name].append(loss / reference)
            times[name] += time
        row(table, f"{reference:.5g}", *(f"{ratios[name][-1]:.3f}" for name in names))
    row("Geometric mean", "", *(f"{statistics.geometric_mean(each):.3f}" for each in ratios.values()))
    row("Ahead of CatBoost on", "", *(sum(ratio < 1 for ratio in each) for each in ratios.values()))
    row("Seconds in all", "", *(f"{time:.1f}" for time in times.values()))


def main():
    compare((*PEERS, "fast", "default"))
