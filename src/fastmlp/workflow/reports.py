"""Scores as data, and in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastmlp.core.wording import counted, printable
from fastmlp.data.dataset import Labelled
from fastmlp.evaluation.splits import LATER, NEW_GROUPS
from fastmlp.evaluation.tally import Scores
from fastmlp.model import Model, model_of
from fastmlp.workflow.score_tables import class_table, threshold_table

# Each score's name in words, and the formats of its value and of its margin.
FORMATS = {
    "rmse": ("RMSE", ",.4g", ",.3g"),
    "r2": ("R²", ".3f", ".3f"),
    "accuracy": ("accuracy", ".2%", ".2%"),
    "log_loss": ("log loss", ".4f", ".4f"),
    "auc": ("AUC", ".3f", ".3f"),
    "average_precision": ("average precision", ".3f", ".3f"),
    "precision": ("precision", ".1%", ".1%"),
    "recall": ("recall", ".1%", ".1%"),
}
MARGINS = "The figures after ± are 95% margins."
MAIN_SCORES = ("rmse", "r2", "accuracy", "log_loss")
FURTHER_SCORES = ("auc", "average_precision", "precision", "recall")


@dataclass(frozen=True, eq=False)
class TrainingReport:
    """What `fit_and_score` did. Printing it gives the lines of `fastmlp train`.

    Parameters
    ----------
    estimator : the fitted estimator, which has learned from all the rows.
    rows : how many those were.
    tests : the scores of each split that was made, under "random", "later" and "new_groups".
    test : the worst of those, or the scores on the test data. It is None if there were too few rows.
    notes : what was understood of the data and what was passed over, in sentences.
    seconds : how long it took.
    path : where the model was saved, or None.
    scored : the estimator before the refit, and `Labelled` rows to judge it on.

    Examples
    --------
    >>> from fastmlp import fit_and_score, open_dataset
    >>> report = fit_and_score(open_dataset("digits"), preset="fast")
    >>> report.test["accuracy"] > 0.9, report.baseline["accuracy"] < 0.2
    (True, True)
    """

    estimator: Any
    rows: int
    tests: dict[str, Scores]
    test: Scores | None
    notes: list[str]
    seconds: float
    path: Path | None
    scored: tuple[Any, Labelled]

    @property
    def baseline(self) -> Scores | None:
        """The scores of always answering the mean or the class shares, on the rows of `test`."""
        return self.test and self.test["baseline"]

    def to_json(self) -> dict[str, Any]:
        """What `fastmlp train --json` prints."""
        run = {"model": self.path and str(self.path), "rows": self.rows, "seconds": self.seconds}
        return run | {"test": self.test, "baseline": self.baseline, "tests": self.tests}

    def __str__(self) -> str:
        model = model_of(self.estimator)
        lines = [f"Trained {_model_in_words(model)} in {self.seconds:.1f} s"]
        if self.test:
            lines += _with_legend(score_lines(self.tests or {"test": self.test}))
        else:
            lines.append("Too few rows to hold some out for a score")
        if self.test and model.table:
            rows = _rows_in_words(self.test, self.tests) if self.tests else "the test rows"
            lines += threshold_table(self.test, rows)
        if self.path:
            lines.append(f"Saved {self.path}")
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. Printing it gives the lines of `fastmlp evaluate`.

    Parameters
    ----------
    scores : what `fastmlp evaluate --json` prints.
    notes : what was passed over, how the rows differ from training's, and whether they are training's own.

    Examples
    --------
    >>> scores = {"rows": 9, "rmse": 1.5, "r2": 0.75, "margins": {"rmse": 0.5}, "baseline": {"rmse": 3, "r2": 0}}
    >>> print(Evaluation(scores, []))
    On 9 rows: RMSE 1.5 ± 0.5, R² 0.750
    Always answering the mean: RMSE 3, R² 0.000
    The figures after ± are 95% margins.
    """

    scores: Scores
    notes: list[str]

    def __str__(self) -> str:
        lines = _with_legend(list(_lines_of(self.scores, counted(self.scores["rows"], "row", "rows"))))
        lines += class_table(self.scores)
        lines += threshold_table(self.scores, "these rows")  # of several targets, none can be given a threshold
        for name, scores in self.scores.get("targets", {}).items():
            if "classes" in scores:
                lines += ["", f"{name}:", *class_table(scores)]
        return "\n".join(map(printable, lines))


