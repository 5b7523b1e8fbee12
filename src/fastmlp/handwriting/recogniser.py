"""The model's side of reading: marks in, probabilities out."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from fastmlp.engines.contract import Array
from fastmlp.estimators.image import ImageClassifier
from fastmlp.handwriting.marks import Mark
from fastmlp.handwriting.normalising import normalise
from fastmlp.storage import load

SHIPPED_READER = Path(__file__).with_name("reader.safetensors")


def open_reader(model: ImageClassifier | str | Path | None) -> ImageClassifier:
    """The shipped reader, unless `model` is another or the path of one."""
    if model is None:
        return _shipped_reader()
    opened = load(model) if isinstance(model, str | Path) else model
    if not isinstance(opened, ImageClassifier):
        raise ValueError(f"reading needs a model trained on pictures, not a {type(opened).__name__}")
    if not hasattr(opened, "network_"):
        raise ValueError("the model is not fitted yet")
    return opened


@cache
def _shipped_reader() -> ImageClassifier:
    return open_reader(SHIPPED_READER)


class Recogniser:
    def __init__(self, model: ImageClassifier) -> None:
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
        """How unlike a digit each mark is: 0 for a clear one, and 1 or more for most scraps and pairs."""
        probabilities = np.sort(self.probabilities(marks), axis=1)
        odds_against = probabilities[:, :-1].sum(axis=1) / probabilities[:, -1]
        return np.asarray(np.log10(1 + odds_against / CLEAR_ODDS) / 2)


CLEAR_ODDS = 1e-3
