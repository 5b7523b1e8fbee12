"""A recipe is everything about a network and its training but the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from fastmlp.core import checks
from fastmlp.estimators.conventions import plain, restored
from fastmlp.formulas.optimizers import SGD, Adam, AdamW, Optimizer
from fastmlp.training.checkpoints import Checkpoint

# Each optimizer from (rate, weight decay), with a rate that suits it when the recipe's was meant for another.
OPTIMIZERS: dict[str, tuple[Callable[[float, float], Optimizer], float]] = {
    "sgd": (lambda rate, decay: SGD(rate), 0.3),
    "momentum": (lambda rate, decay: SGD(rate, 0.9), 0.05),
    "nesterov": (lambda rate, decay: SGD(rate, 0.9, nesterov=True), 0.05),
    "adam": (lambda rate, decay: Adam(rate, beta2=0.95), 3e-3),
    "adamw": (lambda rate, decay: AdamW(rate, beta2=0.95, weight_decay=decay), 3e-3),
}
OVERRIDES = ("hidden", "activation", "loss", "optimizer", "rate", "batch_size", "epochs", "distortion")


@dataclass(frozen=True)
class Recipe:
    hidden: Sequence[int]
    rate: float
    batch_size: int
    epochs: int
    activation: str = "relu"
    loss: str = "cross_entropy"
    optimizer: str = "adamw"
    weight_decay: float = 0.05
    schedule: str = "one_cycle"
    dropout: float = 0.0
    distortion: float | str = 0.0  # for pictures: a strength, or "auto"
    distortion_gain: float = 1.0  # on a strength that short trials chose: a long run can use more
    precision: str = "auto"
    fewest_steps: int = 0  # a small data set gets smaller batches and more epochs, to reach this many

    def for_rows(self, rows: int) -> "Recipe":
        batch_size = min(self.batch_size, max(16, rows // 32))
        steps = -(-rows // batch_size)
        return replace(self, batch_size=batch_size, epochs=max(self.epochs, -(-self.fewest_steps // steps)))

    def overridden_by(self, estimator: Any) -> Self:
        """With those of the estimator's parameters that are not None."""
        chosen = {name: getattr(estimator, name) for name in OVERRIDES if getattr(estimator, name, None) is not None}
        if "hidden" in chosen and not hasattr(chosen["hidden"], "__len__"):
            chosen["hidden"] = (chosen["hidden"],)
        if "optimizer" in chosen and (other := checks.choose("optimizer", chosen["optimizer"], OPTIMIZERS)):
            same_kind = other[1] == OPTIMIZERS[self.optimizer][1]
            chosen.setdefault("rate", self.rate if same_kind else other[1])
        return replace(self, **chosen)

    def as_begun(self, checkpoint: Checkpoint) -> Self:
        """The recipe with which the checkpoint's run began, as a later release may have another."""
        own = {name: plain(value) for name, value in vars(self).items()}
        begun = checkpoint.remember("recipe", lambda: own)
        return replace(self, **{name: restored(value) for name, value in begun.items() if value != own[name]})

    def training_options(self) -> dict[str, Any]:
        """Keyword arguments for `train`."""
        build, _ = checks.choose("optimizer", self.optimizer, OPTIMIZERS)
        return {
            "optimizer": build(self.rate, self.weight_decay),
            "batch_size": self.batch_size,
            "epochs": checks.whole_number("epochs", self.epochs),
            "schedule": self.schedule,
            "dropout": self.dropout,
            "precision": self.precision,
        }
