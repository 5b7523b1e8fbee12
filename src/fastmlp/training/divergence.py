"""Notice a run that blows up."""

import copy
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.layers import Architecture
from fastmlp.network import Network
from fastmlp.training.state import TrainingState

GROWTH = 1e6  # a loss this many times the worst at the start has diverged, even while it is finite


def loss_limit(state: TrainingState, examples: Examples) -> float:
    """Large targets or an outlier make large losses too, so it depends on what the start really scores."""
    untrained = copy.deepcopy(state.net)
    untrained.variables[:] = state.initial
    worst = float(untrained.row_losses(examples).max())
    if examples.weights is not None:
        worst *= float(examples.weights.max() / examples.weights.mean())
    return GROWTH * max(1.0, worst)


def all_true(truths: Array) -> bool:
    """A search of the bytes is five times quicker than `all` on a small array, which `partial_fit` notices."""
    return 0 not in truths.tobytes()


def require_finite_variables(variables: Array) -> None:
    if not all_true(np.isfinite(variables)):
        raise NotFiniteError


def require_finite_inputs(architecture: Architecture, dtype: np.dtype[Any], examples: Examples) -> None:
    """For rows that an engine would reach only late, or under other numbers."""
    X = examples.X
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        checks.require_finite("X", X, dtype, architecture.input_scale)


def require_finite_pixels(net: Network, X: Array) -> None:
    """An engine notices a bad number as it reads it, but a distortion may never read a corner."""
    if X.dtype.kind == "f":
        largest = np.abs([X.min(), X.max()]).max()
        if not float(largest) * max(1.0, abs(net.architecture.input_scale)) <= float(np.finfo(net.dtype).max):
            raise NotFiniteError


def diverged(state: TrainingState) -> DivergenceError:
    epoch = min(state.epoch + 1, state.config.epochs)
    advice = f"Try a rate below {state.config.optimizer.rate:g}, and scale the inputs and targets to about unit size."
    return DivergenceError(f"training diverged in epoch {epoch}: the loss blew up. {advice}")
