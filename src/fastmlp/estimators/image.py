"""`ImageClassifier`: one network over the pixels."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fastmlp import checks
from fastmlp.engines.contract import Array
from fastmlp.estimators.conventions import (
    draw_seed,
    plain_parameters,
    restored_parameters,
    store_parameters,
    threads_for,
)
from fastmlp.estimators.distortion_choice import choose_strength
from fastmlp.estimators.recipes import Recipe
from fastmlp.network import Network
from fastmlp.parts import Parts, labels_from_json, labels_to_json
from fastmlp.training.history import History
from fastmlp.training.train import steady, train

PRESETS = {
    "classic": Recipe(
        (16, 16), 3.0, 24, 16, activation="sigmoid", loss="quadratic", optimizer="sgd", schedule="cosine",
        fewest_steps=30_000,
    ),
    "fast": Recipe((192,), 1e-2, 256, 3, fewest_steps=600),
    "default": Recipe((384, 256, 256), 3e-3, 256, 36, distortion="auto", fewest_steps=3000),
    "best": Recipe((1024, 768, 512), 1.5e-3, 256, 240, distortion="auto", distortion_gain=1.3, fewest_steps=12_000),
}  # fmt: skip
EASING_FROM, EASED_TO = 0.6, 0.5  # late in the run, distortions shrink toward the pictures that will be seen


class ImageClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify arrays of shape (n, height, width) or (n, height, width, channels).

    `preset` names a recipe, and each other parameter that is not None overrides its part of it.
    `distortion` is a strength (0 for none, 1 for handwriting), or "auto" to choose one on held-out pictures.
    Pixels are divided by the largest one in training, so give new pictures on the same scale.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        hidden: Sequence[int] | None = None,
        activation: str | None = None,
        loss: str | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        distortion: float | str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Any, y: Any) -> Self:
        images, y = checks.numbers("X", X), column_or_1d(y, warn=True)
        if images.ndim not in (3, 4) or not images.size:
            raise ValueError(f"X must have the shape (n, height, width[, channels]), not {images.shape}")
        if len(y) != len(images):
            raise ValueError(f"X has {len(images):,} pictures, but y has {len(y):,} labels")
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has one class only; a classifier needs two or more")
        rows = images.reshape(len(images), -1)
        if rows.dtype.kind == "f":
            checks.require_finite("X", rows, np.dtype(np.float32))
        recipe = checks.choose("preset", self.preset, PRESETS).for_rows(len(rows)).overridden_by(self)
        job = _Job(rows, labels, images.shape[1:], draw_seed(self.random_state))
        job.network(recipe), recipe.training_options()  # a mistake in either should not wait for the trials
        threads = threads_for(self.n_jobs)
        if isinstance(strength := recipe.distortion, str):
            checks.choose("distortion", strength, {"auto": None})
            strength = recipe.distortion_gain * choose_strength(job.rows, labels, job.trial, job.seed, threads)
        net, self.history_ = job.train(recipe, strength, slice(None), threads=threads, progress=self.progress)
        self.network_, self.classes_ = job.for_original_pixels(net), classes
        self.image_shape_, self.distortion_ = images.shape[1:], strength
        return self

    def predict_proba(self, X: Any) -> Array:
        """Sigmoid outputs are divided by their sum."""
        check_is_fitted(self)
        images = checks.numbers("X", X)
        if images.shape[1:] not in (self.image_shape_, (*self.image_shape_, 1), (self.network_.sizes[0],)):
            wanted = ", ".join(map(str, self.image_shape_))
            raise ValueError(f"the pictures have the shape {images.shape}, but the model takes (n, {wanted})")
        outputs = self.network_(images.reshape(len(images), self.network_.sizes[0]), threads=threads_for(self.n_jobs))
        outputs = np.maximum(outputs, np.finfo(outputs.dtype).tiny)
        return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Array:
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def to_parts(self) -> Parts:
        check_is_fitted(self)
        facts = {
            "parameters": plain_parameters(self),
            "classes": labels_to_json(self.classes_),
            "image_shape": self.image_shape_,
            "distortion": float(self.distortion_),
            "loss_curve": self.history_.loss,
        }
        return Parts(facts, [self.network_])

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model = cls(**restored_parameters(parts.facts["parameters"]))
        (model.network_,) = parts.networks
        model.classes_ = labels_from_json(parts.facts["classes"], model.network_.sizes[-1])
        model.image_shape_ = tuple(checks.whole_number("a picture's size", size) for size in parts.facts["image_shape"])
        model.distortion_ = float(parts.facts["distortion"])
        model.history_ = History(list(map(float, parts.facts["loss_curve"])))
        if len(model.image_shape_) not in (2, 3) or math.prod(model.image_shape_) != model.network_.sizes[0]:
            raise ValueError("its picture size does not fit its network")
        return model


class _Job:
    """Pictures as rows, to train networks on. Dark ink on light paper is inverted: a zero background learns best."""

    def __init__(self, rows: Array, labels: Array, shape: tuple[int, ...], seed: int) -> None:
        self.labels, self.shape, self.seed = labels, shape, seed
        darkest, brightest = rows.min(), rows.max()
        self.white = max(float(brightest), -float(darkest)) or 1.0
        self.inverted = (
            rows.dtype != bool and darkest >= 0 and np.median(rows[:: len(rows) // 200 + 1]) > 0.6 * self.white
        )
        self.rows = brightest - rows if self.inverted else rows

    def network(self, recipe: Recipe) -> Network:
        output = checks.choose("loss", recipe.loss, {"cross_entropy": "softmax", "quadratic": "sigmoid"})
        sizes, scale = [self.rows.shape[1], *recipe.hidden, int(self.labels.max()) + 1], 1 / self.white
        return Network(
            sizes, recipe.activation, output_activation=output, loss=recipe.loss, seed=self.seed, input_scale=scale
        )

    def train(self, recipe: Recipe, strength: float, chosen: Any, **options: Any) -> tuple[Network, History]:
        net, full = self.network(recipe), steady(strength)

        def easing(progress: Any) -> Any:
            return full(progress) * np.interp(progress, [EASING_FROM, 1], [1, EASED_TO])

        options |= recipe.training_options() | {"distortion": easing if strength else 0, "image_shape": self.shape}
        return net, train(net, self.rows[chosen], self.labels[chosen], **options)

    def trial(self, recipe: Recipe, strength: float, chosen: Array) -> Network:
        return self.train(recipe, strength, chosen, threads=1, progress=False)[0]

    def for_original_pixels(self, net: Network) -> Network:
        if self.inverted:  # W (1 − x) + b = −W x + (b + W 1)
            net.biases[0] += net.weights[0].sum(axis=1)
            net.weights[0] *= -1
        return net
