"""A network's outputs against their targets."""

import numpy as np

from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.ctc import ctc
from fastmlp.formulas.losses import CTC, Objective
from fastmlp.formulas.namespace import Numbers

# exp overflows harmlessly inside the sigmoid, and a loss that is not finite is reported by name.
quietly = np.errstate(over="ignore", invalid="ignore", under="ignore")


@quietly
def score(goal: Objective, outputs: Numbers, Y: Numbers, channels: int, xp: Backend) -> tuple[Numbers, Numbers]:
    """Each row's loss, and its derivative with respect to `outputs`. Y is as in `Examples`.

    A row's outputs are `channels` values for each position, and a dense layer has one position.
    """
    rows = len(outputs)
    maps = outputs.reshape(rows, -1, channels)
    if goal is CTC:
        losses, slope = ctc(xp, maps, Y)
        return losses, slope.reshape(rows, -1)
    targets = Y if Y.dtype == xp.real else xp.one_hot(Y, channels)
    if maps.shape[1] == 1:
        maps = outputs  # a user's own loss expects (rows, outputs)
    terms, slope = goal.score(xp, maps, targets.reshape(maps.shape), *goal.parameters)
    return terms.reshape(rows, -1).sum(1), slope.reshape(rows, -1) if maps.ndim == 3 else slope
