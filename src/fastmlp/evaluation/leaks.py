"""Columns that give the target away."""

from collections.abc import Iterator, Sequence

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column
from fastmlp.data.targets import Task

GIVEAWAY_SHARE, MIN_ROWS_TO_TELL, MAX_ROWS_TO_TELL = 0.03, 30, 30_000


def giveaways(columns: Sequence[Column], target: Array, task: Task) -> Iterator[str]:
    """The columns in which, alone, rows that are neighbours nearly always agree on the target."""
    if len(target) < MIN_ROWS_TO_TELL:
        return
    rows = np.random.default_rng(0).permutation(len(target))[:MAX_ROWS_TO_TELL]
    shuffled = target[rows]
    unavoidable = len(np.unique(shuffled)) - 1

    def disagreement(values: Array) -> float:
        steps = np.diff(values)
        return float(np.square(steps).sum() if task == "regression" else np.count_nonzero(steps) - unavoidable)

    enough = GIVEAWAY_SHARE * disagreement(shuffled)
    for column in columns:
        if disagreement(shuffled[np.argsort(column.values[rows], kind="stable")]) < enough:
            yield column.name
