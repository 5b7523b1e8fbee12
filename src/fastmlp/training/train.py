"""`train`: check the arguments, and advance a new state to the end of its run."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np

from fastmlp.engines import check_device
from fastmlp.formulas.augmentation import Augmentation
from fastmlp.formulas.optimizers import Adam, Optimizer
from fastmlp.formulas.schedules import Schedule, elementwise
from fastmlp.layers import Conv
from fastmlp.network import Network
from fastmlp.training import diagnosis
from fastmlp.training.checkpoints import Where, checkpointing
from fastmlp.training.config import ENDLESS, RunConfig
from fastmlp.training.facts import Facts, plain
from fastmlp.training.history import Callback, History, as_list
from fastmlp.training.loop import advance
from fastmlp.training.monitor import Monitor
from fastmlp.training.options import checked_schedule, dropout_rates, picture_shape, steady
from fastmlp.training.precision import in_precision
from fastmlp.training.sources import GivenRows
from fastmlp.training.state import TrainingState

EPOCHS = 10


def train(
    net: Network,
    X: Any,
    Y: Any,
    *,
    optimizer: Optimizer = Adam(),  # noqa: B008
    batch_size: int = 128,
    epochs: int | None = None,
    time_limit: float | None = None,
    schedule: str | Schedule = "constant",
    validation: tuple[Any, ...] | None = None,
    sample_weight: Any = None,
    dropout: float | Sequence[float] = 0.0,
    l2: float = 0.0,
    distortion: float | Schedule = 0.0,
    augmentation: Augmentation | None = None,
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
    """Train a network in place by mini-batch gradient descent, starting with a fresh optimizer state.

    Parameters
    ----------
    net : the network. Its masked weights and frozen layers stay as they are.
    X : the rows: an array, a sparse matrix, a memory-mapped array or a Dask array.
    Y : a row of targets or a class index for each of them.
    optimizer : an `SGD`, `Adam` or `AdamW`.
    batch_size : the rows in a step.
    epochs : passes over the rows. By default 10, or as many as fit in the `time_limit`.
    time_limit : seconds. The schedules are fitted to them, unless the `epochs` end sooner.
    schedule : "constant", "cosine", "one_cycle", or a function from progress, 0 to 1, to a factor on the rate.
    validation : (X, Y) or (X, Y, sample_weight), whose cost is taken after each epoch.
    sample_weight : each row's weight in the cost.
    dropout : one rate for all hidden layers, or one for each.
    l2 : adds ½·l2·Σw² to the cost.
    distortion : the strength of random warps of rows that are pictures, or a function from progress to it.
    augmentation : further random changes to them, such as mirroring.
    image_shape : of those pictures, unless the network's input has it.
    shuffle : whether each epoch takes the rows in a new order.
    seed : of that order, dropout and distortion. By default the network's own seed decides.
    callbacks : each gets an `Epoch` after every epoch, and ends the run by returning True.
    progress : whether to show a bar. By default a long run does, on a terminal or in a notebook.
    precision : "float32", "float64", "bfloat16" or "auto". By default the network's dtype.
    engine : "compiled", "arrays" or "torch". By default the quickest that can.
    threads : how many to use. By default the work decides.
    device : "cpu", or a GPU such as "cuda".
    keep_best : whether to end with the weights that did best on the validation rows.
    checkpoint : the name of a file that lets the same call carry on after a stop.
    client : a Dask client, whose workers share the training.

    Returns
    -------
    The `History` of the losses.

    Examples
    --------
    >>> from fastmlp import SGD
    >>> net = Network([1, 1], seed=0)
    >>> history = train(net, [0, 1, 2], [1, 3, 5], optimizer=SGD(0.1), epochs=300)
    >>> net([10]).round(1)
    array([[21.]], dtype=float32)
    """
    if keep_best and validation is None:
        raise ValueError("keep_best needs validation rows")
    if epochs is None:
        epochs = EPOCHS if time_limit is None else ENDLESS
    config = RunConfig(
        optimizer,
        batch_size,
        epochs,
        checked_schedule(schedule),
        dropout_rates(dropout, len(net.sizes) - 2),
        l2,
        image_shape=picture_shape(image_shape, net.architecture, X) if distortion or augmentation else None,
        augmentation=Augmentation() if augmentation is None else augmentation,
        distortion=elementwise(distortion) if callable(distortion) else steady(distortion or 0),
        engine=engine,
        threads=threads,
        device=str(device),
        time_limit=time_limit,
    )
    check_device(config.device)
    given = GivenRows(X, Y, sample_weight, validation, client)
    callbacks = as_list(callbacks)
    settings = {"shuffle": shuffle, "seed": seed, "keep_best": keep_best}
    with net.lock, in_precision(net, precision, config.batch_size, config.device) as bfloat16:
        state = TrainingState(net, replace(config, bfloat16=True) if bfloat16 else config)
        with checkpointing(checkpoint, lambda: _facts(state, settings) | given.facts()) as kept:
            rng = net.rng if seed is None else np.random.default_rng(seed)
            drawn = rng.integers(2**31, size=2).tolist()
            order_seed, step_seed = kept.remember("seeds", lambda: drawn)
            state.config = replace(state.config, seed=step_seed)
            monitor = Monitor(given.validation_for(net), None, keep_best, callbacks, kept, progress)
            watched = bool(callbacks) or validation is not None
            with given.batches_for(state, order_seed if shuffle else None, watched, kept) as batches:
                advance(state, batches, monitor=monitor)
                if state.steps >= diagnosis.MIN_STEPS:
                    diagnosis.warn_if_nothing_was_learned(net, batches.sample(diagnosis.SAMPLED_ROWS))
    return state.history


def _facts(state: TrainingState, settings: Facts) -> Facts:
    """A function is known by its values. The starting weights are no fact: the checkpoint replaces them."""
    config = state.config
    architecture = state.net.architecture
    places = np.linspace(0, 1, 7)[:-1]
    facts = {
        "network": [astuple(spec) if isinstance(spec, Conv) else spec for spec in architecture.specs],
        "activation": architecture.activations,
        "loss": architecture.loss.name,
        "loss parameters": architecture.loss.parameters,
        "input_scale": architecture.input_scale,
        "precision": "bfloat16" if config.bfloat16 else state.net.dtype.name,
        "optimizer": type(config.optimizer).__name__,
        **asdict(config.optimizer),
        "schedule": np.round(config.schedule(places), 6),
        "distortion": np.round(config.distortion(places), 6),
        "augmentation": astuple(config.augmentation) if config.augmentation else None,
    }
    for name in ("batch_size", "epochs", "time_limit", "dropout", "l2", "image_shape", "engine", "device"):
        facts[name] = getattr(config, name)
    return {name: plain(value) for name, value in (facts | settings).items()}