def scores_in_words(scores: Mapping[str, Any], names: tuple[str, ...] = MAIN_SCORES) -> str:
    """Scores on one line, each with its 95% margin.

    Parameters
    ----------
    scores : as `score` gives them.
    names : the scores to show, where there are such.

    Returns
    -------
    The line.

    Examples
    --------
    >>> scores_in_words({"accuracy": 0.8125, "log_loss": 0.41, "margins": {"accuracy": 0.057}})
    'accuracy 81.25% ± 5.70%, log loss 0.4100'
    """
    parts = []
    for name in names:
        words, value_format, margin_format = FORMATS[name]
        margin = scores.get("margins", {}).get(name)
        if scores.get(name) is not None:
            beside = "" if margin is None else f" ± {_figure(margin, margin_format)}"
            parts.append(f"{words} {_figure(scores[name], value_format)}{beside}")
    return ", ".join(parts)


def _figure(value: float, form: str) -> str:
    """Amounts of money have no exponent, and nothing is −0."""
    if form.endswith("g") and 1000 <= float(f"{value:.3g}") < 1e15:
        return f"{value:,.0f}"
    return f"{value:z{form}}"


def score_lines(tests: Mapping[str, Scores]) -> list[str]:
    """The scores of a run's splits as `fastmlp train` prints them. Of several, each comes under its question.

    Parameters
    ----------
    tests : the scores of each split, as `TrainingReport.tests` or `stored_scores` has them.

    Returns
    -------
    The lines.

    Examples
    --------
    >>> score_lines({"random": {"rows": 40, "rmse": 2.5, "baseline": {"rmse": 9}}})
    ['On 40 held-out rows: RMSE 2.5', 'Always answering the mean: RMSE 9']
    """
    lines: list[str] = []
    for name, scores in tests.items():
        own = _lines_of(scores, f"{scores['rows']:,} test rows" if name == "test" else _rows_in_words(scores, tests))
        lines += [str(scores.get("question")), *(f"  {line}" for line in own)] if len(tests) > 1 else own
    return lines


def _with_legend(lines: list[str]) -> list[str]:
    return [*lines, MARGINS] if any("±" in line for line in lines) else lines


def _rows_in_words(scores: Scores, tests: Mapping[str, Scores]) -> str:
    rows = f"{scores['rows']:,}"
    if scores is tests.get(LATER):
        return f"the {rows} latest rows by {scores.get('column')}"
    if scores is tests.get(NEW_GROUPS):
        groups = counted(scores.get("groups") or 0, "unseen group", "unseen groups")
        return f"{rows} rows of {groups} by {scores.get('column')}"
    return f"{rows} {'random' if len(tests) > 1 else 'held-out'} rows"


def _lines_of(scores: Scores, rows: str) -> Iterator[str]:
    yield f"On {rows}: {scores_in_words(scores)}"
    further = scores_in_words(scores, FURTHER_SCORES)
    if further:
        yield (
            f"For the class {scores['positive']}: {further}"
            if "positive" in scores
            else f"Mean over the classes: {further}"
        )
    if "targets" in scores:
        yield "Those are means over the targets:"
        yield from (f"  {name}: {scores_in_words(own)}" for name, own in scores["targets"].items())
    if scores.get("sample"):
        yield f"This fit had a sample of only {scores['sample']:,} rows, so the saved model may do better."
    if "repeated" in scores:
        yield f"{scores['repeated']:,} of these rows also occur in training, in every column that is used."
    if "unrepeated" in scores:
        yield f"On the other {scores['unrepeated']['rows']:,}: {scores_in_words(scores['unrepeated'])}"
    trivial = "mean" if "rmse" in scores else "commonest class"
    yield f"Always answering the {trivial}: {scores_in_words(scores['baseline'])}"


def _model_in_words(model: Model) -> str:
    size = f"({sum(net.n_parameters for net in model.networks):,} parameters)"
    if model.table:
        count = len(model.networks)
        return f"a blend of {count} networks {size}" if count > 1 else f"one network {size}"
    architecture = model.network.architecture
    kind = "convolutional" if architecture.convolutions else "dense"
    layers = counted(len(architecture.layers), "layer", "layers")
    epochs = counted(len(model.history.loss), "epoch", "epochs")
    distortion = model.metadata.get("distortion")
    distorted = f", with distortion {distortion:g}," if distortion else ""
    return f"a {kind} network of {layers} {size} for {epochs}{distorted}"
