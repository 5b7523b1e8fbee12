"""All that one browser tab has made, and the requests that it can make."""

import json
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.explorer import choices, descending, frames, reading, reviewing, uploads
from fastmlp.explorer.bench import Bench
from fastmlp.explorer.exhibits import Exhibit, PictureExhibit, exhibit
from fastmlp.explorer.shelf import SHIPPED, PictureSource, Shelf, TableSource, table_source
from fastmlp.explorer.wire import Reply
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.insight.datasets import PictureData
from fastmlp.insight.design import OPTIMIZERS, Design
from fastmlp.insight.mistakes import column_importance

TRAINED, TRAINED_LABEL = "trained", "Yours, from the Train view"
BENCHES = {name: name for name in ("train", "plane")}
MAX_UPLOADS = 8
REQUESTS: dict[str, Callable[..., Reply]] = {}
Request = TypeVar("Request", bound=Callable[..., Reply])


def request(method: Request) -> Request:
    REQUESTS[method.__name__] = method
    return method


class Tab:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.closed, self.lock = shelf, threading.Event(), threading.Lock()
        self.uploaded: dict[str, PictureSource | TableSource] = {}
        self.benches: dict[str, Bench] = {}
        self.trained: Exhibit | None = None
        self.photo: Array | None = None
        self._chosen = lru_cache(3)(lambda text: choices.choose(self.sources, **json.loads(text)))

    def answer(self, name: str, arguments: dict[str, Any]) -> Reply:
        return checks.choose("request", name, REQUESTS)(self, **arguments)

    def close(self) -> None:
        with self.lock:
            self.closed.set()
            for bench in self.benches.values():
                bench.close()

    def carry_on(self) -> None:
        if self.closed.is_set():
            raise ValueError("the tab was closed")

    @property
    def sources(self) -> dict[str, PictureSource | TableSource]:
        return self.shelf.sources | self.uploaded

    def chosen(self, data: dict[str, Any]) -> choices.Chosen:
        return self._chosen(json.dumps(data))

    def exhibit(self, model: str, refresh: bool = False) -> Exhibit:
        """The Train view's network is copied when a view opens it, so that the view's parts agree."""
        if model != TRAINED:
            return self.shelf.exhibit(model)
        if refresh or self.trained is None:
            bench = self.benches["train"]
            rows, part = (bench.data.held, "validation") if bench.data.held else (bench.data.learned, "training")
            self.trained = exhibit(TRAINED_LABEL, bench.model(), rows, f"{bench.chosen.label}, {part} part")
        return self.trained

    def reader(self, model: str, refresh: bool = False) -> PictureExhibit:
        if not isinstance(shown := self.exhibit(model, refresh), PictureExhibit):
            raise ValueError("this model does not take pictures")
        return shown

    @request
    def catalogue(self) -> Reply:
        models = [(key, each.label, isinstance(each, PictureExhibit)) for key, each in self.shelf.own_models.items()]
        models += [(key, label, True) for key, (label, _) in SHIPPED.items()]
        if (bench := self.benches.get("train")) and bench.stepwise.steps:
            models.append((TRAINED, TRAINED_LABEL, isinstance(bench.data, PictureData)))
        return {
            "models": [dict(zip(("key", "label", "pictures"), each, strict=True)) for each in models],
            "sources": [{"key": key, "label": each.label, **_table_facts(each)} for key, each in self.sources.items()],
            "activations": [name for name in ACTIVATIONS if name != "exp"],
            "optimizers": list(OPTIMIZERS),
            "first_view": self.shelf.first_view,
            "most_upload_bytes": uploads.MAX_BYTES,
        }

    @request
    def download_mnist(self) -> Reply:
        self.shelf.download_mnist()
        return {}

    @request
    def upload(self, name: str, content: str) -> Reply:
        if len(self.uploaded) >= MAX_UPLOADS:
            raise ValueError(f"a tab keeps at most {MAX_UPLOADS} tables; open another tab")
        source = table_source(name[: uploads.LONGEST_NAME], uploads.table(name, content), f"read_table({name!r})")
        with self.lock:
            self.uploaded = self.uploaded | {(key := f"upload {len(self.uploaded)}"): source}
        return {"key": key}

    @request
    def open_reader(self, model: str) -> Reply:
        return reading.describe(self.reader(model, refresh=True))

    @request
    def open_photo(self, model: str, name: str, content: str) -> Reply:
        self.photo = uploads.opened(name, content, partial(reading.opened, self.reader(model)))
        return {}

    @request
    def read(
        self, model: str, layer: int, neuron: int, strokes: Any = (), sample: int | None = None, photo: bool = False
    ) -> Reply:
        shown = self.reader(model)
        if sample is not None:
            rows = shown.needed_rows
            return reading.read(shown, rows.X[sample], layer, neuron) | {"truth": str(rows.y[sample])}
        pixels = self.photo if photo and self.photo is not None else reading.drawn(shown, strokes)
        return reading.read(shown, pixels, layer, neuron)

    @request
    def favourites(self, model: str, layer: int, neuron: int) -> Reply:
        return reading.favourites(self.reader(model), layer, neuron)

    @request
    def describe(self, data: dict[str, Any]) -> Reply:
        return frames.describe(self.chosen(data))

    @request
    def build(self, bench: str, data: dict[str, Any], design: dict[str, Any]) -> Reply:
        name, new = checks.choose("view", bench, BENCHES), Bench(self.chosen(data), Design(**design))
        with self.lock:
            self.carry_on()
            if name in self.benches:
                self.benches[name].close()
            self.benches[name] = new
        measured = [len(rows.Y) for rows in new.samples.values()]
        return {"sizes": new.net.sizes, "parameters": new.net.n_parameters, "measured": measured, "frame": new.pause()}

    @request
    def run(self, bench: str, pace: str, epochs: int) -> Reply:
        return self.benches[bench].run(pace, epochs)

    @request
    def pause(self, bench: str) -> Reply:
        return self.benches[bench].pause()

    @request
    def step(self, bench: str) -> Reply:
        return self.benches[bench].step()

    @request
    def takeaway(self, bench: str, with_file: bool) -> Reply:
        return self.benches[bench].takeaway(with_file)

    @request
    def descend(self, data: dict[str, Any], design: dict[str, Any], epochs: int) -> Reply:
        return descending.descend(self.chosen(data).data, Design(**design), epochs, self.carry_on)

    @request
    def review(self, model: str) -> Reply:
        return reviewing.overview(self.exhibit(model, refresh=True))

    @request
    def examples(self, model: str, cell: list[int] | None = None) -> Reply:
        return reviewing.examples(self.exhibit(model), cell)

    @request
    def importance(self, model: str) -> Reply:
        rows = (shown := self.exhibit(model)).needed_rows
        return {"rises": list(column_importance(shown.model, rows.X, rows.y, shown.target, self.carry_on).items())}

    @request
    def row_form(self, model: str, row: int) -> Reply:
        return reviewing.row_form(self.exhibit(model), row)

    @request
    def what_if(self, model: str, row: int, changes: list[tuple[str, str]]) -> Reply:
        return reviewing.what_if(self.exhibit(model), row, changes)


def _table_facts(source: PictureSource | TableSource) -> Reply:
    if isinstance(source, PictureSource):
        return {}
    return {
        "columns": [{"name": column.name, "kind": column.kind} for column in source.table.columns],
        "target": source.likely_target,
        "axes": source.likely_axes,
        "notes": source.table.notes,
    }
