"""A network in training. It learns on a thread of its own, and a frame only copies the weights in passing."""

import copy
import tempfile
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from fastmlp.core import checks
from fastmlp.explorer import frames, wire
from fastmlp.explorer.choices import Chosen
from fastmlp.insight.descent import affordable_examples
from fastmlp.insight.design import MAX_EPOCHS, Design
from fastmlp.model.storage import save
from fastmlp.network import Network

PACES = {"slow": 0.0, "gradual": 0.05, "full": float("inf")}  # a frame's steps, as a share of those taken so far
SHORT_WAIT = 0.02  # seconds; a frame shows the steps that it asked for, if they are this quick
MEASURING_WORK = 1.3e7  # rows × parameters, for each curve's next point
MAX_PLANE_NEURONS = 16
MIN_POINTS = 20  # on a run's curves, even if it is over between two frames


class Bench:
    """Each frame that the page asks for grants some more steps, until a run has had its `epochs`."""

    def __init__(self, chosen: Chosen, design: Design) -> None:
        if chosen.extent:
            checks.whole_number("a layer's size here", max(design.hidden, default=1), most=MAX_PLANE_NEURONS)
        self.chosen, self.data, self.design = chosen, chosen.data, design
        self.net, self.stepwise = design.start(self.data)
        self.shown, self.lock = copy.copy(self.net), threading.Lock()
        self.samples = {"training": affordable_examples(self.net, self.data.X, self.data.Y, MEASURING_WORK)}
        if self.data.validation:
            self.samples["validation"] = affordable_examples(self.net, *self.data.validation, MEASURING_WORK)
        self.first_epoch: int | None = None  # of the run that is under way
        self.is_closed, self.was_seen, self.pace = False, False, ""
        self.passed = deque[wire.Reply]()  # points of the curves that no frame saw
        self.worker = ThreadPoolExecutor(1)
        self.job: Future[None] = self.worker.submit(lambda: None)
        self.job.result()

    def run(self, pace: str, epochs: int) -> wire.Reply:
        share, epoch_steps = checks.choose("pace", pace, PACES), self.stepwise.epoch_steps
        checks.whole_number("the number of epochs", epochs, most=MAX_EPOCHS)
        with self.lock:
            if pace != self.pace:
                self._halt()
                self.pace = pace
            if self.first_epoch is None:
                self.first_epoch = self.stepwise.steps // epoch_steps
            goal = (self.first_epoch + epochs) * epoch_steps
            if self.job.done() and not self.job.exception() and (steps := self.stepwise.steps) < goal:
                granted = int(min(goal - steps, max(1, share * (steps + 30))))
                self.job = self.worker.submit(self._learn, granted, -(-epochs // MIN_POINTS) * epoch_steps)
                wait([self.job], SHORT_WAIT)
            if finished := self.stepwise.steps >= goal:
                self._halt()
                self.first_epoch = None
            return self._frame() | {"finished": finished}

    def step(self) -> wire.Reply:
        with self.lock:
            self._halt()
            if not self.job.exception():
                self.job = self.worker.submit(self.stepwise.advance, 1)
                wait([self.job])
            return self._frame()

    def pause(self) -> wire.Reply:
        with self.lock:
            self._halt()
            return self._frame()

    def close(self) -> None:
        """It takes no lock, so that the server need not wait for a frame."""
        self.is_closed = True
        self.stepwise.stop.set()
        self.worker.shutdown(wait=False)

    def _learn(self, steps: int, measure_every: int) -> None:
        stepwise, goal = self.stepwise, self.stepwise.steps + steps
        while stepwise.steps < goal and not stepwise.stop.is_set():
            self.was_seen = False
            stepwise.advance(min(goal - stepwise.steps, measure_every - stepwise.steps % measure_every))
            if stepwise.steps < goal and not self.was_seen:
                self.passed.append(self._point(self.net, stepwise.steps))

    def _point(self, net: Network, steps: int) -> wire.Reply:
        measures = {name: frames.measure(net, self.data, rows) for name, rows in self.samples.items()}
        return {"steps": steps, "epochs": steps / self.stepwise.epoch_steps, **measures}

    def _halt(self) -> None:
        self.stepwise.stop.set()
        wait([self.job])
        self.stepwise.stop.clear()
        if self.is_closed:
            raise ValueError("this network has been closed")

    def _frame(self) -> wire.Reply:
        if self.job.done() and (error := self.job.exception()):
            return {"failure": str(error)}
        passed, self.was_seen = [self.passed.popleft() for _ in range(len(self.passed))], True
        steps, self.shown.parameters[:] = self.stepwise.steps, self.net.parameters
        try:
            frame = self._point(self.shown, steps) | {"passed": passed}
            if self.chosen.extent:
                return frame | frames.plane(self.shown, self.data, self.chosen.extent)
        except ValueError:  # NaN on the way, which the trainer is about to notice
            self._halt()
            return {"failure": "training diverged: the weights blew up. Try a lower rate."}
        return frame | {"weights": frames.weights(self.shown, self.data)}

    def model(self) -> Any:
        """A copy, as it is now."""
        return self.data.model(copy.copy(self.net))

    def takeaway(self, with_file: bool) -> wire.Reply:
        """Training stops first, so that the file and the Python describe one moment."""
        with self.lock:
            self._halt()
            if self.job.exception():
                raise ValueError("training diverged, so there is no model to take away; reset it")
            python = self.design.python(self.data, self.chosen.python, self.stepwise.steps, self.stepwise.epoch_steps)
            return {"python": python, "file": _file(self.model()) if with_file else None}


def _file(model: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := Path(folder, "model"))
        return path.read_bytes()
