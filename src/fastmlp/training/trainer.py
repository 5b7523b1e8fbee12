"""The training loop. It decides which rows and which rate each step gets; an engine takes the steps."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmlp.engines import choose_engine
from fastmlp.engines.contract import STEP_COLUMNS, Array, Examples, Method, NotFiniteError, Stepper, Steps, padded_zeros
from fastmlp.formulas.optimizers import Optimizer
from fastmlp.formulas.schedules import Schedule, constant
from fastmlp.network import Network
from fastmlp.training.divergence import Guard
from fastmlp.training.history import Callback, Epoch, History
from fastmlp.training.progress import ProgressBar

CALL_SECONDS = 0.06  # the engine returns this often, for Ctrl-C and progress
FIRST_CALL_WORK, FIRST_CALL_STEPS = 1e9, 20_000  # before anything is timed; the first is in rows × parameters
L2, ROW_SCALE = STEP_COLUMNS.index("l2"), STEP_COLUMNS.index("row_scale")
# (rows, epochs) -> the row order of that many epochs, end to end
Shuffler: TypeAlias = Callable[[int, int], Array]


def in_order(rows: int, epochs: int) -> Array:
    return np.tile(np.arange(rows), epochs)


class RandomOrder:
    """A fresh permutation for each epoch, the same however many are asked for at once."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def __call__(self, rows: int, epochs: int) -> Array:
        order = in_order(rows, epochs).reshape(epochs, rows)
        return self.rng.permuted(order, axis=1, out=order).ravel()


class Conventions(NamedTuple):
    """Constant factors on which libraries differ."""

    loss_scale: float = 1.0  # on the loss that is descended
    report_scale: float = 1.0  # on that loss again, in the history
    loss_cap: float = math.inf  # on a row's loss in the history
    by_batch: bool = False  # whether loss and L2 are divided by each batch's own sum of row weights


