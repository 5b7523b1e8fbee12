"""A model's answers against the truth, summed piece by piece into scores with their margins."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Labelled
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.margins import ClusterSums, Sums, clusterings, share_margin, widest
from fastmlp.evaluation.ranking import Ranking, ranking_scores, ratio
from fastmlp.evaluation.scores import MIN_PROBABILITY, explained, log_losses
from fastmlp.model import Classes, Head

Scores: TypeAlias = dict[str, Any]  # plain JSON
Baseline: TypeAlias = Sequence[Sequence[float]]  # for each target its mean, or the share of each class

MAX_CLASSES_IN_MATRIX = 30
RANK_EDGES = 1 / (1 + np.exp(-np.linspace(-16, 16, 511)))  # only the margins of ranking scores round to these


def baseline_of(head: Head, y: Sequence[Array]) -> list[list[float]]:
    """What a model that ignores its inputs would answer."""
    if not head.classifies:
        return [[float(values.mean())] for values in y]
    shares = []
    for classes, labels in zip(head.classes, y, strict=True):
        counts = np.bincount(class_indices(classes, labels) + 1, minlength=len(classes) + 1)[1:]
        shares.append((counts / counts.sum()).tolist())
    return shares


class Tally:
    """The margins respect the `groups` of the rows that are added, and their `time`, which is from `periods_of`."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.rows = 0
        self.targets: list[TargetTally] = []

    def add(self, answers: Sequence[Array], rows: Labelled) -> None:
        if len(answers) != len(rows.y):
            raise ValueError(f"the model predicts {len(answers)} target(s), not {len(rows.y)}")
        if not self.targets and isinstance(self.head, Classes):
            self.targets = [ClassTally(self.head, classes) for classes in self.head.classes]
        elif not self.targets:
            self.targets = [NumberTally(float(y[0])) for y in rows.y]
        clusters = clusterings(self.rows, len(rows), rows.groups, rows.time)
        for tally, given, truth in zip(self.targets, answers, rows.y, strict=True):
            tally.add(given, truth, clusters)
        self.rows += len(rows)

    def scores(self, baseline: Baseline | None = None) -> Scores:
        """With several targets, their means. Without a `baseline`, it is the mean or the shares of these very rows."""
        guesses = [None] * len(self.targets) if baseline is None else map(np.array, baseline)
        each = [tally.scores(guess) for tally, guess in zip(self.targets, guesses, strict=True)]
        if len(each) == 1:
            return {"rows": self.rows} | each[0]
        names = self.head.targets or map(str, range(1, len(each) + 1))
        return {
            "rows": self.rows,
            **_means([{name: scores[name] for name in scores["margins"]} for scores in each]),
            "margins": _means([scores["margins"] for scores in each]),
            "baseline": _means([scores["baseline"] for scores in each]) | {"rows": self.rows},
            "targets": {name: {"rows": self.rows} | scores for name, scores in zip(names, each, strict=True)},
        }


def _means(scores: list[Scores]) -> Scores:
    """Of the scores that every target has."""
    shared = [name for name in scores[0] if all(each.get(name) is not None for each in scores)]
    return {name: float(np.mean([each[name] for each in scores])) for name in shared}


def _plain(scores: dict[str, Any]) -> Scores:
    """JSON has no NaN."""
    return {name: float(value) if math.isfinite(value) else None for name, value in scores.items()}


class TargetTally(ABC):
    def __init__(self) -> None:
        self.by_clustering: dict[str, ClusterSums] = defaultdict(ClusterSums)

    @abstractmethod
    def add(self, given: Array, truth: Array, clusters: dict[str, Array]) -> None: ...

    @abstractmethod
    def scores(self, guess: Array | None) -> Scores: ...

    @abstractmethod
    def of_sums(self, sums: Sums) -> dict[str, Array]:
        """The scores that have a margin."""

    @property
    def totals(self) -> Sums:
        return self.by_clustering["rows"].totals()

    @property
    def rows(self) -> int:
        return int(self.totals["rows"][0])

    def margins(self) -> dict[str, float]:
        return widest([sums.margins(self.of_sums) for sums in self.by_clustering.values()])


class NumberTally(TargetTally):
    """Values are summed less `origin`, one of them, so that the variance keeps its digits and a constant's is 0."""

    def __init__(self, origin: float) -> None:
        super().__init__()
        self.origin = origin

    def add(self, given: Array, truth: Array, clusters: dict[str, Array]) -> None:
        shifted = truth - self.origin
        terms = np.column_stack([np.square(given - truth, dtype=np.float64), shifted, shifted**2])
        for name, cluster in clusters.items():
            self.by_clustering[name].add("rows", cluster, np.ones((len(truth), 1)))
            self.by_clustering[name].add("moments", cluster, terms)

    def of_sums(self, sums: Sums) -> dict[str, Array]:
        missed, mean, square = np.moveaxis(sums["moments"] / sums["rows"], -1, 0)
        return _number_scores(np.maximum(missed, 0), square - mean**2)

    def scores(self, guess: Array | None) -> Scores:
        _, mean, square = self.totals["moments"] / self.rows
        spread = np.maximum(square - mean**2, 0)
        bias = 0 if guess is None else guess[0] - self.origin - mean
        baseline = {"rows": self.rows} | _plain(_number_scores(spread + bias**2, spread))
        return _plain(self.of_sums(self.totals)) | {"margins": _plain(self.margins()), "baseline": baseline}


