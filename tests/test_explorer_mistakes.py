"""What the Mistakes view asks of the server."""

import warnings

import numpy as np
import pandas as pd
import pytest
from explorers import (
    DESIGN,
    TARGET,
    RefusedError,
    finish,
    sales,
    serving,
    uploaded,
    visiting,
)

import fastmlp


def test_every_example_of_a_cell_can_be_reached(ask):
    review = ask("review", model="classic")
    assert np.sum(review["counts"]) == review["scores"]["test"]["rows"]
    for (truth, predicted), count in np.ndenumerate(review["counts"][:2]):
        pages = [
            ask("examples", model="classic", cell=[truth, predicted], start=start) for start in range(0, count, 60)
        ]
        found = [example for page in pages for example in page["examples"]]
        assert len({each["row"] for each in found}) == count
        assert {(each["truth"], each["predicted"]) for each in found} <= {(str(truth), str(predicted))}


def test_a_trained_table_has_each_splits_score_a_threshold_and_reasons(ask):
    frame = sales()
    data = {"key": uploaded(ask, frame.sort_values("day")), "target": TARGET, "drop": ["price"]}
    ask("build", view="train", data=data, design=DESIGN)
    finish(ask, 10)
    assert ask("open_review", model="trained")["classes"] == ["high", "low"]
    review = ask("review", model="trained", split="later", threshold=0.3)
    assert list(review["scores"]) == ["random", "later"]
    assert "by day" in review["scores"]["later"]["question"]
    positive = ["high", "low"].index(review["scores"]["later"]["positive"])
    flagged = np.array(review["counts"])[:, positive]
    assert review["flagging"]["caught"][299] == flagged[positive]
    assert review["flagging"]["false_alarms"][299] == flagged[1 - positive]
    answer = ask("what_if", model="trained", split="later", row=0, changes=[["x", "2"]])
    reasons = answer["reasons"]
    assert reasons["texts"][0].startswith("x = 2 (")
    logit = np.log(answer["shares"][positive] / answer["shares"][1 - positive])
    assert reasons["baseline"] + sum(reasons["sizes"]) + reasons["rest"] == pytest.approx(logit, abs=1e-4)


@pytest.mark.parametrize(("kind", "target"), [("TabularClassifier", TARGET), ("TabularRegressor", "price")])
def test_an_edited_row_gets_the_answer_that_the_users_model_gives(kind, target, tmp_path):
    frame = sales()
    X = frame[["x", "noise", "town", "day"]]
    model = getattr(fastmlp, kind)(preset="fast", hidden=(8,), random_state=0).fit(X, frame[target])
    fastmlp.save(model, tmp_path / "model")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    edited = X[7:8].assign(x=1.5, noise=np.nan, town="Ely", day=pd.Timestamp("2024-06-01"))
    changes = [["x", "1.5"], ["noise", ""], ["town", "Ely"], ["day", "20240601"]]
    with serving(tmp_path / "model", tmp_path / "rows.csv") as explorer, visiting(explorer) as ask:
        assert ask("catalog")["first_view"] == "mistakes"
        assert ask("importance", model="own 0")["rises"][0][0] == "x"
        values = [field["value"] for field in ask("row_form", model="own 0", row=7)["fields"]]
        assert values == [str(X.x[7]), str(X.noise[7]), X.town[7], str(X.day[7].date())]
        answer = ask("what_if", model="own 0", row=7, changes=changes)
        with warnings.catch_warnings(action="ignore"):
            expected = getattr(model, "predict_proba", model.predict)(edited)[0]
            bounds = np.ravel(model.predict_interval(edited, 0.9)) if target == "price" else None
        np.testing.assert_allclose(answer.get("shares", answer.get("number")), expected, rtol=1e-5)
        if target == "price":
            np.testing.assert_allclose([answer["interval"]["low"], answer["interval"]["high"]], bounds, rtol=1e-5)
        assert "Oban" in str(ask("what_if", model="own 0", row=7, changes=[["town", "Oban"]])["notes"])
        with pytest.raises(RefusedError, match="much"):
            ask("what_if", model="own 0", row=7, changes=[["x", "much"]])


def test_a_model_of_two_targets_says_that_these_are_its_training_rows_and_shows_what_it_drops(cli, tmp_path):
    frame = sales()
    frame.assign(tax=frame.price / 7 + frame.noise).to_csv(tmp_path / "rows.csv", index=False)
    cli("train", "rows.csv", "--target", "price", "--target", "tax", "--preset", "fast", "--epochs", 2, "-o", "model")
    with serving(tmp_path / "model", tmp_path / "rows.csv") as explorer, visiting(explorer) as ask:
        facts = ask("open_review", model="own 1")
        assert "own training data" in str(facts["notes"])
        assert facts["saved"][0]["rows"] < ask("review", model="own 1")["scores"]["test"]["rows"] == 150
        assert [ask("catalog")["sources"][-1][name] for name in ("target", "drop")] == ["price", ["tax"]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::fastmlp.model.NewDataWarning")
@pytest.mark.parametrize("kind", ["TabularClassifier", "MLPClassifier"])
def test_a_model_can_be_tried_on_rows_of_one_class(kind, tmp_path):
    frame = sales()
    X = frame[["x", "noise"]]
    settings = {"preset": "fast", "epochs": 3} if kind == "TabularClassifier" else {"max_iter": 30}
    model = getattr(fastmlp, kind)(random_state=0, **settings).fit(X, frame[TARGET])
    fastmlp.save(model, tmp_path / "model")
    high = frame[frame.x > 0]
    high.to_csv(tmp_path / "rows.csv", index=False)
    with serving(tmp_path / "model", tmp_path / "rows.csv", [TARGET]) as explorer, visiting(explorer) as ask:
        scores = ask("review", model="own 0")["scores"]["test"]
        assert scores["accuracy"] == pytest.approx(model.score(high[X.columns], high[TARGET]))
        assert [field["name"] for field in ask("row_form", model="own 0", row=0)["fields"]] == ["x", "noise"]
        assert ask("what_if", model="own 0", row=0, changes=[["x", "-3"]])["shares"][1] > 0.5
        assert ask("importance", model="own 0")["rises"]


def test_an_edit_is_read_in_the_files_own_style_and_leaves_the_other_cells_as_they_were(tmp_path):
    frame = sales().assign(day=pd.date_range("2024-01-03", periods=150))[["x", "noise", "day", "price"]]
    frame["price"] += frame.index
    frame.loc[0, "noise"] = 1.234
    X = frame.drop(columns="price")
    model = fastmlp.TabularRegressor("fast", hidden=(8,), random_state=0).fit(X, frame.price)
    fastmlp.save(model, tmp_path / "model")
    frame.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    edits = [("x", "1,125", 1.125), ("x", "0.5", 0.5), ("x", "", np.nan)]
    edits += [("day", text, pd.Timestamp("2024-04-02")) for text in ("02/04/2024", "2024-04-02")]
    with serving(tmp_path / "model", tmp_path / "rows.csv") as explorer, visiting(explorer) as ask:
        for name, text, value in edits:
            answer = ask("what_if", model="own 0", row=0, changes=[[name, text]])
            assert answer["number"] == pytest.approx(model.predict(X[:1].assign(**{name: value}))[0], rel=1e-5), text
