"""Lay out an engine's stepper for a state."""

from operator import attrgetter

import numpy as np

from fastmlp.core.arrays import Array, Shape
from fastmlp.engines import choose_engine
from fastmlp.engines.contract import Examples, Method, Stepper
from fastmlp.layers import Architecture
from fastmlp.layers.building import for_inputs
from fastmlp.network import Network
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


def stepper_for(state: TrainingState) -> Stepper:
    """Kept until something that it was laid out for changes, as when a callback prunes or freezes."""
    net = state.net
    mask = net.flat_mask
    frozen = frozenset(net.frozen)
    if mask is not None:
        net.apply_masks()
    # The stepper holds both arrays, so no others can take their ids.
    arrays = (id(net.variables.base), id(state.moments))
    key = (laid_out_for(state.config), frozen, None if mask is None else mask.tobytes())
    if state.prepared is None or state.prepared[0] != (arrays, key):
        stepper = _new_stepper(state, frozen, mask)
        state.prepared = ((arrays[0], id(state.moments)), key), stepper
    return state.prepared[1]


def _new_stepper(state: TrainingState, frozen: frozenset[int], mask: Array | None) -> Stepper:
    net = state.net
    config = state.config
    layers = len(net.architecture.layers)
    if not frozen < set(range(layers)):
        raise ValueError(f"frozen must hold some but not all of the layers 0 to {layers - 1}, not {net.frozen}")
    if len(config.dropout) not in (0, layers - 1):
        raise ValueError(f"{layers - 1} hidden layers need one dropout rate each, not {len(config.dropout)}")
    if state.moments.shape != (config.optimizer.rule.states, net.n_parameters):
        raise ValueError("the optimizer's state is of another network, or of another kind of optimizer")
    state.moments = np.require(state.moments, net.dtype, ["C", "W"])
    if mask is not None:
        mask = mask.astype(net.dtype)
        state.moments *= mask  # or momentum would move a weight that has just been pruned
    method = Method(
        rule=config.optimizer.rule,
        state=state.moments,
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


def require_fit(net: Network, examples: Examples) -> None:
    """The kernels trust these shapes and types, and the examples may have been checked for another network."""
    X, Y, _ = examples
    architecture = net.architecture
    inputs = X.shape[1]
    if inputs != architecture.sizes[0] and architecture.takes_any_width:
        architecture = for_inputs(architecture, inputs)
    if Y.dtype.kind == "f" and Y.dtype != net.dtype:
        raise ValueError("a network's dtype cannot change in the middle of a run")
    if X.shape != (len(Y), architecture.sizes[0]) or Y.shape[1:] != _target_shape(architecture, Y):
        raise ValueError(f"X of shape {X.shape} and Y of shape {Y.shape} do not fit the network")


def _target_shape(architecture: Architecture, Y: Array) -> Shape:
    if Y.dtype.kind == "f":
        return architecture.sizes[-1:]
    if not architecture.takes_any_width:
        return ()
    return Y.shape[-1:] if architecture.loss.name == "ctc" else (architecture.positions,)
