"""A run of one unweighted batch, as `partial_fit` makes them. Checking and pacing it would outlast the step."""

from functools import lru_cache

import numpy as np

from fastmlp.core.arrays import Array, pin
from fastmlp.engines.contract import Examples, NotFiniteError, Steps
from fastmlp.network import Network
from fastmlp.training.divergence import GROWTH, loss_limit
from fastmlp.training.loop import Executor
from fastmlp.training.state import TrainingState
from fastmlp.training.step_table import L2, reported_loss, step_table
from fastmlp.training.steppers import stepper_for


class OneBatch(Executor):
    """The caller vouches that the examples and their order fit the network, and that the batch size holds them."""

    def __init__(self, examples: Examples, order: Array) -> None:
        self.examples = examples
        self.order = order
        self.pins = (pin(examples.X), pin(examples.Y))

    def take(self, state: TrainingState, max_steps: int, max_epochs: int) -> None:
        config = state.config
        examples = self.examples
        rows = len(self.order)
        if examples.Y.ndim == 2 and examples.Y.dtype != state.net.dtype:
            raise ValueError("a network's dtype cannot change in the middle of a run")
        stepper = stepper_for(state, config)
        table = step_table(config, state.steps + 1, 0.0, 1 / rows)
        stepper.attach(examples, 1)
        try:
            losses, capped_losses, squares = stepper.run(Steps(self.order, _bounds(rows), table, state.steps))
        finally:
            stepper.detach()
        if losses.item() > GROWTH and losses.item() > loss_limit(state, examples):
            raise NotFiniteError
        state.steps += 1
        state.history.loss.append(reported_loss(config, capped_losses.item(), table.item(L2), squares.item()))

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        return net.explain_not_finite(self.examples.X, otherwise)


@lru_cache(16)
def _bounds(rows: int) -> Array:
    return np.array([0, rows])
