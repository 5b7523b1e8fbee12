"""All that one browser tab has made, and the requests that it can make."""

import hashlib
import json
import secrets
import threading
from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeVar

from fastmlp.core import Array, checks
from fastmlp.data.tables import ReadOptions
from fastmlp.explorer import choices, descending, frames, reading, reviewing, uploads, walking
from fastmlp.explorer.catalog import SHIPPED, Catalog
from fastmlp.explorer.model_views import ModelView, PictureView, trained_view
from fastmlp.explorer.sessions import TrainingSession
from fastmlp.explorer.sources import DataFile, DataSource, open_source
from fastmlp.explorer.wire import Reply
from fastmlp.formulas import ACTIVATIONS
from fastmlp.insight import design as designs
from fastmlp.training import optimizer_names

TRAINED = "trained"
TRAINED_LABEL = "Yours, from the Train view"
TRAINING_VIEWS = ("train", "plane", "step")
MAX_UPLOADS = 8
MAX_REPLACED = 5  # networks that a view can bring back
COPIES = 5  # of the weights in a session: its own, the first, the shown ones, and an optimizer's two
REQUESTS: dict[str, Callable[..., Reply]] = {}
Handler = TypeVar("Handler", bound=Callable[..., Reply])


def request(method: Handler) -> Handler:
    REQUESTS[method.__name__] = method
    return method


