"""On real tables, the right columns are noticed, and the cautious score agrees with rows that are truly new."""

import json

import pandas as pd
import pytest

from fastmlp import evaluate, fit_and_score, open_dataset
from fastmlp.workflow import hold_out


def test_no_plain_table_gets_a_column_of_time_or_of_groups(data):
    for name, about in json.loads((data / "tables" / "index.json").read_text()).items():
        dealt = hold_out(open_dataset(data / "tables" / about["file"], about["target"], drop=about["drop"]))
        assert list(dealt.held) == ["random"], name
        assert not [note for note in dealt.notes if "is a sum" in note], name


def test_the_sum_in_the_bike_rentals_is_named(data):
    dealt = hold_out(open_dataset(data / "rich-tables" / "bike_day.csv", "cnt"))
    assert (dealt.time, dealt.group) == ("dteday", None)
    assert any("cnt = casual + registered." in note for note in dealt.notes)


def test_titanic_on_three_categories_scores_as_cross_validation_does(data):
    frame = pd.read_csv(data / "tables" / "titanic.csv")[["Sex", "Pclass", "Embarked", "Survived"]]
    scores = fit_and_score(open_dataset(frame, "Survived"), preset="fast").test
    assert scores["accuracy"] == pytest.approx(0.81, abs=0.04)


@pytest.mark.filterwarnings("ignore::fastmlp.NewDataWarning")  # the patients are new
def test_new_patients_with_parkinsons_fare_as_the_report_says(data):
    frame = pd.read_csv(data / "rich-tables" / "parkinsons.csv.gz").drop(columns="motor_UPDRS")
    is_new = frame["subject#"] % 4 == 0
    report = fit_and_score(open_dataset(frame[~is_new], "total_UPDRS"), preset="fast")
    new = evaluate(report.estimator, frame[is_new]).scores
    assert report.tests["random"]["r2"] > 0.9
    assert report.test["column"] == "subject#"
    assert new["rmse"] == pytest.approx(report.test["rmse"], abs=report.test["margins"]["rmse"])


def test_later_airline_passengers_fare_as_the_report_says(data):
    frame = pd.read_csv(data / "rich-tables" / "airline_passengers.csv")
    report = fit_and_score(open_dataset(frame[:120], "Passengers"))
    new = evaluate(report.estimator, frame[120:]).scores
    assert report.test["column"] == "Month"
    assert new["rmse"] == pytest.approx(report.test["rmse"], abs=1.25 * report.test["margins"]["rmse"])
    assert not [note for note in report.notes if "--drop" in note]
