"""A recipe is everything about a network and its training but the data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, NamedTuple, Self

from fastmlp.core import checks
from fastmlp.formulas.optimizers import SGD, Adam, AdamW, Optimizer
from fastmlp.training.checkpoints import Checkpoint
from fastmlp.training.facts import plain, restored

WEIGHT_DECAY = 0.05


class OptimizerChoice(NamedTuple):
    build: Callable[[float, float], Optimizer]  # from a rate and a weight decay
    rate: float  # that suits it, when a recipe's was meant for another


OPTIMIZERS = {
    "sgd": OptimizerChoice(lambda rate, decay: SGD(rate), 0.3),
    "momentum": OptimizerChoice(lambda rate, decay: SGD(rate, 0.9), 0.05),
    "nesterov": OptimizerChoice(lambda rate, decay: SGD(rate, 0.9, nesterov=True), 0.05),
    "adam": OptimizerChoice(lambda rate, decay: Adam(rate, beta2=0.95), 3e-3),
    "adamw": OptimizerChoice(lambda rate, decay: AdamW(rate, beta2=0.95, weight_decay=decay), 3e-3),
}


def optimizer_names() -> list[str]:
    """The names that recipes, the command and the explorer know.

    Returns
    -------
    Those that `named_optimizer` takes.

    Examples
    --------
    >>> optimizer_names()
    ['sgd', 'momentum', 'nesterov', 'adam', 'adamw']
    """
    return list(OPTIMIZERS)


def named_optimizer(name: str, rate: float | None = None, weight_decay: float = WEIGHT_DECAY) -> Optimizer:
    """The optimizer that a name stands for.

    Parameters
    ----------
    name : one of `optimizer_names()`.
    rate : by default, one that suits it.
    weight_decay : for "adamw".

    Returns
    -------
    An `SGD`, `Adam` or `AdamW`.

    Examples
    --------
    >>> named_optimizer("momentum", 0.1)
    SGD(rate=0.1, momentum=0.9, nesterov=False)
    """
    choice = checks.choose("optimizer", name, OPTIMIZERS)
    return choice.build(choice.rate if rate is None else rate, weight_decay)


@dataclass(frozen=True)
class Recipe:
    """A network's hidden layers, and how it is trained. A preset is one, or several.

    A field that is added later must default to what runs did without it, as their checkpoints get that default.

    Parameters
    ----------
    hidden : the widths of the dense hidden layers.
    activation, loss : as in `Network`.
    optimizer, rate, weight_decay : as in `named_optimizer`.
    batch_size, epochs, schedule, dropout, precision : as in `train`.
    distortion : for pictures: a strength, or "auto".
    distortion_gain : on a strength that short trials chose, as a long run can use more.
    min_steps : a small data set gets smaller batches and more epochs, to reach this many.

    Examples
    --------
    >>> Recipe(hidden=(64,), rate=0.01, batch_size=256, epochs=3, min_steps=600).for_rows(1000).epochs
    19
    """

    hidden: Sequence[int]
    rate: float
    batch_size: int
    epochs: int
    activation: str = "relu"
    loss: str = "cross_entropy"
    optimizer: str = "adamw"
    weight_decay: float = WEIGHT_DECAY
    schedule: str = "one_cycle"
    dropout: float = 0.0
    distortion: float | str = 0.0
    distortion_gain: float = 1.0
    precision: str = "auto"
    min_steps: int = 0

    def for_rows(self, rows: int) -> Self:
        batch_size = min(self.batch_size, max(16, rows // 32))
        steps = -(-rows // batch_size)
        return replace(self, batch_size=batch_size, epochs=max(self.epochs, -(-self.min_steps // steps)))

    def overrides_in(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Those of an estimator's parameters that are named like a field, and are not None."""
        return {name: parameters[name] for name in vars(self) if parameters.get(name) is not None}

    def overridden_by(self, parameters: Mapping[str, Any]) -> Self:
        chosen = self.overrides_in(parameters)
        if "hidden" in chosen and not hasattr(chosen["hidden"], "__len__"):
            chosen["hidden"] = (chosen["hidden"],)
        if "optimizer" in chosen:
            usual = named_optimizer(chosen["optimizer"]).rate
            same_kind = usual == named_optimizer(self.optimizer).rate
            chosen.setdefault("rate", self.rate if same_kind else usual)
        return replace(self, **chosen)

    def as_begun(self, checkpoint: Checkpoint) -> Self:
        """The recipe with which the checkpoint's run began, as a later release may have another."""
        own = {name: plain(value) for name, value in vars(self).items()}
        begun = checkpoint.remember("recipe", lambda: own)
        changes = {}
        for field in fields(self):
            if field.name not in begun:
                assert field.default is not MISSING
                changes[field.name] = field.default
            elif begun[field.name] != own[field.name]:
                changes[field.name] = restored(begun[field.name])
        return replace(self, **changes)

    def training_options(self) -> dict[str, Any]:
        """Keyword arguments for `train`."""
        return {
            "optimizer": named_optimizer(self.optimizer, self.rate, self.weight_decay),
            "batch_size": self.batch_size,
            "epochs": checks.whole_number("epochs", self.epochs),
            "schedule": self.schedule,
            "dropout": self.dropout,
            "precision": self.precision,
        }
