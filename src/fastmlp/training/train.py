"""`train`: check the arguments, and run the loop once."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fastmlp import checks
from fastmlp.formulas.optimizers import SGD, Adam, Optimizer
from fastmlp.formulas.schedules import SCHEDULES, Schedule
from fastmlp.network import Network
from fastmlp.training.history import Callback, History, as_list
from fastmlp.training.precision import in_precision
from fastmlp.training.trainer import RandomOrder, Trainer, in_order

MOST_DISTORTION = 4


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
) -> History:
    """Train `net` in place by mini-batch gradient descent, starting with a fresh optimizer state.

    `Y` holds a row of targets or a class index for each row of `X`. `validation` is (X, Y) or
    (X, Y, sample_weight). `dropout` is one rate for all hidden layers, or one for each. `l2` adds
    ½·l2·Σw² to the cost. `distortion` is the strength of random warps of rows that are pictures
    of `image_shape`, or a function from the run's progress to that strength.
    Without `seed`, the network's own seed decides the order of the rows.
    """
    if not isinstance(optimizer, SGD | Adam):
        raise ValueError(f"optimizer must be a fastmlp.SGD, Adam or AdamW, such as Adam(1e-3), not {optimizer!r}")
    if not 0 <= l2 < math.inf:
        raise ValueError(f"l2 must be at least 0, not {l2}")
    epochs, batch_size = checks.whole_number("epochs", epochs, least=0), checks.whole_number("batch_size", batch_size)
    schedule = np.vectorize(schedule, [float]) if callable(schedule) else checks.choose("schedule", schedule, SCHEDULES)
    rates, threads = dropout_rates(dropout, len(net.sizes) - 2), checks.threads(threads)
    with in_precision(net, precision, batch_size) as bfloat16:
        examples = net.examples(X, Y, sample_weight)
        held_out = None if validation is None else validation_examples(net, validation)
        order_seed, draw_seed = (net.rng if seed is None else np.random.default_rng(seed)).integers(2**31, size=2)
        shuffler = RandomOrder(int(order_seed)) if shuffle else in_order
        trainer = Trainer(net, optimizer, batch_size, shuffler, rates, l2, int(draw_seed), engine, bfloat16, threads)
        if distortion:
            trainer.image_shape = _picture_shape(image_shape, examples.X)
            trainer.distortion = np.vectorize(distortion, [float]) if callable(distortion) else steady(distortion)
        return trainer.run(examples, epochs, schedule, held_out, as_list(callbacks), progress)


def _picture_shape(shape: Any, X: Any) -> tuple[int, ...]:
    sides = tuple(checks.whole_number("a side in image_shape", side) for side in (() if shape is None else shape))
    if len(sides) not in (2, 3) or math.prod(sides) != X.shape[1] or not isinstance(X, np.ndarray):
        raise ValueError(
            f"distortion needs dense rows, and an image_shape (height, width[, channels]) of {X.shape[1]} values"
        )
    return sides


def steady(strength: float) -> Schedule:
    if not 0 <= strength <= MOST_DISTORTION:
        raise ValueError(f"distortion runs from 0 to {MOST_DISTORTION}, not to {strength}")
    return lambda progress: strength


def dropout_rates(dropout: Any, hidden_layers: int) -> tuple[float, ...]:
    rates: tuple[Any, ...] = (dropout,) * max(hidden_layers, 1) if isinstance(dropout, Real) else tuple(dropout)
    if not all(0 <= rate < 1 for rate in rates):
        raise ValueError(f"a dropout rate must be at least 0 and below 1, not {dropout}")
    if not isinstance(dropout, Real) and len(rates) != hidden_layers:
        raise ValueError(f"{hidden_layers} hidden layers need one dropout rate each, not {len(rates)}")
    return tuple(map(float, rates[:hidden_layers]))


def validation_examples(net: Network, validation: Any) -> Any:
    """Checked in full, because the engine would reach a bad row only after an epoch of training."""
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise ValueError("validation must be (X, Y) or (X, Y, sample_weight)")
    try:
        examples = net.examples(*validation)
        if isinstance(examples.X, np.ndarray):
            checks.require_finite("X", examples.X, net.dtype)
    except ValueError as error:
        raise ValueError(f"in the validation rows, {error}") from None
    return examples
