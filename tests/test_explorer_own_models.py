"""The model and the data that a user names on the command line."""

from pathlib import Path

import pytest
from explorers import (
    SEVEN,
    sales,
    serving,
    unpacked,
    visiting,
)
from helpers import bars, write_idx_folder
from sklearn.datasets import load_digits

import fastmlp
from fastmlp.insight import datasets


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
    [(["absent"], "absent"), (["--target", "y"], "--data"), (["--data", "digits", "--target", "y"], "pictures")],
)
def test_a_fault_in_the_arguments_comes_before_any_address(cli, arguments, reason):
    status, out, err = cli("explore", "--no-browser", *arguments)
    assert (bool(status), out) == (True, "")
    assert reason in err
