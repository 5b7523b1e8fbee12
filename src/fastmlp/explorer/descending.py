"""One panel of the Descent view: a whole run, its path, and the cost around it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmlp.core import Array, checks
from fastmlp.explorer import wire
from fastmlp.insight import datasets, descent, design, stepwise

PATH_POINTS = 150
MAX_PARAMETERS = 200_000
MAX_STEPS = 5_000_000
MAX_WORK = 3e11  # multiply-adds forward


class Stop(NamedTuple):
    """A point of the path."""

    steps: int
    parameters: Array
    cost: float


def descend(data: datasets.TrainingData, plan: design.Design, epochs: int, carry_on: Callable[[], None]) -> wire.Reply:
    start = plan.start(data)
    net = start.net
    checks.whole_number("the number of epochs", epochs, most=design.MAX_EPOCHS)
    checks.whole_number("the number of parameters here", net.n_parameters, most=MAX_PARAMETERS)
    total = epochs * start.epoch_steps
    if total > MAX_STEPS or len(data.Y) * epochs * net.architecture.work > MAX_WORK:
        raise ValueError("this run is too long to wait for; choose fewer epochs or a smaller network")
    path, blown_at = _path(data, plan, total, carry_on)
    if blown_at and blown_at < total:  # again, with all the stops before the blow-up
        path, _ = _path(data, plan, blown_at, carry_on)
    if len(path) < 2:
        raise ValueError("the very first step overflows; choose a much lower rate")
    steps, points, costs = zip(*path, strict=True)
    examples = descent.affordable_examples(net, data.X, data.Y)
    land = descent.landscape(net, examples, descent.plane_of_path(points), carry_on)
    heights = land.smooth_logarithms()
    return {
        "surface": wire.shades(heights, float(heights.min()), float(heights.max())),
        "extent": land.plane.extent,
        "path": land.plane.path,
        "share": land.plane.share,
        "rows": land.rows,
        "parameters": net.n_parameters,
        "steps": steps,
        "epochs": np.divide(steps, start.epoch_steps),
        "costs": costs,
        "blew_up": bool(blown_at),
    }


def _path(
    data: datasets.TrainingData, plan: design.Design, total: int, carry_on: Callable[[], None]
) -> tuple[list[Stop], int | None]:
    """It ends early where the cost blows up, and then comes with the steps taken by then."""
    run = plan.start(data)
    examples = descent.affordable_examples(run.net, data.X, data.Y)
    path: list[Stop] = []
    # The first steps are the longest, so they are sampled more closely.
    for steps in np.unique(np.ceil(total * np.linspace(0, 1, PATH_POINTS) ** 1.5).astype(int)).tolist():
        carry_on()
        run.advance(steps - run.steps)
        cost = run.cost(examples)
        if math.isfinite(cost):
            path.append(Stop(steps, run.net.parameters.copy(), cost))
        if not cost < stepwise.BLOWN_UP * max(1, path[0].cost):
            return path, steps
    return path, None
