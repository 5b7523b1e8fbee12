"""`train`: check the arguments, and run the loop once."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.engines import check_device
from fastmlp.formulas.optimizers import SGD, Adam, Optimizer
from fastmlp.formulas.schedules import SCHEDULES, Schedule, elementwise
from fastmlp.network import Network
from fastmlp.training.checkpoints import Facts, Where, checkpointing
from fastmlp.training.data import Data
from fastmlp.training.history import Callback, History, as_list
from fastmlp.training.precision import in_precision
from fastmlp.training.trainer import RandomOrder, Trainer, in_order

MAX_DISTORTION = 4


def train(
    net: Network,
    X: Any,
    Y: Any,
    *,
    optimizer: Optimizer = Adam(),  # noqa: B008
    batch_size: int = 128,
    epochs: int = 10,
    schedule: str | Schedule = "constant",
    validation: tuple[Any, ...] | None = None,
    sample_weight: Any = None,
    dropout: float | Sequence[float] = 0.0,
    l2: float = 0.0,
    distortion: float | Schedule = 0.0,
    image_shape: tuple[int, ...] | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    callbacks: Callback | Sequence[Callback] = (),
    progress: bool | None = None,
    precision: str | None = None,
    engine: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
    keep_best: bool = False,
    checkpoint: Where = None,
    client: Any = None,
) -> History:
    """Train `net` in place by mini-batch gradient descent, starting with a fresh optimizer state.

    `Y` holds a row of targets or a class index for each row of `X`. `validation` is (X, Y) or
    (X, Y, sample_weight), and `keep_best` ends with the weights that did best on it. `dropout` is one rate
    for all hidden layers, or one for each. `l2` adds ½·l2·Σw² to the cost. `distortion` is the strength of
    random warps of rows that are pictures of `image_shape`, or a function from the run's progress to that
    strength. Without `seed`, the network's own seed decides the order of the rows. `checkpoint` names a file
    that lets the same call carry on after a stop. `client` is a Dask client. `device` may be "cuda".
    """
    if not isinstance(optimizer, SGD | Adam):
        raise ValueError(f"optimizer must be a fastmlp.SGD, Adam or AdamW, such as Adam(1e-3), not {optimizer!r}")
    if not 0 <= l2 < math.inf:
        raise ValueError(f"l2 must be at least 0, not {l2}")
    if keep_best and validation is None:
        raise ValueError("keep_best needs validation rows")
    epochs, batch_size = checks.whole_number("epochs", epochs, least=0), checks.whole_number("batch_size", batch_size)
    schedule = elementwise(schedule) if callable(schedule) else checks.choose("schedule", schedule, SCHEDULES)
    rates, threads = dropout_rates(dropout, len(net.sizes) - 2), checks.threads(threads)
    check_device(device := str(device))
    data, callbacks = Data(X, Y, sample_weight, validation, client), as_list(callbacks)
    with in_precision(net, precision, batch_size, device) as bfloat16:
        trainer = Trainer(net, optimizer, batch_size, in_order, rates, l2, 0, engine, bfloat16, threads, device=device)
        if distortion:
            trainer.image_shape = _picture_shape(image_shape, X, net.sizes[0])
            trainer.distortion = elementwise(distortion) if callable(distortion) else steady(distortion)
        settings = {"epochs": epochs, "shuffle": shuffle, "seed": seed, "keep_best": keep_best}
        with checkpointing(checkpoint, lambda: _facts(trainer, schedule, settings) | data.facts()) as kept:
            rng = net.rng if seed is None else np.random.default_rng(seed)
            drawn = rng.integers(2**31, size=2).tolist()
            order_seed, trainer.seed = kept.remember("seeds", lambda: drawn)
            trainer.shuffler = RandomOrder(order_seed) if shuffle else in_order
            held_out, watched = data.validation_for(net), bool(callbacks) or validation is not None
            rows = data.rows_for(trainer, order_seed if shuffle else None, epochs, watched, kept)
            options: dict[str, Any] = {"keep_best": keep_best, "checkpoint": kept}
            return trainer.run(rows, epochs, schedule, held_out, callbacks, progress, **options)


def _facts(trainer: Trainer, schedule: Schedule, settings: dict[str, Any]) -> Facts:
    """A function is known by its values. The starting weights are no fact: the checkpoint replaces them."""
    net, places = trainer.net, np.linspace(0, 1, 7)[:-1]
    own = {name: getattr(trainer, name) for name in ("optimizer", "batch_size", "dropout", "l2", "image_shape")}
    own |= {"network": net, "input_scale": net.architecture.input_scale, "loss": net.architecture.loss.parameters}
    own |= {"precision": "bfloat16" if trainer.bfloat16 else net.dtype.name}
    own |= {"engine": trainer.engine, "device": trainer.device}
    curves = {"schedule": schedule, "distortion": trainer.distortion if trainer.image_shape else steady(0)}
    own |= {name: np.round(curve(places), 6).tolist() for name, curve in curves.items()}
    return {name: str(value) for name, value in (own | settings).items()}


def _picture_shape(shape: Any, X: Any, width: int) -> tuple[int, ...]:
    sides = tuple(checks.whole_number("a side in image_shape", side) for side in (() if shape is None else shape))
    if len(sides) not in (2, 3) or math.prod(sides) != width or hasattr(X, "tocsr"):
        raise ValueError(
            f"distortion needs dense rows, and an image_shape (height, width[, channels]) of {width} values"
        )
    return sides


def steady(strength: float) -> Schedule:
    if not 0 <= strength <= MAX_DISTORTION:
        raise ValueError(f"distortion runs from 0 to {MAX_DISTORTION}, not to {strength}")
    return lambda progress: strength


def dropout_rates(dropout: Any, hidden_layers: int) -> tuple[float, ...]:
    rates: tuple[Any, ...] = (dropout,) * max(hidden_layers, 1) if isinstance(dropout, Real) else tuple(dropout)
    if not all(0 <= rate < 1 for rate in rates):
        raise ValueError(f"a dropout rate must be at least 0 and below 1, not {dropout}")
    if not isinstance(dropout, Real) and len(rates) != hidden_layers:
        raise ValueError(f"{hidden_layers} hidden layers need one dropout rate each, not {len(rates)}")
    return tuple(map(float, rates[:hidden_layers]))