def _number_scores(missed: Array, spread: Array) -> dict[str, Array]:
    return {"rmse": np.sqrt(missed), "r2": explained(missed, spread)}


class ClassTally(TargetTally):
    """Precision and recall are the positive class's if there are two, and otherwise the means over the classes."""

    def __init__(self, head: Classes, classes: Array) -> None:
        super().__init__()
        self.head = head
        self.classes = classes
        self.ranking = Ranking() if len(classes) == 2 else None
        self.matrix = np.zeros((len(classes), len(classes) if len(classes) <= MAX_CLASSES_IN_MATRIX else 0), np.int64)

    def add(self, given: Array, truth: Array, clusters: dict[str, Array]) -> None:
        true = class_indices(self.classes, truth)
        chosen = self.head.choices(given)
        losses = log_losses(given, true)[:, None]
        places = {"true": true, "chosen": chosen, "right": np.where(chosen == true, true, -1)}
        widths = dict.fromkeys(places, len(self.classes))
        if self.ranking:
            is_positive = true == self.head.positive
            self.ranking.add(given[:, self.head.positive], is_positive)
            ranks = np.searchsorted(RANK_EDGES, given[:, self.head.positive])
            places |= {"positives": np.where(is_positive, ranks, -1), "negatives": np.where(is_positive, -1, ranks)}
        for name, cluster in clusters.items():
            sums = self.by_clustering[name]
            sums.add("rows", cluster, np.ones((len(truth), 1)))
            sums.add("loss", cluster, losses)
            for kind, place in places.items():
                sums.count(kind, cluster, place, widths.get(kind, len(RANK_EDGES) + 1))
        if self.matrix.size:
            np.add.at(self.matrix, (true[true >= 0], chosen[true >= 0]), 1)

    def of_sums(self, sums: Sums) -> dict[str, Array]:
        rows = sums["rows"][..., 0]
        scores = {"accuracy": sums["right"].sum(axis=-1) / rows, "log_loss": sums["loss"][..., 0] / rows}
        precisions = ratio(sums["right"], sums["chosen"])
        recalls = ratio(sums["right"], sums["true"])
        if self.ranking:
            scores["precision"] = np.nan_to_num(precisions[..., self.head.positive])
            scores["recall"] = np.nan_to_num(recalls[..., self.head.positive])
            return scores | ranking_scores(sums["negatives"], sums["positives"])
        occurring = np.count_nonzero(sums["true"] + sums["chosen"], axis=-1)
        scores["precision"] = np.nansum(precisions, axis=-1) / occurring
        scores["recall"] = np.nansum(recalls, axis=-1) / occurring
        return scores

    def scores(self, guess: Array | None) -> Scores:
        totals = self.totals
        exact = self.of_sums(totals) | (self.ranking.scores() if self.ranking else {})
        margins = self.margins()
        counts = {"accuracy": self.rows}
        if self.ranking:
            counts |= {"precision": totals["chosen"][self.head.positive], "recall": totals["true"][self.head.positive]}
        # Nor does the jackknife move any other perfect score. The rarest class has the fewest witnesses.
        rarest = totals["true"][totals["true"] > 0].min(initial=self.rows)
        counts = {name: rarest for name in exact if name != "log_loss" and exact[name] == 1} | counts
        for name, count in counts.items():
            least = share_margin(float(exact[name]), count) if count else math.nan
            margins[name] = float(np.maximum(margins[name], least))
        scores = _plain(exact) | {"margins": _plain(margins), "baseline": self._baseline(guess)}
        if self.ranking:
            scores["positive"] = self.classes.tolist()[self.head.positive]
            scores |= self.ranking.thresholds(self.head.threshold or 0.5)
        return scores | {"classes": self._by_class()}

    def _baseline(self, shares: Array | None) -> Scores:
        true = self.totals["true"] / self.rows
        shares = true if shares is None else shares
        loss = -true @ np.log(np.maximum(shares, MIN_PROBABILITY)) - (1 - true.sum()) * math.log(MIN_PROBABILITY)
        return {"rows": self.rows} | _plain({"accuracy": true[shares.argmax()], "log_loss": max(loss, 0)})

    def _by_class(self) -> list[Scores]:
        totals = self.totals
        precisions = ratio(totals["right"], totals["chosen"])
        recalls = ratio(totals["right"], totals["true"])
        found = []
        for place, label in enumerate(self.classes.tolist()):
            entry = {"class": label, "rows": int(totals["true"][place]), "right": int(totals["right"][place])}
            entry |= _plain({"precision": precisions[place], "recall": recalls[place]})
            found.append(entry | ({"predicted_as": self.matrix[place].tolist()} if self.matrix.size else {}))
        return found
