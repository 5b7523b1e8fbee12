"""One call of `Trainer.run` on rows in memory, cut into calls of the engine that each take about `CALL_SECONDS`."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import STEP_COLUMNS, Examples, Steps
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.schedules import Schedule
from fastmlp.training.divergence import Guard
from fastmlp.training.journal import Journal
from fastmlp.training.progress import ProgressBar

if TYPE_CHECKING:
    from fastmlp.training.trainer import Trainer

# The engine returns this often, for Ctrl-C and progress. From a GPU each return copies the weights.
CALL_SECONDS, GPU_CALL_SECONDS = 0.06, 0.25
FIRST_CALL_WORK, FIRST_CALL_STEPS = 1e9, 20_000  # before anything is timed; the first is in rows × parameters
ORDERED_AT_ONCE = 2**20  # rows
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


class Course(NamedTuple):
    """What a call of `Trainer.run` has to do, wherever its rows are."""

    trainer: "Trainer"
    epochs: int
    schedule: Schedule
    span: tuple[float, float]
    bar: ProgressBar
    journal: Journal

    def progress(self, share: Numbers) -> Numbers:
        """The place in the schedules, after this share of the run."""
        return self.span[0] + (self.span[1] - self.span[0]) * share


class Run:
    def __init__(self, course: Course, examples: Examples) -> None:
        self.course, self.trainer, self.examples = course, course.trainer, examples
        self.rows, self.weights = len(examples.Y), examples.weights
        self.batch = min(self.trainer.batch_size, self.rows)
        self.epoch_steps = -(-self.rows // self.batch)
        self.total, self.done = course.epochs * self.epoch_steps, 0
        if course.journal.history.loss or len(course.journal.begun):
            self._catch_up(len(course.journal.history.loss), len(course.journal.begun))
        self.stepper = self.trainer.stepper()
        self.guard = Guard(self.trainer.net, examples, self.trainer.first_parameters)
        first_call = FIRST_CALL_WORK // ((self.batch + 8) * (self.guard.start.size + 1000))
        self.call_steps = max(1, min(FIRST_CALL_STEPS, int(first_call)))
        self.stepper.attach(examples, self.total)

    def _catch_up(self, epochs: int, steps: int) -> None:
        """Draw the orders that were used before the checkpoint, so that the next ones are the same too."""
        self.done, at_once = epochs * self.epoch_steps + steps, max(1, ORDERED_AT_ONCE // self.rows)
        for start in range(0, epochs if self.done < self.total else 0, at_once):
            self.trainer.shuffler(self.rows, min(at_once, epochs - start))

    def take_epochs(self, most: int) -> list[float]:
        """One epoch, or as many tiny ones as fit in a call. Returns their mean losses."""
        epochs, journal = max(1, min(most, self.call_steps // self.epoch_steps)), self.course.journal
        count, order = epochs * self.epoch_steps, self.trainer.shuffler(self.rows, epochs)
        batches = (remembered_batches if count < 1000 else cut_into_batches)(self.rows, self.batch, epochs)
        inverses = self._inverse_weights(order, batches)
        if self.total == 1:
            # Python's own numbers are ten times quicker than arrays of one, which `partial_fit` notices.
            return [float(self._call(order, batches.bounds, inverses.item(), 0))]
        losses, start = np.empty(count), len(journal.begun)
        losses[:start] = journal.begun
        while start < count:
            part = slice(start, start := min(start + self.call_steps, count))
            ahead = np.arange(start - part.start)
            losses[part] = self._call(order, batches.bounds[part.start : start + 1], inverses[part], ahead)
            if start < count:
                journal.note(losses[:start])
        return list((losses * batches.shares).reshape(epochs, -1).sum(axis=1).tolist())

    def follow_changes(self) -> None:
        """A callback may have pruned or frozen something."""
        if (stepper := self.trainer.stepper()) is not self.stepper:
            self.stepper = stepper
            stepper.attach(self.examples, self.total)

    def check_parameters(self) -> None:
        self.guard.check_parameters()

    def undo(self) -> ValueError:
        return self.guard.undo(min(self.done // self.epoch_steps + 1, self.course.epochs), self.trainer.optimizer.rate)

    def close(self) -> None:
        self.stepper.detach()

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
        trainer, conventions = self.trainer, self.trainer.conventions
        count, began = len(bounds) - 1, time.perf_counter()
        if trainer.cancel and trainer.cancel.is_set():
            raise KeyboardInterrupt
        progress = self.course.progress((self.done + ahead) / self.total)
        rates = trainer.optimizer.rate * self.course.schedule(progress)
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
        self.course.bar.update(self.done / self.total, "loss {:<9.4g}", report.losses[-1])
        seconds = CALL_SECONDS if trainer.device == "cpu" else GPU_CALL_SECONDS
        self.call_steps = max(1, int(min(8 * self.call_steps, count * seconds / (time.perf_counter() - began))))
        return capped_losses * conventions.report_scale + 0.5 * l2 * squares
