"""Short trials of recipes on some of the pictures, scored on others."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.threads import allowed_threads
from fastmlp.estimators.image.calibration import best_temperature, log_probabilities, view_logits
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import TrainingPictures

MIN_PICTURES = 20
FOLDS = 5
ENOUGH_HELD_OUT = 200
HELD_OUT = 2000
HELD_OUT_OF_A_CLASS = 20
SURE_FROM = 2  # standard errors
HARM_FROM = 0.2  # of the loss, or of what there is to lose
TWINS_FROM = 0.25  # of two classes' pictures


@dataclass(frozen=True)
class Outcome:
    """A trial's answers for the held-out pictures. It is calibrated first, so mere boldness counts for nothing."""

    labels: Array
    choices: Array
    losses: Array

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    @property
    def relative_error(self) -> float:
        """Over the error of always naming the commonest class."""
        guessing = len(self.labels) - np.bincount(self.labels).max()
        return float(np.count_nonzero(self.choices != self.labels) / max(1, guessing))

    @property
    def guessing(self) -> "Outcome":
        """Of answering with the classes' shares."""
        shares = np.bincount(self.labels) / len(self.labels)
        return Outcome(self.labels, np.full_like(self.labels, shares.argmax()), -np.log(shares[self.labels]))

    def beats(self, other: "Outcome", standard_errors: float = SURE_FROM) -> bool:
        """By more than chance explains."""
        gains = other.losses - self.losses
        return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)))

    def is_far_behind(self, other: "Outcome", standard_errors: float = SURE_FROM) -> bool:
        """Changed pictures slow a short trial, but repay a long run, so a small lag is no harm."""
        at_stake = min(other.loss, self.guessing.loss - other.loss)
        lags = self.loss - other.loss > HARM_FROM * at_stake and self.relative_error > other.relative_error
        return lags and other.beats(self, standard_errors) and other.beats(self.guessing)

    def merges_classes(self, other: "Outcome") -> bool:
        """Whether it confuses two classes that `other` tells apart, as mirroring does b and d."""
        wrong = self.choices != self.labels
        for pair in np.unique(np.sort([self.labels[wrong], self.choices[wrong]], axis=0), axis=1).T:
            of_pair = np.isin(self.labels, pair)
            ours, theirs = (each._swaps(of_pair, pair.sum()) for each in (self, other))
            if ours - theirs > max(TWINS_FROM * of_pair.sum(), (SURE_FROM + 1) * np.sqrt(ours + theirs)):
                return True
        return False

    def _swaps(self, of_pair: Array, pair_sum: int) -> int:
        return int(np.count_nonzero(self.choices[of_pair] + self.labels[of_pair] == pair_sum))


def held_out_count(classes: int) -> int:
    return max(HELD_OUT, HELD_OUT_OF_A_CLASS * classes)


class Trials:
    """Every trial learns the same pictures, from the same seed. A small set is cross-validated."""

    def __init__(self, pictures: TrainingPictures, seed: int, threads: int | None) -> None:
        self.pictures = pictures
        self.seed = seed
        self.threads = threads or allowed_threads()
        self.held = min(len(pictures) // FOLDS, held_out_count(len(pictures.classes)))
        order = pictures.mixed_order(seed)
        folds = min(FOLDS, -(-ENOUGH_HELD_OUT // max(1, self.held)))
        self.orders = [np.roll(order, -self.held * fold) for fold in range(folds)]
        self._outcomes: dict[tuple[ImageRecipe, int], Outcome] = {}

    @property
    def learnable(self) -> int:
        return len(self.pictures) - self.held

    def run(self, recipes: Sequence[ImageRecipe], learned: int) -> list[Outcome]:
        """Each recipe's outcome after training on `learned` pictures. They share the threads."""
        new = [recipe for recipe in dict.fromkeys(recipes) if (recipe, learned) not in self._outcomes]
        with ThreadPoolExecutor(self.threads) as pool:
            outcomes = pool.map(self._run_one, new, [learned] * len(new))
            self._outcomes |= {(recipe, learned): outcome for recipe, outcome in zip(new, outcomes, strict=True)}
        return [self._outcomes[recipe, learned] for recipe in recipes]

    def _run_one(self, recipe: ImageRecipe, learned: int) -> Outcome:
        spec = replace(self.pictures.spec, mirror=recipe.mirror)
        parts = []
        for order in self.orders:
            training = self.pictures.take(order[self.held :][:learned])
            net = training.network(recipe, self.seed)
            training.train(net, recipe, threads=1, progress=False)
            parts.append(view_logits(net, spec, self.pictures.rows[order[: self.held]], threads=1))
        logits = np.concatenate(parts, axis=1)
        labels = np.concatenate([self.pictures.labels[order[: self.held]] for order in self.orders])
        logs = log_probabilities(logits, best_temperature(logits, labels))
        return Outcome(labels, logs.argmax(axis=1), -logs[np.arange(len(labels)), labels])
