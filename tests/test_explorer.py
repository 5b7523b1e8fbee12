"""What each view asks of the server, with the shipped networks and with a user's own models and data."""

import base64
import io
import warnings
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explorers import (
    DESIGN,
    SEVEN,
    SEVEN_POINT_ONE,
    RefusedError,
    finish,
    last_point,
    packed,
    serving,
    unpacked,
    uploaded,
    visiting,
)
from helpers import bars, write_idx_folder
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits

import fastmlp
from fastmlp.explorer.catalog import SHIPPED_CLASSIC, SHIPPED_CONVOLUTIONAL
from fastmlp.insight import datasets, drawing
from fastmlp.model import load_model

REGRESSION = {"output": "identity", "loss": "huber"}
TARGET = 'it\'s "kind"\\'


@pytest.fixture
def frame(rng):
    x, noise = rng.normal(size=(2, 150)).round(3)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=150), "D")
    columns = {"x": x, "noise": noise, "town": rng.choice(["Ayr", "Ely"], 150), "day": days}
    return pd.DataFrame(columns | {"price": 100 + 10 * x, TARGET: np.where(x > 0, "high", "low")})


def photo_of(strokes):
    photo = Image.new("RGB", (400, 300), "ivory")
    for stroke in strokes:
        ImageDraw.Draw(photo).line((40 + 150 * np.array(stroke)).ravel().tolist(), "navy", 9)
    content = io.BytesIO()
    photo.save(content, "jpeg")
    return content.getvalue()


def download(ask, path, view="train"):
    path.write_bytes(base64.b64decode(ask("takeaway", view=view, with_file=True)["file"]))
    return path


@pytest.mark.parametrize("model", ["classic", "convolutional"])
@pytest.mark.parametrize("corner", [(0, 0), (0.85, 0), (0, 0.85), (0.85, 0.85)])
def test_a_seven_drawn_small_in_a_corner_is_a_seven(ask, model, corner):
    """3Blue1Brown.com 169."""
    strokes = (0.15 * np.array(SEVEN) + corner).tolist()
    assert ask("read", model=model, layer=1, neuron=0, strokes=strokes)["answer"] == 7


def test_a_reading_holds_the_networks_own_numbers(ask):
    net = load_model(SHIPPED_CLASSIC).network
    reading = ask("read", model="classic", layer=1, neuron=4, sample=3)
    pixels = unpacked(reading["picture"]).ravel()
    assert net.n_parameters == 13_002
    assert reading["outputs"] == pytest.approx(net(pixels).tolist(), abs=1e-5)
    assert reading["neuron"]["total"] == pytest.approx(net.weights[0][4] @ pixels / 255, abs=1e-4)
    assert np.corrcoef(unpacked(reading["neuron"]["weights"]).ravel(), net.weights[0][4])[0, 1] > 0.98


def test_an_outputs_favourites_are_pictures_of_its_digit(ask):
    rows = [each["row"] for each in ask("favourites", model="classic", layer=3, neuron=6)["pictures"]]
    truths = [ask("read", model="classic", layer=3, neuron=6, sample=row)["truth"] for row in rows]
    assert truths.count("6") > 0.8 * len(truths)


@pytest.mark.parametrize("layer", [1, 2, 3])
def test_a_filters_favourite_patch_is_where_reading_that_picture_finds_it_most_active(ask, layer):
    best = ask("favourites", model="convolutional", layer=layer, neuron=2)["pictures"][0]
    reading = ask("read", model="convolutional", layer=layer, neuron=2, sample=best["row"])
    unit = reading["neuron"]
    maps = load_model(SHIPPED_CONVOLUTIONAL).network.activations(unpacked(reading["picture"]))[layer]
    assert unit["position"] == best["position"]
    assert unit["activation"] == pytest.approx(best["activation"]) == pytest.approx(maps[..., 2].max())
    assert unit["activation"] == pytest.approx(unit["total"] + unit["bias"], abs=1e-4)
    field = ask("open_reader", model="convolutional")["layers"][layer]["field"]
    assert best["picture"]["shape"] == field["size"] + [1] * (len(best["picture"]["shape"]) - 2)


def test_a_whole_number_is_read_column_by_column(ask):
    reading = ask("read_number", strokes=SEVEN_POINT_ONE)
    signs = [reading["labels"][winner] for winner, _ in groupby(reading["winners"])]
    assert "".join(signs) == reading["text"] == "7.1"
    np.testing.assert_allclose(unpacked(reading["probabilities"]).sum(axis=0), 1, atol=0.1)


