"""Where a run stands."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array, padded_zeros
from fastmlp.engines.contract import Stepper
from fastmlp.network import Network
from fastmlp.training.clock import Clock
from fastmlp.training.config import RunConfig
from fastmlp.training.history import History

NOT_BEGUN: Array = np.empty(0)


@dataclass(eq=False)
class TrainingState:
    """All that a run has reached, which is also what a checkpoint holds. `advance` moves it on.

    Parameters
    ----------
    net : the network, which is trained in place.
    config : how it is trained.

    Examples
    --------
    >>> from fastmlp import Adam, Network
    >>> state = TrainingState(Network([2, 1]), RunConfig(Adam(), batch_size=8, epochs=3))
    >>> state.steps, state.epoch, state.finished, state.moments.shape
    (0, 0, False, (2, 3))
    """

    net: Network
    config: RunConfig
    steps: int = field(init=False)
    moments: Array = field(init=False)  # the optimizer's running means: a row for each, laid out like the parameters
    history: History = field(init=False)
    piece_losses: list[float] = field(init=False)  # of the pieces that the unfinished epoch has finished
    step_losses: Array = field(init=False)  # of the steps that the unfinished piece has taken
    best: Array | None = field(init=False)  # the variables that did best on the validation rows
    clock: Clock = field(init=False)
    ended: bool = field(init=False)  # before its last epoch, by the clock or by a callback
    initial: Array = field(init=False)  # the variables that divergence is measured against
    prepared: tuple[Any, Stepper] | None = field(init=False, repr=False)  # a cache: the stepper, and what it is for
    advancing: bool = field(init=False, default=False, repr=False)

    def __post_init__(self) -> None:
        self.initial = self.net.variables.copy()
        self.restart()

    def restart(self) -> None:
        """Begin the run again, from the network's present weights and with a fresh optimizer."""
        shape = (self.config.optimizer.rule.states, self.net.n_parameters)
        self.steps = 0
        self.moments = padded_zeros(shape[0] * shape[1], self.net.dtype).reshape(shape)
        self.clock = Clock()
        self.prepared = None
        self.rewind()

    def rewind(self) -> None:
        """Go back to the first epoch, but keep the weights and what the optimizer has learned."""
        self.history = History()
        self.piece_losses = []
        self.step_losses = NOT_BEGUN
        self.best = None
        self.ended = False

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

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"prepared": None, "advancing": False}
