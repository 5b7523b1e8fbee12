"""The model's side of reading: marks in, probabilities out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from fastmlp.core import tensorfile
from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Mark
from fastmlp.handwriting.normalising import normalise
from fastmlp.model import storage
from fastmlp.model.parts import labels_from_json

if TYPE_CHECKING:
    from fastmlp.estimators.image.classifier import ImageClassifier

SHIPPED_READER = Path(__file__).with_name("reader.safetensors")


class ShippedReader:
    """What reading needs of the shipped `ImageClassifier`, without the second that scikit-learn takes to import."""

    def __init__(self) -> None:
        description, tensors = tensorfile.read(SHIPPED_READER)
        self.network_ = storage.restore_network(description["networks"][0], "networks.0", tensors)
        self.classes_ = labels_from_json(description["facts"]["classes"], self.network_.sizes[-1])
        self.image_shape_ = tuple(description["facts"]["image_shape"])

    def predict_proba(self, pictures: Array) -> Array:
        outputs = self.network_(pictures.reshape(len(pictures), -1), threads=1)
        return np.asarray(outputs.clip(np.finfo(outputs.dtype).tiny))


def open_reader(model: ImageClassifier | ShippedReader | str | Path | None) -> ImageClassifier | ShippedReader:
    """The shipped reader, unless `model` is another or the path of one."""
    if model is None or isinstance(model, ShippedReader):
        return _shipped_reader()
    from fastmlp.estimators.image.classifier import ImageClassifier

    opened = storage.load(model) if isinstance(model, str | Path) else model
    if not isinstance(opened, ImageClassifier):
        raise ValueError(f"reading needs a model trained on pictures, not a {type(opened).__name__}")
    if not hasattr(opened, "network_"):
        raise ValueError("the model is not fitted yet")
    return opened


_shipped_reader = cache(ShippedReader)


class Recogniser:
    def __init__(self, model: ImageClassifier | ShippedReader) -> None:
        self.model = model

    def pictures(self, marks: Sequence[Mark], turn: float = 0) -> Array:
        """The model's inputs, in its own size, channels and scale."""
        height, width, *channels = self.model.image_shape_
        grey = np.array([normalise(mark.ink, (height, width), turn) for mark in marks])
        grey /= self.model.network_.architecture.input_scale
        return grey[..., None].repeat(channels[0], axis=-1) if channels else grey

    def probabilities(self, marks: Sequence[Mark], turns: Sequence[float] = (0,)) -> Array:
        """One row for each mark: the mean over the turns."""
        batch = np.concatenate([self.pictures(marks, turn) for turn in turns])
        return np.asarray(self.model.predict_proba(batch).reshape(len(turns), len(marks), -1).mean(axis=0))

    def doubts(self, marks: Sequence[Mark]) -> Array:
        """How unlike a digit each mark is: from 0 for a clear one to 1, which scraps and pairs come close to."""
        return np.asarray((1 - self._margins(marks) / self._clear_margin).clip(0))

    def _margins(self, marks: Sequence[Mark]) -> Array:
        """The log odds of the best class against the next. The probability itself is near 1 for almost anything."""
        ranked = np.log(np.sort(self.probabilities(marks), axis=1))
        return np.asarray(ranked[:, -1] - ranked[:, -2])

    @cached_property
    def _clear_margin(self) -> float:
        """Models differ in how sure they get, so each is measured on digits that leave no doubt."""
        return max(float(np.median(self._margins([_printed(digit) for digit in "0123456789"]))), 1)


def _printed(digit: str) -> Mark:
    picture = Image.new("L", (60, 60))
    ImageDraw.Draw(picture).text((10, 0), digit, 255, font_size=48)
    return Mark.trimmed(np.asarray(picture, np.float32) / 255)