def test_a_users_reader_of_lines_takes_the_shipped_ones_place():
    with serving(Path(fastmlp.__file__).parent / "handwriting" / "reader.safetensors") as own, visiting(own) as ask:
        catalog = ask("catalog")
        assert (catalog["line_reader"], catalog["first_view"], len(catalog["models"])) == ("Your reader", "read", 2)
        assert ask("read_number", strokes=SEVEN)["text"] == "7"


def test_a_photo_is_read_and_another_file_is_named_and_changes_nothing(ask):
    ask("open_photo", model="classic", **packed("seven.jpg", photo_of(SEVEN)))
    with pytest.raises(RefusedError, match=r"notes\.txt"):
        ask("open_photo", model="classic", **packed("notes.txt", b"no picture"))
    for model in ("classic", "convolutional"):
        assert ask("read", model=model, layer=1, neuron=0, photo=True)["answer"] == 7


def test_a_model_of_a_few_digits_reads_a_photo_as_the_command_does(tmp_path):
    pictures, labels = drawing.enlarged_digits()
    rows = np.isin(labels, [0, 3, 7])
    model = fastmlp.ImageClassifier(hidden=(20,), epochs=10, distortion=0, random_state=0)
    fastmlp.save(model.fit(pictures[rows], labels[rows]), tmp_path / "model")
    (tmp_path / "seven.jpg").write_bytes(photo_of(SEVEN))
    with serving(tmp_path / "model") as explorer, visiting(explorer) as ask:
        ask("open_photo", model="own 0", **packed("seven.jpg", photo_of(SEVEN)))
        answer = ask("read", model="own 0", layer=1, neuron=0, photo=True)["answer"]
        assert str(model.classes_[answer]) == fastmlp.read(tmp_path / "seven.jpg", tmp_path / "model").text == "7"
        assert ask("review", model="own 0")["scores"]["test"]["accuracy"] > 0.95


