"""From what the page has chosen to a data set, and the Python that makes the same one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastmlp.core import checks
from fastmlp.explorer.shelf import IMPORT_TABLES, PictureSource, TableSource
from fastmlp.insight import datasets, points
from fastmlp.insight.datasets import Dataset, PictureData
from fastmlp.insight.surfaces import Extent

MAX_PLACED, MAX_PLANE_CLASSES = 1000, 8
SQUARE, UNIT_SQUARE = Extent(-1, 1, -1, 1), Extent(0, 1, 0, 1)
TASKS: dict[str, Any] = {"": None, "classification": "classification", "regression": "regression"}


class Chosen(NamedTuple):
    label: str
    data: Dataset
    python: str
    extent: Extent | None = None  # if there are two inputs
    axes: tuple[str, ...] = ("x₁", "x₂")


def choose(sources: Mapping[str, PictureSource | TableSource], key: str, **details: Any) -> Chosen:
    source = sources.get(key)
    if isinstance(source, PictureSource):
        pictures: PictureData = source.load()
        return Chosen(source.label, pictures, source.python)
    if source:
        return _from_table(source, **details)
    return _from_points(key, **details)


def _from_table(
    source: TableSource, target: str, task: str = "", drop: tuple[str, ...] = (), plane: tuple[str, ...] = ()
) -> Chosen:
    others = [name for name in source.targets if name != target] if target in source.targets else []
    options = {"task": checks.choose("task", task, TASKS), "drop": [*others, *drop], "plane": list(plane)}
    data = datasets.table(source.table, target, **options)
    keywords = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    python = f"{IMPORT_TABLES}\ndata = datasets.table({source.reading}, {target!r}{keywords})"
    if not plane:
        return Chosen(source.label, data, python)
    if data.outputs > MAX_PLANE_CLASSES:
        raise ValueError(f"the plane has colours for {MAX_PLANE_CLASSES} classes, but {target!r} has {data.outputs}")
    return Chosen(source.label, data, python, Extent.around(datasets.coordinates(data.learned.X)), tuple(plane))


def _from_points(key: str, noise: float = 0, placed: Any = (), classifies: bool = True) -> Chosen:
    if key == "highams":
        data, call = points.highams(), "highams()"
    elif key == "placed":
        checks.whole_number("the number of points", len(placed), least=0, most=MAX_PLACED)
        data, call = points.placed(placed, classifies), f"placed({placed!r}, classifies={classifies!r})"
    else:
        data, call = points.made(key, noise), f"made({key!r}, noise={noise!r})"
    python = f"from fastmlp.insight import points\n\ndata = points.{call}"
    return Chosen(key, data, python, UNIT_SQUARE if key == "highams" else SQUARE)
