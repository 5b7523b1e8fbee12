"""One panel of the Descent view: a whole run, its path, and the cost around it."""

from collections.abc import Callable

import numpy as np

from fastmlp.core import checks
from fastmlp.explorer import wire
from fastmlp.insight.datasets import Dataset
from fastmlp.insight.descent import affordable_examples, landscape, plane_of_path
from fastmlp.insight.design import MAX_EPOCHS, Design

PATH_POINTS = 150
MAX_PARAMETERS, MAX_STEPS, MAX_WORK = 200_000, 5_000_000, 3e11  # the last is rows × epochs × parameters


def descend(data: Dataset, design: Design, epochs: int, carry_on: Callable[[], None]) -> wire.Reply:
    net, stepwise = design.start(data)
    total = checks.whole_number("the number of epochs", epochs, most=MAX_EPOCHS) * stepwise.epoch_steps
    checks.whole_number("the number of parameters here", net.n_parameters, most=MAX_PARAMETERS)
    if total > MAX_STEPS or stepwise.rows * epochs * net.n_parameters > MAX_WORK:
        raise ValueError("this run is too long to wait for; choose fewer epochs or a smaller network")
    # The first steps are the longest, so they are sampled more closely.
    stops = np.unique(np.ceil(total * np.linspace(0, 1, PATH_POINTS) ** 1.5).astype(int))
    examples, points, costs = affordable_examples(net, data.X, data.Y), [], []
    for stop in stops.tolist():
        carry_on()
        stepwise.advance(stop - stepwise.steps)
        points.append(net.parameters.copy())
        costs.append(net.mean_loss(examples))
    land = landscape(net, examples, plane_of_path(points), carry_on)
    heights = land.smooth_logarithms()
    return {
        "surface": wire.shades(heights, float(heights.min()), float(heights.max())),
        "extent": land.plane.extent,
        "path": land.plane.path,
        "share": land.plane.share,
        "rows": land.rows,
        "parameters": net.n_parameters,
        "steps": total,
        "epochs": stops / stepwise.epoch_steps,
        "costs": costs,
    }