@pytest.mark.parametrize("extra_steps", [0, 2])
@pytest.mark.parametrize(
    ("data", "design"),
    [
        ({"key": "digits"}, {"optimizer": "nesterov", "output": "sigmoid", "loss": "quadratic"}),
        ({"key": "digits"}, {"conv": [3, 4], "hidden": [], "batch_size": 500}),
        ({"key": "hills", "noise": 0.1}, REGRESSION),
        ({"key": "highams"}, {"init": 0.5, "batch_size": 1, "seed": 4}),
        ({"key": "placed", "placed": [[0, 0, 0], [0.5, 0.5, 2]]}, {"hidden": []}),
        ({"target": TARGET}, {"optimizer": "adamw"}),
        ({"target": "price", "drop": ["noise"]}, REGRESSION),
        ({"target": "price", "plane": ["x", "noise"]}, REGRESSION),
    ],
)
def test_the_copied_python_gives_the_downloaded_model(ask, data, design, extra_steps, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "target" in data:
        frame.to_csv("o'brien; a.csv", index=False)
        data = data | {"key": uploaded(ask, frame, "o'brien; a.csv")}
    ask("build", view="train", data=data, design=DESIGN | design)
    ask("step", view="train")
    finish(ask, 3)
    for _ in range(extra_steps):
        ask("step", view="train")
    download(ask, tmp_path / "downloaded")
    exec(ask("takeaway", view="train", with_file=False)["python"], {})
    assert Path("downloaded").read_bytes() == Path("model.safetensors").read_bytes()
    assert fastmlp.load("downloaded")


def test_downloaded_models_of_the_digits_and_of_points_work_in_predict(ask, cli, tmp_path):
    ask("build", view="train", data={"key": "digits"}, design=DESIGN)
    finish(ask, 5)
    status, out, _ = cli("predict", download(ask, tmp_path / "digits.model"), "digits")
    assert (status, set(out.split()[1:]) <= set("0123456789")) == (0, True)
    ask("build", view="plane", data={"key": "placed", "placed": [[-1, 0, 0], [1, 0, 2]]}, design=DESIGN)
    finish(ask, 100, "plane")
    (tmp_path / "points.csv").write_text("x2,x1\n0,0.9\n0,-0.9\n")
    status, out, _ = cli("predict", download(ask, tmp_path / "points.model", "plane"), "points.csv")
    assert (status, out.split()[1:]) == (0, ["2", "0"])


def test_an_upload_that_can_be_read_in_two_ways_asks_which(ask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("day,y\n" + "".join(f"0{n % 9 + 1}/02/2024,{n}.5\n" for n in range(30)))
    file = packed("a.csv", Path("a.csv").read_bytes())
    with pytest.raises(RefusedError) as refusal:
        ask("upload", **file)
    assert "--" not in str(refusal.value)
    key = ask("upload", **file, options=refusal.value.choices["day first"])["key"]
    ask("build", view="train", data={"key": key, "target": "y"}, design=DESIGN | REGRESSION)
    names = {}
    exec(ask("takeaway", view="train", with_file=False)["python"], names)
    assert np.ptp(names["data"].learned.X.columns[0].values) <= 8


def test_nothing_replaces_a_trained_network_but_a_valid_one_and_that_can_be_undone(ask, tmp_path):
    choice = {"view": "train", "data": {"key": "digits"}}
    ask("build", **choice, design=DESIGN)
    finish(ask, 2)
    trained = download(ask, tmp_path / "model").read_bytes()
    with pytest.raises(RefusedError, match="batch size"):
        ask("build", **choice, design=DESIGN | {"batch_size": 0})
    with pytest.raises(RefusedError, match=r"letter\.txt"):
        ask("upload", **packed("letter.txt", b"Dear Ann\nThank you for the book\nIt was good\nYours\nBob\n"))
    assert ask("build", **choice, design=DESIGN)["frame"]["steps"] == 58
    assert ask("build", **choice, design=DESIGN | {"seed": 1})["replaced"] == 58
    ask("step", view="train")
    assert ask("build", **choice, design=DESIGN, fresh=True)["frame"]["steps"] == 0
    assert [ask("undo", view="train")["frame"]["steps"] for _ in range(4)] == [1, 58, 1, 58]
    assert download(ask, tmp_path / "model").read_bytes() == trained


def test_the_notes_on_a_table_are_the_commands(ask, cli, frame, tmp_path):
    frame = frame.assign(price=frame.price.where(frame.index > 2)).drop(columns=TARGET)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    notes = ask("describe", data={"key": uploaded(ask, frame), "target": "price"})["notes"]
    _, _, err = cli("train", "rows.csv", "--target", "price", "--preset", "fast", "--epochs", 1, "-o", "model")
    assert "3 rows have no target" in str(notes)
    assert "nearly determined" in str(notes)
    assert all(note in " ".join(err.split()) for note in notes)


def test_free_text_is_named_as_left_out(ask, frame, rng):
    words = ["late", "again", "very", "kind", "staff", "cold", "food", "fine", "view", "slow"]
    frame["remarks"] = [" ".join(rng.choice(words, 8)) for _ in frame.index]
    notes = ask("describe", data={"key": uploaded(ask, frame), "target": "price"})["notes"]
    assert notes[-1].endswith("Left out here: remarks.")


def test_a_plane_of_few_values_holds_out_a_fifth_and_counts_the_rows_that_it_cannot_place(ask, rng):
    a, b = rng.poisson(0.4, (2, 500)).astype(float)
    a[:10] = np.nan
    frame = pd.DataFrame({"species": rng.choice(["u", "v"], 500), "a": a, "b": b})
    key = uploaded(ask, frame)
    first = ask("catalog")["sources"][-1]["plane"]
    assert (first["target"], sorted(first["plane"])) == ("species", ["a", "b"])
    facts = ask("describe", data={"key": key, **first})
    assert facts["rows"] + facts["held"] == 490
    assert 90 <= facts["held"] <= 100
    assert "10 rows lack" in facts["notes"][-1]


def test_every_point_lies_on_the_plane(ask):
    facts = ask("describe", data={"key": "circle", "noise": 0.3})
    assert 1 < np.abs(np.vstack(list(facts["points"].values()))[:, :2]).max() < facts["extent"][1]


def test_a_run_that_is_over_at_once_still_has_curves(ask):
    ask("build", view="plane", data={"key": "xor"}, design=DESIGN)
    curve = [point for frame in finish(ask, 100, "plane") for point in frame["curve"]]
    assert curve[-1]["epochs"] == 100
    assert curve[-1]["validation"]["score"] > 0.9
    assert len(curve) >= 10


def test_fewer_epochs_than_a_paused_run_has_had_start_a_new_run(ask):
    ask("build", view="plane", data={"key": "xor"}, design=DESIGN | {"batch_size": 320})
    for _ in range(4):
        ask("run", view="plane", pace="slow", epochs=100)
        steps = ask("step", view="plane")["steps"]
    assert finish(ask, 2, "plane")[-1]["steps"] == steps + 2


def test_a_slower_pace_takes_hold_in_the_middle_of_a_run(ask):
    ask("build", view="train", data={"key": "digits"}, design=DESIGN)
    ask("run", view="train", pace="full", epochs=10**6)
    slowed = ask("run", view="train", pace="slow", epochs=10**6)["steps"]
    assert ask("pause", view="train")["steps"] - slowed <= 1
    assert ask("run", view="train", pace="slow", epochs=10**6)["steps"] - slowed <= 2


def test_the_highams_network_learns_their_ten_points(ask):
    design = {"hidden": [2, 3], "activation": "sigmoid", "output": "sigmoid", "loss": "quadratic", "init": 0.5}
    design |= {"optimizer": "sgd", "rate": 0.025, "batch_size": 1}
    assert ask("build", view="plane", data={"key": "highams"}, design=design)["parameters"] == 23
    last = finish(ask, 100_000, "plane")[-1]
    assert last_point(ask, "plane")["training"]["score"] == 1
    assert last_point(ask, "plane")["training"]["cost"] < 1e-3
    assert [len(layer) for layer in last["neurons"]] == [2, 2, 3, 2]


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("hills", {"output": "identity", "loss": "quadratic", "rate": 50}),
        ("large digits", {"hidden": [16, 16], "rate": 10}),
        ("digits", {"hidden": [16, 16], "rate": 3}),
    ],
)
def test_a_rate_that_is_too_high_is_named_with_one_that_works(ask, key, change):
    design = DESIGN | {"hidden": [12], "activation": "relu", "optimizer": "sgd"} | change
    first_cost = ask("build", view="train", data={"key": key}, design=design)["frame"]["curve"][0]["training"]["cost"]
    trouble = finish(ask, 10)[-1]["trouble"]
    assert f"a rate of {design['rate']} is too high" in trouble["message"]
    if trouble.get("is_failure"):
        with pytest.raises(RefusedError, match="blew up"):
            ask("takeaway", view="train", with_file=True)
    ask("build", view="train", data={"key": key}, design=design | {"rate": trouble["rate"]})
    assert finish(ask, 40)[-1]["trouble"] is None
    assert last_point(ask)["training"]["cost"] < 0.6 * first_cost


