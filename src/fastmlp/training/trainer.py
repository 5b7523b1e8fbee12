"""The training loop. It decides which rows and which rate each step gets; an engine takes the steps."""

import copy
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmlp.core.arrays import Array, padded_zeros
from fastmlp.engines import choose_engine
from fastmlp.engines.contract import Examples, Method, NotFiniteError, Stepper
from fastmlp.formulas.optimizers import Optimizer
from fastmlp.formulas.schedules import Schedule, constant
from fastmlp.network import Network
from fastmlp.training.checkpoints import NO_CHECKPOINT, Checkpoint
from fastmlp.training.history import Callback, Epoch, History, any_asks_to_stop
from fastmlp.training.journal import Journal
from fastmlp.training.pictures import distortion_tables
from fastmlp.training.piecewise import PiecewiseRun, Source
from fastmlp.training.progress import ProgressBar
from fastmlp.training.run import Course, Run

# (rows, epochs) -> the row order of that many epochs, end to end
Shuffler: TypeAlias = Callable[[int, int], Array]
# Rows, or a function that gives the cost on rows that are elsewhere.
Validation: TypeAlias = Examples | Callable[[Network], float]


def in_order(rows: int, epochs: int) -> Array:
    return np.tile(np.arange(rows), epochs)


class RandomOrder:
    """A fresh permutation for each epoch, the same however many are asked for at once."""

    def __init__(self, seed: int | Sequence[int]) -> None:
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
    device: str = "cpu"
    steps_taken: int = 0
    state: Array = field(init=False)

    def __post_init__(self) -> None:
        shape = self.optimizer.rule.states, self.net.n_parameters
        self.state = padded_zeros(shape[0] * shape[1], self.net.dtype).reshape(shape)
        self.first_parameters = self.net.parameters.copy()  # what divergence is measured against
        self._prepared: tuple[Any, Stepper] | None = None

    def run(
        self,
        examples: Examples | Source,
        epochs: int,
        schedule: Schedule = constant,
        validation: Validation | None = None,
        callbacks: Sequence[Callback] = (),
        progress: bool | None = False,
        *,
        validations: int | None = None,
        keep_best: bool = False,
        checkpoint: Checkpoint = NO_CHECKPOINT,
        span: tuple[float, float] = (0, 1),
    ) -> History:
        """`validations` spaces that many over the run, instead of one an epoch. `span` is this run's part of a
        longer one's schedules."""
        journal, dtype = Journal(self, checkpoint), self.net.dtype
        course, history = Course(self, epochs, schedule, span, ProgressBar(progress), journal), journal.history
        run = Run(course, examples) if isinstance(examples, Examples) else PiecewiseRun(course, examples)
        looks = epochs if callbacks else 1 if validation is None else min(validations or epochs, epochs)
        try:
            while (done := len(history.loss)) < epochs:
                next_look = -(-epochs * (done * looks // epochs + 1) // looks)
                history.loss += run.take_epochs(next_look - done)
                if len(history.loss) == next_look and self._look(journal, validation, keep_best, callbacks):
                    break
                if callbacks and len(history.loss) < epochs:
                    if self.net.dtype != dtype:
                        raise ValueError("a callback cannot change the network's dtype in the middle of a run")
                    run.follow_changes()
                journal.note()
            run.check_parameters()
        except NotFiniteError:
            self.state[:], self.steps_taken = 0, 0
            raise run.undo() from None
        except KeyboardInterrupt:
            journal.return_to_best()
            raise
        finally:
            run.close()
            course.bar.close()
        journal.finish()
        return history

    def _look(
        self, journal: Journal, validation: Validation | None, keep_best: bool, callbacks: Sequence[Callback]
    ) -> bool:
        """Returns whether a callback ends the run."""
        cost, losses = None, journal.history.loss
        if validation is not None:
            cost = validation(self.net) if callable(validation) else self.net.mean_loss(validation, self.threads)
            journal.validated(cost, keep_best)
        return any_asks_to_stop(callbacks, Epoch(len(losses), losses[-1], cost, self.net))

    def stepper(self) -> Stepper:
        """Kept for as long as nothing that it was laid out for changes."""
        net, mask, frozen = self.net, self.net.flat_mask, frozenset(self.net.frozen)
        if mask is not None:
            net.apply_masks()
        restrictions = frozen, None if mask is None else mask.tobytes()
        key = (id(net.parameters.base), restrictions, self.batch_size, self.dropout, self.bfloat16, self.threads)
        if self._prepared is None or self._prepared[0] != key:
            layers = range(len(net.sizes) - 1)
            if not frozen < set(layers):
                raise ValueError(f"frozen must hold some but not all of the layers 0 to {layers[-1]}, not {net.frozen}")
            self.state = np.require(self.state, net.dtype, ["C", "W"])
            flat = None if mask is None else mask.astype(net.dtype)
            if flat is not None:
                self.state *= flat  # or momentum would move a weight that has just been pruned
            fixed = (self.optimizer.rule, self.state, self.batch_size, self.dropout, frozen, flat)
            tables = distortion_tables(self.image_shape, self.seed, net.dtype) if self.image_shape else None
            method = Method(*fixed, self.seed, self.bfloat16, self.conventions.loss_cap, tables)
            engine = choose_engine(net.architecture, net.parameters, self.engine, self.device)
            self._prepared = key, engine.stepper(method, self.threads)
        return self._prepared[1]

    def moved_to(self, net: Network) -> "Trainer":
        """The same optimizer state, for other weights of the same shapes."""
        moved = copy.copy(self)
        moved.net, moved.first_parameters = net, net.parameters.copy()
        return moved

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": None}
