"""`ImageClassifier`: one network over the pixels."""

import copy
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastmlp.cluster.connection import cluster_for, digest_on
from fastmlp.cluster.partitions import over_partitions
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import Interrupted
from fastmlp.engines import check_device
from fastmlp.estimators.conventions import (
    ShowsLayers,
    draw_seed,
    fit_facts,
    plain_parameters,
    restored_parameters,
    store_parameters,
    threads_for,
)
from fastmlp.estimators.image.distortion_choice import choose_strength
from fastmlp.estimators.image.job import PictureJob
from fastmlp.estimators.recipes import Recipe
from fastmlp.model.parts import Parts, labels_from_json, labels_to_json
from fastmlp.network import Network
from fastmlp.training.checkpoints import Where, checkpointing
from fastmlp.training.history import History

PRESETS = {
    "classic": Recipe(
        (16, 16), 3.0, 24, 16, activation="sigmoid", loss="quadratic", optimizer="sgd", schedule="cosine",
        fewest_steps=30_000,
    ),
    # On so short a run, bfloat16 gains less than its first compilation costs.
    "fast": Recipe((192,), 1e-2, 256, 3, precision="float32", fewest_steps=600),
    "default": Recipe((384, 256, 256), 3e-3, 256, 36, distortion="auto", fewest_steps=3000),
    "best": Recipe(
        (768, 512, 512), 2e-3, 256, 320, activation="silu", distortion="auto", distortion_gain=1.3, fewest_steps=12_000,
    ),
}  # fmt: skip


class ImageClassifier(ClassifierMixin, ShowsLayers, BaseEstimator):  # type: ignore[misc]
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
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Any, y: Any, *, checkpoint: Where = None, client: Any = None) -> Self:
        """`checkpoint` names a file that lets the same call carry on after a stop. `client` is a Dask client."""
        check_device(self.device)
        cluster, threads = cluster_for(client, X, y), threads_for(self.n_jobs)
        job = PictureJob(X, y, cluster)
        recipe = checks.choose("preset", self.preset, PRESETS).for_rows(len(job.rows)).overridden_by(self)
        options = {"threads": threads, "progress": self.progress, "device": self.device}
        recipe.training_options()  # a mistake in it should not wait for the trials
        with checkpointing(checkpoint, lambda: fit_facts(self, digest_on(cluster, X, y))) as kept:
            seed = kept.remember("seed", lambda: draw_seed(self.random_state))
            recipe = recipe.as_begun(kept)
            net = job.network(recipe, seed)
            if isinstance(strength := recipe.distortion, str):
                checks.choose("distortion", strength, {"auto": None})
                chosen = kept.remember("distortion", lambda: choose_strength(job, seed, threads, cluster))
                strength = recipe.distortion_gain * chosen
            options |= {"checkpoint": kept.part("network"), "client": cluster and cluster.client}
            try:
                history = job.train(net, recipe, strength, slice(None), **options)
            except KeyboardInterrupt:
                raise Interrupted(copy.copy(self)._take(job, net, strength, History())) from None
        return self._take(job, net, strength, history)

    def _take(self, job: PictureJob, net: Network, strength: float, history: History) -> Self:
        self.network_, self.classes_, self.image_shape_ = job.for_original_pixels(net), job.classes, job.shape
        self.distortion_, self.history_ = strength, history
        return self

    @over_partitions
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

    @over_partitions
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
