"""One call of `Trainer.run`, cut into calls of the engine that each take about `CALL_SECONDS`."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmlp.engines.contract import STEP_COLUMNS, Array, Examples, Stepper, Steps
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.schedules import Schedule
from fastmlp.training.divergence import Guard
from fastmlp.training.progress import ProgressBar

if TYPE_CHECKING:
    from fastmlp.training.trainer import Trainer

CALL_SECONDS = 0.06  # the engine returns this often, for Ctrl-C and progress
FIRST_CALL_WORK, FIRST_CALL_STEPS = 1e9, 20_000  # before anything is timed; the first is in rows × parameters
L2 = STEP_COLUMNS.index("l2")


class Batches(NamedTuple):
    """Some epochs, end to end, cut into steps."""

    bounds: Array
    inverse_sizes: Array
    shares: Array  # of each step in its epoch's rows


def cut_into_batches(rows: int, batch: int, epochs: int) -> Batches:
    starts = np.add.outer(np.arange(epochs) * rows, np.arange(0, rows, batch))
    bounds = np.append(starts, rows * epochs)
    return Batches(bounds, 1 / np.diff(bounds), np.diff(bounds) / rows)


remembered_batches = lru_cache(16)(cut_into_batches)  # small calls would spend most of their time on it


class Run:
    def __init__(
        self,
        trainer: "Trainer",
        stepper: Stepper,
        examples: Examples,
        epochs: int,
        schedule: Schedule,
        bar: ProgressBar,
    ) -> None:
        self.trainer, self.stepper, self.schedule, self.bar = trainer, stepper, schedule, bar
        self.rows, self.weights = len(examples.Y), examples.weights
        self.batch = min(trainer.batch_size, self.rows)
        self.epoch_steps = -(-self.rows // self.batch)
        self.total, self.done = epochs * self.epoch_steps, 0
        self.guard = Guard(trainer.net, examples, trainer.first_parameters)
        first_call = FIRST_CALL_WORK // ((self.batch + 8) * (self.guard.start.size + 1000))
        self.call_steps = max(1, min(FIRST_CALL_STEPS, int(first_call)))

    def take_epochs(self, most: int) -> list[float]:
        """One epoch, or as many tiny ones as fit in a call. Returns their mean losses."""
        epochs = max(1, min(most, self.call_steps // self.epoch_steps))
        count, order = epochs * self.epoch_steps, self.trainer.shuffler(self.rows, epochs)
        batches = (remembered_batches if count < 1000 else cut_into_batches)(self.rows, self.batch, epochs)
        inverses = self._inverse_weights(order, batches)
        if self.total == 1:
            # Python's own numbers are ten times quicker than arrays of one, which `partial_fit` notices.
            return [float(self._call(order, batches.bounds, inverses.item(), 0))]
        losses, start = np.empty(count), 0
        while start < count:
            part = slice(start, start := min(start + self.call_steps, count))
            ahead = np.arange(start - part.start)
            losses[part] = self._call(order, batches.bounds[part.start : start + 1], inverses[part], ahead)
        return list((losses * batches.shares).reshape(epochs, -1).sum(axis=1).tolist())

    def _inverse_weights(self, order: Array, batches: Batches) -> Array:
        """For each step, one over what its rows' weighted losses are divided by."""
        if self.weights is None:
            return batches.inverse_sizes
        if not self.trainer.conventions.by_batch:
            # A batch's own sum would cancel the weights of small batches.
            return np.asarray(batches.inverse_sizes / self.weights.mean())
        sums = np.add.reduceat(self.weights[order], batches.bounds[:-1])
        return np.asarray(np.divide(1, sums, out=np.zeros_like(sums), where=sums > 0))

    def _call(self, order: Array, bounds: Array, inverses: Numbers, ahead: Numbers) -> Numbers:
        """Take the steps that are `ahead` of those done, and return their losses."""
        trainer, conventions, count, began = (
            self.trainer,
            self.trainer.conventions,
            len(bounds) - 1,
            time.perf_counter(),
        )
        if trainer.cancel and trainer.cancel.is_set():
            raise KeyboardInterrupt
        progress = (self.done + ahead) / self.total
        rates = trainer.optimizer.rate * self.schedule(progress)
        settings = trainer.optimizer.settings(rates, trainer.steps_taken + 1 + ahead)
        columns = [*settings, inverses * conventions.loss_scale, trainer.distortion(progress)]
        columns[L2] = l2 = trainer.l2 * inverses if conventions.by_batch else trainer.l2
        table = np.empty((count, len(columns)))
        for column, values in enumerate(columns):
            table[:, column] = values
        report = self.stepper.run(Steps(order, bounds, table, trainer.steps_taken))
        losses, capped_losses, squares = report if self.total > 1 else (each.item() for each in report)
        self.guard.check_loss(float(losses.max() if self.total > 1 else losses))
        trainer.steps_taken += count
        self.done += count
        self.bar.update(self.done / self.total, "loss {:<9.4g}", report.losses[-1])
        self.call_steps = max(1, int(min(8 * self.call_steps, count * CALL_SECONDS / (time.perf_counter() - began))))
        return capped_losses * conventions.report_scale + 0.5 * l2 * squares
