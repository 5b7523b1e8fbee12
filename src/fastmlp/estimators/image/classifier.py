"""`ImageClassifier`: one network over the pixels."""

import copy
from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import ClassifierMixin

from fastmlp.cluster import cluster_for
from fastmlp.cluster.partitions import over_partitions
from fastmlp.core.arrays import Array, Shape
from fastmlp.core.errors import Interrupted
from fastmlp.engines import check_device
from fastmlp.estimators.conventions import ModelEstimator, draw_seed, fit_facts, store_parameters, threads_for
from fastmlp.estimators.image.fitting import PictureFit, Resources
from fastmlp.estimators.image.selection import RecipeChooser
from fastmlp.model import Model
from fastmlp.network import Network
from fastmlp.training import checkpointing, digest
from fastmlp.training.checkpoints import Where


class ImageClassifier(ClassifierMixin, ModelEstimator):  # type: ignore[misc]
    """Classify pictures. A preset chooses the network and its training, and any other parameter overrides its part.

    Parameters
    ----------
    preset : "fast", "default", "best", or "classic" for the small sigmoid network of the textbooks.
    conv : the number of filters in each convolutional block, such as (16, 32, 64), or () for none.
    hidden : the widths of the dense hidden layers. Without `conv`, the network has only these.
    activation : the hidden layers', as in `Network`.
    loss : "cross_entropy" or "quadratic".
    optimizer : "sgd", "momentum", "nesterov", "adam" or "adamw".
    rate, batch_size, epochs : as in `train`.
    distortion : a strength (0 for none, 1 for handwriting), or "auto" to choose on held-out pictures.
    mirror : whether a picture's mirror image has its class. By default that is chosen with the distortion.
    time_limit : the seconds that `fit` takes, unless `epochs` end sooner.
    random_state : decides the starting weights and every random choice.
    n_jobs : how many threads to use. By default the work decides.
    progress : whether to show a bar. By default a long run does, on a terminal or in a notebook.
    device : "cpu", or a GPU such as "cuda".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images, labels = load_digits().images, load_digits().target
    >>> model = ImageClassifier("fast", random_state=0).fit(images[:1500], labels[:1500])
    >>> model.score(images[1500:], labels[1500:]) > 0.9
    True
    """

    KIND = "ImageClassifier"

    def __init__(
        self,
        preset: str = "default",
        *,
        conv: Sequence[int] | None = None,
        hidden: Sequence[int] | None = None,
        activation: str | None = None,
        loss: str | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        distortion: float | str | None = None,
        mirror: bool | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def check_settings(self, classes: list[Array] | None = None) -> None:
        """Refuse a wrong parameter now, as `fit` would only after the pictures are read.

        Parameters
        ----------
        classes : unused, as no setting depends on them.

        Examples
        --------
        >>> ImageClassifier(conv=(16, 0)).check_settings()
        Traceback (most recent call last):
        ValueError: each number of filters in conv must be a whole number of at least 1, not 0
        """
        RecipeChooser(self.get_params())
        check_device(self.device)
        threads_for(self.n_jobs)

    def fit(self, X: Any, y: Any, *, checkpoint: Where = None, client: Any = None) -> Self:
        """Learn from labelled pictures.

        Parameters
        ----------
        X : an array of the shape (n, height, width) or (n, height, width, channels), on any scale.
        y : a label for each picture.
        checkpoint : the name of a file that lets the same call carry on after a stop.
        client : a Dask client, whose workers share the training.

        Returns
        -------
        This estimator.

        Examples
        --------
        >>> ImageClassifier("fast").fit([[[9, 0]], [[0, 9]]], ["left", "right"]).image_shape_
        (1, 2)
        """
        self.check_settings()
        cluster = cluster_for(client, X, y)
        resources = Resources(threads_for(self.n_jobs), self.progress, self.device, cluster)
        fit = PictureFit(X, y, self.get_params(), resources)
        with checkpointing(checkpoint, lambda: fit_facts(self, digest(X, y, cluster=cluster))) as kept:
            seed = kept.remember("seed", lambda: draw_seed(self.random_state))
            try:
                fit.run(seed, kept)
            except KeyboardInterrupt:
                if fit.model is None:
                    raise
                so_far = copy.copy(self)
                so_far.model_ = fit.model
                raise Interrupted(so_far) from None
        assert fit.model is not None
        self.model_ = fit.model
        return self

    @over_partitions
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability.

        Parameters
        ----------
        X : pictures of the size of those in training. Another usual scale, or the other polarity, is adapted.

        Returns
        -------
        An array of (n, classes), in the order of `classes_`.

        Examples
        --------
        >>> ImageClassifier("fast").fit([[[9, 0]], [[0, 9]]], ["left", "right"]).predict_proba([[[9, 0]]]).shape
        (1, 2)
        """
        return self._fitted_model().answers(X, threads_for(self.n_jobs))[0]

    @over_partitions
    def predict(self, X: Any) -> Array:
        """Each picture's class.

        Parameters
        ----------
        X : as in `predict_proba`.

        Returns
        -------
        An array of n labels.

        Examples
        --------
        >>> ImageClassifier("fast").fit([[[9, 0]], [[0, 9]]], ["left", "right"]).predict([[[0, 8]]]).tolist()
        ['right']
        """
        return self._fitted_model().predict(X, threads_for(self.n_jobs))[0]

    @property
    def classes_(self) -> Array:
        """The labels, in order."""
        return self._fitted_model().head.classes[0]

    @property
    def network_(self) -> Network:
        """The fitted network. It takes what `model_.network_inputs(X)` gives."""
        return self._fitted_model().network

    @property
    def image_shape_(self) -> Shape:
        """(height, width) or (height, width, channels)."""
        pixels = self._fitted_model().pixels
        assert pixels is not None
        return pixels.shape

    @property
    def distortion_(self) -> float:
        """The strength of distortion that training used."""
        return float(self._fitted_model().metadata.get("distortion", 0))

    def _check_model(self, model: Model) -> None:
        if model.pixels is None or len(model.head.classes) != 1:
            raise ValueError("an ImageClassifier's model reads pictures, and predicts one class for each")
