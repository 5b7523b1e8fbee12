"""Numbers and dates: each gives one or more quantities, centred and scaled robustly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column
from fastmlp.formulas.namespace import Numbers

YEAR = 365.2425
# The cycles in a date, as (days added, period). Day 0 was a Thursday.
CYCLES = {"weekday": (3.0, 7.0), "season": (0.0, YEAR), "time of day": (0.0, 1.0)}
QUARTILES = np.linspace(0, 1, 5)  # np.quantile takes ten times as long on the short columns of a wide table
LARGEST = 1e30  # keeps every later float32 product finite
SQUASH = 3.0
LEVEL_FROM = 1e9  # further out the squashed value is level, and z² could overflow


class Quantity(NamedTuple):
    """z = (value − median) / spread, and 0 where the value is missing. For the last three fields, see `inside`."""

    column: str
    cycle: str | None
    median: float
    spread: float
    flags_missing: bool  # whether an input says so
    low: float = -LARGEST
    high: float = LARGEST
    period: float = 0.0

    def standardised(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(standardised(shaped(values, self.cycle), self.median, self.spread))


def standardised(values: Numbers, median: Numbers, spread: Numbers) -> Numbers:
    return ((values - median) / spread).clip(-LARGEST, LARGEST)


def inside(z: Numbers, low: Array, high: Array, period: Array) -> Numbers:
    """The value within training's range that stands in for z: whole periods away, or else the nearer end."""
    if period.any():
        step = np.where(period > 0, period, 1)
        back = np.floor(np.minimum(high - z, 0) / step)
        ahead = np.floor(np.minimum(z - low, 0) / step)
        z = z + (back - ahead) * period
    return z.clip(low, high)


def squashed(z: Numbers) -> Numbers:
    """z / √(1 + (z/3)²), which stays within ±3."""
    z = z.clip(-LEVEL_FROM, LEVEL_FROM)
    return z / np.sqrt(1 + z * z / SQUASH**2)


def phase(days: Numbers, shift: Numbers, period: Numbers) -> Numbers:
    shifted = days + shift
    return shifted - np.floor(shifted / period) * period


def quantities(column: Column) -> Iterator[Quantity]:
    """Nothing for a column that tells no rows apart."""
    present = column.values[~np.isnan(column.values)]
    if not len(present):
        return
    for cycle in (None, *(CYCLES if column.kind == "date" else ())):
        if cycle and np.ptp(present) < 2 * CYCLES[cycle][1]:
            continue  # one turn says no more than the date itself
        values = shaped(present, cycle)
        flags_missing = cycle is None and len(present) < len(column.values)
        lowest, low, median, high, highest = np.sort(values)[np.rint(QUARTILES * (len(values) - 1)).astype(int)]
        if highest > lowest or flags_missing:
            spread = (high - low) or _typical_departure(values - median) or 1.0
            yield Quantity(column.name, cycle, float(median), float(spread), flags_missing)


def shaped(values: Numbers, cycle: str | None) -> Numbers:
    return values if cycle is None else phase(values, *CYCLES[cycle])


def _typical_departure(departures: Array) -> float:
    """For a column that mostly holds one value."""
    return float(np.median(np.abs(departures[departures != 0]))) if departures.any() else 0.0
