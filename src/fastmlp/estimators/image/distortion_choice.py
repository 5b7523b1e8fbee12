"""Choose how strongly to distort pictures, by short trials that are scored on held-out ones."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fastmlp.cluster.connection import Cluster
from fastmlp.cluster.partitions import is_dask
from fastmlp.core.arrays import Array
from fastmlp.core.threads import allowed_threads
from fastmlp.estimators.image.job import PictureJob
from fastmlp.estimators.recipes import Recipe
from fastmlp.evaluation.scores import classification_scores

STRENGTHS = (0.0, 0.3, 0.6, 1.0)
MIN_PICTURES, FOLDS, ENOUGH_HELD_OUT, MAX_HELD_OUT = 20, 5, 500, 5000
MAX_TRIAL_PICTURES = 4000
TRIAL = Recipe((128, 64), rate=6e-3, batch_size=128, epochs=16, fewest_steps=500)


def choose_strength(job: PictureJob, seed: int, threads: int | None, cluster: Cluster | None) -> float:
    """The strength that scores best on held-out pictures. Those of a Dask array are tried on a worker."""
    if not cluster or not is_dask(job.rows):
        return _by_trials(job, job.rows, job.labels, seed, threads)
    from dask import delayed

    spaced, bare = slice(None, None, len(job.rows) // (2 * MAX_HELD_OUT) + 1), copy.copy(job)
    del bare.rows, bare.labels
    return float(cluster.compute(delayed(_by_trials)(bare, job.rows[spaced], job.labels[spaced], seed, threads)))


def _by_trials(job: PictureJob, X: Array, labels: Array, seed: int, threads: int | None) -> float:
    """A small set is cross-validated."""
    job = copy.copy(job)
    job.rows, job.labels = X, labels = X, np.asarray(labels)
    if len(X) < MIN_PICTURES:
        return 0.0
    order = np.random.default_rng(seed).permutation(len(X))
    held = min(len(X) // FOLDS, MAX_HELD_OUT)
    folds = [np.roll(order, -held * fold) for fold in range(min(FOLDS, -(-ENOUGH_HELD_OUT // held)))]
    learned = min(len(X) - held, MAX_TRIAL_PICTURES)
    recipe = TRIAL.for_rows(learned)

    def scores(strength: float) -> dict[str, float]:
        nets = [job.network(recipe, seed) for _ in folds]
        for net, fold in zip(nets, folds, strict=True):
            job.train(net, recipe, strength, fold[held : held + learned], threads=1, progress=False)
        outputs = np.vstack([net(X[fold[:held]], threads=1) for net, fold in zip(nets, folds, strict=True)])
        return classification_scores(outputs, np.concatenate([labels[fold[:held]] for fold in folds]))

    with ThreadPoolExecutor(threads or allowed_threads()) as pool:
        results = dict(zip(STRENGTHS, pool.map(scores, STRENGTHS), strict=True))
    return _best(results, np.unique(labels, return_counts=True)[1] / len(labels))


def _best(results: dict[float, dict[str, float]], class_shares: Array) -> float:
    """Log loss is steadier than accuracy, but it also rewards a distortion that only makes the network unsure."""
    plain, guessing = results[0.0], -class_shares @ np.log(class_shares)
    least_accuracy = plain["accuracy"] - 2 * np.sqrt(plain["accuracy"] * (1 - plain["accuracy"]) / plain["rows"])
    sound = [key for key, each in results.items() if each["accuracy"] >= least_accuracy and each["log_loss"] < guessing]
    return min([0.0, *sound], key=lambda strength: results[strength]["log_loss"])
