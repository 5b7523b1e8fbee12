"""A network in training. It learns on a thread of its own, and a frame only copies the weights in passing."""

import copy
import itertools
import math
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastmlp.core import checks
from fastmlp.explorer import frames
from fastmlp.explorer.choices import ChosenData
from fastmlp.explorer.wire import Reply
from fastmlp.insight import descent, design
from fastmlp.model import Model, save
from fastmlp.network import Network

PACES = {"slow": 0.0, "gradual": 0.05, "full": math.inf}  # a frame's steps, as a share of those taken so far
SHORT_WAIT = 0.02  # seconds; a frame shows the steps that it asked for, if they are this quick
MEASURING_WORK = 1.3e7  # multiply-adds, for each curve's next point
MIN_POINTS = 20  # on a run's curves, even if it is over between two frames
MAX_POINTS = 1200
FIRST_STEPS = 50  # a blow-up is looked for after these, and then whenever their number has grown tenfold
MAX_PLANE_NEURONS = 16
NUMBERS = itertools.count(1)


class TrainingSession:
    """Each frame that the page asks for grants some more steps, until a run has had its `epochs`.

    `choices` are the page's own `data` and `design`.
    """

    def __init__(self, chosen: ChosenData, choices: dict[str, Any]) -> None:
        self.number = next(NUMBERS)
        self.chosen = chosen
        self.choices = choices
        self.data = chosen.data
        self.design = design.Design(**choices["design"])
        if chosen.extent:
            checks.whole_number("a layer's size here", max(self.design.hidden, default=1), most=MAX_PLANE_NEURONS)
        self.stepwise = self.design.start(self.data)
        self.net = self.stepwise.net
        parts = {"training": (self.data.X, self.data.Y), "validation": self.data.validation}
        self.samples = {
            name: descent.affordable_examples(self.net, *rows, MEASURING_WORK) for name, rows in parts.items() if rows
        }
        self.lock = threading.Lock()  # held by a request
        self.is_attended = True  # by a page
        self.is_running = False  # as that page had it
        self.failure: Reply | None = None
        self._pace = ""
        self._first_epoch: int | None = None  # of the run that is under way
        self._shown = copy.copy(self.net)
        self._curve = Curve()
        self._was_seen = False
        self._look()
        self._first_cost: float = self._curve.points[0]["training"]["cost"]
        self._worker = ThreadPoolExecutor(1)
        self.job: Future[None] = self._worker.submit(lambda: None)
        self.job.result()

    @property
    def steps(self) -> int:
        return self.stepwise.steps

    @property
    def is_worth_keeping(self) -> bool:
        return self.steps > 0 and not self.failure

    def describe(self) -> Reply:
        """All that a page needs to show it from the start. Training stops, and `running` says if it should go on."""
        with self.lock:
            self._halt()
            return self.choices | {
                "number": self.number,
                "facts": frames.describe(self.chosen),
                "layers": frames.layers(self.net),
                "parameters": self.net.n_parameters,
                "measured": [len(rows.Y) for rows in self.samples.values()],
                "running": self.is_running,
                "frame": self._frame() | {"curve": list(self._curve.points)},
            }

    def run(self, pace: str, epochs: int) -> Reply:
        share = checks.choose("pace", pace, PACES)
        checks.whole_number("the number of epochs", epochs, most=design.MAX_EPOCHS)
        epoch_steps = self.stepwise.epoch_steps
        with self.lock:
            if pace != self._pace or self.stepwise.stop.is_set():
                self._halt()
                self._pace = pace
            epoch = self.steps // epoch_steps
            if self._first_epoch is None or (not self.is_running and epoch >= self._first_epoch + epochs):
                self._first_epoch = epoch
            self.is_running = True
            goal = (self._first_epoch + epochs) * epoch_steps
            if self.job.done() and self.steps < goal:
                granted = int(min(goal - self.steps, max(1, share * (self.steps + 30))))
                self._grant(granted, math.ceil(epochs / MIN_POINTS) * epoch_steps)
                wait([self.job], SHORT_WAIT)
            if self.steps < goal and not self.failure:
                return self._frame() | {"finished": False}
            self._halt()
            self.is_running = False
            self._first_epoch = None
            frame = self._frame()
            return frame | {"finished": True, "trouble": self.failure or self._advice()}

    def step(self) -> Reply:
        with self.lock:
            self._halt()
            self._grant(1, 1)
            self.job.result()
        return self.pause()

    def pause(self) -> Reply:
        with self.lock:
            self._halt()
            self.is_running = False
            return self._frame()

    def attend(self, is_attended: bool) -> None:
        """With no page it stops. This takes no lock, so that the server need not wait for a frame."""
        self.is_attended = is_attended
        self.stepwise.stop.set()

    def halted(self) -> None:
        """For a caller who holds the lock, and needs a sound network that stays as it is."""
        self._halt()
        if self.failure:
            raise ValueError("the cost blew up, so there is no network to use; choose a lower rate")

    def model(self) -> Model:
        """A copy, as it is now."""
        return self.data.model(Network.from_architecture(self.net.architecture, self.net.variables))

    def takeaway(self, with_file: bool) -> Reply:
        """Training stops first, so that the file and the Python describe one moment."""
        with self.lock:
            self.halted()
            python = self.design.python(self.data, self.chosen.python, self.steps, self.stepwise.epoch_steps)
            return {"python": python, "file": _file(self.model()) if with_file else None}

    def _grant(self, steps: int, measure_every: int) -> None:
        self.job.result()  # an error of the last one must not go unseen
        self.job = self._worker.submit(self._learn, self.steps + steps, measure_every)

    def _learn(self, goal: int, measure_every: int) -> None:
        while self.steps < goal and not self.failure and not self.stepwise.stop.is_set():
            self._was_seen = False
            to_next_point = measure_every - self.steps % measure_every
            self.stepwise.advance(min(goal - self.steps, to_next_point, max(FIRST_STEPS, 9 * self.steps)))
            if self.stepwise.has_blown_up:
                message = f"The cost blew up: a rate of {self.design.rate:g} is too high."
                self.failure = {"message": message, "rate": self.design.working_rate(self.data), "is_failure": True}
            elif self.steps < goal and not self._was_seen:
                self._curve.add(self._point(self.net, self.steps))

    def _advice(self) -> Reply | None:
        """A rate can be too high without a blow-up, if it kills or saturates the neurons."""
        if self._curve.points[-1]["training"]["cost"] < design.LEARNED * self._first_cost:
            return None
        rate = self.design.working_rate(self.data)
        message = f"The cost has hardly fallen: a rate of {self.design.rate:g} is too high."
        return {"message": message, "rate": rate} if rate else None

    def _halt(self) -> None:
        self.stepwise.stop.set()
        wait([self.job])
        self.stepwise.stop.clear()
        if not self.is_attended:
            self.stepwise.stop.set()

    def _point(self, net: Network, steps: int) -> Reply:
        measures = {name: frames.measure(net, self.data, rows) for name, rows in self.samples.items()}
        return {"steps": steps, "epochs": steps / self.stepwise.epoch_steps, **measures}

    def _look(self) -> None:
        steps = self.steps
        self._shown.variables[:] = self.net.variables
        self._curve.add(self._point(self._shown, steps))
        self._pictures = {"steps": steps} | frames.pictures(self._shown, self.chosen)

    def _frame(self) -> Reply:
        self._was_seen = True
        with suppress(ValueError):  # NaN on the way, which the training is about to notice
            self._look()
        return self._pictures | {"curve": self._curve.take_new(), "trouble": self.failure}


class Curve:
    """The points of the learning curves. A request and the training thread both add to them."""

    def __init__(self) -> None:
        self.points: list[Reply] = []
        self._new: list[Reply] = []
        self._lock = threading.Lock()

    def add(self, point: Reply) -> None:
        with self._lock:
            if self.points and point["steps"] <= self.points[-1]["steps"]:
                return
            if len(self.points) >= MAX_POINTS:
                self.points = self.points[::2]
            self.points.append(point)
            self._new.append(point)

    def take_new(self) -> list[Reply]:
        with self._lock:
            new = self._new
            self._new = []
            return new


def _file(model: Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        save(model, path)
        return path.read_bytes()
