"""What a run tells its caller."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from fastmlp.network import Network


@dataclass
class History:
    """`loss` is the mean over each epoch's rows, each scored before its step, with any dropout and L2.

    `validation_loss` is the plain cost after each of the `validation_epochs`, which count from 1. In `train`
    that is every epoch, if there are validation rows.
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_epochs: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Epoch:
    """What a callback gets after each epoch. `number` counts from 1."""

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
