"""The models and data that every tab may use. The page names them by key, never by path."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastmlp.core.files import cache_folder
from fastmlp.data.pictures.download import FILES, fetch
from fastmlp.data.pictures.sets import holds_pictures
from fastmlp.data.tables import INFERRED, ReadOptions, Table, read_table
from fastmlp.estimators.loading import load
from fastmlp.explorer.exhibits import DIGITS, Exhibit, PictureExhibit, accuracy
from fastmlp.features.encoder import Encoder
from fastmlp.handwriting import SHIPPED_READER
from fastmlp.insight import datasets
from fastmlp.insight.datasets import PictureData

SHIPPED_CLASSIC = Path(__file__).with_name("classic.safetensors")
SHIPPED = {"classic": ("Classic, 784-16-16-10", SHIPPED_CLASSIC), "reader": ("The shipped reader", SHIPPED_READER)}
AXES_CONSIDERED = 30
IMPORT_DATASETS = "from fastmlp.insight import datasets\n"
IMPORT_TABLES = f"from fastmlp.data.tables import ReadOptions, read_table\n{IMPORT_DATASETS}"


class PictureSource(NamedTuple):
    label: str
    python: str  # sets `data`
    load: Callable[[], PictureData]


@dataclass
class TableSource:
    label: str
    table: Table
    reading: str  # the Python expression that gives the table
    targets: Sequence[str] = field(default_factory=list)

    @property
    def likely_target(self) -> str:
        return next(iter(self.targets), self.table.columns[-1].name)

    @cached_property
    def likely_axes(self) -> list[str]:
        """The two columns of numbers with the most different values, of those that a model would use."""
        numbers = [each for each in self.table.columns if each.kind == "number" and each.name != self.likely_target]
        used = map(self.table.find, Encoder.fit(numbers[:AXES_CONSIDERED]).used)
        return [column.name for column in sorted(used, key=lambda column: -len(np.unique(column.values)))[:2]]


def table_source(label: str, table: Table, reading: str, targets: Sequence[str] = ()) -> PictureSource | TableSource:
    """A table whose rows are pictures is offered as pictures."""
    target = next(iter(targets), None)
    if data := datasets.pixels(table, target):
        return PictureSource(label, f"{IMPORT_TABLES}\ndata = datasets.pixels({reading}, {target!r})", lambda: data)
    return TableSource(label, table, reading, [table.find(name).name for name in targets])


def _pictures(label: str, call: str, read: Callable[[], PictureData]) -> PictureSource:
    return PictureSource(label, f"{IMPORT_DATASETS}\ndata = datasets.{call}", cache(read))


def _reading_call(source: str, options: ReadOptions, target: str | None) -> str:
    given = [f"{name}={value!r}" for name, value in asdict(options).items() if value != getattr(INFERRED, name)]
    arguments = [repr(source), given and f"ReadOptions({', '.join(given)})", target and f"target={target!r}"]
    return f"read_table({', '.join(str(each) for each in arguments if each)})"


class Shelf:
    def __init__(self) -> None:
        self.own_models: dict[str, Exhibit] = {}
        self.sources: dict[str, PictureSource | TableSource] = {
            "digits": _pictures(DIGITS, "digits()", datasets.digits)
        }
        self._exhibits: dict[str, Exhibit] = {}
        self._lock = threading.Lock()
        folder = cache_folder() / "data" / "mnist"
        if all((folder / name).is_file() for name in FILES):
            self._offer_mnist(folder)

    @property
    def first_view(self) -> str:
        """The one that shows what the user brought."""
        if own := next(iter(self.own_models.values()), None):
            return "read" if isinstance(own, PictureExhibit) else "mistakes"
        return "train" if "own" in self.sources else "read"

    def add_data(self, source: str, targets: Sequence[str], options: ReadOptions) -> PictureSource | TableSource:
        label = Path(source).resolve().name
        if not holds_pictures(source):
            target = next(iter(targets), None)
            reading = _reading_call(source, options, target)
            self.sources["own"] = table_source(label, read_table(source, options, target), reading, targets)
        elif targets:
            raise ValueError(f"--target is for tables, but {source} holds pictures")
        else:
            data = datasets.pictures(source)
            self.sources["own"] = _pictures(label, f"pictures({source!r})", lambda: data)
        return self.sources["own"]

    def download_mnist(self) -> None:
        folder = fetch("mnist")
        with self._lock:
            self._offer_mnist(folder)
            self._exhibits = {}

    def _offer_mnist(self, folder: Path) -> None:
        self.sources = self.sources | {
            "mnist": _pictures("MNIST", "pictures('mnist')", lambda: datasets.pictures(folder))
        }

    def exhibit(self, key: str) -> Exhibit:
        if key not in self._exhibits:
            with self._lock:
                if key not in self._exhibits:
                    self._exhibits[key] = self._with_best_rows(self.own_models.get(key) or self._shipped(key))
        return self._exhibits[key]

    def _shipped(self, key: str) -> Exhibit:
        if key not in SHIPPED:
            raise ValueError("there is no such model")
        return PictureExhibit(SHIPPED[key][0], load(SHIPPED[key][1]))

    def _with_best_rows(self, shown: Exhibit) -> Exhibit:
        """A reader of digits with no rows of its own gets the user's, if they are digits too, or else MNIST's."""
        if shown.rows or not isinstance(shown, PictureExhibit) or not shown.reads_digits:
            return shown
        for source in (self.sources.get(key) for key in ("own", "mnist")):
            data = source.load() if isinstance(source, PictureSource) else None
            if source and data and data.held and data.shape == shown.model.image_shape_:
                scale = data.input_scale * shown.white
                rows = data.held if 0.9 < scale < 1.1 else datasets.Rows(data.held.X * scale, data.held.y)
                if accuracy(shown.model, rows) > 0.5:
                    return PictureExhibit(shown.label, shown.model, rows, source.label)
        return shown.with_digits()