class Tab:
    """A page sends a request again if its connection is lost before the answer, so a repeat must lose no work."""

    def __init__(self, catalog: Catalog) -> None:
        self.key = secrets.token_hex(16)
        self.shared = catalog
        self.is_attended = True
        self.lock = threading.Lock()
        self.uploaded: dict[str, DataSource] = {}
        self.sessions: dict[str, TrainingSession] = {}
        self.replaced = {view: deque[TrainingSession](maxlen=MAX_REPLACED) for view in TRAINING_VIEWS}
        self.trained: ModelView | None = None
        self.photo: uploads.Upload | None = None
        self._chosen = lru_cache(3)(lambda text: choices.choose(self.sources, **json.loads(text)))
        self._photo_pixels = lru_cache(2)(lambda photo, view: photo.read(partial(reading.opened, view)))

    def answer(self, name: str, arguments: dict[str, Any]) -> Reply:
        return checks.choose("request", name, REQUESTS)(self, **arguments)

    def attend(self, is_attended: bool) -> None:
        """While its page is away, nothing is computed and nothing is cached."""
        with self.lock:
            self.is_attended = is_attended
            for session in self.sessions.values():
                session.attend(is_attended)
        if not is_attended:
            self._chosen.cache_clear()
            self._photo_pixels.cache_clear()

    @property
    def nbytes(self) -> int:
        """About as much memory as it holds."""
        with self.lock:
            sessions = [*self.sessions.values(), *(each for kept in self.replaced.values() for each in kept)]
        weights = sum(COPIES * session.net.variables.nbytes for session in sessions)
        rows = sum(data.nbytes for data in {session.data for session in sessions})
        files = sum(source.nbytes for source in self.uploaded.values())
        return weights + rows + files + (len(self.photo.content) if self.photo else 0)

    def carry_on(self) -> None:
        if not self.is_attended:
            raise ValueError("the page has gone")

    @property
    def sources(self) -> dict[str, DataSource]:
        return self.shared.sources | self.uploaded

    def chosen(self, data: dict[str, Any]) -> choices.ChosenData:
        return self._chosen(json.dumps(data, sort_keys=True))

    def session(self, view: str) -> TrainingSession:
        if view not in self.sessions:
            raise ValueError("there is no network yet")
        return self.sessions[view]

    def model_view(self, model: str, refresh: bool = False) -> ModelView:
        """The Train view's network is copied when a view opens it, so that the view's parts agree."""
        if model != TRAINED:
            return self.shared.view(model)
        if refresh or self.trained is None:
            session = self.session("train")
            self.trained = trained_view(TRAINED_LABEL, session.model(), session.chosen)
        return self.trained

    def reader(self, model: str, refresh: bool = False) -> PictureView:
        view = self.model_view(model, refresh)
        if not isinstance(view, PictureView):
            raise ValueError("this model does not take pictures")
        return view

    @request
    def catalog(self) -> Reply:
        models = [(key, view.label, view.views) for key, view in self.shared.own_models.items()]
        models += [(key, label, PictureView.views) for key, (label, _) in SHIPPED.items()]
        session = self.sessions.get("train")
        if session and session.is_worth_keeping:
            models.append((TRAINED, TRAINED_LABEL, (PictureView if session.data.spec else ModelView).views))
        return {
            "models": [dict(zip(("key", "label", "views"), each, strict=True)) for each in models],
            "sources": [{"key": key, **source.describe()} for key, source in self.sources.items()],
            "activations": [name for name in ACTIVATIONS if name != "exp"],
            "optimizers": optimizer_names(),
            "has_own_reader": bool(self.shared.line_reader),
            "first_view": self.shared.first_view,
            "max_upload_bytes": uploads.MAX_BYTES,
        }

    @request
    def download_mnist(self) -> Reply:
        self.shared.download_mnist()
        return {"key": "mnist"}

    @request
    def upload(self, name: str, content: str, options: dict[str, Any] | None = None) -> Reply:
        key = "upload " + hashlib.sha256(json.dumps([name, options or {}, content]).encode()).hexdigest()[:16]
        if key in self.uploaded:
            return {"key": key}
        if len(self.uploaded) >= MAX_UPLOADS:
            raise ValueError(f"a tab keeps at most {MAX_UPLOADS} tables; open another tab")
        upload = uploads.Upload.received(name, content)
        namesakes = sum(source.label.startswith(upload.name) for source in self.uploaded.values())
        label = f"{upload.name} ({namesakes + 1})" if namesakes else upload.name
        source = open_source(label, DataFile(upload.name, ReadOptions(**options or {}), upload))
        with self.lock:
            self.uploaded = self.uploaded | {key: source}
        return {"key": key}

    @request
    def open_reader(self, model: str) -> Reply:
        return reading.describe(self.reader(model, refresh=True)) | {"has_photo": bool(self.photo)}

    @request
    def open_photo(self, model: str, name: str, content: str) -> Reply:
        photo = uploads.Upload.received(name, content)
        self._photo_pixels(photo, self.reader(model))
        self.photo = photo
        return {}

    @request
    def read(
        self,
        model: str,
        layer: int,
        neuron: int,
        position: int | None = None,
        strokes: Any = (),
        sample: int | None = None,
        photo: bool = False,
    ) -> Reply:
        view = self.reader(model)
        if sample is not None:
            row = view.row(sample)
            return reading.read(view, view.adapted(row.X)[0], layer, neuron, position) | {"truth": str(row.y[0][0])}
        pixels: Array = self._photo_pixels(self.photo, view) if photo and self.photo else reading.drawn(view, strokes)
        return reading.read(view, pixels, layer, neuron, position)

    @request
    def read_number(self, strokes: list[Any]) -> Reply:
        return reading.read_number(self.shared.line_reader, strokes)

    @request
    def favourites(self, model: str, layer: int, neuron: int) -> Reply:
        return reading.favourites(self.reader(model), layer, neuron)

    @request
    def describe(self, data: dict[str, Any]) -> Reply:
        return frames.describe(self.chosen(data))

    @request
    def build(self, view: str, data: dict[str, Any], design: dict[str, Any], fresh: bool = False) -> Reply:
        """The old network is touched only once the new one stands, and `undo` brings it back."""
        checks.choose("view", view, self.replaced)
        wanted = {"data": data, "design": design}
        if fresh or view not in self.sessions or self.sessions[view].choices != wanted:
            self._install(view, TrainingSession(self.chosen(data), wanted), self.replaced[view].append)
        return self.resume(view)

    @request
    def undo(self, view: str) -> Reply:
        """A trained network that this replaces goes to the far end of the line, so that going on reaches it again."""
        if not self.replaced[view]:
            raise ValueError("there is no trained network to bring back")
        self._install(view, self.replaced[view].pop(), self.replaced[view].appendleft)
        return self.resume(view)

    def _install(self, view: str, session: TrainingSession, keep: Callable[[TrainingSession], None]) -> None:
        with self.lock:
            old = self.sessions.get(view)
            self.sessions[view] = session
            session.attend(self.is_attended)
            if old:
                old.attend(False)
            if old and old.is_worth_keeping:
                keep(old)

    @request
    def resume(self, view: str) -> Reply:
        if view not in self.sessions:
            return {}
        return self.sessions[view].describe() | {
            "replaced": self.replaced[view][-1].steps if self.replaced[view] else 0
        }

    @request
    def run(self, view: str, pace: str, epochs: int) -> Reply:
        return self.session(view).run(pace, epochs)

    @request
    def pause(self, view: str) -> Reply:
        return self.session(view).pause()

    @request
    def step(self, view: str) -> Reply:
        return self.session(view).step()

    @request
    def takeaway(self, view: str, with_file: bool) -> Reply:
        return self.session(view).takeaway(with_file)

    @request
    def walk(self, row: int = 0) -> Reply:
        return walking.walk(self.session("step"), row)

    @request
    def nudge(self, weight: dict[str, int], by: float) -> Reply:
        return walking.nudge(self.session("step"), weight["layer"], weight["neuron"], weight["input"], by)

    @request
    def descend(self, data: dict[str, Any], design: dict[str, Any], epochs: int) -> Reply:
        return descending.descend(self.chosen(data).data, designs.Design(**design), epochs, self.carry_on)

    @request
    def open_review(self, model: str) -> Reply:
        return reviewing.describe(self.model_view(model, refresh=True))

    @request
    def review(self, model: str, split: str | None = None, threshold: float | None = None) -> Reply:
        return reviewing.overview(self.model_view(model), split, threshold)

    @request
    def examples(self, model: str, **which: Any) -> Reply:
        return reviewing.examples(self.model_view(model), **which)

    @request
    def importance(self, model: str, split: str | None = None) -> Reply:
        return reviewing.importance(self.model_view(model), split)

    @request
    def row_form(self, model: str, row: int, split: str | None = None) -> Reply:
        return reviewing.row_form(self.model_view(model), split, row)

    @request
    def what_if(self, model: str, row: int, changes: list[tuple[str, str]], split: str | None = None) -> Reply:
        return reviewing.what_if(self.model_view(model), split, row, dict(changes))
