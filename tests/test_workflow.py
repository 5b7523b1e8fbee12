"""`train`, `evaluate`, `predict` and `explain` as a data scientist uses them, from the shell and from Python."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_large_data import large, small_pieces  # noqa: F401

import fastmlp
from fastmlp.data.dataset import open_dataset
from fastmlp.model import NewDataWarning
from fastmlp.workflow import evaluate, fit_and_score, fits, fitting, hold_out, stored_scores

FAST = ("--preset", "fast", "-o", "m")
QUICK = ("--epochs", 2, *FAST)


def trained(cli, frame, *options):
    frame.to_csv("a.csv", index=False)
    status, out, err = cli("train", "a.csv", "--target", "y", "--json", *options)
    assert status == 0, err
    return json.loads(out), err


def patients(count, seed):
    """The label is a coin toss for each patient."""
    rng = np.random.default_rng(seed)
    who = np.arange(count).repeat(8)
    traits = rng.standard_normal((count, 4))[who] + 0.05 * rng.standard_normal((len(who), 4))
    frame = pd.DataFrame(traits).add_prefix("x")
    return frame.assign(patient=who + 1000 * seed, y=rng.choice(["ill", "well"], count)[who])


def stores(rng):
    store = np.tile(np.arange(12), 50)
    day = np.arange(50).repeat(12)
    frame = pd.DataFrame({"date": pd.Timestamp("2024") + pd.to_timedelta(day, "D"), "store": store})
    return frame.assign(area=rng.random(12)[store], y=rng.normal(0, 3, 12)[store] + np.sin(day / 4) + rng.random(600))


def test_new_patients_get_their_own_score_which_agrees_with_truly_new_ones(cli):
    report, err = trained(cli, patients(100, 0), "--drop", "patient", *FAST)
    tests = report["tests"]
    assert "patient groups the rows" in err
    assert list(tests) == ["random", "new_groups"]
    assert tests["random"]["accuracy"] > 0.85
    assert (report["test"], report["baseline"]) == (tests["new_groups"], tests["new_groups"]["baseline"])
    assert (report["test"]["column"], report["test"]["groups"]) == ("patient", 20)
    patients(300, 1).to_csv("new.csv", index=False)
    new = json.loads(cli("evaluate", "m", "new.csv", "--json")[1])
    assert abs(new["accuracy"] - report["test"]["accuracy"]) < report["test"]["margins"]["accuracy"]
    assert new["margins"]["accuracy"] > 2 * np.sqrt(1 / new["rows"])  # twice what unrelated rows would have


def test_one_fit_gives_three_scores_each_under_its_question(cli, rng):
    stores(rng).to_csv("a.csv", index=False)
    _, out, err = cli("train", "a.csv", "--target", "y", *QUICK)
    assert err.count("Training") == 2
    for words in ("where store is new?", "later rows, where store is known?", "latest rows by date", "unseen groups"):
        assert words in out
    assert out.count("±") == 7
    assert "\n".join(out.splitlines()[1:10]) in cli("inspect", "m")[1]
    assert list(json.loads(cli("inspect", "m", "--json")[1])["scores"]) == ["random", "later", "new_groups"]
    assert list(trained(cli, stores(rng), "--time", "none", "--group", "NONE", *QUICK)[0]["tests"]) == ["random"]


def test_plots_of_held_out_rows_bring_no_notes_on_new_data(cli, rng, caplog):
    towns = [*rng.choice(["Ayr", "Bath"], 100), *(f"{letter}ton" for letter in "abcdefghijklmnopqrst")]
    frame = pd.DataFrame({"town": towns, "x": rng.random(120), "y": np.equal(towns, "Ayr") + rng.random(120)})
    err = trained(cli, frame, "--plots", "plots", *QUICK)[1]
    assert "before the refit" in err
    assert "not learned" not in err + caplog.text


def test_only_named_columns_govern_the_folds(rng, monkeypatch):
    given = []
    fit = fastmlp.TabularRegressor.fit

    def spying(self, **arguments):
        given.append({"time", "groups"} & arguments.keys())
        return fit(self, **arguments)

    monkeypatch.setattr(fastmlp.TabularRegressor, "fit", spying)
    for named in ({}, {"time": "date"}, {"group": "store"}):
        fit_and_score(open_dataset(stores(rng), "y"), preset="fast", epochs=1, **named)
    assert given == [set(), set(), {"time"}, {"time"}, {"groups"}, {"groups"}]


def test_folds_score_every_row_even_of_a_class_that_one_fold_lacks(cli, rng):
    frame = pd.DataFrame({"x": rng.random(90)})
    frame["y"] = ["a rare one", *np.where(frame.x[1:] > 0.5, "high", "low")]
    report, err = trained(cli, frame, "--folds", 3, "--epochs", 40, *FAST)
    assert (report["test"]["rows"], err.count("Training")) == (90, 4)
    assert 0.8 < report["test"]["accuracy"] < 1


@pytest.mark.parametrize("option", [{"group": "half"}, {"time": "half"}, {"group": "half", "folds": 2}])
def test_a_named_column_may_have_only_two_values(option, rng):
    frame = pd.DataFrame({"half": np.arange(80) // 40, "x": rng.random(80), "y": rng.random(80)})
    report = fit_and_score(open_dataset(frame, "y"), preset="fast", epochs=1, **option)
    assert [scores["column"] for scores in report.tests.values()] == [None, "half"]


def test_the_report_names_the_weight_and_the_score_of_each_target(rng):
    frame = pd.DataFrame(rng.random((80, 4)), columns=["x", "w", "a", "b"])
    report = fit_and_score(open_dataset(frame, ["a", "b"], weight="w"), preset="fast", epochs=1)
    assert report.notes[0].startswith("w weights the rows")
    assert report.estimator.model_.table.used == ["x"]
    assert f"  b: RMSE {report.test['targets']['b']['rmse']:.4g}" in str(report)


def test_no_threshold_is_offered_for_several_targets(rng):
    frame = pd.DataFrame({"x": rng.random(80), "a": ["no", "yes"] * 40, "b": ["p", "p", "q", "q"] * 20})
    model = fit_and_score(open_dataset(frame, ["a", "b"]), preset="fast", epochs=1).estimator
    printed = str(evaluate(model, frame))
    assert (printed.count("predicted as"), "threshold" in printed) == (2, False)


def test_a_class_that_only_the_later_rows_have_is_scored_as_one(rng):
    frame = pd.DataFrame({"day": pd.date_range("2024", periods=100), "x": rng.random(100)})
    frame["y"] = [*["a", "b"] * 45, *["c"] * 10]
    later = fit_and_score(open_dataset(frame, "y"), preset="fast", epochs=1).tests["later"]
    assert [(each["class"], each["rows"]) for each in later["classes"]] == [("a", 5), ("b", 5), ("c", 10)]
    assert "thresholds" not in later


def test_a_table_of_few_categories_is_scored_on_random_rows(cli, rng):
    product, channel = rng.integers(0, [[6], [3]], (2, 900))
    frame = pd.DataFrame({"product": np.array(list("abcdef"))[product], "channel": np.array(list("xyz"))[channel]})
    frame["y"] = rng.standard_normal((6, 3))[product, channel] + 0.25 * rng.standard_normal(900)
    report, _ = trained(cli, frame, *FAST)
    assert report["test"]["r2"] > 0.85
    assert (report["test"]["rows"], report["test"]["repeated"], "unrepeated" in report["test"]) == (180, 180, False)


def test_rows_that_training_has_not_seen_get_their_own_score(cli, rng):
    frame = pd.DataFrame(rng.random((300, 3)), columns=["a", "b", "y"])
    pd.concat([frame, frame[:100]]).to_csv("a.csv", index=False)
    out = cli("train", "a.csv", "--target", "y", *QUICK)[1]
    assert "of these rows also occur in training" in out
    assert "On the other" in out
    assert "repeated" not in trained(cli, frame, *QUICK)[0]["test"]


def test_python_gets_the_scores_the_notes_and_the_file_of_the_command(cli, rng):
    printed, err = trained(cli, stores(rng), *QUICK)
    report = fit_and_score(open_dataset("a.csv", "y"), preset="fast", epochs=2, output="own")
    assert (report.tests, report.notes) == (printed["tests"], err.splitlines())
    assert Path("own").read_bytes() == Path("m").read_bytes()
    fastmlp.save(report.estimator, "again")
    assert Path("again").read_bytes() == Path("m").read_bytes()
    with pytest.warns(NewDataWarning, match="area"):
        found = evaluate(report.estimator, stores(rng).eval("area = area * 1000 + 50"))
    assert any(note.startswith("Warning") for note in found.notes)


@pytest.fixture
def learned(large, cli, monkeypatch):  # noqa: F811
    """The column x of each fit on disk."""
    large()
    monkeypatch.setattr(fits, "MIN_SAMPLED", 500)
    learned = []
    cache_rows = fits.cache_rows

    def spying(estimator, sample, pieces):
        learned.append(np.concatenate([piece.X.find("x").values for piece in pieces()]).astype(int))
        return cache_rows(estimator, sample, pieces)

    monkeypatch.setattr(fits, "cache_rows", spying)
    return learned


def test_large_data_with_noticed_columns_is_fitted_once(learned, rng):
    frame = pd.concat([stores(rng)] * 10, ignore_index=True).assign(x=range(6000))
    frame.to_csv("a.csv", index=False)
    dataset = open_dataset("a.csv", "y")
    report = fit_and_score(dataset, preset="fast", epochs=1, output="m")
    dealt = hold_out(dataset)
    assert list(map(set, learned)) == [set(frame.x) - set(dealt.held["random"].X.find("x").values)]
    samples = {name: scores.get("sample") for name, scores in stored_scores(fastmlp.load("m")).items()}
    assert samples == {"random": None, "later": len(dealt.learned), "new_groups": len(dealt.learned)}
    assert str(report).count("a sample of only") == 2


def test_large_data_that_is_not_far_larger_than_its_sample_is_scored_in_full(learned, rng):
    pd.concat([stores(rng)] * 3).assign(x=range(1800)).to_csv("a.csv", index=False)
    report = fit_and_score(open_dataset("a.csv", "y"), preset="fast", epochs=1)
    assert (report.rows, "a sample of only" in str(report)) == (1800, False)


def test_large_data_holds_out_just_the_rows_of_its_samples_splits(learned, rng):
    frame = pd.concat([stores(rng)] * 10, ignore_index=True).assign(x=range(6000))
    frame.to_csv("a.csv", index=False)
    dataset = open_dataset("a.csv", "y")
    report = fit_and_score(dataset, preset="fast", epochs=1, time="date")
    held = {name: frame.loc[rows.X.find("x").values] for name, rows in hold_out(dataset).held.items()}
    is_held = (frame.date >= held["later"].date.min()) | frame.store.isin(held["new_groups"].store)
    assert len(dataset.rows) < len(frame)
    assert set(learned[0]) == set(frame.x[~is_held]) - set(held["random"].x)
    assert (len(learned[1]), report.rows, list(report.tests)) == (6000, 6000, list(held))
    assert evaluate(report.estimator, "a.csv").scores["training_data"]


def test_a_time_limit_is_shared_among_the_fits(rng, monkeypatch):
    limits = []
    fit = fastmlp.TabularRegressor.fit

    def spying(self, **arguments):
        limits.append(self.time_limit)
        monkeypatch.setattr(fitting, "perf_counter", lambda: sum(limits))
        return fit(self, **arguments)

    monkeypatch.setattr(fitting, "perf_counter", lambda: 0)
    monkeypatch.setattr(fastmlp.TabularRegressor, "fit", spying)
    frame = pd.DataFrame(rng.random((100, 2)), columns=["x", "y"])
    report = fit_and_score(open_dataset(frame, "y"), preset="fast", epochs=1, time_limit=90)
    assert (limits, report.estimator.time_limit) == (pytest.approx([40, 50]), 90)


def test_weightless_rows_and_the_ids_beside_pixels_are_named(rng):
    frame = pd.DataFrame(rng.integers(0, 255, (40, 64))).add_prefix("pixel").assign(label=[0, 1] * 20)
    assert "Left out (an id, and no pixel): id." in open_dataset(frame.assign(id=range(40))).notes
    assert "20 rows have a weight of 0" in open_dataset(frame, "pixel0", weight="label").notes[0]


def test_evaluate_shows_the_baseline_and_knows_the_training_data(cli, rng):
    frame = pd.DataFrame({"x": rng.random(900), "kind": rng.choice(["a", "b"], 900), "y": rng.random(900)})
    trained(cli, frame[:600], *QUICK)
    frame[:600].iloc[::-1].to_parquet("own.parquet")
    frame[600:].to_csv("new.csv", index=False)
    for source in ("a.csv", "own.parquet"):
        assert "own training data" in cli("evaluate", "m", source)[2]
    _, out, err = cli("evaluate", "m", "new.csv")
    assert not err
    assert f"Always answering the mean: RMSE {np.sqrt(np.mean((frame.y[600:] - frame.y[:600].mean()) ** 2)):.4g}" in out
    assert len(fastmlp.load("m").model_.metadata["training"]["sketch"]) <= 600 / 4


def test_a_model_is_kept_if_the_test_data_turns_out_faulty(cli, rng):
    frame = pd.DataFrame(rng.random((200, 3)), columns=["a", "b", "y"])
    frame.to_csv("a.csv", index=False)
    frame.assign(a=np.nan).to_csv("b.csv", index=False)
    status, _, err = cli("train", "a.csv", "--target", "y", "--test", "b.csv", *QUICK)
    assert (status, "'a'" in err.splitlines()[-1]) == (1, True)
    assert cli("predict", "m.unscored.safetensors", "a.csv")[0] == 0


def test_rare_fraud_gets_a_table_of_thresholds_and_keeps_the_chosen_one(cli, rng):
    x = rng.standard_normal(4000)
    frame = pd.DataFrame({"x": x, "y": np.where(rng.random(4000) < np.exp(1.2 * x - 4.7), "fraud", "ok")})
    scores = trained(cli, frame, *FAST)[0]["test"]
    assert (scores["positive"], scores["suggested_threshold"] < 0.3) == ("fraud", True)
    assert scores["auc"] > 0.65

    def flagged(*options):
        table = pd.read_csv(io.StringIO(cli("predict", "m", "a.csv", "--probabilities", *options)[1]))
        return table.prediction == "fraud", table.probability_fraud

    answers, chances = flagged("--threshold", 0.04)
    assert answers.any()
    assert answers.equals(chances >= 0.04)
    out = cli("train", "a.csv", "--target", "y", "--threshold", 0.04, *FAST)[1]
    assert any(line.split()[0] == "0.04" and "in use" in line for line in out.splitlines() if line)
    assert flagged()[0].equals(answers)
    assert "threshold    0.04" in cli("inspect", "m")[1]


def test_counts_are_said_to_be_counts_and_add_up(cli, rng):
    x = rng.standard_normal(3000)
    frame = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(0.5 * x - 1.5)).clip(max=4)})
    assert "y is taken as counts" in trained(cli, frame, *FAST)[1]
    predicted = pd.read_csv(io.StringIO(cli("predict", "m", "a.csv")[1])).prediction
    assert predicted.sum() == pytest.approx(frame.y.sum(), rel=0.07)
    assert predicted.min() >= 0
    assert "counts" not in trained(cli, frame, "--task", "classification", *QUICK)[1]


@pytest.fixture
def rents(cli, rng):
    frame = pd.DataFrame({"noise": rng.random(400), "town": rng.choice(["Ayr", "Bath"], 400), "area": rng.random(400)})
    frame["y"] = 100 * frame.area + 20 * (frame.town == "Bath") + rng.standard_normal(400)
    trained(cli, frame, *FAST)
    return frame


def test_predict_adds_the_intervals_and_reasons_of_python(cli, rents):
    table = pd.read_csv(io.StringIO(cli("predict", "m", "a.csv", "--interval", 0.9, "--reasons", 2)[1]))
    assert list(table) == ["prediction", "low", "high", "reason_1", "reason_2"]
    model = fastmlp.load("m")
    np.testing.assert_allclose(table[["low", "high"]].T, model.predict_interval(rents, 0.9), rtol=1e-4, atol=1e-4)
    assert table.reason_1.str.startswith("area = ").mean() > 0.7
    assert (table.reason_1 + table.reason_2).str.contains(r"town = Bath \(\+").sum() > 0.9 * (
        rents.town == "Bath"
    ).sum()


def test_explain_ranks_the_columns_in_text_json_and_a_chart(cli, rents):
    rents.drop(columns="y").to_csv("b.csv", index=False)
    ranking = json.loads(cli("explain", "m", "b.csv", "--json")[1])["importances"]
    assert list(ranking) == ["area", "town", "noise"]
    assert (ranking["area"], ranking["town"]) == pytest.approx((25, 10), rel=0.15)
    assert [line.split()[0] for line in cli("explain", "m", "b.csv", "--plot", "c.png")[1].splitlines()[1:]] == [
        *ranking
    ]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time dat", "did you mean 'date'"),
        ("--time kind", "needs dates or numbers"),
        ("--time y", "names the target"),
        ("--group same", "two values or more"),
        ("--time date --group date", "both name"),
        ("--folds 1", "--folds"),
        ("--folds 5000", "--folds"),
        ("--folds 3 --test a.csv", "leave one out"),
        ("--threshold 0.2", "--threshold does not apply to a regression"),
        ("--target kind --threshold 0.2", "mix classes and numbers"),
        ("--conv 8", "--conv does not apply"),
        ("--size 32", "--size is for picture files"),
        ("--categorical stor", "did you mean 'store'"),
        ("--text area", "no text"),
        ("--drop y", "cannot also be dropped"),
        ("--activation rellu", "Did you mean"),
        ("--optimizer lion", "unknown optimizer"),
        ("--rate -1", "rate"),
    ],
)
def test_a_bad_option_is_refused_before_training(options, message, cli, rng):
    stores(rng).assign(kind=rng.choice(["a", "b"], 600), same=1).to_csv("a.csv", index=False)
    status, out, err = cli("train", "a.csv", "--target", "y", *options.split())
    assert (status, out, "Training" in err) == (1, "", False)
    assert message in err.splitlines()[-1]


@pytest.mark.parametrize(("classes", "threshold", "message"), [("ab", 1.5, "below 1"), ("abc", 0.2, "two classes")])
def test_a_bad_threshold_is_refused_before_training(classes, threshold, message, cli, rng):
    pd.DataFrame({"x": rng.random(60), "y": rng.choice(list(classes), 60)}).to_csv("a.csv", index=False)
    status, _, err = cli("train", "a.csv", "--target", "y", "--threshold", threshold)
    assert (status, message in err, "Training" in err) == (1, True, False)
