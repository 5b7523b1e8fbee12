"""The training loop. It decides which rows and which rate each step gets; an engine takes the steps."""

import sys

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.engines.contract import NotFiniteError
from fastmlp.network import Network
from fastmlp.training.batches import Batches
from fastmlp.training.divergence import diverged, require_finite_variables
from fastmlp.training.monitor import Monitor, Watch
from fastmlp.training.state import TrainingState
from fastmlp.training.stepping import Stepping


class Executor:
    """Rows that come with their own way of taking steps, such as a cluster's rounds."""

    pieces = 1  # in an epoch

    def take(self, state: TrainingState, max_steps: int, max_epochs: int) -> None:
        """Move the state on by at least one step."""
        raise NotImplementedError

    def release(self) -> None:
        """At the end of each call of `advance`."""

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        """As in `Batches`. Rows that were checked in full beforehand are not the cause."""
        return otherwise


def advance(
    state: TrainingState, batches: Batches | Executor, steps: int | None = None, monitor: Monitor | None = None
) -> None:
    """Move a run on. However it is cut into calls, it reaches the same bits.

    If the run diverges, or its rows prove bad, the network gets back the weights that it had before this call, the
    state restarts, and a `ValueError` names the cause.

    Parameters
    ----------
    state : changed in place, with its network.
    batches : the rows: `InMemory`, a `Stream` from disk, or a cluster's rounds.
    steps : how many to take, or None for all that are left. A cluster takes whole rounds.
    monitor : what happens between steps, such as validation, callbacks and checkpoints.

    Examples
    --------
    >>> from fastmlp import SGD, Network
    >>> from fastmlp.training import InMemory, RunConfig
    >>> net = Network([1, 1], seed=0)
    >>> state = TrainingState(net, RunConfig(SGD(0.05), batch_size=2))
    >>> batches = InMemory(net.examples([1, 2, 3], [2, 4, 6]))
    >>> advance(state, batches, steps=5)
    >>> state.steps, state.epoch
    (5, 2)
    """
    net = state.net
    with net.lock:
        if state.advancing:
            raise ValueError("a run cannot be advanced from inside its own callback or schedule")
        watch = Watch(monitor, state, batches.pieces) if monitor else None
        variables = net.variables
        start = variables.copy()
        executor = batches if isinstance(batches, Executor) else Stepping(state, batches)
        goal = sys.maxsize if steps is None else state.steps + checks.whole_number("steps", steps, least=0)
        try:
            state.advancing = True
            while state.steps < goal and not state.finished and not (watch and watch.is_stopped()):
                last_epoch = watch.next_look() if watch else state.config.epochs
                try:
                    executor.take(state, goal - state.steps, last_epoch - state.epoch)
                except ValueError:  # of the rows; a callback's own error leaves the weights as they are
                    _undo(state, start)
                    raise
                if state.config.time_limit is not None:
                    state.end_if_time_is_up(state.config.time_limit, batches.pieces)
                if watch:
                    watch.after_steps()
            require_finite_variables(variables)
        except NotFiniteError:
            error = diverged(state)
            _undo(state, start)
            raise batches.explain_not_finite(net, error) from None
        except KeyboardInterrupt:
            state.return_to_best()
            raise
        finally:
            state.advancing = False
            executor.release()
            if watch:
                watch.close()
        if watch:
            watch.after_run()


def _undo(state: TrainingState, start: Array) -> None:
    state.net.variables[:] = start
    state.restart()
