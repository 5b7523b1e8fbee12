"""Part digits that touch. Cuts are tried where there is little ink, and the model judges the pieces."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fastmlp.engines.contract import Array
from fastmlp.handwriting.marks import SOLID, Mark
from fastmlp.handwriting.recogniser import Recogniser

# Sizes are shares of the mark's height.
SUSPECT_WIDTH = 0.9
USUAL_WIDTH = 1.0
WIDEST_PIECE = 1.5
SHORTEST_PIECE = 0.55
CUT_SPACING = 0.16
SLANTS = (0.0, 0.2, 0.4, -0.15)
# Costs, in the units of the recogniser's doubt.
CUT_COST = 0.35
COST_PER_STROKE_CUT = 0.15
EXCESS_WIDTH_COST = 2.0
MOST_SUSPECTS = 150  # a page with more is not a page of digits, and would take long


class _Cut(NamedTuple):
    position: int  # the column at half height
    slant: float
    cost: float


def split_touching(marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    widest = sorted(marks, key=lambda mark: -_aspect(mark))[:MOST_SUSPECTS]
    pieces = {mark: _best_pieces(mark, recogniser) for mark in widest if _aspect(mark) > SUSPECT_WIDTH}
    return [piece for mark in marks for piece in pieces.get(mark, [mark])]


def _aspect(mark: Mark) -> float:
    return mark.box.width / mark.box.height


def _best_pieces(mark: Mark, recogniser: Recogniser) -> list[Mark]:
    """The cheapest way from the left end to the right one, from cut to cut."""
    cuts = [_Cut(0, 0, 0), *_cuts(mark), _Cut(mark.box.width, 0, 0)]
    spans = {(start, end): _between(mark, cuts[start], cuts[end]) for start, end in combinations(range(len(cuts)), 2)}
    pieces = {span: piece for span, piece in spans.items() if piece} | {(0, len(cuts) - 1): mark}
    best: dict[int, tuple[float, list[Mark]]] = {0: (0, [])}
    for ((start, end), piece), doubt in sorted(zip(pieces.items(), recogniser.doubts([*pieces.values()]), strict=True)):
        if start in best:
            cost = best[start][0] + doubt + cuts[end].cost + EXCESS_WIDTH_COST * max(_aspect(piece) - USUAL_WIDTH, 0)
            if end not in best or cost < best[end][0]:
                best[end] = cost, [*best[start][1], piece]
    return best[len(cuts) - 1][1]


def _cuts(mark: Mark) -> list[_Cut]:
    """The straight cuts that cross less ink than those beside them, from left to right."""
    crossed = np.array([_ink_crossed(mark, slant) for slant in SLANTS]) / mark.pen_width
    least, spacing = ndimage.uniform_filter1d(crossed.min(axis=0), 3), max(int(CUT_SPACING * mark.box.height), 1)
    is_open = np.zeros(mark.box.width, bool)
    is_open[spacing:-spacing] = True
    cuts = []
    for position in np.argsort(least, kind="stable").tolist():
        if is_open[position]:
            cost = CUT_COST + COST_PER_STROKE_CUT * float(least[position])
            cuts.append(_Cut(position, SLANTS[crossed[:, position].argmin()], cost))
            is_open[max(position - spacing, 0) : position + spacing] = False
    return sorted(cuts)


def _positions(mark: Mark, slant: float) -> Array:
    """For each pixel, the position of the cut with this slant that passes through it."""
    height, width = mark.ink.shape
    return np.asarray(np.arange(width) + np.rint(slant * (np.arange(height)[:, None] - height / 2)).astype(int))


def _ink_crossed(mark: Mark, slant: float) -> Array:
    return np.bincount(_positions(mark, slant).clip(0, mark.box.width - 1).ravel(), mark.ink.ravel(), mark.box.width)


def _between(mark: Mark, left: _Cut, right: _Cut) -> Mark | None:
    """The ink between two cuts, if it has the size of a digit."""
    if right.position - left.position > WIDEST_PIECE * mark.box.height:
        return None
    ink = mark.ink * (_positions(mark, left.slant) >= left.position) * (_positions(mark, right.slant) < right.position)
    if ink.max() < SOLID:
        return None
    piece = Mark.trimmed(ink, mark.box.left, mark.box.top)
    return piece if piece.box.height >= SHORTEST_PIECE * mark.box.height else None
