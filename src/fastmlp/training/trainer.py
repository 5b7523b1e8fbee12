"""The training loop. It decides which rows and which rate each step gets; an engine takes the steps."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmlp.engines import choose_engine
from fastmlp.engines.contract import Array, Examples, Method, NotFiniteError, Stepper, padded_zeros
from fastmlp.formulas.optimizers import Optimizer
from fastmlp.formulas.schedules import Schedule, constant
from fastmlp.network import Network
from fastmlp.training.history import Callback, Epoch, History
from fastmlp.training.pictures import distortion_tables
from fastmlp.training.progress import ProgressBar
from fastmlp.training.run import Run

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
    seed: int = 0  # of dropout and distortion
    engine: str | None = None
    bfloat16: bool = False
    threads: int | None = None
    conventions: Conventions = Conventions()  # noqa: RUF009
    image_shape: tuple[int, ...] | None = None  # of rows that are to be distorted
    distortion: Schedule = constant  # its strength through the run
    cancel: threading.Event | None = None  # interrupts a run on another thread, which Ctrl-C cannot reach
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
        run = Run(self, stepper, examples, epochs, schedule, ProgressBar(progress))
        stepper.attach(examples, run.total)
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
            tables = distortion_tables(self.image_shape, self.seed, net.dtype) if self.image_shape else None
            method = Method(*fixed, self.seed, self.bfloat16, self.conventions.loss_cap, tables)
            engine = choose_engine(net.architecture, net.parameters, self.engine)
            self._prepared = (key if mask is None else None, engine.stepper(method, self.threads))
        return self._prepared[1]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": None}
