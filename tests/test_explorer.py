"""What each view asks of the server, with the shipped networks and with a user's own models and data."""

import base64
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explorers import DESIGN, SEVEN, RefusedError, packed, serving, unpacked, visiting
from helpers import bars, write_idx_folder
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits

import fastmlp
from fastmlp.cli.exploring import stock
from fastmlp.data.tables import ReadOptions
from fastmlp.explorer.choices import choose
from fastmlp.explorer.shelf import SHIPPED_CLASSIC
from fastmlp.insight import datasets
from fastmlp.insight.models import network_of

REGRESSION = {"output": "identity", "loss": "huber"}
TARGET = 'it\'s "kind"\\'


@pytest.fixture
def frame(rng):
    x, noise = rng.normal(size=(2, 150)).round(3)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=150), "D")
    columns = {"x": x, "noise": noise, "town": rng.choice(["Ayr", "Ely"], 150), "day": days}
    return pd.DataFrame(columns | {"price": 100 + 10 * x, TARGET: np.where(x > 0, "high", "low")})


def finish(ask, epochs, bench="train"):
    frames = [ask("run", bench=bench, pace="full", epochs=epochs)]
    while not frames[-1].get("finished") and "failure" not in frames[-1]:
        frames.append(ask("run", bench=bench, pace="full", epochs=epochs))
    return frames


@pytest.mark.parametrize("model", ["classic", "reader"])
@pytest.mark.parametrize("corner", [(0, 0), (0.85, 0), (0, 0.85), (0.85, 0.85)])
def test_a_seven_drawn_small_in_a_corner_is_a_seven(ask, model, corner):
    """3Blue1Brown.com 169."""
    strokes = (0.15 * np.array(SEVEN) + corner).tolist()
    assert ask("read", model=model, layer=1, neuron=0, strokes=strokes)["answer"] == 7


def test_a_reading_holds_the_networks_own_numbers(ask):
    net, reading = fastmlp.load(SHIPPED_CLASSIC).network_, ask("read", model="classic", layer=1, neuron=4, sample=3)
    pixels = unpacked(reading["picture"]).ravel()
    assert net.n_parameters == 13_002
    assert reading["outputs"] == pytest.approx(net(pixels).tolist(), abs=1e-5)
    assert reading["neuron"]["z"] == pytest.approx(net.weights[0][4] @ pixels / 255 + net.biases[0][4], abs=1e-4)
    assert np.corrcoef(unpacked(reading["neuron"]["weights"]).ravel(), net.weights[0][4])[0, 1] > 0.98


def test_an_outputs_favourites_are_pictures_of_its_digit(ask):
    rows = [each["row"] for each in ask("favourites", model="classic", layer=3, neuron=6)["pictures"]]
    truths = [ask("read", model="classic", layer=3, neuron=6, sample=row)["truth"] for row in rows]
    assert truths.count("6") > 0.8 * len(truths)


def test_a_photo_is_read_and_another_file_is_named(ask):
    photo = Image.new("RGB", (400, 300), "ivory")
    ImageDraw.Draw(photo).line((40 + 150 * np.array(SEVEN)).ravel().tolist(), "navy", 9)
    photo.save(content := io.BytesIO(), "jpeg")
    ask("open_photo", model="classic", **packed("seven.jpg", content.getvalue()))
    assert ask("read", model="classic", layer=1, neuron=0, photo=True)["answer"] == 7
    with pytest.raises(RefusedError, match=r"notes\.txt"):
        ask("open_photo", model="classic", **packed("notes.txt", b"no picture"))


