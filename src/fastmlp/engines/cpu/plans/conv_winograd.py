"""Plan a product by Winograd's method, which `kernels/conv/winograd.py` explains."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.conv_layout import WINOGRAD_FORMS, TiledMap, WinogradForm, WinogradRecord
from fastmlp.engines.cpu.plans.arena import ceil_divide
from fastmlp.engines.cpu.plans.conv_maps import MAX_LANES, Side, overlapping_starts

BLOCK_TILES = 48  # that are transformed at once
TRANSFORMING = 0.7  # cycles for each place of a vector of channels, times the side of the window; fitted to timings


def winograd_tiling(source: Side, goal: Side, form: WinogradForm) -> WinogradRecord:
    pictures, *sides = goal.pixels.shape
    tiles = np.ix_(np.arange(pictures), *(overlapping_starts(length, form.side) for length in sides))
    windows = (goal.corners[tiles] + goal.taps.min()).ravel()
    tiling = WinogradRecord(form.window**2, WINOGRAD_FORMS.index(form))
    tiling.tiles = len(windows) // pictures
    tiling.block = min(BLOCK_TILES, len(windows))
    tiling.source = _tiled(windows, source, tiling.block)
    tiling.goal = _tiled(goal.pixels[tiles].ravel(), goal, tiling.block)
    return tiling


def transforming_cycles(source: Side, goal: Side, form: WinogradForm, lanes: int) -> float:
    """For one tile, on the way in and on the way out."""
    return TRANSFORMING * form.window**3 * (source.pitch + goal.pitch) / lanes


def _tiled(corners: Array, side: Side, block: int) -> TiledMap:
    # An odd number of pairs of cache lines spreads a tile's places over the cache sets, and can be halved.
    place_step = (ceil_divide(block * side.pitch, 2 * MAX_LANES) | 1) * 2 * MAX_LANES
    return TiledMap(corners, side.line, side.pitch, place_step)
