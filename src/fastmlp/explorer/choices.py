"""From what the page has chosen to training data, and the Python that makes the same."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core import checks
from fastmlp.explorer.sources import MAX_PLANE_CLASSES, DataSource, OfferedPictures, OfferedTable
from fastmlp.insight import datasets, points, surfaces

MAX_PLACED = 1000
SQUARE = surfaces.Extent(-1, 1, -1, 1)
UNIT_SQUARE = surfaces.Extent(0, 1, 0, 1)


class ChosenData(NamedTuple):
    label: str
    data: datasets.TrainingData
    python: str
    extent: surfaces.Extent | None = None  # if there are two inputs
    axes: Sequence[str] = points.AXES


def choose(sources: Mapping[str, DataSource], key: str, **details: Any) -> ChosenData:
    source = sources.get(key)
    if isinstance(source, OfferedPictures):
        return ChosenData(source.label, source.load(), source.python)
    if source:
        return _from_table(source, **details)
    return _from_points(key, **details)


def _from_table(
    source: OfferedTable, target: str, task: str = "", drop: Sequence[str] = (), plane: Sequence[str] = ()
) -> ChosenData:
    choices = {"target": target, "task": task or None, "drop": [name for name in drop if name != target]}
    data = datasets.prepare(source.file.open(**choices), plane)
    chosen = ChosenData(source.label, data, source.file.python(plane, **choices))
    if not plane:
        return chosen
    if data.outputs > MAX_PLANE_CLASSES:
        raise ValueError(f"the plane has colours for {MAX_PLANE_CLASSES} classes, but {target!r} has {data.outputs}")
    return chosen._replace(extent=surfaces.Extent.around(_all_points(data)), axes=plane)


def _from_points(key: str, noise: float = 0, placed: Any = ()) -> ChosenData:
    if key == "highams":
        return ChosenData(key, points.highams(), _python("highams()"), UNIT_SQUARE)
    if key in ("placed", "placed numbers"):
        checks.whole_number("the number of points", len(placed), least=0, most=MAX_PLACED)
        classifies = key == "placed"
        return ChosenData(key, points.placed(placed, classifies), _python(f"placed({placed!r}, {classifies=})"), SQUARE)
    data = points.made(key, noise)
    reach = max(1.0, 1.03 * float(np.abs(_all_points(data)).max()))  # noise moves points out of the square
    extent = surfaces.Extent(-reach, reach, -reach, reach)
    return ChosenData(key, data, _python(f"made({key!r}, {noise=})"), extent)


def _python(call: str) -> str:
    return f"from fastmlp.insight import points\n\ndata = points.{call}"


def _all_points(data: datasets.TrainingData) -> Any:
    return np.vstack([datasets.coordinates(rows.X) for rows in (data.learned, *data.held.values())])
