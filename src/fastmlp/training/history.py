"""What a run tells its caller."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from fastmlp.network import Network


@dataclass
class History:
    """The learning curves of a run.

    Parameters
    ----------
    loss : the mean over each epoch's rows, each scored before its step, with any dropout and L2.
    validation_loss : the plain cost on the validation rows, after each of the `validation_epochs`.
    validation_epochs : which count from 1. In `train` they are all the epochs, if there are validation rows.

    Examples
    --------
    >>> from fastmlp import Network, train
    >>> history = train(Network([1, 1]), [0, 1], [0, 1], epochs=3, validation=([2], [2]))
    >>> len(history.loss), history.validation_epochs
    (3, [1, 2, 3])
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_epochs: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Epoch:
    """What a callback gets after each epoch.

    Parameters
    ----------
    number : counts from 1.
    loss, validation_loss : as in `History`. The latter is None without validation rows.
    network : the one that is being trained.

    Examples
    --------
    >>> from fastmlp import train
    >>> history = train(Network([1, 1]), [0, 1], [0, 1], callbacks=lambda epoch: epoch.number == 2)
    >>> len(history.loss)
    2
    """

    number: int
    loss: float
    validation_loss: float | None
    network: Network


Callback: TypeAlias = Callable[[Epoch], object]  # a true result ends the run


def as_list(callbacks: Callback | Iterable[Callback] | None) -> list[Callback]:
    return [callbacks] if callable(callbacks) else list(callbacks or ())


def any_asks_to_stop(callbacks: Iterable[Callback], epoch: Epoch) -> bool:
    answers = [callback(epoch) for callback in callbacks]  # every one is called, even after a stop
    return any(answers)
