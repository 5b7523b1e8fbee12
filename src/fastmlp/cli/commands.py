"""`train`, `evaluate` and `predict`."""

import csv
import io
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli.output import check_output, describe_scores, say, unused_model_path
from fastmlp.data.pictures import PictureSet
from fastmlp.engines.contract import Array
from fastmlp.files import write_atomically
from fastmlp.scores import class_columns, classification_scores


def train(data: str, test: str | None, output: Path | None, settings: dict[str, Any], as_json: bool) -> None:
    source, test_source = PictureSet(data), PictureSet(test) if test else None
    path = output or unused_model_path(data)
    check_output(path, [*source.files.values(), *(test_source.files.values() if test_source else ())])
    images, labels = source.read_labelled("train")
    test_source = test_source or (source if len(source.parts) == 2 else None)
    held_out = test_source.read_labelled("test") if test_source else None
    if held_out and held_out[0].shape[1:] != images.shape[1:]:
        raise ValueError(f"the test pictures are {_size(held_out[0])}, but the training pictures are {_size(images)}")
    say(f"Training on {len(images):,} pictures of {_size(images)} in {len(np.unique(labels))} classes.")
    model, began = fastmlp.ImageClassifier(**settings), time.perf_counter()
    model.fit(images, labels)
    seconds = time.perf_counter() - began
    path = output or unused_model_path(data)  # another run may have taken the name meanwhile
    fastmlp.save(model, path)
    scores = _scores(model, *held_out) if held_out else None
    net, epochs = model.network_, len(model.history_.loss)
    if as_json:
        report = {"model": str(path), "rows": len(images), "sizes": net.sizes, "epochs": epochs, "seconds": seconds}
        print(json.dumps(report | {"test": scores}))
        return
    print(
        f"Trained {'-'.join(map(str, net.sizes))} ({net.n_parameters:,} parameters), {epochs} epochs in {seconds:.1f} s"
    )
    print(f"Test {describe_scores(scores)}" if scores else "No test set; name one with --test")
    print(f"Saved {path}")


def evaluate(path: Path, data: str, as_json: bool) -> None:
    scores = _scores(_load_classifier(path), *PictureSet(data).read_labelled("test"))
    print(json.dumps(scores) if as_json else describe_scores(scores))


def predict(path: Path, data: list[str], output: Path | None, with_probabilities: bool) -> None:
    model, sources = _load_classifier(path), [PictureSet(each) for each in data]
    if output:
        check_output(output, [path, *(file for source in sources for file in source.files.values())])
    probabilities = np.concatenate([model.predict_proba(source.read("test").images) for source in sources])
    columns = {"prediction": model.classes_[probabilities.argmax(axis=1)]}
    if with_probabilities:
        columns |= {f"probability_{label}": probabilities[:, place] for place, label in enumerate(model.classes_)}
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
    if output:
        write_atomically(output, text.getvalue().encode())
    else:
        sys.stdout.write(text.getvalue())


def _load_classifier(path: Path) -> Any:
    model = fastmlp.load(path)
    if isinstance(model, fastmlp.Network):
        raise ValueError(f"{path} is a bare Network, with no classes; use it from Python with fastmlp.load")
    return model


def _scores(model: Any, images: Array, labels: Array) -> dict[str, float]:
    return classification_scores(model.predict_proba(images), class_columns(model.classes_, labels))


def _size(images: Array) -> str:
    return "×".join(map(str, images.shape[1:]))
