"""`train --plots`."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from fastmlp.core.extras import require
from fastmlp.core.files import require_writable, write_atomically
from fastmlp.data.dataset import Labelled
from fastmlp.insight.mistakes import MAX_COLUMNS

DOTS_PER_INCH = 130


def check(folder: Path) -> None:
    """Fail before training, not after it."""
    require("plot")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise OSError(f"cannot write plots into {folder}: {cause}") from None
    require_writable(folder / "network.png")


def write_plots(folder: Path, model: Any, data: Labelled) -> list[Path]:
    """One PNG for each picture that applies. `data` is what the model is judged on."""
    check(folder)
    from matplotlib import pyplot

    pyplot.switch_backend("agg")  # files need no window
    paths = []
    for name, draw in _pictures(model, data):
        # A label in a script that the font lacks is drawn as boxes, which needs no warning for each letter.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = draw()
            figure.savefig(content := io.BytesIO(), format="png", dpi=DOTS_PER_INCH)
        pyplot.close(figure)
        paths.append(folder / f"{name}.png")
        write_atomically(paths[-1], content.getvalue())
    return paths


def _pictures(model: Any, data: Labelled) -> Iterator[tuple[str, Callable[[], Any]]]:
    from fastmlp import plot
    from fastmlp.plot.surfaces import two_columns

    if getattr(model, "history_", None) and model.history_.loss:
        yield "learning-curves", partial(plot.learning_curves, model)
    yield "network", partial(plot.network, model)
    if hasattr(model, "image_shape_"):
        yield "weight-images", partial(plot.weight_images, model)
        yield "cost-surface", partial(plot.cost_surface, model, data.X, data.y[0])
    judging = [plot.confusion_matrix if hasattr(model, "classes_") else plot.predicted_against_true]
    judging += [plot.column_importance] * (hasattr(model, "encoder_") and len(model.encoder_.used) <= MAX_COLUMNS)
    judging += [plot.decision_surface] * (two_columns(model, data.X) is not None)
    for target, y in enumerate(data.y):
        for draw in judging:
            name = draw.__name__.replace("_", "-") + (f"-{target + 1}" if len(data.y) > 1 else "")
            yield name, partial(draw, model, data.X, y, target=target)
