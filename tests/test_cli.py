import json

import pytest
from helpers import bars, write_idx_folder

import fastmlp


@pytest.fixture
def folder(tmp_path):
    return write_idx_folder(tmp_path / "bars")


def test_the_default_job_learns_digits_and_evaluate_agrees(cli):
    status, out, _ = cli("train", "--json")
    report = json.loads(out)
    assert (status, report["model"]) == (0, "digits.safetensors")
    assert report["test"]["accuracy"] > 0.97
    assert json.loads(cli("evaluate", "digits.safetensors", "digits", "--json")[1]) == report["test"]


def test_options_override_the_preset(cli, folder):
    options = (
        "--hidden 7,5 --activation Tanh --loss quadratic --optimizer nesterov --rate 0.2 --batch-size 9 --epochs 30"
    )
    assert "accuracy 100.00%" in cli("train", folder, "-o", "m", *options.split())[1]
    (network,) = json.loads(cli("inspect", "m", "--json")[1])["networks"]
    assert (network["sizes"], network["loss"]) == ([36, 7, 5, 3], "quadratic")
    assert [layer["activation"] for layer in network["layers"]] == ["tanh", "tanh", "sigmoid"]
    assert "optimizer=nesterov" in cli("inspect", "m")[1]
    assert len(fastmlp.load("m").history_.loss) == 30


def test_a_second_model_gets_a_new_name_and_the_same_bytes(cli, folder, tmp_path):
    for name in ("bars.safetensors", "bars-2.safetensors"):
        assert f"Saved {name}" in cli("train", folder, "--hidden", "none", "--epochs", 2)[1]
    assert (tmp_path / "bars.safetensors").read_bytes() == (tmp_path / "bars-2.safetensors").read_bytes()


def test_predict_prints_one_line_for_each_picture(cli, folder, tmp_path):
    cli("train", folder, "-o", "m", "--preset", "fast")
    expected = ["prediction", *map(str, bars(30)[1]), *map(str, bars(90)[1])]
    assert cli("predict", "m", folder, folder / "train-images-idx3-ubyte.gz")[1].split() == expected
    assert cli("predict", "m", folder, "--probabilities", "-o", "p.csv")[:2] == (0, "")
    assert (tmp_path / "p.csv").read_text().startswith("prediction,probability_0,probability_1,probability_2\n0,")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nowhere", "nowhere is no file or folder"),
        ("train bars --hidden 16x16", "--hidden takes sizes"),
        ("train bars --activation rellu", "Did you mean 'relu'"),
        ("train bars --optimizer lion", "unknown optimizer"),
        ("train bars --preset quick", "unknown preset"),
        ("train bars --epochs 0", "--epochs"),
        ("train bars --rate nan", "the rate must be"),
        ("train bars --optimizer sgd --rate 1e6", "diverged"),
        ("train bars -o nowhere/m", "cannot write"),
        ("train bars -o bars", "is a folder"),
        ("train bars -o bars/train-labels-idx1-ubyte.gz", "also an input"),
        ("train bars/train-images-idx3-ubyte.gz", "no labels"),
        ("train bars --test digits", "8×8"),
        ("train --frobnicate", "No such option"),
        ("evaluate nowhere bars", "No such file"),
        ("evaluate m digits", "the model takes"),
        ("inspect bars/train-labels-idx1-ubyte.gz", "not a fastmlp model"),
        ("predict m bars -o m", "also an input"),
    ],
)
def test_a_failure_is_one_line_and_a_nonzero_status(command, message, cli, folder):
    cli("train", folder, "-o", "m", "--hidden", "2", "--epochs", 1)
    status, out, err = cli(*command.split())
    (failure,) = [line for line in err.splitlines() if line.startswith("fastmlp:")]
    assert status != 0
    assert not out
    assert message in failure
    assert err.endswith(failure + "\n")
