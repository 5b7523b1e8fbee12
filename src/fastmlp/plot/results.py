"""How training went, and where the model is wrong."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fastmlp.insight import mistakes
from fastmlp.insight.models import classes_of, history_of, some_rows, table_for
from fastmlp.plot.style import BLUE, ORANGE, axes, literal

MAX_POINTS, MAX_BARS = 5000, 25


def learning_curves(model: Any, *, ax: Axes | None = None) -> Figure:
    """The loss in each epoch, of a fitted model or of the `History` that `fastmlp.train` returns."""
    history = history_of(model)
    if not history.loss:
        raise ValueError("this model has no record of its epochs")
    figure, ax = axes(ax, height=4)
    curves = [
        ("training", [], history.loss, BLUE, "-"),
        ("validation", history.validation_epochs, history.validation_loss, ORANGE, "--"),
    ]
    for name, epochs, losses, colour, dashes in (curve for curve in curves if curve[2]):
        marker = "o" if len(losses) < 30 else ""
        ax.plot(epochs or range(1, len(losses) + 1), losses, dashes, color=colour, label=name, marker=marker, ms=4)
    spans_decades = 0 < 10 * min(history.loss) < max(history.loss)
    ax.set(title="Learning curves", xlabel="epoch", ylabel="loss", yscale="log" if spans_decades else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(alpha=0.25)
    ax.legend()
    return figure


def confusion_matrix(model: Any, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """Of more than 30 classes, the 30 that take part in the most mistakes."""
    verdict = mistakes.judge(model, X, y, target)
    if verdict.classes is None:
        raise ValueError("a confusion matrix needs a classifier; for regression use predicted_against_true")
    shown, counts = verdict.confusion()
    side = max(4.2, 1.8 + 0.4 * len(shown))
    figure, ax = axes(ax, side, side)
    shade = PowerNorm(0.4, 0, max(1, counts.max()))  # or the diagonal would leave every mistake white
    ax.imshow(counts, "Blues", shade)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shade(count) > 0.6 else "black"
        ax.text(
            column, row, str(count or ""), ha="center", va="center", color=colour, fontsize=12 if len(shown) < 6 else 8
        )
    names = list(map(literal, verdict.classes[shown].tolist()))
    upright = max(map(len, names)) * len(names) <= 40
    ax.set_xticks(range(len(names)), names, rotation=0 if upright else 90)
    ax.set_yticks(range(len(names)), names)
    part = f"\n{len(shown)} of {len(verdict.classes):,} classes" if len(shown) < len(verdict.classes) else ""
    title = f"{verdict.scores['accuracy']:.2%} of {len(verdict.truth):,} rows are right{part}"
    ax.set(title=title, xlabel="predicted", ylabel="true")
    return figure


def predicted_against_true(model: Any, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    verdict = mistakes.judge(model, X, y, target)
    if verdict.classes is not None:
        raise ValueError("this needs a model that predicts numbers; for classes use confusion_matrix")
    (figure, ax), rows, scores = axes(ax, 5, 5), some_rows(len(verdict.truth), MAX_POINTS), verdict.scores
    ax.scatter(verdict.truth[rows], verdict.given[rows], 12, BLUE, alpha=0.45, linewidths=0)
    ax.axline((verdict.truth.mean(),) * 2, slope=1, color="grey", linewidth=1, linestyle="--")
    ax.set(title=f"RMSE {scores['rmse']:,.5g}, R² {scores['r2']:.3f}", xlabel="true", ylabel="predicted")
    ax.set_aspect("equal", "datalim")
    return figure


def column_importance(model: Any, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """How much the error rises when one column is shuffled, for the 25 that matter most."""
    rises = list(mistakes.column_importance(model, table_for(model, X), np.asarray(y), target).items())[:MAX_BARS]
    figure, ax = axes(ax, height=1.4 + 0.25 * len(rises))
    ax.barh(range(len(rises)), [rise for _, rise in rises], color=BLUE)
    ax.set_yticks(range(len(rises)), [literal(name) for name, _ in rises])
    ax.invert_yaxis()
    error = "RMSE" if classes_of(model, target) is None else "log loss"
    ax.set(title="Importance of each column", xlabel=f"rise in {error} when the column is shuffled")
    return figure
