"""Training that can stop after any step, and reaches the same weights as `fastmlp.train`.

Examples
--------
>>> from fastmlp import SGD, Network
>>> run = Stepwise(Network([1, 1], seed=0), [1, 2, 3], [2, 4, 6], optimizer=SGD(0.05), batch_size=2)
>>> run.advance(5)
>>> run.steps, run.epoch_steps
(5, 2)
"""

import copy
import math
import threading
from functools import cached_property
from typing import Any

from fastmlp.core import Array, DivergenceError, checks
from fastmlp.formulas.optimizers import Optimizer
from fastmlp.network import Examples, Network
from fastmlp.training import InMemory, Monitor, RandomOrder, RunConfig, TrainingState, advance

BLOWN_UP = 100  # times the cost at the start


class Stepwise:
    """`advance(steps)` trains `net` in place. Setting `stop`, from another thread, makes it return early."""

    def __init__(self, net: Network, X: Any, Y: Any, *, optimizer: Optimizer, batch_size: int) -> None:
        order_seed, seed = net.rng.integers(2**31, size=2).tolist()  # as `train` draws them
        self.net = net
        self.batches = InMemory(net.examples(X, Y), RandomOrder(order_seed))
        self.state = TrainingState(net, RunConfig(optimizer, checks.whole_number("batch_size", batch_size), seed=seed))
        self.epoch_steps = self.state.config.epoch_steps(self.batches.rows)
        self.stop = threading.Event()
        self.worst_cost = 0.0  # of an epoch so far, or of a step in the unfinished one

    @property
    def steps(self) -> int:
        return self.state.steps

    def advance(self, steps: int) -> None:
        """If the weights overflow, they go back to what they were, and the run cannot go on."""
        first_epoch = self.state.epoch
        try:
            advance(self.state, self.batches, checks.whole_number("steps", steps, least=0), Monitor(stop=self.stop))
        except DivergenceError:
            self.worst_cost = math.inf
            return
        new_epochs = self.state.history.loss[first_epoch:]
        self.worst_cost = max([self.worst_cost, *new_epochs, self.state.step_losses.max(initial=0)])

    @property
    def has_blown_up(self) -> bool:
        """Dead or saturated neurons can bring such a cost down again, but the network learns nothing more."""
        return self.worst_cost > BLOWN_UP and self.worst_cost > BLOWN_UP * self._worst_at_start

    @cached_property
    def _worst_at_start(self) -> float:
        """Of a row. An outlier makes a batch's cost large too."""
        untrained = Network.from_architecture(self.net.architecture, self.state.initial)
        return float(untrained.row_losses(self.batches.examples).max())

    def cost(self, examples: Examples) -> float:
        """It is infinite once anything has overflowed."""
        try:
            return math.inf if self.worst_cost == math.inf else self.net.mean_loss(examples)
        except ValueError:
            return math.inf

    def next_rows(self) -> Array:
        """Those of the next step's batch."""
        epoch, taken = divmod(self.steps, self.epoch_steps)
        size = self.state.config.batch_size
        return self.batches.order(epoch)[taken * size : (taken + 1) * size]

    def after_next_step(self) -> Network:
        """A copy of the network, one step on."""
        state = copy.deepcopy(self.state)
        advance(state, self.batches, 1)
        return state.net
