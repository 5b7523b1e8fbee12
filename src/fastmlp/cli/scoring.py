"""Score a model, and put scores into words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastmlp.cli.jobs import Labelled
from fastmlp.cli.output import printable, say
from fastmlp.core.arrays import Array
from fastmlp.estimators.conventions import class_lists
from fastmlp.evaluation.scores import Moments, class_columns, classification_scores, moments, pooled_scores

MAX_IN_MATRIX, MAX_LISTED, LABEL_WIDTH = 30, 100, 24


def answers(model: Any, X: Any) -> list[Array]:
    """For each target its probabilities, or its predicted numbers."""
    if not hasattr(model, "classes_"):
        predicted = model.predict(X)
        return list(predicted.reshape(len(predicted), -1).T)
    probabilities = model.predict_proba(X)
    return probabilities if isinstance(probabilities, list) else [probabilities]


class Tally:
    """A model's answers against the truth, summed piece by piece."""

    def __init__(self, model: Any) -> None:
        self.targets = list(map(ClassTally, class_lists(model))) if hasattr(model, "classes_") else []
        self.numbers: list[Moments] = []

    def add(self, given: list[Array], data: Labelled) -> None:
        if len(given) != len(data.y):
            raise ValueError(f"the model predicts {len(given)} target(s), not {len(data.y)}")
        for tally, probabilities, labels in zip(self.targets, given, data.y, strict=False):
            tally.add(probabilities, labels)
        if not self.targets:
            self.numbers.append(moments(np.column_stack(given), np.column_stack(data.y)))

    def scores(self) -> dict[str, float]:
        """With several targets, the mean of their scores."""
        if not self.targets:
            return pooled_scores(self.numbers)
        rows = sum(self.targets[0].sizes)
        totals = {name: sum(tally.sums[name] for tally in self.targets) for name in ("accuracy", "log_loss")}
        return {"rows": rows} | {name: total / rows / len(self.targets) for name, total in totals.items()}


class ClassTally:
    """`true`, `predicted` and `right` count rows by class."""

    def __init__(self, classes: Array) -> None:
        self.classes, self.sums = classes, {"accuracy": 0.0, "log_loss": 0.0}
        self.sizes: list[int] = []
        self.true, self.predicted, self.right = np.zeros((3, len(classes)), int)
        self.matrix = np.zeros((len(classes), len(classes) if len(classes) <= MAX_IN_MATRIX else 0), int)

    def add(self, probabilities: Array, labels: Array) -> None:
        truth, chosen = class_columns(self.classes, labels), probabilities.argmax(axis=1)
        scores, known = classification_scores(probabilities, truth), truth >= 0
        self.sizes.append(len(truth))
        self.sums = {name: total + scores[name] * len(truth) for name, total in self.sums.items()}
        for counts, each in (self.true, truth[known]), (self.predicted, chosen), (self.right, chosen[chosen == truth]):
            counts += np.bincount(each, minlength=len(counts))
        if self.matrix.size:
            np.add.at(self.matrix, (truth[known], chosen[known]), 1)


def trivial_answers(model: Any, learned: Labelled, rows: int) -> list[Array]:
    """The training rows' mean, or their share of each class, for every row."""
    if not hasattr(model, "classes_"):
        return [np.full(rows, y.mean()) for y in learned.y]
    counts = (
        np.bincount(class_columns(classes, y) + 1, minlength=len(classes) + 1)[1:]
        for classes, y in zip(class_lists(model), learned.y, strict=True)
    )
    return [np.broadcast_to(each / each.sum(), (rows, len(each))) for each in counts]


def in_words(scores: Mapping[str, float]) -> str:
    if "rmse" in scores:
        return f"RMSE {scores['rmse']:,.6g}, R² {scores['r2']:.3f}"
    return f"accuracy {scores['accuracy']:.2%}, log loss {scores['log_loss']:.4f}"


def class_report(tally: ClassTally) -> Iterator[str]:
    """Each class's figures, and beside them the confusion matrix if it fits."""
    classes, rows, predicted, right, count = tally.classes, tally.true, tally.predicted, tally.right, len(tally.classes)
    if unknown := sum(tally.sizes) - rows.sum():
        say(f"{unknown:,} rows have a class that the model does not know, and count as wrong.")
    names = [printable(label)[:LABEL_WIDTH] for label in classes.tolist()]
    side, cell = max(5, *map(len, names)), max(len(str(rows.max())), min(8, max(map(len, names)))) + 1
    shown = names if count <= MAX_IN_MATRIX else []
    yield f"{'class':<{side}} {'rows':>7} {'recall':>7} {'precision':>9}" + ("  | predicted as" if shown else "")
    if shown:
        yield f"{'':<{side + 26}}  |" + "".join(f"{name[: cell - 1]:>{cell}}" for name in shown)
    for place in range(count) if count <= MAX_LISTED else np.argsort(right - rows, kind="stable")[:MAX_LISTED]:
        recall, precision = (
            f"{right[place] / total:.1%}" if total else "-" for total in (rows[place], predicted[place])
        )
        confusions = "".join(f"{n or '.':>{cell}}" for n in tally.matrix[place])
        yield f"{names[place]:<{side}} {rows[place]:>7,} {recall:>7} {precision:>9}" + (
            f"  |{confusions}" if shown else ""
        )
    if count > MAX_LISTED:
        yield f"These {MAX_LISTED} of the {count:,} classes have the most mistakes."