def test_a_descent_ends_where_the_same_training_does(ask):
    result = ask("descend", data={"key": "circle"}, design=DESIGN, epochs=20)
    ask("build", view="plane", data={"key": "circle"}, design=DESIGN)
    finish(ask, 20, "plane")
    assert result["costs"][-1] == pytest.approx(last_point(ask, "plane")["training"]["cost"], rel=1e-5)
    np.testing.assert_allclose([*result["path"][0], result["path"][-1][1]], 0, atol=1e-6)


@pytest.mark.parametrize("rate", [1.5, 1000])
def test_a_descent_that_diverges_has_its_path_up_to_the_blow_up(ask, rate):
    design = DESIGN | {"output": "identity", "loss": "quadratic", "optimizer": "sgd", "rate": rate}
    result = ask("descend", data={"key": "slope"}, design=design, epochs=5000)
    assert result["blew_up"]
    assert max(result["costs"][:-1]) < 100 * max(1, result["costs"][0]) < result["costs"][-1]
    assert result["steps"] == list(range(len(result["path"])))


@pytest.mark.parametrize("change", [{"optimizer": "sgd", "batch_size": 1}, {"output": "sigmoid", "batch_size": 4}])
def test_a_walk_shows_the_step_that_is_then_taken(ask, change, tmp_path):
    ask("build", view="step", data={"key": "highams"}, design=DESIGN | change)
    for _ in range(4):
        ask("step", view="step")
    walks = [ask("walk", row=row) for row in range(change["batch_size"])]
    nudged = ask("nudge", weight={"layer": 1, "neuron": 3, "input": 1}, by=1e-3)
    assert ask("step", view="step")["steps"] == 5
    net = load_model(download(ask, tmp_path / "model", "step")).network
    for number, layer in enumerate(walks[0]["layers"][1:]):
        np.testing.assert_array_equal(layer["updated"], np.column_stack([net.weights[number], net.biases[number]]))
        by_row = [walk["row"]["gradients"][number] for walk in walks]
        np.testing.assert_allclose(np.mean(by_row, axis=0), layer["gradient"], atol=1e-6)
    assert nudged["slope"] == pytest.approx(walks[0]["layers"][1]["gradient"][3][1], rel=1e-4)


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


def test_a_trained_table_has_each_splits_score_a_threshold_and_reasons(ask, frame):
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
def test_an_edited_row_gets_the_answer_that_the_users_model_gives(kind, target, frame, tmp_path):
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


