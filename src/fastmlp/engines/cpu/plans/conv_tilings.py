"""Cut a convolution's product into tiles, and estimate its cycles. The costs are fitted to timings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from fastmlp.engines.cpu.conv_layout import MAX_RUNS, PanelRecord
from fastmlp.engines.cpu.layout import WORD
from fastmlp.engines.cpu.plans.arena import ceil_divide
from fastmlp.engines.cpu.targets import Shapes

LATENCY = 4  # of a multiply-add: a tile with few sums waits for its own results
PAIR_LATENCY = 6
GATHERING = 0.52  # for each vector that is multiplied and added
SKIPPING = 0.69  # the same, where each one is loaded too
SKIPPING_TERM = 1.1  # and for each term besides
ADDING_OUT = 1.0  # for each vector of a skipping tile, when it ends
TILE_OVERHEAD = 6
MARKING = 0.15  # for each element of the left operand


class Tiling(NamedTuple):
    skipping: bool
    block: int  # terms
    panels: list[PanelRecord]
    cycles: float


class Tiler(NamedTuple):
    """For a left operand of `rows` by `terms`. If it is `paired`, a term is a pair."""

    shapes: Shapes
    rows: int
    terms: int
    paired: bool

    def gathering(self, vectors: int) -> Tiling:
        panels = [PanelRecord(first, 1, length) for first, length in _even_parts(vectors, len(self.shapes.tile_rows))]
        block = _even_size(self.terms, self._cached_vectors // max(panel.length for panel in panels))
        cycles = 0.0
        for panel in panels:
            height = _even_size(self.rows, self.shapes.tile_rows[panel.length - 1])
            each_term = max(GATHERING * height * panel.length, self._latency)
            cycles += ceil_divide(self.rows, height) * self.terms * each_term
        return Tiling(False, block, panels, cycles)

    def spreading(self, vectors: int, density: float) -> Tiling:
        """Skipping tiles whose right operand is a filter, with all its vectors adjacent."""
        tilings = []
        for most_terms in (WORD, WORD // 2):
            block = _even_size(self.terms, most_terms)
            widest = min(self.shapes.window_vectors, self._cached_vectors // block)
            panels = [PanelRecord(first, 1, length) for first, length in _even_parts(vectors, widest)]
            tilings.append(self._skipping(block, panels, density))
        return min(tilings, key=lambda tiling: tiling.cycles)

    def windowed(self, lines: int, vectors: int, density: float) -> Tiling:
        """Skipping tiles whose right operand is a window of a map: `lines` lines of `vectors` adjacent vectors."""
        tilings = []
        for most_runs in range(1, min(lines, MAX_RUNS) + 1):
            panels = []
            for line, runs in _even_parts(lines, most_runs):
                widths = _even_parts(vectors, self.shapes.window_vectors // most_runs)
                panels += [PanelRecord(line * vectors + first, runs, length, vectors) for first, length in widths]
            tilings.append(self._skipping(_even_size(self.terms, WORD), panels, density))
        return min(tilings, key=lambda tiling: tiling.cycles)

    def _skipping(self, block: int, panels: list[PanelRecord], density: float) -> Tiling:
        visited = self.terms * (density * (2 - density) if self.paired else density)
        cycles = MARKING * self.terms
        for panel in panels:
            vectors = panel.runs * panel.length
            cycles += visited * max(SKIPPING * vectors + SKIPPING_TERM, self._latency)
            cycles += ceil_divide(self.terms, block) * (ADDING_OUT * vectors + TILE_OVERHEAD)
        return Tiling(True, block, panels, self.rows * cycles)

    @property
    def _latency(self) -> int:
        return PAIR_LATENCY if self.paired else LATENCY

    @property
    def _cached_vectors(self) -> int:
        """Of the right operand, that the L1 cache holds."""
        return self.shapes.cached_bytes // self.shapes.vector_bytes


def _even_size(count: int, most: int) -> int:
    return ceil_divide(count, ceil_divide(count, most))


def _even_parts(count: int, most: int) -> Iterator[tuple[int, int]]:
    """Each part's start and length."""
    parts = ceil_divide(count, most)
    edges = [count * part // parts for part in range(parts + 1)]
    return ((first, stop - first) for first, stop in pairwise(edges))
