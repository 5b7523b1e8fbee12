"""The models and data that every tab may use. The page names them by key, never by path."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from fastmlp.data.pictures import fetch, is_fetched
from fastmlp.data.tables import ReadOptions
from fastmlp.explorer.model_views import DIGITS, ModelView, PictureView
from fastmlp.explorer.own_models import own_views
from fastmlp.explorer.sources import DataFile, DataSource, OfferedPictures, named_pictures, open_source
from fastmlp.insight import datasets
from fastmlp.model import Model, load_model

SHIPPED_CLASSIC = Path(__file__).with_name("classic.safetensors")
SHIPPED_CONVOLUTIONAL = Path(__file__).with_name("convolutional.safetensors")
SHIPPED = {
    "classic": ("Dense, 784-16-16-10", SHIPPED_CLASSIC),
    "convolutional": ("Convolutional", SHIPPED_CONVOLUTIONAL),
}
LARGE_DIGITS = "from fastmlp.insight import datasets\n\ndata = datasets.large_digits()"


class Catalog:
    """Everything that the user named is read at once, so that a fault in it is one line in the terminal."""

    def __init__(self, path: Path | None, data: str | None, targets: Sequence[str], options: ReadOptions) -> None:
        if targets and not data:
            raise ValueError("--target names a column of --data; give that too")
        self.sources: dict[str, DataSource] = {
            "digits": named_pictures(f"{DIGITS}, 8×8", "digits"),
            "large digits": OfferedPictures("The same, enlarged to 28×28", LARGE_DIGITS, cache(datasets.large_digits)),
        }
        self.own_models: dict[str, ModelView] = {}
        self._views: dict[str, ModelView] = {}
        self._lock = threading.Lock()
        if is_fetched("mnist"):
            self.sources["mnist"] = named_pictures("MNIST", "mnist")
        model = load_model(path) if path else None
        self.line_reader = model if model and model.sequence else None
        if self.line_reader and data:
            raise ValueError(f"{path} reads lines, which the page lets you draw; leave out --data")
        file = DataFile.named(data, options) if data else None
        if file:
            self._offer(file, targets, model)
        if path and model and not self.line_reader:
            views = own_views(path.name, model, file, self.sources.get("own"), targets)
            self.own_models = {f"own {number}": view for number, view in enumerate(views)}

    def _offer(self, file: DataFile, targets: Sequence[str], model: Model | None) -> None:
        """Rows that are too few or too alike to train on can still try a model, whose reading names any real fault."""
        own_targets = model.head.targets if model and not model.pixels else ()
        try:
            self.sources["own"] = open_source(file.label, file, targets or own_targets)
        except ValueError:
            if not model:
                raise

    @property
    def first_view(self) -> str:
        """The one that shows what the user brought."""
        if self.own_models:
            return self.own_models["own 0"].views[0]
        return "train" if "own" in self.sources else "read"

    def download_mnist(self) -> None:
        source = named_pictures("MNIST", "mnist", str(fetch("mnist")))
        with self._lock:
            self.sources = self.sources | {"mnist": source}
            self._views = {}

    def view(self, key: str) -> ModelView:
        view = self._views.get(key)
        if view:
            return view
        with self._lock:
            if key not in self._views:
                self._views[key] = self._with_best_rows(self.own_models.get(key) or _shipped(key))
            return self._views[key]

    def _with_best_rows(self, view: ModelView) -> ModelView:
        """A reader of digits with no rows of its own gets the user's, if they are digits too, or else MNIST's."""
        if view.splits or not isinstance(view, PictureView) or not view.reads_digits:
            return view
        for source in map(self.sources.get, ("own", "mnist")):
            if not isinstance(source, OfferedPictures):
                continue
            rows = source.load().validation_rows
            if rows and view.suits(rows):
                return replace(view, splits={"test": datasets.of_classes(view.classes, rows)}, rows_label=source.label)
        return view.with_digits()


def _shipped(key: str) -> ModelView:
    if key not in SHIPPED:
        raise ValueError("there is no such model")
    label, path = SHIPPED[key]
    return PictureView(label, load_model(path))
