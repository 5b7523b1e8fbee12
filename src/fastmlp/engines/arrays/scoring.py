"""A network's outputs against their targets."""

import numpy as np

from fastmlp.engines.arrays.backend import Backend
from fastmlp.formulas.losses import Objective
from fastmlp.formulas.namespace import Numbers

# exp overflows harmlessly inside the sigmoid, and a loss that is not finite is reported by name.
quietly = np.errstate(over="ignore", invalid="ignore", under="ignore")


@quietly
def score(goal: Objective, outputs: Numbers, Y: Numbers, xp: Backend | None = None) -> tuple[Numbers, Numbers]:
    """Each row's loss, and its derivative with respect to `outputs`. Y holds class indices or rows of targets."""
    xp = xp or Backend(outputs.dtype)
    targets = one_hot(xp, Y, outputs.shape[1]) if Y.ndim == 1 else Y
    terms, slope = goal.score(xp, outputs, targets, *goal.parameters)
    return terms.sum(1), slope


def one_hot(xp: Backend, labels: Numbers, classes: int) -> Numbers:
    return xp.reals(labels[..., None] == xp.arange(classes))
