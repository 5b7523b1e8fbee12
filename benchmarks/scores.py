"""The score on random rows and the cautious one, against the score on rows that are truly new."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, header, row
from fastmlp import NewDataWarning, evaluate, fit_and_score, open_dataset
from fastmlp.workflow import scores_in_words


def daily_sales():
    days = pd.date_range("2023-01-01", periods=730)
    t = np.arange(len(days))
    sales = 200 + 0.1 * t + 60 * np.sin(2 * np.pi * t / 365.25) + 15 * (days.dayofweek >= 5)
    frame = pd.DataFrame({"date": days, "sales": sales + np.random.default_rng(0).normal(0, 3, len(t))})
    return frame[:547], frame[547:], "sales"


def airline_passengers():
    frame = pd.read_csv(DATA / "rich-tables" / "airline_passengers.csv")
    return frame[:120], frame[120:], "Passengers"


def coin_tosses():
    rng = np.random.default_rng(0)
    who = np.arange(1200).repeat(8)
    traits = rng.standard_normal((1200, 4))[who] + 0.1 * rng.standard_normal((len(who), 4))
    frame = pd.DataFrame(traits).add_prefix("x").assign(patient=who, ill=rng.integers(0, 2, 1200)[who])
    return frame[:1600], frame[1600:], "ill"


def parkinsons():
    frame = pd.read_csv(DATA / "rich-tables" / "parkinsons.csv.gz").drop(columns="motor_UPDRS")
    is_new = frame["subject#"] % 4 == 0
    return frame[~is_new], frame[is_new], "total_UPDRS"


CASES = {
    "18 months of daily sales, then 6 more": daily_sales,
    "`airline_passengers`: 10 years, then 2 more": airline_passengers,
    "200 patients × 8 visits with a coin toss for each, then 1,000 more": coin_tosses,
    "`parkinsons`: 32 patients, then 10 more": parkinsons,
}


def main():
    warnings.simplefilter("ignore", NewDataWarning)
    header("Data", "Random rows", "Later rows or new groups", "Truly new rows")
    for name, case in CASES.items():
        known, new, target = case()
        report = fit_and_score(open_dataset(known, target))
        found = [*report.tests.values(), evaluate(report.estimator, new).scores]
        row(name, *(scores_in_words(scores, ("rmse", "r2", "accuracy")) for scores in found))
