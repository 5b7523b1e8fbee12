"""Labelled pictures, here or on a cluster, as rows to train networks on."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fastmlp.cluster.connection import Cluster, itself
from fastmlp.cluster.partitions import is_dask
from fastmlp.core import checks
from fastmlp.estimators.recipes import Recipe
from fastmlp.network import Network
from fastmlp.training.history import History
from fastmlp.training.train import steady, train

EASING_FROM, EASED_TO = 0.6, 0.5  # late in the run, distortions shrink toward the pictures that will be seen
PAPER_FROM, LOOKED_AT = 0.6, 200  # the brightness of most pixels, in this many pictures


class PictureJob:
    """Dark ink on light paper is inverted: a zero background learns best."""

    def __init__(self, X: Any, y: Any, cluster: Cluster | None) -> None:
        compute = cluster.compute if cluster and is_dask(X) else itself
        images = X if is_dask(X) else checks.numbers("X", X)
        if np.isnan(images.shape[0]):
            raise ValueError("the number of pictures in each chunk is unknown; call X.compute_chunk_sizes() first")
        if images.ndim not in (3, 4) or not images.size:
            raise ValueError(f"X must have the shape (n, height, width[, channels]), not {images.shape}")
        self._take_labels(y, cluster)
        if len(self.labels) != len(images):
            raise ValueError(f"X has {len(images):,} pictures, but y has {len(self.labels):,} labels")
        rows = images.reshape(len(images), -1)
        if rows.dtype.kind == "f" and not is_dask(rows):
            checks.require_finite("X", rows, np.dtype(np.float32))
        darkest, brightest = compute(rows.min()), compute(rows.max())
        if not np.isfinite([darkest, brightest]).all():
            raise ValueError("X holds NaN or infinity")
        self.shape, self.white = images.shape[1:], max(float(brightest), -float(darkest)) or 1.0
        bright = compute((rows[:: len(rows) // LOOKED_AT + 1] > PAPER_FROM * self.white).mean())
        self.inverted = rows.dtype != bool and darkest >= 0 and bright > 0.5
        self.rows = brightest - rows if self.inverted else rows

    def _take_labels(self, y: Any, cluster: Cluster | None) -> None:
        if cluster and is_dask(y) and hasattr(y, "chunks"):
            self.classes = cluster.compute(np.unique(y.ravel()))
            check_classification_targets(self.classes.repeat(3))  # or it would warn that each label is a class
            self.labels = y.ravel().map_blocks(self.classes.searchsorted, dtype=np.intp)
        else:
            check_classification_targets(y := column_or_1d(y, warn=True))
            self.classes, self.labels = np.unique(y, return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError("y has one class only; a classifier needs two or more")

    def network(self, recipe: Recipe, seed: int) -> Network:
        output = checks.choose("loss", recipe.loss, {"cross_entropy": "softmax", "quadratic": "sigmoid"})
        sizes, scale = [self.rows.shape[1], *recipe.hidden, len(self.classes)], 1 / self.white
        return Network(
            sizes, recipe.activation, output_activation=output, loss=recipe.loss, seed=seed, input_scale=scale
        )

    def train(self, net: Network, recipe: Recipe, strength: float, chosen: Any, **options: Any) -> History:
        full = steady(strength)

        def easing(progress: Any) -> Any:
            return full(progress) * np.interp(progress, [EASING_FROM, 1], [1, EASED_TO])

        options |= recipe.training_options() | {"distortion": easing if strength else 0, "image_shape": self.shape}
        return train(net, self.rows[chosen], self.labels[chosen], **options)

    def for_original_pixels(self, net: Network) -> Network:
        if self.inverted:  # W (1 − x) + b = −W x + (b + W 1)
            net.biases[0] += net.weights[0].sum(axis=1)
            net.weights[0] *= -1
        return net
