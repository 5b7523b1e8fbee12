"""`train --plots`, and any other figure as a file."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fastmlp.core import require, require_writable, write_atomically
from fastmlp.data.dataset import Labelled
from fastmlp.model import Model, ModelSource, model_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 130
MAX_SHUFFLED_COLUMNS = 500


def check(folder: Path) -> None:
    """Fail before training, not after it."""
    require("plot")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(f"cannot write plots into {folder}: {cause}") from None
    require_writable(folder / "network.png")


def write_figure(path: Path, draw: Callable[[], Figure]) -> None:
    """In the format that the path's ending names, or else as PNG."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")  # files need no window
    content = io.BytesIO()
    # A label in a script that the font lacks is drawn as boxes, which needs no warning for each letter.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw()
        figure.savefig(content, format=path.suffix[1:].lower() or "png", dpi=DOTS_PER_INCH)
    pyplot.close(figure)
    write_atomically(path, content.getvalue())


def write_plots(folder: Path, source: ModelSource, rows: Labelled) -> list[Path]:
    """One PNG for each picture that applies. `rows` are what the model is judged on."""
    check(folder)
    paths = []
    for name, draw in _pictures(model_of(source), rows):
        paths.append(folder / f"{name}.png")
        write_figure(paths[-1], draw)
    return paths


def _pictures(model: Model, rows: Labelled) -> Iterator[tuple[str, Callable[[], Figure]]]:
    from fastmlp import plot

    if model.history.loss:
        yield "learning-curves", partial(plot.learning_curves, model)
    yield "network", partial(plot.network, model)
    if model.pixels:
        yield "weight-images", partial(plot.weight_images, model)
        yield "cost-surface", partial(plot.cost_surface, model, rows.X, rows.y[0])
    judging = [plot.confusion_matrix if model.head.classifies else plot.predicted_against_true]
    used = model.table.used if model.table else []
    if 0 < len(used) <= MAX_SHUFFLED_COLUMNS:
        judging.append(plot.column_importance)
    if [rows.X.find(name).kind for name in used[:3]] == ["number", "number"]:
        judging.append(plot.decision_surface)
    for target, y in enumerate(rows.y):
        for draw in judging:
            name = draw.__name__.replace("_", "-") + (f"-{target + 1}" if len(rows.y) > 1 else "")
            yield name, partial(draw, model, rows.X, y, target=target)
