"""Whole commands with their start-up, against the script that a user of scikit-learn's MLP would run."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.large_data import command as measured
from benchmarks.process import python
from benchmarks.timing import header, race, row, seconds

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
    command, answers = partial(python, "-m", "fastmlp"), folder / "answers.csv"
    train = partial(command, "train", training, "--target", "kind", "--seed", 0, "--preset")
    trainers = {"script": partial(python, "-c", TRAIN, training, folder / "script")}
    predictors = {"script": partial(python, "-c", PREDICT, folder / "script", test, answers)}
    for preset in ("fast", "default"):
        trainers[preset] = partial(train, preset, "-o", folder / preset)
        predictors[preset] = partial(command, "predict", folder / preset, test, "-o", answers)
    trained, accuracies = [seconds(each) for each in trainers.values()], []
    for predict in predictors.values():
        predict()
        accuracies.append(np.mean(pd.read_csv(answers).prediction == frame.kind[rows:].to_numpy()))
    predicted = race(predictors, rounds=1).values()
    cells = [f"{time:.1f} s, {share:.1%}" for time, share in zip(trained, accuracies, strict=True)]
    row(f"{rows:,}", f"{columns:,}", f"{classes:,}", *cells, ", ".join(f"{time:.1f}" for time in predicted))


def small_prediction(folder):
    """EARLIER may name the src folder of another release, to compare with."""
    table(500, 8, 2).to_csv(folder / "small.csv", index=False)
    runners = {}
    for name, source in {
        "This version": os.environ.get("PYTHONPATH", ""),
        "EARLIER": os.environ.get("EARLIER"),
    }.items():
        if source is not None:
            command = partial(python, "-m", "fastmlp", PYTHONPATH=source)
            command("train", folder / "small.csv", "--target", "kind", "-o", folder / name)
            runners[name] = partial(command, "predict", folder / name, folder / "small.csv")
    for name, time in race(runners).items():
        print(f"{name} predicts 500 rows in {time:.2f} s")


def many_classes(folder):
    frame = table(200_000, 30, 1000)
    frame[:10_000].to_csv(folder / "some.csv", index=False)
    frame.to_csv(folder / "many.csv", index=False)
    quick = ("--preset", "fast", "--epochs", 1, "-o", folder / "many")
    python("-m", "fastmlp", "train", folder / "some.csv", "--target", "kind", *quick)
    for name in ("predict", "evaluate"):
        _, time, peak = measured(name, folder / "many", folder / "many.csv")
        print(f"`{name}` takes {time:.1f} s and {peak:.0f} MB for 200,000 rows of 1,000 classes")


def main():
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "fastmlp", "train", "digits", "-o", Path(folder) / "compiled")
        small_prediction(Path(folder))
        many_classes(Path(folder))
        print()
        trainers = ("Script", "`train --preset fast`", "`train`")
        header("Rows", "Columns", "Classes", *trainers, "Seconds to predict, in that order")
        for case in CASES:
            compare(Path(folder), *case)
