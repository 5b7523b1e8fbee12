"""The scores of each kind of split, over one fit or over the fits of a cross-validation."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.margins import periods_of
from fastmlp.evaluation.splits import LATER, NEW_GROUPS, RANDOM, Split
from fastmlp.evaluation.tally import Baseline, Scores, Tally, baseline_of
from fastmlp.model import Classes, Head, Model
from fastmlp.workflow.fits import FitPlan
from fastmlp.workflow.reading import in_blocks, needed_columns

MANY_REPEATS = 0.1  # of the random rows
MIN_UNREPEATED = 20
UNREPEATED = "unrepeated"


class SplitScores:
    def __init__(self, plan: FitPlan) -> None:
        self.plan = plan
        self.dealt = plan.dealt
        self.tallies: dict[str, Tally] = {}
        self.baselines: dict[str, list[Baseline]] = defaultdict(list)
        self.rows = replace(self.dealt.rows, time=None)
        later = self._ever_held(LATER)
        time = self.dealt.rows.time
        self.in_periods = self.rows if time is None else replace(self.rows, time=periods_of(time, time[later]))

    def _ever_held(self, name: str) -> Array:
        return np.concatenate([split.held.get(name, np.empty(0, np.intp)) for split in self.dealt.splits])

    def add(self, model: Model, split: Split) -> None:
        head = self._with_all_classes(model.head)
        for name, positions in split.held.items():
            self._add(name, model, head, positions)
            self.baselines[name].append(baseline_of(head, [y[split.learned] for y in self.rows.y]))
        if RANDOM in split.held:
            is_repeated = self.plan.repeated(split, needed_columns(model))
            # Of several fits, a later one may have the repeats.
            if is_repeated.mean() >= MANY_REPEATS or self.dealt.splits[1:]:
                self._add(UNREPEATED, model, head, split.held[RANDOM][~is_repeated])

    def _with_all_classes(self, head: Head) -> Head:
        """A fit lacks a class that only its held-out rows have. A sample of large data may lack one itself."""
        if not isinstance(head, Classes) or self.plan.dataset.large:
            return head
        pairs = zip(head.labels, self.rows.y, strict=True)
        return replace(head, labels=[max(own, np.unique(y), key=len) for own, y in pairs])

    def _add(self, name: str, model: Model, head: Head, positions: Array) -> None:
        tally = self.tallies.setdefault(name, Tally(head))
        for part in in_blocks(model, len(positions)):
            rows = (self.in_periods if name == LATER else self.rows).take(positions[part])
            tally.add(_widened(model.unchecked_answers(rows.X), model.head, head), rows)

    def scores(self) -> dict[str, Scores]:
        found = {name: self._scores_of(name, name) for name in (RANDOM, LATER, NEW_GROUPS) if name in self.tallies}
        for name, scores in found.items():
            scores |= {"column": self.dealt.column(name), "question": self.dealt.question(name)}
        if NEW_GROUPS in found and self.rows.groups is not None:
            found[NEW_GROUPS]["groups"] = len(np.unique(self.rows.groups[self._ever_held(NEW_GROUPS)]))
        if self.plan.sampled:
            for name in self.plan.sampled.held:
                found[name]["sample"] = len(self.plan.sampled.learned)
        if UNREPEATED in self.tallies:
            found[RANDOM] |= self._repeats(found[RANDOM]["rows"], self.tallies[UNREPEATED].rows)
        return found

    def _repeats(self, rows: int, unrepeated: int) -> Scores:
        if rows - unrepeated < MANY_REPEATS * rows:
            return {}
        others = {UNREPEATED: self._scores_of(UNREPEATED, RANDOM)} if unrepeated >= MIN_UNREPEATED else {}
        return {"repeated": rows - unrepeated} | others

    def _scores_of(self, name: str, split: str) -> Scores:
        by_target = zip(*self.baselines[split], strict=True)
        return self.tallies[name].scores([np.mean(each, axis=0).tolist() for each in by_target])


def _widened(answers: list[Array], own: Head, wanted: Head) -> list[Array]:
    """Probabilities of 0 for the classes that a model has not learned."""
    widened = list(answers)
    for target, (known, classes) in enumerate(zip(own.classes, wanted.classes, strict=True)):
        if len(known) < len(classes):
            widened[target] = np.zeros((len(answers[target]), len(classes)), answers[target].dtype)
            widened[target][:, class_indices(classes, known)] = answers[target]
    return widened


def worst(tests: dict[str, Scores]) -> Scores | None:
    """The lowest accuracy or R²."""

    def badness(scores: Scores) -> tuple[float, ...]:
        if "accuracy" in scores:
            return -scores["accuracy"], scores["log_loss"]
        return (-scores["r2"],)

    return max(tests.values(), key=badness, default=None)
