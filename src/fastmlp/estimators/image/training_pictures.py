"""Labelled pictures, here or on a cluster, as rows to train networks on."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fastmlp.cluster import Cluster, is_dask
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.starting_filters import patch_components, start_filters
from fastmlp.features.pixels import ImageSpec
from fastmlp.network import Network
from fastmlp.training import History
from fastmlp.training.options import steady
from fastmlp.training.train import train

# Late in the run, distortions shrink toward the pictures that will be seen.
EASING_FROM = 0.6
EASED_TO = 0.5
SAMPLED = 200
MAX_COPIED_BYTES = 2**26
MAX_SMOOTHED_TARGETS = 2**25
OUTPUT_ACTIVATIONS = {"cross_entropy": "softmax", "quadratic": "sigmoid"}


@dataclass(frozen=True)
class TrainingPictures:
    spec: ImageSpec
    classes: Array
    rows: Any  # encoded; a NumPy or a Dask array
    labels: Array  # places in `classes`
    call: Callable[..., Any] = operator.call  # runs a function where the rows are
    weights: Array | None = None

    @classmethod
    def checked(cls, X: Any, y: Any, cluster: Cluster | None) -> Self:
        images = X if is_dask(X) else checks.numbers("X", X)
        if images.ndim and np.isnan(images.shape[0]):
            raise ValueError("the number of pictures in each chunk is unknown; call X.compute_chunk_sizes() first")
        if images.ndim in (3, 4) and images.size and images.dtype.kind == "f" and not is_dask(images):
            checks.require_finite("X", images.reshape(len(images), -1), np.dtype(np.float32))
        call = cluster.call if cluster and is_dask(X) else operator.call
        spec = ImageSpec.learn(images, call)
        y = column_or_1d(cluster.compute(y) if cluster and is_dask(y) else y, warn=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has one class only; a classifier needs two or more")
        if len(labels) != len(images):
            raise ValueError(f"X has {len(images):,} pictures, but y has {len(labels):,} labels")
        return cls(spec, classes, spec.encode(images), labels, call)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Array) -> Self:
        chosen = np.sort(chosen)
        return replace(self, rows=self.rows[chosen], labels=self.labels[chosen])

    def only(self, chosen: Array) -> Self:
        """As `take`, for training on most of the pictures. Many are not copied: the others get no weight."""
        if self.rows.nbytes <= MAX_COPIED_BYTES:
            return self.take(chosen)
        weights = np.zeros(len(self))
        weights[chosen] = 1
        return replace(self, weights=weights)

    def mixed_order(self, seed: int) -> Array:
        """A random order in which every stretch has each class in proportion. A class's only picture comes last."""
        shuffled = np.random.default_rng(seed).permutation(len(self))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        counts = np.bincount(self.labels)
        ranks = np.arange(len(self)) - np.repeat(counts.cumsum() - counts, counts)
        places = np.empty(len(self))
        places[by_class] = (ranks + 1) / np.repeat(counts, counts)
        return np.asarray(shuffled[np.argsort(places[shuffled], kind="stable")])

    def work(self, recipe: ImageRecipe) -> int:
        """Multiply-adds in one picture's forward pass."""
        return Network(recipe.sizes(self.spec.shape, len(self.classes)), init="zeros").architecture.work

    def network(self, recipe: ImageRecipe, seed: int) -> Network:
        net = Network(
            recipe.sizes(self.spec.shape, len(self.classes)),
            recipe.activation,
            output_activation=checks.choose("loss", recipe.loss, OUTPUT_ACTIVATIONS),
            loss=recipe.loss,
            seed=seed,
            input_scale=self.spec.input_scale,
        )
        if recipe.conv:
            sample = self.rows[:: len(self) // SAMPLED + 1].reshape(-1, *net.shapes[0])
            start_filters(net, self.call(patch_components, sample, net.weights[0].shape[1:3]))
        return net

    def train(self, net: Network, recipe: ImageRecipe, **options: Any) -> History:
        """`options` are those of `train`, and win over the recipe's."""
        strength = steady(float(recipe.distortion))

        def easing(progress: Any) -> Any:
            return strength(progress) * np.interp(progress, [EASING_FROM, 1], [1, EASED_TO])

        changes: dict[str, Any] = {
            "distortion": easing if recipe.distortion else 0,
            "augmentation": recipe.augmentation(self.spec.shape),
            "image_shape": self.spec.shape,
            "sample_weight": self.weights,
        }
        return train(net, self.rows, self._targets(recipe.smoothing), **recipe.training_options() | changes | options)

    def _targets(self, smoothing: float) -> Array:
        count = len(self.classes)
        if not smoothing or len(self) * count > MAX_SMOOTHED_TARGETS:
            return self.labels
        targets = np.full((len(self), count), smoothing / count, np.float32)
        targets[np.arange(len(self)), self.labels] += 1 - smoothing
        return targets
