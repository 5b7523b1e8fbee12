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
from fastmlp.estimators.conventions import draw_seed, plain_parameters, restored_parameters, threads_for
from fastmlp.estimators.recipes import Recipe
from fastmlp.network import Network
from fastmlp.parts import Parts, labels_from_json, labels_to_json
from fastmlp.training.history import History
from fastmlp.training.train import train

PRESETS = {
    "classic": Recipe(
        (16, 16), 1.5, 10, 30, activation="sigmoid", loss="quadratic", optimizer="sgd", schedule="constant",
        fewest_steps=30_000,
    ),
    "fast": Recipe((256,), 8e-3, 128, 3, fewest_steps=1000),
    "default": Recipe((512, 256), 3e-3, 256, 12, dropout=0.1, fewest_steps=2000),
}  # fmt: skip


class ImageClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify arrays of shape (n, height, width) or (n, height, width, channels).

    `preset` names a recipe, and each other parameter that is not None overrides its part of it.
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
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.preset, self.random_state, self.n_jobs, self.progress = preset, random_state, n_jobs, progress
        self.hidden, self.activation, self.loss = hidden, activation, loss
        self.optimizer, self.rate, self.batch_size, self.epochs = optimizer, rate, batch_size, epochs

    def fit(self, X: Any, y: Any) -> Self:
        images, y = checks.numbers("X", X), column_or_1d(y, warn=True)
        if images.ndim not in (3, 4) or not images.size:
            raise ValueError(f"X must have the shape (n, height, width[, channels]), not {images.shape}")
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has one class only; a classifier needs two or more")
        rows = images.reshape(len(images), -1)
        if rows.dtype.kind == "f":
            checks.require_finite("X", rows, np.dtype(np.float32))
        recipe = checks.choose("preset", self.preset, PRESETS).for_rows(len(rows)).overridden_by(self)
        is_entropy = checks.choose("loss", recipe.loss, {"cross_entropy": True, "quadratic": False})
        net = Network(
            [rows.shape[1], *recipe.hidden, len(classes)],
            recipe.activation,
            output_activation="softmax" if is_entropy else "sigmoid",
            loss=recipe.loss,
            seed=draw_seed(self.random_state),
            input_scale=1 / (max(float(rows.max()), -float(rows.min())) or 1),
        )
        options = recipe.training_options()
        self.history_ = train(net, rows, labels, **options, progress=self.progress, threads=threads_for(self.n_jobs))
        self.network_, self.classes_, self.image_shape_ = net, classes, images.shape[1:]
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
            "loss_curve": self.history_.loss,
        }
        return Parts(facts, [self.network_])

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model = cls(**restored_parameters(parts.facts["parameters"]))
        (model.network_,) = parts.networks
        model.classes_ = labels_from_json(parts.facts["classes"], model.network_.sizes[-1])
        model.image_shape_ = tuple(checks.whole_number("a picture's size", size) for size in parts.facts["image_shape"])
        model.history_ = History(list(map(float, parts.facts["loss_curve"])))
        if len(model.image_shape_) not in (2, 3) or math.prod(model.image_shape_) != model.network_.sizes[0]:
            raise ValueError("its picture size does not fit its network")
        return model
