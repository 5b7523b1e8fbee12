"""Rate schedules: each maps progress through a run, from 0 to 1, to a factor on the optimizer's rate."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fastmlp.formulas.namespace import Numbers

Schedule: TypeAlias = Callable[[Numbers], Numbers]
WARM_UP = 0.3
WARM_UP_FROM = 1 / 25


def constant(progress: Numbers) -> Numbers:
    return 1.0


def cosine(progress: Numbers) -> Numbers:
    """Half a cosine, from 1 down to 0."""
    return 0.5 + 0.5 * np.cos(np.pi * progress)


def one_cycle(progress: Numbers) -> Numbers:
    """Up from 1/25 to 1 over the first 30% of the run, then down to 0."""
    rising = 1 - (1 - WARM_UP_FROM) * cosine(progress / WARM_UP)
    return np.where(progress < WARM_UP, rising, cosine((progress - WARM_UP) / (1 - WARM_UP)))


def elementwise(schedule: Callable[[float], float]) -> Schedule:
    """Vectorised afresh for each call, because an np.vectorize that has been called cannot be pickled."""
    return lambda progress: np.vectorize(schedule, [float])(progress)


SCHEDULES: dict[str, Schedule] = {"constant": constant, "cosine": cosine, "one_cycle": one_cycle}