@dataclass
class Trainer:
    """A network with its optimizer's state. Each `run` carries on where the last one stopped."""

    net: Network
    optimizer: Optimizer
    batch_size: int
    shuffler: Shuffler
    dropout: tuple[float, ...] = ()
    l2: float = 0.0
    seed: int = 0  # of the dropout draws
    engine: str | None = None
    bfloat16: bool = False
    threads: int | None = None
    conventions: Conventions = Conventions()  # noqa: RUF009
    steps_taken: int = 0
    state: Array = field(init=False)

    def __post_init__(self) -> None:
        shape = self.optimizer.rule.states, self.net.n_parameters
        self.state = padded_zeros(shape[0] * shape[1], self.net.dtype).reshape(shape)
        self._prepared: tuple[Any, Stepper] | None = None

    def run(
        self,
        examples: Examples,
        epochs: int,
        schedule: Schedule = constant,
        validation: Examples | None = None,
        callbacks: Sequence[Callback] = (),
        progress: bool | None = False,
    ) -> History:
        history, stepper = History(), self._stepper()
        run = _Run(self, stepper, examples, epochs, schedule, ProgressBar(progress))
        stepper.attach(examples)
        try:
            while len(history.loss) < epochs:
                watched = bool(callbacks) or validation is not None
                history.loss += run.take_epochs(1 if watched else epochs - len(history.loss))
                if watched and self._after_epoch(history, validation, callbacks):
                    break
            run.guard.check_parameters()
        except NotFiniteError:
            self.state[:], self.steps_taken = 0, 0
            raise run.guard.undo(min(run.done // run.epoch_steps + 1, epochs), self.optimizer.rate) from None
        finally:
            stepper.detach()
            run.bar.close()
        return history

    def _after_epoch(self, history: History, validation: Examples | None, callbacks: Sequence[Callback]) -> bool:
        cost = None
        if validation is not None:
            cost = float(np.average(self.net.row_losses(validation, self.threads), weights=validation.weights))
            history.validation_loss.append(cost)
        epoch = Epoch(len(history.loss), history.loss[-1], cost, self.net)
        answers = [callback(epoch) for callback in callbacks]  # every one is called, even after a stop
        return any(answers)

    def _stepper(self) -> Stepper:
        """Kept from run to run, unless something that it was laid out for has changed."""
        net, mask = self.net, self.net.flat_mask
        key = (net.dtype, self.batch_size, self.dropout, frozenset(net.frozen), self.bfloat16, self.threads)
        if self._prepared is None or self._prepared[0] != key or mask is not None:
            layers = range(len(net.sizes) - 1)
            if not net.frozen < set(layers):
                raise ValueError(f"frozen must hold some but not all of the layers 0 to {layers[-1]}, not {net.frozen}")
            net.apply_masks()
            self.state = np.require(self.state, net.dtype, ["C", "W"])
            flat = None if mask is None else mask.astype(net.dtype)
            fixed = (self.optimizer.rule, self.state, self.batch_size, self.dropout, frozenset(net.frozen), flat)
            method = Method(*fixed, self.seed, self.bfloat16, self.conventions.loss_cap)
            engine = choose_engine(net.architecture, net.parameters, self.engine)
            self._prepared = (key if mask is None else None, engine.stepper(method, self.threads))
        return self._prepared[1]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": None}


class _Run:
    """One call of `Trainer.run`: cuts epochs into calls of the engine that take about `CALL_SECONDS`."""

    def __init__(
        self, trainer: Trainer, stepper: Stepper, examples: Examples, epochs: int, schedule: Schedule, bar: ProgressBar
    ) -> None:
        self.trainer, self.stepper, self.schedule, self.bar = trainer, stepper, schedule, bar
        self.rows, self.weights = len(examples.Y), examples.weights
        self.batch = min(trainer.batch_size, self.rows)
        self.epoch_steps = -(-self.rows // self.batch)
        self.total, self.done = epochs * self.epoch_steps, 0
        self.guard = Guard(trainer.net, examples)
        first_call = FIRST_CALL_WORK // ((self.batch + 8) * (trainer.net.n_parameters + 1000))
        self.call_steps = max(1, min(FIRST_CALL_STEPS, int(first_call)))

    def take_epochs(self, most: int) -> list[float]:
        """One epoch, or as many tiny ones as fit in a call. Returns their mean losses."""
        epochs = max(1, min(most, self.call_steps // self.epoch_steps))
        order = self.trainer.shuffler(self.rows, epochs)
        bounds = np.empty(epochs * self.epoch_steps + 1, np.int64)
        bounds[:-1] = np.add.outer(np.arange(0, len(order), self.rows), np.arange(0, self.rows, self.batch)).ravel()
        bounds[-1] = len(order)
        counts = bounds[1:] - bounds[:-1]
        row_scales, l2 = self._scales(order, bounds, counts)
        losses, start = np.empty(len(counts)), 0
        while start < len(counts):
            part = slice(start, start := min(start + self.call_steps, len(counts)))
            losses[part] = self._call(order, bounds[part.start : start + 1], row_scales[part], l2[part])
        return list(((losses * counts).reshape(epochs, -1).sum(axis=1) / self.rows).tolist())

    def _scales(self, order: Array, bounds: Array, counts: Array) -> tuple[Array, Array]:
        """Each step's factor on its rows, and its L2 coefficient."""
        conventions = self.trainer.conventions
        if self.weights is None:
            inverse = 1 / counts
        elif conventions.by_batch:
            sums = np.add.reduceat(self.weights[order], bounds[:-1])
            inverse = np.divide(1, sums, out=np.zeros_like(sums), where=sums > 0)
        else:
            # A batch's own sum would cancel the weights of small batches.
            inverse = 1 / (counts * self.weights.mean())
        l2 = self.trainer.l2 * inverse if conventions.by_batch else np.full(len(counts), self.trainer.l2)
        return inverse * conventions.loss_scale, l2

    def _call(self, order: Array, bounds: Array, row_scales: Array, l2: Array) -> Array:
        trainer, count, began = self.trainer, len(l2), time.perf_counter()
        # Python's own numbers are ten times quicker than arrays of one, which `partial_fit` notices.
        ahead = np.arange(count) if self.total > 1 else 0
        rates = trainer.optimizer.rate * self.schedule((self.done + ahead) / self.total)
        table = np.empty((count, len(STEP_COLUMNS)))
        for column, values in enumerate(trainer.optimizer.settings(rates, trainer.steps_taken + 1 + ahead)):
            table[:, column] = values
        table[:, L2], table[:, ROW_SCALE] = l2, row_scales
        report = self.stepper.run(Steps(order, bounds, table, trainer.steps_taken))
        self.guard.check_losses(report.losses)
        trainer.steps_taken += count
        self.done += count
        self.bar.update(self.done / self.total, report.losses[-1])
        self.call_steps = max(1, int(min(8 * self.call_steps, count * CALL_SECONDS / (time.perf_counter() - began))))
        return np.asarray(report.capped_losses * trainer.conventions.report_scale + 0.5 * l2 * report.squares)
