"""What stays fixed through a run."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from fastmlp.core import checks
from fastmlp.formulas.augmentation import Augmentation
from fastmlp.formulas.optimizers import SGD, Adam, Optimizer
from fastmlp.formulas.schedules import Schedule, constant
from fastmlp.training.options import checked_time_limit, dropout_rates

ENDLESS = 2**40  # epochs, for a run that its caller or the clock ends


class LossConventions(NamedTuple):
    """Constant factors on which libraries differ."""

    loss_scale: float = 1.0  # on the loss that is descended
    report_scale: float = 1.0  # on that loss again, in the history
    loss_cap: float = math.inf  # on a row's loss in the history
    by_batch: bool = False  # whether loss and L2 are divided by each batch's own sum of row weights


@dataclass(frozen=True)
class RunConfig:
    """How a network is trained. `dataclasses.replace` gives a changed copy.

    Parameters
    ----------
    optimizer, batch_size, l2, engine, threads, device : as in `train`.
    epochs : the length of the run, over which the schedules are spread. By default it has no end.
    schedule : from an array of progress, 0 to 1, to factors on the optimizer's rate.
    dropout : a rate for each hidden layer, or none.
    image_shape : of rows that are to be distorted.
    distortion : from progress to the strength of that distortion.
    augmentation : further changes to those pictures, such as mirroring.
    seed : of dropout and distortion.
    bfloat16 : whether products round their operands to bfloat16.
    conventions : factors on the loss, to match another library's.
    time_limit : seconds from the making of the state. The schedules end then, unless the epochs end sooner.

    Examples
    --------
    >>> from fastmlp import SGD
    >>> RunConfig(SGD(0.1), batch_size=32).epoch_steps(rows=100)
    4
    """

    optimizer: Optimizer
    batch_size: int
    epochs: int = ENDLESS
    schedule: Schedule = constant
    dropout: tuple[float, ...] = ()
    l2: float = 0.0
    image_shape: tuple[int, ...] | None = None
    distortion: Schedule = constant
    augmentation: Augmentation = Augmentation()  # noqa: RUF009
    seed: int = 0
    engine: str | None = None
    bfloat16: bool = False
    threads: int | None = None
    device: str = "cpu"
    conventions: LossConventions = LossConventions()  # noqa: RUF009
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.optimizer, SGD | Adam):
            wanted = "a fastmlp.SGD, Adam or AdamW, such as Adam(1e-3)"
            raise ValueError(f"optimizer must be {wanted}, not {self.optimizer!r}")
        if not 0 <= self.l2 < math.inf:
            raise ValueError(f"l2 must be at least 0, not {self.l2}")
        if not isinstance(self.augmentation, Augmentation):
            raise ValueError(f"augmentation must be a fastmlp.Augmentation, not {self.augmentation!r}")
        if self.augmentation and not self.image_shape:
            raise ValueError("augmentation needs an image_shape")
        vars(self).update(
            batch_size=checks.whole_number("batch_size", self.batch_size),
            epochs=checks.whole_number("epochs", self.epochs, least=0),
            dropout=dropout_rates(self.dropout, len(self.dropout)),
            image_shape=tuple(self.image_shape) if self.image_shape else None,
            seed=checks.whole_number("seed", self.seed, least=0),
            threads=checks.threads(self.threads),
            time_limit=checked_time_limit(self.time_limit),
        )

    def epoch_steps(self, rows: int) -> int:
        return -(-rows // self.batch_size)
