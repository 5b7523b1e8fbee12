"""A finished model with the rows to try it on."""

import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from fastmlp.core.arrays import Array
from fastmlp.estimators.image.classifier import ImageClassifier
from fastmlp.handwriting.normalising import normalise
from fastmlp.insight.datasets import Rows, picture_model
from fastmlp.insight.drawing import enlarged_digits
from fastmlp.insight.mistakes import Verdict, judge
from fastmlp.insight.models import classes_of, network_of, some_rows
from fastmlp.insight.neurons import Evidence

PROBES = 200  # pictures that tell what kind a model takes
MAX_KEPT_ACTIVATIONS = 10**7
USUAL_WHITES = (1.0, 16.0, 255.0)
DIGITS = "scikit-learn’s digits"


@dataclass
class Exhibit:
    label: str
    model: Any
    rows: Rows | None = None
    rows_label: str = ""
    target: int = 0

    @property
    def needed_rows(self) -> Rows:
        if self.rows is None:
            raise ValueError("there are no rows to try this model on; start the explorer with --data")
        return self.rows

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.model, self.needed_rows.X, self.needed_rows.y, self.target)


class PictureExhibit(Exhibit):
    """Ink is a picture from 0 for paper to 1. Pixels are the same on the model's own scale."""

    model: ImageClassifier

    @property
    def white(self) -> float:
        return 1 / self.model.network_.architecture.input_scale

    @cached_property
    def _digit_scores(self) -> dict[bool, float]:
        inks, labels = digit_inks(self.model.image_shape_[:2], PROBES)
        return {light: accuracy(self.model, Rows(self._pixels(inks, light), labels)) for light in (False, True)}

    @property
    def reads_digits(self) -> bool:
        return max(self._digit_scores.values()) > 0.4

    @cached_property
    def has_light_paper(self) -> bool:
        if self.reads_digits or self.rows is None:
            return self.reads_digits and self._digit_scores[True] > self._digit_scores[False]
        return bool(np.median(self.rows.X[:PROBES]) > 0.6 * self.white)

    def pixels(self, inks: Array) -> Array:
        return self._pixels(inks, self.has_light_paper)

    def _pixels(self, inks: Array, light_paper: bool) -> Array:
        grey, channels = (1 - inks if light_paper else inks) * np.float32(self.white), self.model.image_shape_[2:]
        return np.asarray(grey[..., None].repeat(channels[0], axis=-1) if channels else grey)

    def with_digits(self) -> "PictureExhibit":
        inks, labels = digit_inks(self.model.image_shape_[:2], None)
        return replace(self, rows=Rows(self.pixels(inks), labels), rows_label=DIGITS)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.model.network_, self.white * self.has_light_paper)

    @cached_property
    def responses(self) -> tuple[Array, list[Array]]:
        """Which of the rows were tried, and every layer's activations for them."""
        net, rows = self.model.network_, self.needed_rows
        tried = some_rows(len(rows.y), max(PROBES, MAX_KEPT_ACTIVATIONS // sum(net.sizes)))
        return tried, net.activations(rows.X[tried].reshape(len(tried), -1))


def exhibit(label: str, model: Any, rows: Rows | None = None, rows_label: str = "", target: int = 0) -> Exhibit:
    kind = PictureExhibit if isinstance(model, ImageClassifier) else Exhibit
    return kind(label, model, rows, rows_label, target)


@cache
def digit_inks(shape: tuple[int, int], most: int | None) -> tuple[Array, Array]:
    """At their own 8×8 they are left as they are: enlarging and shrinking them again would cost a model dearly."""
    if shape == (8, 8):
        digits = load_digits()
        return digits.images[:most].astype(np.float32) / 16, digits.target[:most]
    pictures, labels = enlarged_digits()
    inks = pictures[:most] / np.float32(255)
    return inks if shape == inks.shape[1:] else np.array([normalise(ink, shape) for ink in inks]), labels[:most]


def accuracy(model: Any, rows: Rows) -> float:
    sample = rows.take(some_rows(len(rows.y), PROBES))
    return judge(model, sample.X, sample.y).scores["accuracy"]


def for_pictures(model: Any, rows: Rows) -> tuple[ImageClassifier, float]:
    """A Network or MLP has no record of how its pixels were scaled. Returns it with the white that suits `rows`."""
    sample, white = rows.take(some_rows(len(rows.y), PROBES)), float(rows.X.max()) or 1.0

    def taking(own_white: float) -> ImageClassifier:
        net = copy.copy(network_of(model))
        net.architecture = replace(net.architecture, input_scale=net.architecture.input_scale * own_white / white)
        return picture_model(net, np.asarray(classes_of(model)), rows.X.shape[1:])

    best = min((white, *USUAL_WHITES), key=lambda each: judge(taking(each), sample.X, sample.y).error)
    return taking(best), best
