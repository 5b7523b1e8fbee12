"""What happens between steps: validation, callbacks, the checkpoint and the progress bar."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fastmlp.core import checks
from fastmlp.engines.contract import Examples
from fastmlp.network import Network
from fastmlp.network.examples import CheckedExamples
from fastmlp.training.checkpoints import NO_CHECKPOINT, Checkpoint
from fastmlp.training.history import Callback, Epoch, any_asks_to_stop
from fastmlp.training.progress import ProgressBar
from fastmlp.training.snapshots import Snapshots
from fastmlp.training.state import TrainingState

SNAPSHOT_EVERY = 0.5  # seconds; Ctrl-C may come in the middle of a step, so it saves the last snapshot

# Rows, or a function that gives the cost on rows that are elsewhere.
Validation: TypeAlias = Examples | Callable[[Network], float]


@dataclass(frozen=True)
class Monitor:
    """What `advance` does besides taking steps.

    Parameters
    ----------
    validation : rows from `Network.examples`, whose cost is added to the history.
    validations : spaces that many over the run, instead of one an epoch.
    keep_best : whether the run ends with the weights that did best on them.
    callbacks, progress : as in `train`.
    checkpoint : where the state is kept. A state that has not begun carries on from what is there.
    stop : setting it, from any thread, makes `advance` return soon, with no step lost.

    Examples
    --------
    >>> from fastmlp import SGD, Network
    >>> from fastmlp.training import InMemory, RunConfig, TrainingState, advance
    >>> net = Network([1, 1], seed=0)
    >>> rows = net.examples([1, 2, 3], [2, 4, 6])
    >>> state = TrainingState(net, RunConfig(SGD(0.05), batch_size=2, epochs=10))
    >>> advance(state, InMemory(rows), monitor=Monitor(rows, validations=2))
    >>> state.history.validation_epochs
    [5, 10]
    """

    validation: Validation | None = None
    validations: int | None = None
    keep_best: bool = False
    callbacks: Sequence[Callback] = ()
    checkpoint: Checkpoint = NO_CHECKPOINT
    progress: bool | None = False
    stop: threading.Event | None = None

    def __post_init__(self) -> None:
        if self.validations is not None:
            checks.whole_number("validations", self.validations)


class Watch:
    """A monitor at work, for one call of `advance`. To "look" is to validate and call back after an epoch."""

    def __init__(self, monitor: Monitor, state: TrainingState, pieces: int) -> None:
        self.monitor = monitor
        self.state = state
        self.pieces = pieces
        self.dtype = state.net.dtype
        self.bar = ProgressBar(monitor.progress)
        self.snapshots = Snapshots(monitor.checkpoint, state, pieces, bool(monitor.callbacks))
        self.snapshot_due = time.monotonic() + SNAPSHOT_EVERY if monitor.checkpoint.file else math.inf
        given = monitor.validation
        self.validation = given if given is None or callable(given) else CheckedExamples(given)
        self.look_due = 0

    def is_stopped(self) -> bool:
        return self.monitor.stop is not None and self.monitor.stop.is_set()

    def next_look(self) -> int:
        """The epoch at whose end the steps must pause."""
        monitor = self.monitor
        config = self.state.config
        epochs = config.epochs
        if monitor.validation is None and not monitor.callbacks:
            looks = 1
        elif monitor.callbacks or config.time_limit is not None:
            looks = epochs
        else:
            looks = min(monitor.validations or epochs, epochs)
        taken = self.state.epoch * looks // epochs
        self.look_due = -(-epochs * (taken + 1) // looks)
        return self.look_due

    def after_steps(self) -> None:
        state = self.state
        if state.finished or (state.epoch == self.look_due and not self._too_soon()):
            self._look()
        if self.bar.is_shown():
            losses = state.step_losses if len(state.step_losses) else state.history.loss or [math.nan]
            self.bar.update(self._progress(), "loss {:<9.4g}", losses[-1])
        if time.monotonic() >= self.snapshot_due and not state.finished and self.snapshots.keep():
            self.snapshot_due = time.monotonic() + SNAPSHOT_EVERY

    def after_run(self) -> None:
        if self.state.finished:
            self.state.return_to_best()
        self.snapshots.keep()

    def close(self) -> None:
        self.bar.close()

    def _progress(self) -> float:
        state = self.state
        config = state.config
        by_epochs = (state.epoch + len(state.piece_losses) / self.pieces) / config.epochs
        if config.time_limit is None:
            return by_epochs
        return max(by_epochs, float(state.clock.progress(config.time_limit)))

    def _too_soon(self) -> bool:
        """Under a time limit nobody knows the epochs beforehand, so validations are spaced by progress."""
        monitor = self.monitor
        if self.state.config.time_limit is None or monitor.callbacks or not monitor.validations:
            return False
        return self._progress() * monitor.validations < len(self.state.history.validation_loss) + 1

    def _look(self) -> None:
        state = self.state
        cost = None if self.validation is None else self._validate(self.validation)
        epoch = Epoch(state.epoch, state.history.loss[-1], cost, state.net)
        if any_asks_to_stop(self.monitor.callbacks, epoch):
            state.ended = True
        if state.net.dtype != self.dtype and not state.finished:
            raise ValueError("a callback cannot change the network's dtype in the middle of a run")

    def _validate(self, validation: CheckedExamples | Callable[[Network], float]) -> float:
        state = self.state
        history = state.history
        cost = validation(state.net) if callable(validation) else state.net.mean_loss(validation, state.config.threads)
        if self.monitor.keep_best and cost < min(history.validation_loss, default=math.inf):
            state.best = state.net.variables.copy()
        history.validation_loss.append(cost)
        history.validation_epochs.append(state.epoch)
        return cost
