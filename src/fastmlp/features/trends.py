"""What the answers do beyond training's range of a number or a date.

A network is only ever shown values within the range. Beyond it the answer levels off, unless a line through the inner
rows predicts the outer ones better than a level does. A date with seasons is answered as on the same day of the
latest year, plus the change from one year to the next.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables.names import shown
from fastmlp.features.encoder import Encoded, Encoder, Trend
from fastmlp.features.numbers import YEAR, Quantity
from fastmlp.features.signals import AdditiveModel, Ramps, curves, lead

MAX_QUANTITIES = 300  # a wider table has too many ways to find a trend by chance
MAX_LEVELS = 50  # of a category that the trends allow for
MIN_VALUES = 4
MIN_OUTER_ROWS = 3
OUTER_SHARE = 0.2
OUTERMOST_SHARE = 0.07
CLEARLY = 3.0  # standard errors
REACH = 100  # ranges
HARMONICS = 3
STEPS_IN_A_YEAR = 26
MIN_OVERLAP = 0.08  # years that must be there twice


class Drift(NamedTuple):
    """For each unit of z: slopes above and below the range, and a rate of growth."""

    rising: float = 0.0
    falling: float = 0.0
    growth: float = 0.0


def with_ranges(encoder: Encoder) -> Encoder:
    """Quantities are held within the ranges of the encoder's profile."""
    assert encoder.profile is not None
    ends = dict(zip(encoder.measured, encoder.profile.ends, strict=True))

    def limited(quantity: Quantity) -> Quantity:
        if quantity.cycle:
            return quantity
        low, high = quantity.standardised(ends[quantity.column]).tolist()
        return quantity._replace(low=low, high=high)

    return replace(encoder, quantities=list(map(limited, encoder.quantities)))


def with_trends(encoder: Encoder, encoded: Encoded, Y: Array, dates: Collection[str], classifies: bool) -> Encoder:
    """`Y` holds the targets, or for a classifier the classes' channels. Those get seasons, but no trend."""
    if encoder.n_quantities > MAX_QUANTITIES or (classifies and not dates):
        return encoder
    Y = Y.astype(np.float64)
    model = AdditiveModel.fit(_blocks(encoder, encoded, dates), Y)
    quantities = list(encoder.quantities)
    drifts = {}
    notes = []
    for place, quantity in enumerate(encoder.quantities):
        if quantity.cycle:
            continue
        is_filled = encoded.z[:, place] != 0 if quantity.flags_missing else slice(None)
        z = encoded.z[is_filled, place].astype(np.float64)
        adjusted = (model.residuals + model.effects[place] + Y.mean(axis=0))[is_filled]  # for all other columns
        year = YEAR / quantity.spread
        if quantity.column in dates and any(_has_seasons(z, y, year) for y in Y[is_filled].T):
            quantities[place] = quantity._replace(period=year)
            found = [_yearly_drift(z, y, year) for y in adjusted.T]
            notes.append(f"The target follows the seasons of {shown(quantity.column)}, and so do later answers.")
        else:
            found = [Drift(_slope_beyond(z, y), -_slope_beyond(-z, y)) for y in adjusted.T]
        if np.any(found) and not classifies:
            drifts[place] = found
    return replace(encoder, quantities=quantities, trend=_trend(quantities, drifts), notes=[*encoder.notes, *notes])


def _blocks(encoder: Encoder, encoded: Encoded, dates: Collection[str]) -> list[Array | Ramps]:
    """A date gets a straight line and smooth seasons, so that other columns are not credited with those."""
    blocks = curves(encoded.z)
    for place, quantity in enumerate(encoder.quantities):
        z = encoded.z[:, place, None].astype(np.float64)
        if quantity.cycle == "season":
            blocks[place] = z[:, :0]
        elif quantity.column in dates and not quantity.cycle and np.ptp(z) * quantity.spread > YEAR:
            angles = 2 * np.pi * z * quantity.spread / YEAR * np.arange(1, HARMONICS + 1)
            blocks[place] = np.hstack([z, np.sin(angles), np.cos(angles)])
    blocks.append(encoded.flags)
    for places, categories in zip(encoded.places.T, encoder.categories, strict=True):
        if categories.own_inputs <= MAX_LEVELS:
            blocks.append(places[:, None] == np.unique(places)[1:])
    return blocks


