"""Where the piecewise-linear bins of each quantity lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.bins import fill_bins
from fastmlp.formulas.bins import binned
from fastmlp.formulas.namespace import NUMPY, Numbers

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
    """Input j is `binned` of the quantity `source[j]`, in the shape that the other fields give."""

    source: Array
    start: Array
    rise: Array
    end: Array
    fall: Array
    gain: Array
    centre: Array

    @np.errstate(over="ignore")
    def of(self, z: Numbers) -> Numbers:
        """The exporters trace this."""
        return binned(NUMPY, z[:, self.source], self[1:])

    def fill(self, z: Array, out: Array) -> None:
        fill_bins(z, self.source, self[1:], out)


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
    return np.array(np.broadcast_arrays(edges[:-1], rise, FAR, 1.0, gain, gain * _ramp_means(values, counts, edges)))


def _ramp_means(values: Array, counts: Array, edges: Array) -> Array:
    """A ramp is 1 for the rows above its bin, and in proportion for those inside. The edges span all the values."""
    starts = np.searchsorted(values, edges[:-1])
    lower_edges = np.repeat(edges[:-1], np.diff(starts, append=len(values)))
    inside = np.add.reduceat(counts * (values - lower_edges), starts) / np.diff(edges)
    above = counts.sum() - np.add.reduceat(counts, starts).cumsum()
    return np.asarray((inside + above) / counts.sum())


def _hats(edges: Array, gain: float) -> Array:
    """The outermost two stay at 1 beyond the edges."""
    slopes = 1 / np.diff(edges)
    start = np.r_[-FAR, edges[:-1]]
    end = np.r_[edges[1:], FAR]
    return np.array(np.broadcast_arrays(start, np.r_[1.0, slopes], end, np.r_[slopes, 1.0], gain, 0.0))
