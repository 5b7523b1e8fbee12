"""How training went, and where the model is wrong."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from fastmlp.evaluation import permutation
from fastmlp.insight.datasets import some_rows
from fastmlp.insight.mistakes import judge
from fastmlp.model import ModelSource, model_of
from fastmlp.plot.style import BLUE, ORANGE, axes, literals
from fastmlp.training import History

MAX_POINTS = 5000
MAX_BARS = 25
ROUND_STEPS = [1, 2, 5, 10]


def learning_curves(model: ModelSource | History, *, ax: Axes | None = None) -> Figure:
    """The loss in each epoch.

    Parameters
    ----------
    model : a fitted estimator, or the `History` that `fastmlp.train` returns.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> len(learning_curves(History([0.9, 0.5, 0.4])).axes[0].lines)
    1
    """
    history = model if isinstance(model, History) else model_of(model).history
    if not history.loss:
        raise ValueError("this model has no record of its epochs; give the History that fastmlp.train returns")
    figure, ax = axes(ax, height=4)
    curves: list[tuple[str, list[int], list[float], str, str]] = [("training", [], history.loss, BLUE, "-")]
    if history.validation_loss:
        curves.append(("validation", history.validation_epochs, history.validation_loss, ORANGE, "--"))
    for name, epochs, losses, colour, dashes in curves:
        marker = "o" if len(losses) < 30 else ""
        ax.plot(epochs or range(1, len(losses) + 1), losses, dashes, color=colour, label=name, marker=marker, ms=4)
    spans_decades = 0 < 10 * min(history.loss) < max(history.loss)
    ax.set(title="Learning curves", xlabel="epoch", ylabel="loss", yscale="log" if spans_decades else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=ROUND_STEPS))
    if spans_decades:
        is_narrow = max(history.loss) < 1000 * min(history.loss)
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        ax.yaxis.set_major_formatter(_plain_numbers())
        ax.yaxis.set_minor_formatter(NullFormatter())
    ax.grid(alpha=0.25)
    ax.legend()
    return figure


def confusion_matrix(model: ModelSource, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """True against predicted classes. Of more than 30, the 30 that take part in the most mistakes.

    Parameters
    ----------
    model : a classifier.
    X, y : rows, and their true classes.
    target : the position of one, if the model has several.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Network
    >>> net = Network([1, 2], loss="cross_entropy", init="zeros")
    >>> confusion_matrix(net, [[1], [2]], [0, 1]).axes[0].get_title()
    '50.00% of 2 rows are right'
    """
    verdict = judge(model, X, y, target)
    if verdict.classes is None:
        raise ValueError("a confusion matrix needs a classifier; for regression use predicted_against_true")
    shown, counts = verdict.confusion()
    side = max(4.2, 1.8 + 0.4 * len(shown))
    figure, ax = axes(ax, side, side)
    shade = PowerNorm(0.4, 0, max(1, counts.max()))  # or the diagonal would leave every mistake white
    ax.imshow(counts, "Blues", shade)
    size = 12 if len(shown) < 6 else 8
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shade(count) > 0.6 else "black"
        ax.text(column, row, str(count or ""), ha="center", va="center", color=colour, fontsize=size)
    names = literals(verdict.classes[shown].tolist())
    upright = max(map(len, names)) * len(names) <= 40
    ax.set_xticks(range(len(names)), names, rotation=0 if upright else 90)
    ax.set_yticks(range(len(names)), names)
    part = f"\n{len(shown)} of {len(verdict.classes):,} classes" if len(shown) < len(verdict.classes) else ""
    title = f"{verdict.scores['accuracy']:.2%} of {len(verdict.truth):,} rows are right{part}"
    ax.set(title=title, xlabel="predicted", ylabel="true")
    return figure


def predicted_against_true(model: ModelSource, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """A point for each of up to 5,000 rows, with the RMSE and R² of all.

    Parameters
    ----------
    model : a regressor.
    X, y : rows, and their true numbers.
    target : the position of one, if the model has several.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Network
    >>> predicted_against_true(Network([1, 1], init="zeros"), [[1], [2]], [-3, 3]).axes[0].get_title()
    'RMSE 3, R² 0.000'
    """
    verdict = judge(model, X, y, target)
    if verdict.classes is not None:
        raise ValueError("this needs a model that predicts numbers; for classes use confusion_matrix")
    figure, ax = axes(ax, 5, 5)
    rows = some_rows(len(verdict.truth), MAX_POINTS)
    ax.scatter(verdict.truth[rows], verdict.given[rows], 12, BLUE, alpha=0.45, linewidths=0)
    ax.axline((verdict.truth.mean(),) * 2, slope=1, color="grey", linewidth=1, linestyle="--")
    scores = verdict.scores
    ax.set(title=f"RMSE {scores['rmse']:,.5g}, R² {scores['r2']:.3f}", xlabel="true", ylabel="predicted")
    low, high = np.sort([*ax.get_xlim(), *ax.get_ylim()])[[0, -1]]
    ax.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    _few_plain_ticks(ax.xaxis)
    _few_plain_ticks(ax.yaxis)
    return figure


def column_importance(model: ModelSource, X: Any, y: Any, *, target: int = 0, ax: Axes | None = None) -> Figure:
    """How much the error rises when one column is shuffled, for the 25 that matter most.

    Parameters
    ----------
    model : a `Network` or a fitted estimator of a table.
    X, y : rows, and their true classes or numbers.
    target : the position of one, if the model has several.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> from fastmlp import Network
    >>> len(column_importance(Network([2, 1], seed=0), np.eye(2), [1, 2]).axes[0].patches)
    2
    """
    model = model_of(model)
    error = "log loss" if model.head.classifies else "mean squared error"
    y = np.asarray(y)
    rises = permutation.importances(model, X, [y[:, target] if y.ndim == 2 else y], target=target)
    return importances(rises, f"rise in {error} when the column is shuffled", ax=ax)


def importances(ranking: Mapping[str, float], measure: str, *, ax: Axes | None = None) -> Figure:
    """A bar for each of the first 25 columns of a ranking.

    Parameters
    ----------
    ranking : each column's importance, the largest first, as a table model's `importances` gives it.
    measure : what the numbers are, for the axis.
    ax : axes to draw on.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> importances({"area": 0.4, "floor": 0.1}, "rise in loss").axes[0].get_title()
    'Importance of each column'
    """
    shown = dict(islice(ranking.items(), MAX_BARS))
    figure, ax = axes(ax, height=1.4 + 0.25 * len(shown))
    ax.barh(range(len(shown)), list(shown.values()), color=BLUE)
    ax.set_yticks(range(len(shown)), literals(shown))
    ax.invert_yaxis()
    columns = "each column" if len(shown) == len(ranking) else f"the top {len(shown)} of {len(ranking):,} columns"
    ax.set(title=f"Importance of {columns}", xlabel=measure)
    _few_plain_ticks(ax.xaxis)
    return figure


def _few_plain_ticks(axis: Axis) -> None:
    """Prices have long labels, which would run into each other or hide a factor in the corner."""
    axis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS))
    axis.set_major_formatter(_plain_numbers())


def _plain_numbers() -> FuncFormatter:
    return FuncFormatter(lambda value, _: Formatter.fix_minus(f"{value:z,.12g}"))