@pytest.mark.parametrize("extra_steps", [0, 2])
@pytest.mark.parametrize(
    ("data", "design"),
    [
        ({"key": "digits"}, {"optimizer": "nesterov", "output": "sigmoid", "loss": "quadratic"}),
        ({"key": "hills", "noise": 0.1}, REGRESSION),
        ({"key": "highams"}, {"init": 0.5, "batch_size": 1, "seed": 4}),
        ({"key": "placed", "placed": [[0, 0, 0], [0.5, 0.5, 2]]}, {"hidden": []}),
        ({"key": "upload 0", "target": TARGET}, {"optimizer": "adamw"}),
        ({"key": "upload 0", "target": "price", "drop": ["noise"]}, REGRESSION),
        ({"key": "upload 0", "target": "price", "plane": ["x", "noise"]}, REGRESSION),
    ],
)
def test_the_copied_python_gives_the_downloaded_model(ask, data, design, extra_steps, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "target" in data:
        frame.to_csv(name := "o'brien; a.csv", index=False)
        ask("upload", **packed(name, Path(name).read_bytes()))
    ask("build", bench="train", data=data, design=DESIGN | design)
    ask("step", bench="train")
    finish(ask, 3)
    for _ in range(extra_steps):
        ask("step", bench="train")
    taken = ask("takeaway", bench="train", with_file=True)
    Path("downloaded").write_bytes(base64.b64decode(taken["file"]))
    exec(taken["python"], {})
    downloaded, repeated = map(fastmlp.load, ("downloaded", "model.safetensors"))
    assert type(downloaded) is type(repeated)
    np.testing.assert_array_equal(network_of(downloaded).parameters, network_of(repeated).parameters)


def test_a_table_that_needs_options_is_named_on_the_command_line(ask, tmp_path):
    (path := tmp_path / "a.csv").write_text("day,y\n" + "".join(f"0{n % 9 + 1}/02/2024,{n}\n" for n in range(30)))
    with pytest.raises(RefusedError, match=r"--dates dmy.* fastmlp explore --data"):
        ask("upload", **packed("a.csv", path.read_bytes()))
    chosen, names = choose(stock(None, str(path), [], ReadOptions(dates="dmy")).sources, "own", target="y"), {}
    exec(chosen.python, names)
    np.testing.assert_array_equal(names["data"].X, chosen.data.X)
    assert np.ptp(names["data"].learned.X.columns[0].values) == 8


def test_a_run_that_is_over_at_once_still_has_curves(ask):
    ask("build", bench="plane", data={"key": "xor"}, design=DESIGN)
    frames = finish(ask, 100, "plane")
    assert frames[-1]["epochs"] == 100
    assert frames[-1]["validation"]["score"] > 0.9
    assert len({point["epochs"] for frame in frames for point in [frame, *frame["passed"]]}) >= 10


def test_a_slower_pace_takes_hold_in_the_middle_of_a_run(ask):
    ask("build", bench="train", data={"key": "digits"}, design=DESIGN)
    ask("run", bench="train", pace="full", epochs=10**6)
    slowed = ask("run", bench="train", pace="slow", epochs=10**6)["steps"]
    assert ask("pause", bench="train")["steps"] - slowed <= 1
    assert ask("run", bench="train", pace="slow", epochs=10**6)["steps"] - slowed <= 2


def test_the_highams_network_learns_their_ten_points(ask):
    design = {"hidden": [2, 3], "activation": "sigmoid", "output": "sigmoid", "loss": "quadratic", "init": 0.5}
    design |= {"optimizer": "sgd", "rate": 0.025, "batch_size": 1}
    assert ask("build", bench="plane", data={"key": "highams"}, design=design)["parameters"] == 23
    last = finish(ask, 100_000, "plane")[-1]
    assert last["training"]["score"] == 1
    assert last["training"]["cost"] < 1e-3
    assert [len(layer) for layer in last["neurons"]] == [2, 2, 3, 2]


def test_a_diverged_network_says_so_and_is_not_handed_out(ask):
    design = DESIGN | {"activation": "relu", "output": "identity", "loss": "quadratic", "optimizer": "sgd", "rate": 50}
    ask("build", bench="plane", data={"key": "hills"}, design=design)
    assert "diverged" in finish(ask, 50, "plane")[-1]["failure"]
    with pytest.raises(RefusedError, match="diverged"):
        ask("takeaway", bench="plane", with_file=True)


def test_a_descent_ends_where_the_same_training_does(ask):
    result = ask("descend", data={"key": "circle"}, design=DESIGN, epochs=20)
    ask("build", bench="plane", data={"key": "circle"}, design=DESIGN)
    assert result["costs"][-1] == pytest.approx(finish(ask, 20, "plane")[-1]["training"]["cost"], rel=1e-5)
    np.testing.assert_allclose([*result["path"][0], result["path"][-1][1]], 0, atol=1e-6)


def test_every_cell_of_the_matrix_opens_its_own_examples(ask):
    review = ask("review", model="classic")
    assert np.sum(review["counts"]) == review["scores"]["rows"]
    for (truth, predicted), count in np.ndenumerate(review["counts"][:3]):
        found = ask("examples", model="classic", cell=[truth, predicted])
        assert found["count"] == count
        assert {(each["truth"], each["predicted"]) for each in found["examples"]} <= {(str(truth), str(predicted))}


@pytest.mark.parametrize(("kind", "target"), [("TabularClassifier", TARGET), ("TabularRegressor", "price")])
def test_an_edited_row_gets_the_answer_that_the_users_model_gives(kind, target, frame, tmp_path):
    X = frame[["x", "noise", "town", "day"]]
    model = getattr(fastmlp, kind)(preset="fast", hidden=(8,), random_state=0).fit(X, frame[target])
    fastmlp.save(model, tmp_path / "model")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    edited = X[7:8].assign(x=1.5, noise=np.nan, town="Oban", day=pd.Timestamp("2024-06-01"))
    changes = [["x", "1.5"], ["noise", ""], ["town", "Oban"], ["day", "2024-06-01"]]
    with serving(tmp_path / "model", tmp_path / "rows.csv") as explorer, visiting(explorer) as ask:
        assert ask("catalogue")["first_view"] == "mistakes"
        assert ask("importance", model="own 0")["rises"][0][0] == "x"
        values = [field["value"] for field in ask("row_form", model="own 0", row=7)["fields"]]
        assert values == [str(X.x[7]), str(X.noise[7]), X.town[7], str(X.day[7].date())]
        answer = ask("what_if", model="own 0", row=7, changes=changes)
        expected = getattr(model, "predict_proba", model.predict)(edited)[0]
        np.testing.assert_allclose(answer.get("shares", answer.get("number")), expected, rtol=1e-5)
        with pytest.raises(RefusedError, match="x needs a number"):
            ask("what_if", model="own 0", row=7, changes=[["x", "much"]])


def test_a_users_picture_model_is_shown_on_its_test_pictures(tmp_path):
    model = fastmlp.ImageClassifier(hidden=(6,), epochs=20, distortion=0, random_state=0).fit(*bars(90))
    fastmlp.save(model, tmp_path / "model")
    with serving(tmp_path / "model", write_idx_folder(tmp_path / "bars")) as explorer, visiting(explorer) as ask:
        assert ask("review", model="own 0")["scores"]["accuracy"] == model.score(*bars(30, seed=1))
        assert ask("read", model="own 0", layer=1, neuron=0, strokes=SEVEN)["picture"]["shape"] == [6, 6]
        assert ask("describe", data={"key": "own"})["held"] == 30


def test_a_model_of_the_small_digits_is_tried_on_them_as_they_are(tmp_path):
    digits = load_digits()
    model = fastmlp.ImageClassifier(hidden=(20,), epochs=20, distortion=0, random_state=0).fit(
        digits.images, digits.target
    )
    fastmlp.save(model, tmp_path / "model")
    with serving(tmp_path / "model") as explorer, visiting(explorer) as ask:
        assert ask("review", model="own 0")["scores"]["accuracy"] == model.score(digits.images, digits.target)


def test_a_bare_network_of_digits_gets_pixels_on_the_scale_that_it_learned(tmp_path):
    net, data = fastmlp.Network([784, 20, 10], "relu", loss="cross_entropy", seed=0), datasets.digits()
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
