"""The model's side of reading: marks in, probabilities out."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Mark
from fastmlp.handwriting.normalising import normalise
from fastmlp.model import Model, ModelSource, load_model, model_of

SHIPPED_READER = Path(__file__).with_name("reader.safetensors")


def open_reader(source: ModelSource | str | Path | None) -> Model:
    """The shipped reader, unless `source` is another or the path of one."""
    if source is None:
        return _shipped_reader()
    model = load_model(source) if isinstance(source, str | Path) else model_of(source)
    if model.pixels is None:
        raise ValueError(f"reading needs a model trained on pictures, not a {model.kind}")
    return model


@cache
def _shipped_reader() -> Model:
    return load_model(SHIPPED_READER)


class Recogniser:
    def __init__(self, model: Model) -> None:
        assert model.pixels is not None
        self.model = model
        self.spec = model.pixels.spec

    def pictures(self, marks: Sequence[Mark], turn: float = 0) -> Array:
        """The model's inputs, in its own size, channels and scale."""
        height, width = self.spec.shape[:2]
        return self.spec.from_ink(np.array([normalise(mark.ink, (height, width), turn) for mark in marks]))

    def probabilities(self, marks: Sequence[Mark], turns: Sequence[float] = (0,)) -> Array:
        """One row for each mark: the mean over the turns."""
        batch = np.concatenate([self.pictures(marks, turn) for turn in turns])
        (probabilities,) = self.model.unchecked_answers(batch, threads=1)
        return np.asarray(probabilities.reshape(len(turns), len(marks), -1).mean(axis=0))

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
