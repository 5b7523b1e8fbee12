"""How often 90% intervals hold the truth, and the time of explanations against CatBoost's SHAP values."""

import json
from functools import partial

import catboost
import numpy as np
import pandas as pd

import fastmlp
from benchmarks.table_data import read_table, split, table_index
from benchmarks.timing import DATA, header, row, seconds

# Tables of no index, each with its target and the columns that give that away.
OTHER_TABLES = {
    "bike_day.csv": ("cnt", ["casual", "registered"]),
    "parkinsons.csv.gz": ("total_UPDRS", ["motor_UPDRS"]),
}


def regression_tables():
    for name, spec in table_index().items():
        if spec["task"] == "regression":
            yield name, *read_table(spec)
    for name, spec in json.loads((DATA / "rich-tables" / "index.json").read_text()).items():
        if spec["task"] == "regression":
            frame = pd.read_csv(DATA / "rich-tables" / spec["file"]).drop(columns=spec.get("drop", []))
            frame = frame.dropna(subset=spec["target"])
            yield name, frame.drop(columns=spec["target"]), frame[spec["target"]]
    for file, (target, leaks) in OTHER_TABLES.items():
        frame = pd.read_csv(DATA / "rich-tables" / file).drop(columns=leaks)
        yield file.split(".")[0], frame.drop(columns=target), frame[target]


def coverage(preset="default"):
    header("Table", "Test rows", "Covered", "In the worst fifth of the predictions")
    for name, X, y in regression_tables():
        X, y, X_test, y_test = split(X, y)
        model = fastmlp.TabularRegressor(preset, random_state=0).fit(X, y)
        low, high = model.predict_interval(X_test, 0.9)
        covered = ((low <= y_test) & (y_test <= high)).to_numpy()
        fifths = np.array_split(covered[np.argsort(model.predict(X_test))], 5)
        row(name, len(covered), f"{covered.mean():.1%}", f"{min(map(np.mean, fifths)):.1%}")


def explanation_time():
    X, y = read_table(table_index()["adult"])
    text = [column for column in X if not pd.api.types.is_numeric_dtype(X[column])]
    X = X.fillna(dict.fromkeys(text, "missing"))
    ours = fastmlp.TabularClassifier(random_state=0).fit(X, y)
    peer = catboost.CatBoostClassifier(cat_features=text, verbose=0, allow_writing_files=False, random_seed=0).fit(X, y)
    pool = catboost.Pool(X[:10_000], cat_features=text)
    calls = partial(ours.explain, X[:10_000]), partial(peer.get_feature_importance, pool, type="ShapValues")
    times = [min(seconds(call) for _ in range(3)) for call in calls]
    header("Explaining 10,000 rows of adult", "CatBoost's SHAP values", "Ratio")
    row(*(f"{time:.2f} s" for time in times), f"{times[0] / times[1]:.2f}")


def main():
    coverage()
    explanation_time()
