"""Training that can stop after any step, and reaches the same weights as `fastmlp.train`."""

import threading
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples
from fastmlp.formulas.optimizers import Optimizer
from fastmlp.network import Network
from fastmlp.training.train import dropout_rates
from fastmlp.training.trainer import RandomOrder, Trainer, in_order


class Stepwise:
    """`advance(steps)` trains `net` in place. Setting `stop`, from another thread, makes it return early."""

    def __init__(self, net: Network, X: Any, Y: Any, *, optimizer: Optimizer, batch_size: int) -> None:
        self.examples, self.stop = net.examples(X, Y), threading.Event()
        self.rows = len(self.examples.Y)
        self.batch_size = min(checks.whole_number("batch_size", batch_size), self.rows)
        self.epoch_steps = -(-self.rows // self.batch_size)
        order_seed, _ = net.rng.integers(2**31, size=2)  # as `train` draws it
        self._random = RandomOrder(int(order_seed))
        # An interrupted run has drawn orders that it did not reach. They are kept, from epoch `_first` on.
        self._orders, self._first, self._next = np.empty((0, self.rows), np.int64), 0, 0
        no_dropout = dropout_rates(0, len(net.sizes) - 2)
        self._trainer = Trainer(net, optimizer, self.batch_size, in_order, no_dropout, cancel=self.stop)

    @property
    def steps(self) -> int:
        return self._trainer.steps_taken

    def advance(self, steps: int) -> None:
        first = self.steps
        goal = first + checks.whole_number("steps", steps, least=0)
        try:
            while self.steps < goal:
                self._some_of(goal - self.steps)
        except KeyboardInterrupt:
            if not self.stop.is_set():
                raise
        except DivergenceError:  # its epoch counts from this call's start, not the run's
            advice = f"Try a rate below {self._trainer.optimizer.rate:g}."
            raise DivergenceError(
                f"training diverged at or after step {first + 1:,}: the cost blew up. {advice}"
            ) from None

    def _some_of(self, steps: int) -> None:
        self._next, done = divmod(self.steps, self.epoch_steps)
        if not done and steps >= self.epoch_steps:
            self._trainer.shuffler = self._coming_orders
            self._trainer.run(self.examples, steps // self.epoch_steps)
            return
        rows = self._coming_orders(self.rows, 1)[done * self.batch_size : (done + steps) * self.batch_size]
        self._trainer.shuffler = in_order
        self._trainer.run(Examples(self.examples.X[rows], self.examples.Y[rows]), 1)

    def _coming_orders(self, rows: int, epochs: int) -> Array:
        current = self.steps // self.epoch_steps
        self._orders, self._first = self._orders[current - self._first :], current
        start, self._next = self._next - current, self._next + epochs
        if (lacking := start + epochs - len(self._orders)) > 0:
            self._orders = np.concatenate([self._orders, self._random(rows, lacking).reshape(lacking, rows)])
        return self._orders[start : start + epochs].ravel()
