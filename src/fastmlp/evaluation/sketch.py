"""Recognise a model's training data from a few sums, which give back no row."""

import math

import numpy as np

from fastmlp.core.arrays import Array

MAX_SUMS = 512
ROWS_PER_SUM = 4  # at least, so that the sums do not tell whether any one row was there
MIN_EVIDENCE = 4.5  # standard deviations
MIN_SHARE = 0.3


class Sketch:
    """A count sketch: each row's hash adds 1 or −1 to one sum. Two sketches' product estimates the rows in common."""

    def __init__(self, sums: Array | None = None, rows: int = 0) -> None:
        self.sums = np.zeros(MAX_SUMS, np.int64) if sums is None else sums
        self.rows = rows

    def add(self, hashes: Array) -> None:
        places = (hashes % np.uint64(MAX_SUMS)).astype(np.intp)
        signs = np.where(hashes >> np.uint64(63), 1, -1)
        self.sums = self.sums + np.bincount(places, signs, MAX_SUMS).astype(np.int64)
        self.rows += len(hashes)

    def coarse(self) -> Array:
        """What is stored: fewer sums for fewer rows."""
        count = 2 ** int(math.log2(np.clip(self.rows // ROWS_PER_SUM, 1, MAX_SUMS)))
        return self._folded(count)

    def _folded(self, count: int) -> Array:
        return np.asarray(self.sums.reshape(-1, count).sum(axis=0))

    def share_in(self, training: "Sketch") -> float:
        """About what share of these rows the other data holds. It is 0 unless chance cannot explain the likeness."""
        theirs = training.sums.astype(np.float64)
        ours = self._folded(len(theirs)).astype(np.float64)
        if self.rows == training.rows and np.array_equal(ours, theirs) and np.count_nonzero(theirs) > 1:
            return 1.0
        # Where the training rows repeat each other, new rows repeat them just as often.
        repeats = max(0.0, float(theirs @ theirs) / training.rows - 1)
        excess = float(ours @ theirs - repeats * self.rows)
        chance = math.sqrt((ours @ ours) * (theirs @ theirs) / len(theirs))
        share = excess / self.rows
        return min(share, 0.99) if excess > MIN_EVIDENCE * chance and share > MIN_SHARE else 0.0
