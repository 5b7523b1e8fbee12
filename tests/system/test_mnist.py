import gzip
import hashlib
import json
import runpy
from pathlib import Path

from fastmlp import ImageClassifier
from fastmlp.data.pictures import PictureSet, download


def test_the_command_line_reaches_its_accuracy_and_evaluate_agrees(cli, data):
    report = json.loads(cli("train", data / "mnist", "-o", "m.safetensors", "--json")[1])
    assert report["test"]["accuracy"] >= 0.995
    assert json.loads(cli("evaluate", "m.safetensors", data / "mnist", "--json")[1]) == report["test"]


def test_the_fast_preset_is_accurate_and_honest_and_reads_dark_ink_too(data):
    mnist = PictureSet(data / "mnist")
    model = ImageClassifier("fast", random_state=0).fit(*mnist.read_labelled("train"))
    images, labels = mnist.read_labelled("test")
    accuracy = model.score(images, labels)
    assert accuracy >= 0.992
    assert abs(model.predict_proba(images).max(axis=1).mean() - accuracy) < 0.01
    assert model.score(1 - images / 255, labels) >= 0.992


def test_nielsens_result_holds(data):
    run = runpy.run_path(Path(__file__).parents[2] / "examples" / "nielsen.py")["run"]
    assert 0.949 < max(max(run(data / "mnist", seed)) for seed in range(3)) < 0.96


def test_the_pinned_sums_are_those_of_mnist(data):
    contents = [gzip.decompress((data / "mnist" / f"{name}.gz").read_bytes()) for name in download.FILES]
    assert tuple(hashlib.sha256(content).hexdigest() for content in contents) == download.SOURCES["mnist"].sums
