"""Score a model, and put scores into words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastmlp.cli.jobs import Labelled
from fastmlp.cli.output import printable, say
from fastmlp.engines.contract import Array
from fastmlp.estimators.conventions import class_lists
from fastmlp.scores import class_columns, classification_scores, regression_scores

MOST_IN_MATRIX, MOST_LISTED, LABEL_WIDTH = 30, 100, 24


def answers(model: Any, X: Any) -> list[Array]:
    """For each target its probabilities, or its predicted numbers."""
    if not hasattr(model, "classes_"):
        predicted = model.predict(X)
        return list(predicted.reshape(len(predicted), -1).T)
    probabilities = model.predict_proba(X)
    return probabilities if isinstance(probabilities, list) else [probabilities]


def score(model: Any, given: list[Array], data: Labelled) -> dict[str, float]:
    """With several targets, the mean of their scores."""
    if len(given) != len(data.y):
        raise ValueError(f"the model predicts {len(given)} target(s), not {len(data.y)}")
    if not hasattr(model, "classes_"):
        return regression_scores(np.column_stack(given), np.column_stack(data.y))
    each = [
        classification_scores(*pair) for pair in zip(given, map(class_columns, class_lists(model), data.y), strict=True)
    ]
    return {name: float(np.mean([scores[name] for scores in each])) for name in each[0]} | {"rows": data.rows}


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


def class_report(classes: Array, probabilities: Array, labels: Array) -> Iterator[str]:
    """Each class's figures, and beside them the confusion matrix if it fits."""
    truth, chosen, count = class_columns(classes, labels), probabilities.argmax(axis=1), len(classes)
    if (truth < 0).any():
        say(f"{np.count_nonzero(truth < 0):,} rows have a class that the model does not know, and count as wrong.")
    rows, predicted, right = (
        np.bincount(each, minlength=count) for each in (truth[truth >= 0], chosen, chosen[chosen == truth])
    )
    names = [printable(label)[:LABEL_WIDTH] for label in classes.tolist()]
    side, cell = max(5, *map(len, names)), max(len(str(rows.max())), min(8, max(map(len, names)))) + 1
    shown = names if count <= MOST_IN_MATRIX else []
    yield f"{'class':<{side}} {'rows':>7} {'recall':>7} {'precision':>9}" + ("  | predicted as" if shown else "")
    if shown:
        yield f"{'':<{side + 26}}  |" + "".join(f"{name[: cell - 1]:>{cell}}" for name in shown)
    for place in range(count) if count <= MOST_LISTED else np.argsort(right - rows, kind="stable")[:MOST_LISTED]:
        recall, precision = (
            f"{right[place] / total:.1%}" if total else "-" for total in (rows[place], predicted[place])
        )
        confusions = "".join(
            f"{n or '.':>{cell}}" for n in np.bincount(chosen[truth == place], minlength=count)[: len(shown)]
        )
        yield f"{names[place]:<{side}} {rows[place]:>7,} {recall:>7} {precision:>9}" + (
            f"  |{confusions}" if shown else ""
        )
    if count > MOST_LISTED:
        yield f"These {MOST_LISTED} of the {count:,} classes have the most mistakes."
