"""Of two classes: how well a model ranks the one that is looked for, and what each threshold would do."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array

MAX_LEVELS = 2**20  # different probabilities that are kept exactly
THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.001)
ALWAYS_SHOWN = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
MAX_FLAGGED = 0.7  # of the rows; where the class is common, F1 would be best for flagging them all
MIN_GAIN = 0.02  # in proportion to F1, for a change of threshold to be suggested
LOWEST_SHOWN = 0.4  # of the class's share of the rows; below that nearly every row is flagged


def auc(negatives: Array, positives: Array) -> Array:
    """The chance that a positive row outranks a negative one. The last axis counts rows by rising probability."""
    below = np.cumsum(negatives, axis=-1) - negatives / 2
    return ratio((positives * below).sum(axis=-1), positives.sum(axis=-1) * negatives.sum(axis=-1))


def average_precision(negatives: Array, positives: Array) -> Array:
    """The precision at each positive row's probability, averaged over those rows."""
    caught = _from_the_top(positives)
    precisions = caught / np.maximum(caught + _from_the_top(negatives), 1)
    return ratio((positives * precisions).sum(axis=-1), positives.sum(axis=-1))


def ratio(part: Array, whole: Array) -> Array:
    """NaN where there is no whole."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _from_the_top(counts: Array) -> Array:
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


class Ranking:
    """How many negative and positive rows got each probability, summed piece by piece."""

    def __init__(self) -> None:
        self.levels = np.empty(0)
        self.negatives: Array = np.empty(0)
        self.positives: Array = np.empty(0)

    def add(self, probabilities: Array, is_positive: Array) -> None:
        levels = np.concatenate([self.levels, probabilities])
        if len(self.levels) > MAX_LEVELS:  # five digits or so, which leaves far fewer
            fractions, exponents = np.frexp(levels)
            levels = np.ldexp(np.round(fractions * 2**15) / 2**15, exponents)
        self.levels, places = np.unique(levels, return_inverse=True)
        self.negatives = np.bincount(places, np.concatenate([self.negatives, ~is_positive]))
        self.positives = np.bincount(places, np.concatenate([self.positives, is_positive]))

    def scores(self) -> dict[str, Array]:
        return ranking_scores(self.negatives, self.positives)

    def thresholds(self, current: float) -> dict[str, Any]:
        """A table of thresholds, and the one with the best F1, the harmonic mean of recall and precision."""
        total = self.positives.sum()
        if not total or not self.negatives.sum():
            return {}
        outcomes = {threshold: self._outcome(threshold) for threshold in sorted({*THRESHOLDS, current}, reverse=True)}
        f1 = {threshold: 2 * each["caught"] / (each["flagged"] + total) for threshold, each in outcomes.items()}
        rows = total + self.negatives.sum()
        useful = [threshold for threshold, each in outcomes.items() if each["flagged"] <= MAX_FLAGGED * rows]
        suggested = max([current, *useful], key=lambda threshold: (f1[threshold], -abs(threshold - current)))
        if f1[suggested] < (1 + MIN_GAIN) * f1[current]:
            suggested = current
        lowest = LOWEST_SHOWN * total / rows
        shown = {each for each in ALWAYS_SHOWN if each >= lowest and outcomes[each]["flagged"]} | {current, suggested}
        table = [outcome for threshold, outcome in outcomes.items() if threshold in shown]
        return {"threshold": current, "suggested_threshold": suggested, "thresholds": table}

    def _outcome(self, threshold: float) -> dict[str, Any]:
        above = self.levels >= threshold
        caught = int(self.positives[above].sum())
        false_alarms = int(self.negatives[above].sum())
        flagged = caught + false_alarms
        return {
            "threshold": threshold,
            "flagged": flagged,
            "caught": caught,
            "missed": int(self.positives.sum()) - caught,
            "false_alarms": false_alarms,
            "recall": caught / int(self.positives.sum()),
            "precision": caught / flagged if flagged else None,
        }


def ranking_scores(negatives: Array, positives: Array) -> dict[str, Array]:
    return {"auc": auc(negatives, positives), "average_precision": average_precision(negatives, positives)}
