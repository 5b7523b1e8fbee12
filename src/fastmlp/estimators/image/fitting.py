"""One fit to pictures: choose the recipe, train, and calibrate."""

import math
import operator
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from fastmlp.cluster import Cluster
from fastmlp.core.arrays import Array
from fastmlp.estimators.image.calibration import divide_logits, honest_temperature, view_logits
from fastmlp.estimators.image.migration import as_in_format_1
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.selection import RecipeChooser
from fastmlp.estimators.image.training_pictures import TrainingPictures
from fastmlp.estimators.image.trials import Trials
from fastmlp.model import Classes, Member, Model, PixelInputs
from fastmlp.network import Network
from fastmlp.training import Checkpoint

MIN_HELD_OUT = 20
MAX_HELD_OUT = 1000
REFIT_BELOW = 15_000  # pictures; a larger set does not miss those that are held out
MIN_SECONDS = 0.01


class Resources(NamedTuple):
    threads: int | None
    progress: bool | None
    device: str
    cluster: Cluster | None

    def training_options(self) -> dict[str, Any]:
        client = self.cluster.client if self.cluster else None
        return {"threads": self.threads, "progress": self.progress, "device": self.device, "client": client}


class PictureFit:
    """`model` holds the network as far as it has got, from the start of its training on."""

    def __init__(self, X: Any, y: Any, parameters: Mapping[str, Any], resources: Resources) -> None:
        began = time.monotonic()
        self.chooser = RecipeChooser(parameters)
        self.deadline = began + (self.chooser.time_limit or math.inf)
        self.pictures = TrainingPictures.checked(X, y, resources.cluster)
        self.resources = resources
        self.model: Model | None = None

    def run(self, seed: int, kept: Checkpoint) -> None:
        recipe = self._recipe(seed, kept)
        spec = replace(self.pictures.spec, mirror=recipe.mirror)
        self.pictures = replace(self.pictures, spec=spec)
        held, learned = np.split(self.pictures.mixed_order(seed), [self._held_out_count(recipe)])
        if not len(held):
            self._train(self.pictures, recipe, seed, kept.part("network"))
            return
        refits = len(self.pictures) < REFIT_BELOW and self.chooser.time_limit is None
        net = self._train(self.pictures.only(learned), recipe, seed, kept.part("first" if refits else "network"))
        temperature = self._temperature(net, held)
        divide_logits(net, temperature)
        if refits:
            net = self._train(self.pictures, recipe, seed, kept.part("network"), is_refit=True)
            divide_logits(net, temperature)

    def _recipe(self, seed: int, kept: Checkpoint) -> ImageRecipe:
        begun = kept.part("recipe").get()
        if begun is None:
            return self._chosen_recipe(seed).as_begun(kept)
        recipe = ImageRecipe((), 1.0, 1, 1).as_begun(kept)
        if "conv" not in begun.value:
            self.pictures, recipe = as_in_format_1(self.pictures, recipe, kept)
        return recipe

    def _chosen_recipe(self, seed: int) -> ImageRecipe:
        size = self.chooser.sample_size(len(self.pictures.classes))
        sample = self.pictures.take(self.pictures.mixed_order(seed)[:size])
        bare = replace(sample, rows=None, call=operator.call)
        arguments = self.chooser, bare, sample.rows, len(self.pictures), seed, self.resources.threads
        return cast(ImageRecipe, sample.call(_choose, *arguments))

    def _held_out_count(self, recipe: ImageRecipe) -> int:
        """A class's only picture stays in training."""
        if not recipe.calibrated or recipe.loss != "cross_entropy":
            return 0
        share = 5 if self.chooser.time_limit is None else 8
        count = min(len(self.pictures) // share, MAX_HELD_OUT, len(self.pictures) - len(self.pictures.classes))
        return count if count >= MIN_HELD_OUT else 0

    def _train(
        self, pictures: TrainingPictures, recipe: ImageRecipe, seed: int, kept: Checkpoint, is_refit: bool = False
    ) -> Network:
        """While a refit runs, the finished first network is the better model to leave behind."""
        net = pictures.network(recipe, seed)
        metadata = {
            "distortion": float(recipe.distortion),
            "augmentation": vars(recipe.augmentation(pictures.spec.shape)),
        }
        head = Classes([pictures.classes], normalize=True)
        model = Model(PixelInputs(pictures.spec), [Member([net])], head, metadata=metadata)
        if not is_refit:
            self.model = model
        options = self.resources.training_options() | self._time_options(kept)
        history = pictures.train(net, recipe, checkpoint=kept, **options)
        self.model = replace(model, history=history)
        return net

    def _time_options(self, kept: Checkpoint) -> dict[str, Any]:
        if self.chooser.time_limit is None:
            return {}
        left = max(MIN_SECONDS, self.deadline - time.monotonic() - 0.02 * self.chooser.time_limit)
        return {"time_limit": kept.remember("seconds", lambda: left), "epochs": self.chooser.overrides.get("epochs")}

    def _temperature(self, net: Network, held: Array) -> float:
        pictures = self.pictures.take(held)
        logits = pictures.call(view_logits, net, pictures.spec, pictures.rows, self.resources.threads)
        return honest_temperature(logits, pictures.labels)


def _choose(
    chooser: RecipeChooser, sample: TrainingPictures, rows: Array, count: int, seed: int, threads: int | None
) -> ImageRecipe:
    """The rows come apart from their sample, so that a cluster can put them in."""
    return chooser.recipe(Trials(replace(sample, rows=rows), seed, threads), count)
