"""Plan a product by Winograd's method, which `kernels/conv/winograd.py` explains."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.conv_layout import WINOGRAD_FILTER, TiledMap, WinogradRecord
from fastmlp.engines.cpu.plans.arena import ceil_divide
from fastmlp.engines.cpu.plans.conv_maps import MAX_LANES, Side, overlapping_starts

BLOCK_TILES = 48  # that are transformed at once
# Cycles for one vector of channels of a tile, by the tile's side, fitted to timings.
TRANSFORMING_INPUTS = {2: 45, 4: 190}
TRANSFORMING_PRODUCTS = {2: 35, 4: 150}


def winograd_tiling(source: Side, goal: Side, side: int) -> WinogradRecord:
    pictures, lines, columns = goal.pixels.shape
    tiles = np.ix_(np.arange(pictures), overlapping_starts(lines, side), overlapping_starts(columns, side))
    windows = (goal.corners[tiles] + goal.taps.min()).ravel()
    tiling = WinogradRecord(side, side + WINOGRAD_FILTER - 1, len(windows) // pictures, min(BLOCK_TILES, len(windows)))
    tiling.source = _tiled(windows, source, tiling.block)
    tiling.goal = _tiled(goal.pixels[tiles].ravel(), goal, tiling.block)
    return tiling


def transforming_cycles(tiling: WinogradRecord, lanes: int) -> float:
    """For one tile."""
    inputs = tiling.source.pitch * TRANSFORMING_INPUTS[tiling.side]
    return float(inputs + tiling.goal.pitch * TRANSFORMING_PRODUCTS[tiling.side]) / lanes


def _tiled(corners: Array, side: Side, block: int) -> TiledMap:
    # An odd number of pairs of cache lines spreads a tile's places over the cache sets, and can be halved.
    place_step = (ceil_divide(block * side.pitch, 2 * MAX_LANES) | 1) * 2 * MAX_LANES
    return TiledMap(corners, side.line, side.pitch, place_step)
