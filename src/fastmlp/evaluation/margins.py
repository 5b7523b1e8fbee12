"""95% margins, by the jackknife: leave out each cluster of rows in turn, and see how far the score moves.

Every score is a function of sums over rows. So only each cluster's sums are kept, however many rows there are.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from fastmlp.core.arrays import Array

CLUSTERS = 101
PERIODS = 4  # errors drift together for months, so shorter ones would claim too much
Z = 1.959964
# Student's t at 97.5%, for 1 to 4 degrees of freedom. From 5 on, Fisher's expansion is within 0.3%.
FIRST_T = (12.706, 4.303, 3.182, 2.776)

Sums: TypeAlias = Mapping[str, Array]
Scorer: TypeAlias = Callable[[Sums], dict[str, Array]]  # over the last axis of each sum, keeping any before it


class ClusterSums:
    """Named sums, each of the shape (clusters, width)."""

    def __init__(self) -> None:
        self.sums: dict[str, Array] = {}

    def add(self, name: str, clusters: Array, values: Array) -> None:
        """`values` has a row for each row."""
        self._add(name, np.column_stack([np.bincount(clusters, column, CLUSTERS) for column in values.T]))

    def count(self, name: str, clusters: Array, places: Array, width: int) -> None:
        """Count the rows in each of `width` places. A place of -1 is none."""
        cells = (clusters * width + places)[places >= 0]
        self._add(name, np.bincount(cells, minlength=CLUSTERS * width).reshape(CLUSTERS, width))

    def _add(self, name: str, sums: Array) -> None:
        self.sums[name] = self.sums.get(name, 0) + sums

    def totals(self) -> Sums:
        return {name: each.sum(axis=0) for name, each in self.sums.items()}

    def margins(self, scorer: Scorer) -> dict[str, float]:
        """NaN where a score does not survive the loss of one cluster."""
        filled = self.sums["rows"][:, 0] > 0
        count = int(filled.sum())
        if count < 2:
            return dict.fromkeys(scorer(self.totals()), math.nan)
        others = {name: total - self.sums[name][filled] for name, total in self.totals().items()}
        factor = student_t(count - 1) * math.sqrt(count - 1)
        return {name: factor * float(np.std(scores)) for name, scores in scorer(others).items()}


def clusterings(first_row: int, rows: int, groups: Array | None, periods: Array | None) -> dict[str, Array]:
    """Each way in which rows may hang together gives each row a cluster."""
    found = {"rows": np.arange(first_row, first_row + rows) % CLUSTERS}
    if groups is not None:
        found["groups"] = np.where(groups >= 0, groups % CLUSTERS, found["rows"])
    if periods is not None:
        found["periods"] = periods
    return found


def periods_of(time: Array, scored: Array) -> Array | None:
    """Each row's period, so that the `scored` times fall into a few of equal size. One time alone makes none."""
    distinct = np.unique(scored)
    if len(distinct) < 2:
        return None
    edges = np.quantile(scored, np.linspace(0, 1, PERIODS + 1)[1:-1], method="higher").clip(min=distinct[1])
    return np.searchsorted(edges, time, side="right")


def widest(margins: list[dict[str, float]]) -> dict[str, float]:
    by_score = defaultdict(list)
    for each in margins:
        for name, margin in each.items():
            by_score[name].append(margin)
    return {name: float(np.max(found)) for name, found in by_score.items()}


def share_margin(share: float, count: float) -> float:
    """Agresti and Coull's, which unlike the jackknife's is not 0 where every row is right."""
    widened = count + Z**2
    centre = (share * count + Z**2 / 2) / widened
    return Z * math.sqrt(centre * (1 - centre) / widened)


def student_t(degrees: int) -> float:
    if degrees <= len(FIRST_T):
        return FIRST_T[degrees - 1]
    first = (Z**3 + Z) / 4
    second = (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    third = (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384
    return Z + first / degrees + second / degrees**2 + third / degrees**3
