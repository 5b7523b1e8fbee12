"""Notice a run that blows up, and put the network back as it was."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.network import Network

GROWTH = 1e6  # a loss this many times the worst at the start has diverged, even while it is finite


class Guard:
    def __init__(self, net: Network, examples: Examples, untrained: Array) -> None:
        self.untrained = untrained
        self.net, self.examples, self.start = net, examples, net.parameters.copy()
        self.limit, self.measured = GROWTH, False

    def check_loss(self, worst: float) -> None:
        if worst > self.limit and not self.measured:
            # Large targets or an outlier make large losses too, so first see what the start really scores.
            self.limit, self.measured = GROWTH * max(1.0, self._worst_at_start()), True
        if worst > self.limit:
            raise NotFiniteError

    def check_parameters(self) -> None:
        if np.count_nonzero(np.isfinite(self.net.parameters)) < self.start.size:
            raise NotFiniteError

    def _worst_at_start(self) -> float:
        reached = self.net.parameters.copy()
        self.net.parameters[:] = self.untrained
        try:
            worst = float(self.net.row_losses(self.examples).max())
        finally:
            self.net.parameters[:] = reached
        weights = self.examples.weights
        return worst if weights is None else worst * float(weights.max() / weights.mean())

    def undo(self, epoch: int, rate: float) -> ValueError:
        """Restore the starting weights, and return the error that names the cause."""
        self.net.parameters[:] = self.start
        return self.net.explain_not_finite(self.examples.X, diverged(epoch, rate))


def diverged(epoch: int, rate: float) -> DivergenceError:
    advice = f"Try a rate below {rate:g}, and scale the inputs and targets to about unit size."
    return DivergenceError(f"training diverged in epoch {epoch}: the loss blew up. {advice}")
