"""Users' options for a run, checked and put in the form that `RunConfig` takes."""

import math
from numbers import Real
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.formulas.schedules import SCHEDULES, Schedule, elementwise
from fastmlp.layers import Architecture
from fastmlp.layers.building import for_inputs

MAX_DISTORTION = 4


def checked_schedule(schedule: str | Schedule) -> Schedule:
    return elementwise(schedule) if callable(schedule) else checks.choose("schedule", schedule, SCHEDULES)


def dropout_rates(dropout: Any, hidden_layers: int) -> tuple[float, ...]:
    rates: tuple[Any, ...] = (dropout,) * max(hidden_layers, 1) if isinstance(dropout, Real) else tuple(dropout)
    if not all(0 <= rate < 1 for rate in rates):
        raise ValueError(f"a dropout rate must be at least 0 and below 1, not {dropout}")
    if not isinstance(dropout, Real) and len(rates) != hidden_layers:
        raise ValueError(f"{hidden_layers} hidden layers need one dropout rate each, not {len(rates)}")
    return tuple(map(float, rates[:hidden_layers]))


def steady(strength: float) -> Schedule:
    if not 0 <= strength <= MAX_DISTORTION:
        raise ValueError(f"distortion runs from 0 to {MAX_DISTORTION}, not to {strength}")
    return lambda progress: strength


def picture_shape(shape: Any, architecture: Architecture, X: Any) -> tuple[int, ...]:
    """A network that takes pictures knows their shape."""
    if architecture.takes_any_width:
        architecture = for_inputs(architecture, math.prod(np.shape(X)[1:]))
    own = architecture.shapes[0] if len(architecture.shapes[0]) == 3 else ()
    sides = own if shape is None else tuple(checks.whole_number("a side in image_shape", side) for side in shape)
    width = architecture.sizes[0]
    if len(sides) not in (2, 3) or math.prod(sides) != width or checks.is_sparse(X):
        raise ValueError(
            f"distortion needs dense rows, and an image_shape (height, width[, channels]) of {width} values"
        )
    if own and (*sides, 1)[:3] != own:
        raise ValueError(f"image_shape is {sides}, but the network takes pictures of {own}")
    return sides


def checked_time_limit(seconds: Any) -> float | None:
    if seconds is None:
        return None
    if not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
        raise ValueError(f"time_limit must be a number of seconds above 0, not {seconds!r}")
    return float(seconds)
