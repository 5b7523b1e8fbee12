"""A finished model with the rows to try it on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastmlp.core import Array, checks
from fastmlp.data.dataset import Labelled
from fastmlp.explorer.choices import ChosenData
from fastmlp.features import ImageSpec
from fastmlp.insight import datasets, drawing, mistakes, neurons
from fastmlp.model import Model, RawInputs
from fastmlp.workflow import score

PROBES = 200  # pictures that tell what kind a model takes
MAX_KEPT_ACTIVATIONS = 10**7
DIGITS = "scikit-learn’s digits"


@dataclass(eq=False)
class ModelView:
    """`splits` names each set of rows, and `questions` says what a score on it answers."""

    views: ClassVar[tuple[str, ...]] = ("mistakes",)  # those of the page that can show it
    label: str
    model: Model
    splits: dict[str, Labelled] = field(default_factory=dict)
    rows_label: str = ""
    questions: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    target: int = 0
    data_key: str = ""  # tells apart the data that a network of the Train view has had
    answered: dict[Labelled, list[Array]] = field(default_factory=dict)  # which views of one model's targets share

    @property
    def identity(self) -> str:
        """While it stays the same, a row's number means the same row."""
        return f"{self.rows_label} {self.data_key}"

    @cached_property
    def columns(self) -> list[str]:
        """Those of a table that the model reads, in the order that its training table had them."""
        table = self.model.table
        if not table:
            return list(self.model.inputs.columns) if isinstance(self.model.inputs, RawInputs) else []
        used = set(table.used)
        return [name for name in table.columns if name in used]

    def split_name(self, wanted: str | None = None) -> str:
        """By default the first."""
        if not self.splits:
            raise ValueError("there are no rows to try this model on; start the explorer with --data")
        return wanted if wanted in self.splits else next(iter(self.splits))

    def rows(self, split: str | None = None) -> Labelled:
        return self.splits[self.split_name(split)]

    def row(self, number: int, split: str | None = None) -> Labelled:
        rows = self.rows(split)
        return rows.take(np.array([checks.whole_number("the row", number, least=0, most=len(rows) - 1)]))

    def answers(self, split: str | None = None) -> list[Array]:
        """For every target. They are worked out once, and all that Mistakes shows comes from them."""
        rows = self.rows(split)
        if rows not in self.answered:
            self.answered[rows] = self.model.answers(rows.X, check=self.model.new_check())
        return self.answered[rows]

    def verdict(self, split: str | None = None, threshold: float | None = None) -> mistakes.Verdict:
        given = self.answers(split)[self.target]
        return mistakes.verdict_on(self._with(threshold), given, self.rows(split).y[self.target], self.target)

    def scores(self, split: str, threshold: float | None) -> dict[str, Any]:
        scores = score(self._with(threshold), self.rows(split), self.answers(split))
        return list(scores["targets"].values())[self.target] if "targets" in scores else scores

    def _with(self, threshold: float | None) -> Model:
        return self.model if threshold is None else self.model.with_threshold(threshold)


class PictureView(ModelView):
    """Ink runs from 0 for paper to 1. Pictures are as the model's training pictures were."""

    views = ("read", "mistakes")

    @property
    def spec(self) -> ImageSpec:
        assert self.model.pixels
        return self.model.pixels.spec

    @property
    def classes(self) -> Array:
        return self.model.head.classes[0]

    def skill(self, rows: Labelled) -> float:
        """On rows of its own classes: from 0 for guessing to 1 for no mistake."""
        known = datasets.of_classes(self.classes, rows.take(datasets.some_rows(len(rows), 5 * PROBES)))
        classes = len(np.unique(known.y[0]))
        if classes < 2:
            return 0.0
        (given,) = self.model.unchecked_answers(known.X[:PROBES])
        accuracy = mistakes.verdict_on(self.model, given, known.y[0][:PROBES]).scores["accuracy"]
        return (accuracy * classes - 1) / (classes - 1)

    def suits(self, rows: Labelled) -> bool:
        return rows.X.shape[1:] == self.spec.shape and self.skill(rows) > 0.5

    @cached_property
    def _digit_skills(self) -> tuple[float, float]:
        """On ink as it is, and on its negative."""
        digits = np.arange(10)
        if len(datasets.of_classes(self.classes, Labelled(digits, [digits]))) < 2:
            return 0.0, 0.0  # without loading the digits, which takes two seconds
        inks, labels = drawing.digit_inks(self.spec.shape[:2], PROBES)
        plain, negative = (self.skill(Labelled(self.spec.from_ink(each), [labels])) for each in (inks, 1 - inks))
        return plain, negative

    @property
    def reads_digits(self) -> bool:
        """With few classes, luck goes further."""
        return max(self._digit_skills) > 0.25 + 0.8 / len(self.classes)

    @cached_property
    def _takes_negatives(self) -> bool:
        """A bare network or an older model may have learned light paper without saying so."""
        if self.spec.low is not None:
            return False
        if self.reads_digits or not self.splits:
            return self.reads_digits and self._digit_skills[1] > self._digit_skills[0]
        return bool(np.median(self.rows().X[:PROBES]) > 0.6 * self.spec.high)

    def from_ink(self, inks: Array) -> Array:
        return self.spec.from_ink(1 - inks if self._takes_negatives else inks)

    def with_digits(self) -> Self:
        inks, labels = drawing.digit_inks(self.spec.shape[:2])
        rows = datasets.of_classes(self.classes, Labelled(self.from_ink(inks), [labels]))
        return replace(self, splits={"test": rows}, rows_label=DIGITS)

    def adapted(self, pictures: Array) -> Array:
        """Brought to the scale and polarity of training, as for `predict`."""
        return self.spec.decode(self.spec.rows(pictures).rows)

    @cached_property
    def attribution(self) -> neurons.IntegratedGradients:
        blank = self.from_ink(np.zeros((1, *self.spec.shape[:2]), np.float32))
        return neurons.IntegratedGradients(self.model.network, self.spec.encode(blank)[0])

    @cached_property
    def responses(self) -> tuple[Array, list[Array]]:
        """Which of the rows were tried, and every layer's activations for them."""
        net = self.model.network
        tried = datasets.some_rows(len(self.rows()), max(PROBES, MAX_KEPT_ACTIVATIONS // sum(net.sizes)))
        return tried, net.activations(self.spec.rows(self.rows().X[tried]).rows)


def view_type(model: Model) -> type[ModelView]:
    return PictureView if model.pixels else ModelView


def trained_view(label: str, model: Model, chosen: ChosenData) -> ModelView:
    """Of a model that has learned from the chosen data."""
    data = chosen.data
    view = view_type(model)(label, model, data_key=chosen.python)
    if data.held:
        return replace(view, splits=data.held, rows_label=f"rows held out of {chosen.label}", questions=data.questions)
    notes = ["These rows are the model's own training data, so the score is better than new rows will get."]
    return replace(view, splits={"training": data.learned}, rows_label=chosen.label, notes=notes)
