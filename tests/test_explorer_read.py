"""What the Read view asks of the server."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from explorers import (
    SEVEN,
    SEVEN_POINT_ONE,
    RefusedError,
    packed,
    photo_of,
    serving,
    unpacked,
    visiting,
)

import fastmlp
from fastmlp.explorer.catalog import SHIPPED_CLASSIC, SHIPPED_CONVOLUTIONAL
from fastmlp.insight import drawing
from fastmlp.model import load_model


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
        assert (catalog["has_own_reader"], catalog["first_view"], len(catalog["models"])) == (True, "read", 2)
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


def test_a_dash_alone_is_not_enlarged_to_the_height_of_digits(ask):
    dash = ask("read_number", strokes=[[[0.2, 0.5], [0.4, 0.5]]])
    assert len(dash["winners"]) < 15
    assert dash["labels"][max(dash["winners"])] == "-"
