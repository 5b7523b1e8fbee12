"""Where a run stands."""

import math
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array, Shape, padded_zeros
from fastmlp.engines.contract import Stepper
from fastmlp.network import Network
from fastmlp.training.clock import Clock
from fastmlp.training.config import RunConfig
from fastmlp.training.history import History

NOT_BEGUN: Array = np.empty(0)


class TrainingState:
    """All that a run has reached, which is also what a checkpoint holds. `advance` moves it on.

    Parameters
    ----------
    net : the network, which is trained in place. It cannot be exchanged.
    config : how it is trained. Another may be assigned between steps.

    Examples
    --------
    >>> from fastmlp import Adam, Network
    >>> state = TrainingState(Network([2, 1]), RunConfig(Adam(), batch_size=8, epochs=3))
    >>> state.steps, state.epoch, state.finished, state.moments.shape
    (0, 0, False, (2, 3))
    """

    def __init__(self, net: Network, config: RunConfig) -> None:
        self._net = net
        self.config = config
        self.initial = net.variables.copy()  # what divergence is measured against
        self.advancing = False
        self.restart()

    @property
    def net(self) -> Network:
        return self._net

    @property
    def moments(self) -> Array:
        """The optimizer's running means: a row for each, laid out like the parameters. Assigning makes a copy."""
        return self._moments.view()

    @moments.setter
    def moments(self, values: Any) -> None:
        moments = self._zeros(np.shape(values))
        moments[...] = values
        self._moments = moments
        self.prepared: tuple[Any, Stepper] | None = None  # a cache: what the stepper is for, and the stepper

    def restart(self) -> None:
        """Begin the run again, from the network's present weights and with a fresh optimizer."""
        self.steps = 0
        self._moments = self._zeros((self.config.optimizer.rule.states, self.net.n_parameters))
        self.clock = Clock()
        self.prepared = None
        self.rewind()

    def rewind(self) -> None:
        """Go back to the first epoch, but keep the weights and what the optimizer has learned."""
        self.history = History()
        self.piece_losses: list[float] = []  # of the pieces that the unfinished epoch has finished
        self.step_losses = NOT_BEGUN  # of the steps that the unfinished piece has taken
        self.best: Array | None = None  # the variables that did best on the validation rows
        self.ended = False  # before its last epoch, by the clock or by a callback

    @property
    def epoch(self) -> int:
        """How many are finished."""
        return len(self.history.loss)

    @property
    def finished(self) -> bool:
        return len(self.history.loss) >= self.config.epochs or self.ended

    def end_piece(self, losses: list[float], pieces: int) -> None:
        """`losses` is what one of an epoch's `pieces` adds to its mean loss, or else the losses of whole epochs."""
        self.step_losses = NOT_BEGUN
        if pieces == 1:
            self.history.loss += losses
            return
        self.piece_losses += losses
        if len(self.piece_losses) == pieces:
            self.history.loss.append(float(np.sum(self.piece_losses)))
            self.piece_losses = []

    def end_if_time_is_up(self, limit: float, pieces: int) -> None:
        """Call it after taking steps. Those of an unfinished epoch then count as the last one."""
        seconds = self.clock.seconds
        if self.clock.first_step is None:
            self.clock.first_step = seconds
        if seconds < limit:
            return
        self.ended = True
        if self.piece_losses:
            self.history.loss.append(float(np.mean(self.piece_losses)) * pieces)
        elif len(self.step_losses):
            self.history.loss.append(float(self.step_losses.mean()))
        self.piece_losses = []
        self.step_losses = NOT_BEGUN

    def return_to_best(self) -> None:
        """Give the network the weights that did best on the validation rows, if any were kept."""
        if self.best is not None:
            self.net.variables[:] = self.best

    def _zeros(self, shape: Shape) -> Array:
        return padded_zeros(math.prod(shape), self.net.dtype).reshape(shape)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"prepared": None, "advancing": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.moments = self._moments  # the kernels need the padding that pickle and copy leave behind
