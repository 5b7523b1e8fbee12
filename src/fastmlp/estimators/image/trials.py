"""Choose how strongly to distort pictures, by short trials that are scored on held-out ones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.cluster import Cluster, is_dask
from fastmlp.core.arrays import Array
from fastmlp.core.threads import allowed_threads
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import TrainingPictures
from fastmlp.evaluation.scores import classification_scores

STRENGTHS = (0.0, 0.3, 0.6, 1.0)
MIN_PICTURES = 20
FOLDS = 5
ENOUGH_HELD_OUT = 500
MAX_HELD_OUT = 5000
MAX_TRIAL_PICTURES = 4000
TRIAL = ImageRecipe((128, 64), rate=6e-3, batch_size=128, epochs=16, min_steps=500)


class Resources(NamedTuple):
    threads: int | None
    progress: bool | None
    device: str
    cluster: Cluster | None

    def training_options(self) -> dict[str, Any]:
        client = self.cluster.client if self.cluster else None
        return {"threads": self.threads, "progress": self.progress, "device": self.device, "client": client}


def choose_strength(pictures: TrainingPictures, seed: int, resources: Resources) -> float:
    """The strength that scores best on held-out pictures. Those of a Dask array are tried on a worker."""
    sample = pictures.take(pictures.mixed_order(seed)[: MAX_HELD_OUT + MAX_TRIAL_PICTURES])
    arguments = replace(sample, rows=None), sample.rows, seed, resources.threads
    if resources.cluster and is_dask(sample.rows):
        return float(resources.cluster.call(_by_trials, *arguments))
    return _by_trials(*arguments)


def _by_trials(pictures: TrainingPictures, rows: Array, seed: int, threads: int | None) -> float:
    """A small set is cross-validated."""
    pictures = replace(pictures, rows=rows)
    if len(rows) < MIN_PICTURES:
        return 0.0
    order = pictures.mixed_order(seed)
    held = min(len(rows) // FOLDS, MAX_HELD_OUT)
    folds = [np.roll(order, -held * fold) for fold in range(min(FOLDS, -(-ENOUGH_HELD_OUT // held)))]
    learned = min(len(rows) - held, MAX_TRIAL_PICTURES)

    def scores(strength: float) -> dict[str, float]:
        recipe = replace(TRIAL.for_rows(learned), distortion=strength)
        nets = [pictures.network(recipe, seed) for _ in folds]
        for net, fold in zip(nets, folds, strict=True):
            pictures.take(fold[held : held + learned]).train(net, recipe, threads=1, progress=False)
        outputs = np.vstack([net(rows[fold[:held]], threads=1) for net, fold in zip(nets, folds, strict=True)])
        return classification_scores(outputs, np.concatenate([pictures.labels[fold[:held]] for fold in folds]))

    with ThreadPoolExecutor(threads or allowed_threads()) as pool:
        results = dict(zip(STRENGTHS, pool.map(scores, STRENGTHS), strict=True))
    return _best(results, np.unique(pictures.labels, return_counts=True)[1] / len(rows))


def _best(results: dict[float, dict[str, float]], class_shares: Array) -> float:
    """Log loss is steadier than accuracy, but it also rewards a distortion that only makes the network unsure."""
    plain, guessing = results[0.0], -class_shares @ np.log(class_shares)
    least_accuracy = plain["accuracy"] - 2 * np.sqrt(plain["accuracy"] * (1 - plain["accuracy"]) / plain["rows"])
    sound = [key for key, each in results.items() if each["accuracy"] >= least_accuracy and each["log_loss"] < guessing]
    return min([0.0, *sound], key=lambda strength: results[strength]["log_loss"])
