"""The scores of each kind of split, over one fit or over the fits of a cross-validation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.targets import class_indices
from fastmlp.evaluation.splits import LATER, NEW_GROUPS, RANDOM, Split
from fastmlp.evaluation.tally import Scores, Tally, baseline_of
from fastmlp.model import Classes, Head, Model
from fastmlp.workflow.holding import HoldOut
from fastmlp.workflow.reading import needed_columns

MANY_REPEATS = 0.1  # of the random rows
MIN_UNREPEATED = 20
UNREPEATED = "unrepeated"


class SplitScores:
    def __init__(self, dealt: HoldOut, repeated: Callable[[Split, list[str]], Array]) -> None:
        self.dealt = dealt
        self.repeated = repeated
        self.head: Head | None = None
        self.answers: dict[str, list[list[Array]]] = defaultdict(list)
        self.rows: dict[str, list[Array]] = defaultdict(list)
        self.baselines: dict[str, list[list[list[float]]]] = defaultdict(list)

    def add(self, model: Model, split: Split) -> None:
        self.head = self.head or self._with_all_classes(model.head)
        baseline = baseline_of(self.head, [y[split.learned] for y in self.dealt.rows.y]) if split.held else []
        for name, rows in split.held.items():
            answers = _widened(model.unchecked_answers(self.dealt.rows.take(rows).X), model.head, self.head)
            self._keep(name, answers, rows, baseline)
            if name == RANDOM:
                is_new = ~self.repeated(split, needed_columns(model))
                self._keep(UNREPEATED, [each[is_new] for each in answers], rows[is_new], baseline)

    def _with_all_classes(self, head: Head) -> Head:
        """A fold may lack a rare class."""
        if not isinstance(head, Classes) or not self.dealt.splits[1:]:
            return head
        return replace(head, labels=[np.unique(y) for y in self.dealt.rows.y])

    def _keep(self, name: str, answers: list[Array], rows: Array, baseline: list[list[float]]) -> None:
        self.answers[name].append(answers)
        self.rows[name].append(rows)
        self.baselines[name].append(baseline)

    def scores(self) -> dict[str, Scores]:
        found = {name: self._scores_of(name) for name in (RANDOM, LATER, NEW_GROUPS) if name in self.rows}
        for name, scores in found.items():
            scores |= {"column": self.dealt.column(name), "question": self.dealt.question(name)}
        if NEW_GROUPS in found and self.dealt.rows.groups is not None:
            found[NEW_GROUPS]["groups"] = len(np.unique(self.dealt.rows.groups[np.concatenate(self.rows[NEW_GROUPS])]))
        if RANDOM in found:
            found[RANDOM] |= self._repeats(found[RANDOM]["rows"])
        return found

    def _repeats(self, rows: int) -> Scores:
        unrepeated = sum(map(len, self.rows[UNREPEATED]))
        if rows - unrepeated < MANY_REPEATS * rows:
            return {}
        others = {UNREPEATED: self._scores_of(UNREPEATED)} if unrepeated >= MIN_UNREPEATED else {}
        return {"repeated": rows - unrepeated} | others

    def _scores_of(self, name: str) -> Scores:
        assert self.head
        rows = self.dealt.held_in(Split(np.empty(0), {name: np.concatenate(self.rows[name])}))[name]
        tally = Tally(self.head)
        tally.add([np.concatenate(each) for each in zip(*self.answers[name], strict=True)], rows)
        return tally.scores([np.mean(each, axis=0).tolist() for each in zip(*self.baselines[name], strict=True)])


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
