"""Whole commands with their start-up, against the script that a user of scikit-learn's MLP would run."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.process import python
from benchmarks.timing import figure, header, lead, race, row, seconds

# (rows, columns, classes)
CASES = [(500, 8, 2), (200_000, 20, 3), (10_000, 30, 1000), (1000, 20_000, 2)]
INFORMATIVE, TEST_ROWS = 20, 1000
TRAIN = """
import sys, joblib, pandas
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pandas.read_csv(sys.argv[1])
y = X.pop("kind")
joblib.dump(make_pipeline(StandardScaler(), MLPClassifier(random_state=0)).fit(X, y), sys.argv[2])
"""
PREDICT = """
import sys, joblib, pandas
X = pandas.read_csv(sys.argv[2]).drop(columns="kind")
pandas.DataFrame({"prediction": joblib.load(sys.argv[1]).predict(X)}).to_csv(sys.argv[3], index=False)
"""


def table(rows, columns, classes):
    """Each class is two clouds, which differ in the first few columns."""
    rng, informative = np.random.default_rng(0), min(columns, INFORMATIVE)
    clouds, X = rng.integers(2 * classes, size=rows), rng.standard_normal((rows, columns))
    X[:, :informative] += rng.standard_normal((2 * classes, informative))[clouds]
    return pd.concat(
        [pd.DataFrame(X.round(3)).add_prefix("x"), pd.Series(clouds // 2, name="kind").map("k{}".format)], axis=1
    )


def compare(folder, rows, columns, classes):
    frame, training, test = table(rows + TEST_ROWS, columns, classes), folder / "training.csv", folder / "test.csv"
    frame[:rows].to_csv(training, index=False)
    frame[rows:].to_csv(test, index=False)
    theirs, ours, answers = folder / "theirs", folder / "ours", [folder / "theirs.csv", folder / "ours.csv"]
    command = partial(python, "-m", "fastmlp")
    trainers = {
        "scikit-learn": partial(python, "-c", TRAIN, training, theirs),
        "fastmlp": partial(command, "train", training, "--target", "kind", "--seed", 0, "-o", ours),
    }
    predictors = {
        "scikit-learn": partial(python, "-c", PREDICT, theirs, test, answers[0]),
        "fastmlp": partial(command, "predict", ours, test, "-o", answers[1]),
    }
    timed = {name: seconds(train) for name, train in trainers.items()}, race(predictors, rounds=3)
    cells = [f"{figure(times['fastmlp'])} s, {lead(times):.2f}×" for times in timed]
    right = [(pd.read_csv(each).prediction == frame.kind[rows:].to_numpy()).mean() for each in answers]
    row(f"{rows:,}", f"{columns:,}", f"{classes:,}", *cells, *(f"{share:.1%}" for share in right))


def main():
    header("Rows", "Columns", "Classes", "`train`", "`predict`", "scikit-learn's accuracy", "fastmlp's")
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "fastmlp", "train", "digits", "-o", Path(folder) / "compiled")
        for case in CASES:
            compare(Path(folder), *case)
