"""The benchmark tables, and their fixed split."""

import json

import numpy as np
import pandas as pd

from benchmarks.timing import DATA


def table_index(folder="tables"):
    return json.loads((DATA / folder / "index.json").read_text())


def read_table(spec, folder="tables"):
    """X and y, with leaks dropped and ids left in."""
    frame = pd.read_csv(DATA / folder / spec["file"], **spec["read_csv"]).drop(columns=spec["drop"])
    return frame.drop(columns=spec["target"]), frame[spec["target"]]


def split(X, y):
    """X_train, y_train, X_test, y_test, with a quarter of the rows for the test."""
    test, train = np.split(np.random.RandomState(0).permutation(len(X)), [len(X) // 4])
    return X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]
