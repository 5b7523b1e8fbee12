"""The model and the data that a user names on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explorers import (
    SEVEN,
    sales,
    serving,
    unpacked,
    visiting,
)
from helpers import bars, write_idx_folder
from PIL import Image
from sklearn.datasets import load_digits

import fastmlp
from fastmlp.handwriting.models import SHIPPED_READER
from fastmlp.insight import datasets, drawing
from fastmlp.model import TableInputs, load_model
from fastmlp.workflow import evaluate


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


@pytest.mark.parametrize("header", [True, False])
def test_a_bare_network_is_tried_on_a_tables_other_columns(header, tmp_path):
    frame = sales()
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
    [
        (["absent"], "absent"),
        (["--target", "y"], "--data"),
        ([SHIPPED_READER, "--data", "digits"], "leave out --data"),
        (["--data", "digits", "--target", "y"], "pictures"),
    ],
)
def test_a_fault_in_the_arguments_comes_before_any_address(cli, arguments, reason):
    status, out, err = cli("explore", "--no-browser", *arguments)
    assert (bool(status), out) == (True, "")
    assert reason in err


@pytest.mark.filterwarnings("ignore::fastmlp.model.NewDataWarning")
def test_pictures_of_the_other_polarity_get_the_scores_that_evaluate_gives(tmp_path):
    pictures, labels = drawing.enlarged_digits()
    model = fastmlp.ImageClassifier(hidden=(20,), epochs=5, distortion=0, random_state=0)
    fastmlp.save(model.fit(pictures[:900], labels[:900]), tmp_path / "model")
    for number in range(900, 960):
        folder = tmp_path / "paper" / str(labels[number])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(255 - pictures[number]).save(folder / f"{number}.png")
    with serving(tmp_path / "model", tmp_path / "paper") as explorer, visiting(explorer) as ask:
        review = ask("review", model="own 0")
    accuracy = evaluate(model, tmp_path / "paper").scores["accuracy"]
    assert review["scores"]["test"]["accuracy"] == np.trace(review["counts"]) / 60 == accuracy > 0.6


def test_grouped_rows_are_predicted_once_and_get_the_margins_that_evaluate_gives(cli, tmp_path, monkeypatch):
    sales().assign(shop=[f"shop {row // 10}" for row in range(150)]).to_csv(tmp_path / "rows.csv", index=False)
    cli("train", "rows.csv", "--target", "town", "--group", "shop", "--preset", "fast", "--epochs", 2, "-o", "model")
    expected = evaluate(load_model("model"), "rows.csv").scores
    calls = []
    outputs = TableInputs.outputs
    monkeypatch.setattr(TableInputs, "outputs", lambda *given: calls.append(given) or outputs(*given))
    with serving("model", "rows.csv") as explorer, visiting(explorer) as ask:
        assert ask("review", model="own 0")["scores"]["test"]["margins"] == expected["margins"]
        ask("review", model="own 0", threshold=0.3)
        ask("examples", model="own 0", threshold=0.3)
    assert len(calls) == 1


def test_of_large_data_the_first_rows_are_tried_and_a_note_says_so(tmp_path, monkeypatch):
    frame = pd.concat([sales()] * 20)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    fastmlp.save(fastmlp.TabularRegressor("fast", epochs=1).fit(frame[["x"]], frame.price), tmp_path / "model")
    monkeypatch.setattr("fastmlp.data.tables.reading.LARGE_MEMORY", 0)
    monkeypatch.setattr("fastmlp.data.tables.reading.PIECE_MEMORY", 5e4)
    monkeypatch.setattr("fastmlp.data.tables.formats.blocks.HEAD_CHARACTERS", 100)
    with serving(tmp_path / "model", tmp_path / "rows.csv") as explorer, visiting(explorer) as ask:
        tried = ask("review", model="own 0")["scores"]["test"]["rows"]
        assert tried < len(frame)
        assert f"Only the first {tried:,} rows" in str(ask("open_review", model="own 0")["notes"])
