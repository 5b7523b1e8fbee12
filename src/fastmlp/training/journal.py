"""Where one run stands, and its way into a checkpoint and back."""

import math
import time
from typing import TYPE_CHECKING

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.training.checkpoints import Checkpoint, Record, damaged, is_count
from fastmlp.training.history import History

if TYPE_CHECKING:
    from fastmlp.training.trainer import Trainer

COPY_EVERY = 0.5  # seconds; Ctrl-C may come in the middle of a step, so it saves the last copy
NOT_BEGUN: Array = np.empty(0)


class Journal:
    """`begun` holds a loss for each step or piece that the unfinished epoch has taken."""

    def __init__(self, trainer: "Trainer", checkpoint: Checkpoint) -> None:
        self.trainer, self.checkpoint, self.history, self.begun = trainer, checkpoint, History(), NOT_BEGUN
        self.best: Array | None = None
        self.due = time.monotonic() + COPY_EVERY if checkpoint.file else math.inf
        if checkpoint.file and (record := checkpoint.get()):
            try:
                self._restore(record)
            except (LookupError, TypeError, ValueError):
                raise damaged(checkpoint.file.path) from None

    def note(self, begun: Array = NOT_BEGUN) -> None:
        """Call it between steps."""
        self.begun = begun
        if time.monotonic() >= self.due:
            best = {} if self.best is None else {"best": self.best}
            self._put({"state": self.trainer.state.copy(), "begun": begun.copy(), **best})
            self.due = time.monotonic() + COPY_EVERY

    def validated(self, loss: float, keep_best: bool) -> None:
        if keep_best and loss < min(self.history.validation_loss, default=math.inf):
            self.best = self.trainer.net.parameters.copy()
        self.history.validation_loss.append(loss)
        self.history.validation_epochs.append(len(self.history.loss))

    def return_to_best(self) -> None:
        if self.best is not None:
            self.trainer.net.parameters[:] = self.best

    def finish(self) -> None:
        self.return_to_best()
        if self.checkpoint.file:
            self._put({})

    def _put(self, arrays: dict[str, Array]) -> None:
        net = self.trainer.net
        arrays |= {name: np.array(values) for name, values in vars(self.history).items()}
        arrays |= {} if net.flat_mask is None else {"mask": net.flat_mask.copy()}  # a callback may have pruned
        value = {"steps": self.trainer.steps_taken, "frozen": sorted(map(int, net.frozen))}
        self.checkpoint.put(value, arrays | {"parameters": net.parameters.copy()})

    def _restore(self, record: Record) -> None:
        (value, arrays), trainer, net = record, self.trainer, self.trainer.net
        if not all(map(is_count, [value["steps"], *value["frozen"]])):
            raise ValueError("a count is no whole number")
        if "mask" in arrays:
            net.masks = net.architecture.split(arrays["mask"].reshape(net.n_parameters))[0]
        net.parameters, net.frozen = arrays["parameters"], set(value["frozen"])
        self.history = History(**{name: arrays[name].ravel().tolist() for name in vars(self.history)})
        trainer.steps_taken = value["steps"]
        if "state" in arrays:  # a finished run needs none
            trainer.state[:], self.begun = arrays["state"].reshape(trainer.state.shape), arrays["begun"].ravel()
            self.best = arrays["best"].reshape(net.n_parameters) if "best" in arrays else None