def _trend(quantities: list[Quantity], drifts: dict[int, list[Drift]]) -> Trend | None:
    if not drifts:
        return None
    reach = np.array([REACH * (quantities[place].high - quantities[place].low) for place in drifts])
    return Trend(np.array(list(drifts)), reach, *np.moveaxis(np.array(list(drifts.values())), 2, 0))


def _line(z: Array, y: Array) -> tuple[float, Array]:
    """The slope of least squares, and the residuals."""
    centred = z - z.mean()
    slope = centred @ y / (centred @ centred + 1e-300)
    return float(slope), y - y.mean() - slope * centred


def _slope_beyond(z: Array, y: Array) -> float:
    """The slope to follow above the highest z, or 0."""
    values = np.unique(z)
    if len(values) < MIN_VALUES or len(z) < 4 * MIN_OUTER_ROWS:
        return 0.0
    scale = y.std() or 1.0
    y = (y - y.mean()) / scale
    if _lead_of_line(z, y, values, OUTER_SHARE) < CLEARLY or _lead_of_line(z, y, values, OUTERMOST_SHARE) < -1:
        return 0.0
    is_upper = z >= min(np.median(z), values[-3])
    slope, residuals = _line(z[is_upper], y[is_upper])
    error = residuals.std() / z[is_upper].std() / np.sqrt(len(residuals))
    # All rows give the surer slope, if it is the same one.
    overall, _ = _line(z, y)
    return float(scale * (overall if abs(overall - slope) < 2 * error else slope))


def _lead_of_line(z: Array, y: Array, values: Array, outer_share: float) -> float:
    """Of a line through the rows next to the outer ones over a level, on the outer ones."""
    ordered = np.sort(z)
    first_outer = ordered[-max(MIN_OUTER_ROWS, round(outer_share * len(z)))]
    edge = values[max(1, np.searchsorted(values, first_outer) - 1)]
    is_near = (z <= edge) & (z >= min(ordered[len(z) // 3], values[np.searchsorted(values, edge) - 1]))
    slope, _ = _line(z[is_near], y[is_near])
    level = y[is_near].mean() + slope * (edge - z[is_near].mean())
    is_outer = z > edge
    return lead(y[is_outer] - level - slope * (z[is_outer] - edge), y[is_outer] - level)


def _smoothed(z: Array, y: Array, year: float) -> tuple[Array, Array]:
    """The means of z and of y in each fortnight."""
    _, steps = np.unique(np.floor((z - z.min()) / year * STEPS_IN_A_YEAR), return_inverse=True)
    counts = np.bincount(steps)
    return np.bincount(steps, z) / counts, np.bincount(steps, y) / counts


def _year_before(z: Array, y: Array, year: float) -> tuple[Array, Array]:
    """Which rows have rows a year before them, and the level of y then."""
    has_earlier = z - year >= z.min() - year / YEAR
    return has_earlier, np.interp(z[has_earlier] - year, *_smoothed(z, y, year))


def _has_seasons(z: Array, y: Array, year: float) -> bool:
    """Whether the year before tells more of a row than a straight line through all of them does."""
    if not len(z) or np.ptp(z) < (1 + MIN_OVERLAP) * year:
        return False
    has_earlier, earlier = _year_before(z, y, year)
    changes = y[has_earlier] - earlier
    off_the_line = _line(z, y)[1][has_earlier]
    return len(changes) >= MIN_OUTER_ROWS and lead(changes - changes.mean(), off_the_line) > CLEARLY


def _yearly_drift(z: Array, y: Array, year: float) -> Drift:
    """The change from a year to the next, if that of the earlier rows holds for the latest."""
    has_earlier, before = _year_before(z, y, year)
    z = z[has_earlier]
    after = y[has_earlier]
    changes = after - before
    is_latest = z > np.quantile(z, 0.6)
    if lead(changes[is_latest] - changes[~is_latest].mean(), changes[is_latest]) < CLEARLY - 1:
        return Drift()
    is_recent = z >= min(np.median(z), z.max() - 2 * year)
    if y.min() > 0:
        factor = after[is_recent].mean() / before[is_recent].mean()
        # Growth widens the seasons' swings by its factor, and a slope leaves them as they are.
        smooth = np.interp(z, *_smoothed(z, after, year))
        widening = _line(z, smooth)[1].std() / (_line(z, before)[1].std() + 1e-300)
        if abs(widening - factor) < abs(widening - 1):
            return Drift(growth=float(np.log(factor) / year))
    slope = float(changes[is_recent].mean() / year)
    return Drift(slope, slope)
