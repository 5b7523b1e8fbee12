"""Checkpoints of format 1, with their data and the answers that their runs ended with. Never change or remake one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fastmlp
from fastmlp.data.tables import reading
from fastmlp.estimators.tabular import preparation

RUNS = Path(__file__).with_name("saved") / "runs-1"
RECORDED = json.loads((RUNS / "runs.json").read_text())
HOUSES = pd.read_csv(RUNS / "houses.csv")
with np.load(RUNS / "bars.npz") as arrays:
    IMAGES = arrays["x"]
    LABELS = arrays["y"]
SETTINGS = {"preset": "fast", "batch_size": 16, "random_state": 0, "n_jobs": 1}


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    shutil.copytree(RUNS, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)  # Wine 8 lacks what copy2 calls
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def assert_ends_as_it_would_have(name, estimator):
    answers = estimator.predict_proba(IMAGES) if name in ("bars", "ImageClassifier") else estimator.predict(HOUSES)
    np.testing.assert_allclose(answers[:8], RECORDED[name]["answers"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "X", "y"),
    [
        (fastmlp.TabularRegressor(hidden=(3,), epochs=3, **SETTINGS), HOUSES.drop(columns="price"), HOUSES.price),
        (fastmlp.ImageClassifier(hidden=(4,), epochs=6, distortion=0.3, **SETTINGS), IMAGES, LABELS),
    ],
    ids=["table", "pictures"],
)
def test_an_estimator_carries_on(estimator, X, y, interrupt_after):
    name = type(estimator).__name__
    calls = interrupt_after(None)
    assert_ends_as_it_would_have(name, estimator.fit(X, y, checkpoint=f"{name}-1.checkpoint"))
    assert len(calls) <= RECORDED[name]["steps_left"]


@pytest.mark.parametrize("name", ["houses", "large", "bars"])
def test_the_command_carries_on_with_its_own_split_through_a_stop(name, cli, interrupt_after, monkeypatch):
    if name == "large":  # the limits with which it was written
        monkeypatch.setattr(reading, "LARGE_MEMORY", 1)
        monkeypatch.setattr(preparation, "LARGE_ROWS", 40)
    command = RECORDED[name]["command"].split()
    interrupt_after(3)
    assert cli(*command, "--resume")[0] == 130
    calls = interrupt_after(None)
    status, _, err = cli(*command)
    assert (status, "An earlier fastmlp began this run" in err) == (0, True)
    assert_ends_as_it_would_have(name, fastmlp.load(f"{name}.safetensors"))
    assert len(calls) < RECORDED[name]["steps_left"]
    assert not list(Path().glob(f"{name}.*.checkpoint"))


def test_pictures_that_are_now_read_larger_give_the_model_so_far_and_start_again(cli):
    enlarged = np.array([Image.fromarray(each).resize((12, 12), Image.Resampling.NEAREST) for each in IMAGES])
    np.savez("bars.npz", x=enlarged, y=LABELS)
    status, _, err = cli(*RECORDED["bars"]["command"].split(), "--resume")
    assert (status, "Training starts again" in err) == (0, True)
    (given,) = Path().glob("bars.*.interrupted.safetensors")
    assert given.name in err
    expected = fastmlp.load("bars.interrupted.safetensors").predict_proba(IMAGES)  # which that run left when it stopped
    np.testing.assert_allclose(fastmlp.load(given).predict_proba(IMAGES), expected, atol=1e-5)
    assert fastmlp.load("bars.safetensors").image_shape_ == (12, 12)


def test_a_table_that_is_now_read_otherwise_starts_again_and_keeps_the_checkpoint(cli):
    HOUSES.assign(area=HOUSES.area + 1).to_csv("houses.csv", index=False)
    (kept,) = Path().glob("houses.*.checkpoint")
    status, _, err = cli(*RECORDED["houses"]["command"].split(), "--resume")
    assert (status, f"Training starts again. {kept} is from an earlier fastmlp" in err) == (0, True)
    assert kept.read_bytes() == (RUNS / kept).read_bytes()


def test_an_estimator_whose_table_is_now_read_otherwise_starts_again_and_keeps_the_checkpoint():
    path = Path("TabularRegressor-1.checkpoint")
    X = HOUSES.drop(columns="price").assign(area=HOUSES.area**2)
    with pytest.raises(ValueError, match="another run"):
        fastmlp.TabularRegressor(hidden=(5,), epochs=3, **SETTINGS).fit(X, HOUSES.price, checkpoint=path)
    model = fastmlp.TabularRegressor(hidden=(3,), epochs=3, **SETTINGS)
    with pytest.warns(UserWarning, match="Training starts again"):
        answers = model.fit(X, HOUSES.price, checkpoint=path).predict(X)
    np.testing.assert_array_equal(answers, model.fit(X, HOUSES.price).predict(X))
    (kept,) = Path().glob(f"{path}.*.earlier")
    assert kept.read_bytes() == (RUNS / path).read_bytes()
