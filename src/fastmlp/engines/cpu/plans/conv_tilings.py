"""Cut a convolution's product into tiles, and estimate its cycles. The costs are fitted to timings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from fastmlp.engines.cpu.conv_layout import MAX_RUNS, PanelRecord
from fastmlp.engines.cpu.layout import WORD
from fastmlp.engines.cpu.plans.arena import ceil_divide
from fastmlp.engines.cpu.targets import Shapes

LATENCY = 4  # of a multiply-add: a tile with few sums waits for its own results
GATHERING = 0.55  # for each vector that is multiplied and added
SKIPPING = 0.6  # the same, where each one is loaded too
ADDING_OUT = 1.0  # for each vector of a skipping tile, when it ends
TILE_OVERHEAD = 18  # mostly the mispredicted end of its loop


class Tiling(NamedTuple):
    skipping: bool
    block: int  # terms
    panels: list[PanelRecord]
    cycles: float


def gathering(shapes: Shapes, rows: int, terms: int, vectors: int) -> Tiling:
    widths = _even_parts(vectors, len(shapes.tile_rows))
    panels = [PanelRecord(first, 1, length) for first, length in widths]
    block = _even_size(terms, _cached_vectors(shapes) // max(panel.length for panel in panels))
    cycles = 0.0
    for panel in panels:
        height = _even_size(rows, shapes.tile_rows[panel.length - 1])
        each_term = max(GATHERING * height * panel.length, LATENCY)
        cycles += ceil_divide(rows, height) * terms * each_term
    return Tiling(False, block, panels, cycles)


def spreading(shapes: Shapes, rows: int, terms: int, vectors: int, density: float) -> Tiling:
    """Skipping tiles whose right operand is a filter, with all its vectors adjacent."""
    tilings = []
    for most_terms in (WORD, WORD // 2):
        block = _even_size(terms, most_terms)
        widest = min(shapes.window_vectors, _cached_vectors(shapes) // block)
        panels = [PanelRecord(first, 1, length) for first, length in _even_parts(vectors, widest)]
        tilings.append(_skipping(rows, terms, block, panels, density))
    return min(tilings, key=lambda tiling: tiling.cycles)


def windowed(shapes: Shapes, rows: int, terms: int, lines: int, vectors: int, density: float) -> Tiling:
    """Skipping tiles whose right operand is a window of a map: `lines` lines of `vectors` adjacent vectors."""
    tilings = []
    for most_runs in range(1, min(lines, MAX_RUNS) + 1):
        panels = []
        for line, runs in _even_parts(lines, most_runs):
            widths = _even_parts(vectors, shapes.window_vectors // most_runs)
            panels += [PanelRecord(line * vectors + first, runs, length, vectors) for first, length in widths]
        tilings.append(_skipping(rows, terms, _even_size(terms, WORD), panels, density))
    return min(tilings, key=lambda tiling: tiling.cycles)


def _skipping(rows: int, terms: int, block: int, panels: list[PanelRecord], density: float) -> Tiling:
    cycles = 0.0
    for panel in panels:
        vectors = panel.runs * panel.length
        cycles += density * terms * max(SKIPPING * vectors, LATENCY)
        cycles += ceil_divide(terms, block) * (ADDING_OUT * vectors + TILE_OVERHEAD)
    return Tiling(True, block, panels, rows * cycles)


def _cached_vectors(shapes: Shapes) -> int:
    """Of the right operand, that the L1 cache holds."""
    return shapes.tile_depth * len(shapes.tile_rows)


def _even_size(count: int, most: int) -> int:
    return ceil_divide(count, ceil_divide(count, most))


def _even_parts(count: int, most: int) -> Iterator[tuple[int, int]]:
    """Each part's start and length."""
    parts = ceil_divide(count, most)
    edges = [count * part // parts for part in range(parts + 1)]
    return ((first, stop - first) for first, stop in pairwise(edges))