def test_a_model_of_two_targets_says_that_these_are_its_training_rows_and_shows_what_it_drops(cli, frame, tmp_path):
    frame.assign(tax=frame.price / 7 + frame.noise).to_csv(tmp_path / "rows.csv", index=False)
    cli("train", "rows.csv", "--target", "price", "--target", "tax", "--preset", "fast", "--epochs", 2, "-o", "model")
    with serving(tmp_path / "model", tmp_path / "rows.csv") as explorer, visiting(explorer) as ask:
        facts = ask("open_review", model="own 1")
        assert "own training data" in str(facts["notes"])
        assert facts["saved"][0]["rows"] < ask("review", model="own 1")["scores"]["test"]["rows"] == 150
        assert [ask("catalog")["sources"][-1][name] for name in ("target", "drop")] == ["price", ["tax"]]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("saved").glob("*.safetensors")), ids=lambda path: path.stem
)
def test_every_kind_of_saved_model_opens(path):
    with serving(path) as explorer, visiting(explorer) as ask:
        (own,) = (each for each in ask("catalog")["models"] if each["key"] == "own 0")
        assert ("read" in own["views"]) == path.stem.startswith("Image")
        assert not ask("open_review", model="own 0")["notes"]
        if "read" in own["views"]:
            assert sum(ask("read", model="own 0", layer=1, neuron=0, strokes=SEVEN)["outputs"]) > 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::fastmlp.model.NewDataWarning")
@pytest.mark.parametrize("kind", ["TabularClassifier", "MLPClassifier"])
def test_a_model_can_be_tried_on_rows_of_one_class(kind, frame, tmp_path):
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


@pytest.mark.parametrize("header", [True, False])
def test_a_bare_network_is_tried_on_a_tables_other_columns(header, frame, tmp_path):
    net = fastmlp.Network([2, 1])
    net.weights = [[[10, 0]]]
    net.biases = [[100]]
    fastmlp.save(net, tmp_path / "model")
    frame[["price", "x", "noise"]].to_csv(tmp_path / "rows.csv", index=False, header=header)
    target, x = ("price", "x") if header else ("1", "2")
    with serving(tmp_path / "model", tmp_path / "rows.csv", [target]) as explorer, visiting(explorer) as ask:
        assert ask("review", model="own 0")["scores"]["test"]["rmse"] < 1e-4
        assert ask("what_if", model="own 0", row=0, changes=[[x, "3"]])["number"] == 130


def test_a_users_picture_model_is_shown_on_its_test_pictures(tmp_path):
    model = fastmlp.ImageClassifier(hidden=(6,), epochs=20, distortion=0, random_state=0).fit(*bars(90))
    fastmlp.save(model, tmp_path / "model")
    with serving(tmp_path / "model", write_idx_folder(tmp_path / "bars")) as explorer, visiting(explorer) as ask:
        assert ask("review", model="own 0")["scores"]["test"]["accuracy"] == model.score(*bars(30, seed=1))
        assert ask("read", model="own 0", layer=1, neuron=0, strokes=SEVEN)["picture"]["shape"] == [6, 6]
        assert ask("describe", data={"key": "own"})["held"] == 30


def test_a_model_of_the_small_digits_is_tried_on_them_as_they_are(tmp_path):
    digits = load_digits()
    model = fastmlp.ImageClassifier(hidden=(20,), epochs=20, distortion=0, random_state=0).fit(
        digits.images, digits.target
    )
    fastmlp.save(model, tmp_path / "model")
    with serving(tmp_path / "model") as explorer, visiting(explorer) as ask:
        assert ask("review", model="own 0")["scores"]["test"]["accuracy"] == model.score(digits.images, digits.target)


def test_a_bare_network_of_digits_gets_pixels_on_the_scale_that_it_learned(tmp_path):
    net = fastmlp.Network([784, 20, 10], "relu", loss="cross_entropy", seed=0)
    data = datasets.large_digits()
    fastmlp.train(net, data.X / 255, data.Y, optimizer=fastmlp.Adam(0.01), epochs=5)
    fastmlp.save(net, tmp_path / "model")
    with serving(tmp_path / "model") as explorer, visiting(explorer) as ask:
        reading = ask("read", model="own 0", layer=1, neuron=0, sample=5)
        assert reading["outputs"] == pytest.approx(net(unpacked(reading["picture"]).ravel()).tolist(), abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["absent"], "absent"), (["--target", "y"], "--data"), (["--data", "digits", "--target", "y"], "pictures")],
)
def test_a_fault_in_the_arguments_comes_before_any_address(cli, arguments, reason):
    status, out, err = cli("explore", "--no-browser", *arguments)
    assert (bool(status), out) == (True, "")
    assert reason in err
