"""Piecewise-linear bins let a plain network bend where trees would split (Gorishniy et al., 2022)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.formulas.namespace import Numbers

FAR = 1e36  # beyond every standardised value
MAX_SAMPLED = 100_000
MAX_DISTINCT = 300  # for a column to get one bin for each value
MIN_REPEATS = 10  # of a value that gets such a bin


class Binning(NamedTuple):
    """`shape` is "ramps" (0 below a bin and 1 above it), "hats" (1 at an edge, 0 at the next) or "values"."""

    shape: str
    count: int  # type: ignore[assignment]
    gain: float = 1.0
    ties: float = 1.0  # a value seen n times counts n to this power when the edges are placed


class Bins(NamedTuple):
    """Input j is clip(min((z − start)·rise, (end − z)·fall), 0, 1)·gain − centre, with z = quantity `source[j]`."""

    source: Array
    start: Array
    rise: Array
    end: Array
    fall: Array
    gain: Array
    centre: Array

    @np.errstate(over="ignore")
    def of(self, z: Numbers) -> Numbers:
        spread = z[:, self.source]
        heights = np.minimum((spread - self.start) * self.rise, (self.end - spread) * self.fall)
        return heights.clip(0, 1) * self.gain - self.centre


def fit_bins(z: Array, binnings: Sequence[Binning], most: int) -> Bins:
    """For the standardised quantities `z`. The binnings are thinned to give about `most` inputs in all."""
    z = z[:: -(-len(z) // MAX_SAMPLED)]
    thinning = min(1.0, most / max(1, z.shape[1] * sum(binning.count for binning in binnings)))
    parts = [np.empty((7, 0))]
    for source in range(z.shape[1] if binnings and most >= 2 * z.shape[1] else 0):
        values, counts = np.unique(z[:, source], return_counts=True)
        for binning in binnings if len(values) > 2 else ():
            shapes = _bins_of(values.astype(np.float64), counts, binning, max(2, int(binning.count * thinning)))
            parts.append(np.vstack([np.full(shapes.shape[1], source), shapes]))
    sources, *numbers = np.hstack(parts)
    return Bins(sources.astype(np.int64), *(each.clip(-FAR, FAR).astype(np.float32) for each in numbers))


def _bins_of(values: Array, counts: Array, binning: Binning, count: int) -> Array:
    """The last six fields of `Bins`, for one quantity."""
    if binning.shape == "values":
        common = np.argsort(-counts, kind="stable")[: min(count, (counts >= MIN_REPEATS).sum())]
        return _hats(values, binning.gain)[:, np.sort(common) if len(values) <= MAX_DISTINCT else []]
    mass = np.cumsum(counts**binning.ties)
    edges = np.unique(values[np.searchsorted(mass, np.linspace(0, mass[-1], count + 1)).clip(0, len(values) - 1)])
    if binning.shape == "hats":
        return _hats(edges, binning.gain)
    # Ramps are scaled so that their sum of squares does not grow with their number.
    gain = 2 * binning.gain / np.sqrt(len(edges) - 1)
    rise = 1 / np.diff(edges)
    means = counts @ ((values[:, None] - edges[:-1]) * rise).clip(0, 1) / counts.sum()
    return np.array(np.broadcast_arrays(edges[:-1], rise, FAR, 1.0, gain, gain * means))


def _hats(edges: Array, gain: float) -> Array:
    """The outermost two stay at 1 beyond the edges."""
    slopes = 1 / np.diff(edges)
    start = np.r_[-FAR, edges[:-1]]
    end = np.r_[edges[1:], FAR]
    return np.array(np.broadcast_arrays(start, np.r_[1.0, slopes], end, np.r_[slopes, 1.0], gain, 0.0))
