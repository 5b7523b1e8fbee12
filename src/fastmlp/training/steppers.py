"""Lay out an engine's stepper for a state."""

from operator import attrgetter

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines import choose_engine
from fastmlp.engines.contract import Method, Stepper
from fastmlp.training.config import RunConfig
from fastmlp.training.pictures import distortion_tables
from fastmlp.training.state import TrainingState

# The settings that a stepper is built with. It is told the others step by step.
laid_out_for = attrgetter(
    "optimizer.rule",
    "batch_size",
    "dropout",
    "image_shape",
    "augmentation",
    "seed",
    "engine",
    "bfloat16",
    "threads",
    "device",
    "conventions",
)


def stepper_for(state: TrainingState, config: RunConfig) -> Stepper:
    """Kept until something that it was laid out for changes, as when a callback prunes or freezes."""
    net = state.net
    mask = net.flat_mask
    frozen = frozenset(net.frozen)
    memory = id(net.variables.base)  # the stepper holds it, so nothing else can take its id
    key = (memory, laid_out_for(config), frozen, None if mask is None else mask.tobytes())
    prepared = state.prepared
    if prepared is None or prepared[0] != key:
        prepared = (key, _new_stepper(state, config, frozen, mask))
        state.prepared = prepared
    return prepared[1]


def _new_stepper(state: TrainingState, config: RunConfig, frozen: frozenset[int], mask: Array | None) -> Stepper:
    net = state.net
    layers = len(net.architecture.layers)
    if not frozen < set(range(layers)):
        raise ValueError(f"frozen must hold some but not all of the layers 0 to {layers - 1}, not {net.frozen}")
    if len(config.dropout) not in (0, layers - 1):
        raise ValueError(f"{layers - 1} hidden layers need one dropout rate each, not {len(config.dropout)}")
    if config.bfloat16 and net.dtype != np.float32:
        raise ValueError(f"bfloat16 needs a network of float32, not of {net.dtype}")
    if state.moments.dtype != net.dtype:
        state.moments = state.moments  # which converts them
    moments = state.moments
    if moments.shape != (config.optimizer.rule.states, net.n_parameters):
        raise ValueError("the optimizer's state is of another network, or of another kind of optimizer")
    if mask is not None:
        mask = mask.astype(net.dtype)
        moments *= mask  # or momentum would move a weight that has just been pruned
    method = Method(
        rule=config.optimizer.rule,
        state=moments,
        batch_size=config.batch_size,
        dropout=config.dropout or (0.0,) * (layers - 1),
        frozen=frozen,
        mask=mask,
        seed=config.seed,
        bfloat16=config.bfloat16,
        loss_cap=config.conventions.loss_cap,
        distortion=distortion_tables(config.image_shape, config.seed, net.dtype) if config.image_shape else None,
        augmentation=config.augmentation,
    )
    return choose_engine(net.architecture, net.variables, config.engine, config.device).stepper(method, config.threads)
