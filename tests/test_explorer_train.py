"""What the Train view asks of the server."""

from pathlib import Path

import numpy as np
import pytest
from explorers import (
    DESIGN,
    REGRESSION,
    TARGET,
    RefusedError,
    download,
    finish,
    last_point,
    packed,
    sales,
    serving,
    uploaded,
    visiting,
)

import fastmlp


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
def test_the_copied_python_gives_the_downloaded_model(ask, data, design, extra_steps, tmp_path, monkeypatch):
    frame = sales()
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


def test_the_notes_on_a_table_are_the_commands(ask, cli, tmp_path):
    frame = sales()
    frame = frame.assign(price=frame.price.where(frame.index > 2)).drop(columns=TARGET)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    notes = ask("describe", data={"key": uploaded(ask, frame), "target": "price"})["notes"]
    _, _, err = cli("train", "rows.csv", "--target", "price", "--preset", "fast", "--epochs", 1, "-o", "model")
    assert "3 rows have no target" in str(notes)
    assert "nearly determined" in str(notes)
    assert all(note in " ".join(err.split()) for note in notes)


def test_free_text_is_named_as_left_out(ask, rng):
    frame = sales()
    words = ["late", "again", "very", "kind", "staff", "cold", "food", "fine", "view", "slow"]
    frame["remarks"] = [" ".join(rng.choice(words, 8)) for _ in frame.index]
    notes = ask("describe", data={"key": uploaded(ask, frame), "target": "price"})["notes"]
    assert notes[-1].endswith("Left out here: remarks.")


def test_a_slower_pace_takes_hold_in_the_middle_of_a_run(ask):
    ask("build", view="train", data={"key": "digits"}, design=DESIGN)
    ask("run", view="train", pace="full", epochs=10**6)
    slowed = ask("run", view="train", pace="slow", epochs=10**6)["steps"]
    assert ask("pause", view="train")["steps"] - slowed <= 1
    assert ask("run", view="train", pace="slow", epochs=10**6)["steps"] - slowed <= 2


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


def test_a_table_of_free_text_alone_names_the_command_that_learns_from_it(rng, tmp_path):
    words = ["late", "again", "very", "kind", "staff", "cold", "food", "fine", "view", "slow"]
    remarks = [" ".join(rng.choice(words, 8)) for _ in range(150)]
    sales()[["town"]].assign(remarks=remarks).to_csv(tmp_path / "rows.csv", index=False)
    refused = pytest.raises(RefusedError, match=r"Only `fastmlp train`.*nothing else: remarks")
    with serving(data=tmp_path / "rows.csv", targets=["town"]) as explorer, visiting(explorer) as ask, refused:
        ask("describe", data={"key": "own", "target": "town"})
