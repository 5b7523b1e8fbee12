"""Part digits that touch. Cuts are tried where there is little ink, and the model judges the pieces."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import SOLID, Mark, nearby_heights, room_beside
from fastmlp.handwriting.recogniser import Recogniser

# Sizes are shares of the height of the mark or of the digits nearby, whichever is more.
SUSPECT_WIDTH = 0.75
USUAL_WIDTH = 0.7
USUAL_HEIGHT = 0.8
WIDEST_PIECE = 1.4
SHORTEST_PIECE = 0.5
CUT_SPACING = 0.13
SLANTS = (0.0, 0.2, 0.4, -0.15)
# Costs, in the units of the recogniser's doubt.
CUT_COST = 0.15
ROOM_COST = 2.5  # digits seldom touch where their neighbours stand well apart
COST_PER_STROKE_CUT = 0.03
EXCESS_WIDTH_COST = 2.0
SHORTNESS_COST = 1.0
MAX_SUSPECT_WIDTH = 200  # in all: a page with more is not a page of digits, and would take long


class _Cut(NamedTuple):
    position: int  # the column at half height
    slant: float
    cost: float


def split_touching(marks: list[Mark], recogniser: Recogniser) -> list[Mark]:
    heights = {mark: max(mark.box.height, usual) for mark, usual in zip(marks, nearby_heights(marks), strict=True)}
    wide = [mark for mark in marks if mark.box.width > SUSPECT_WIDTH * heights[mark]]
    if not wide:
        return marks
    boxes, allowance, pieces = np.array([mark.box for mark in marks]), float(MAX_SUSPECT_WIDTH), {}
    for mark, doubt in zip(wide, recogniser.doubts(wide), strict=True):
        least_cost = CUT_COST + ROOM_COST * room_beside(mark.box, boxes)
        if allowance > 0 and _cost(mark, doubt, heights[mark]) > least_cost + COST_PER_STROKE_CUT:
            pieces[mark] = _best_pieces(mark, heights[mark], _cuts(mark, least_cost), recogniser)
            allowance -= mark.box.width / heights[mark]
    return [piece for mark in marks for piece in pieces.get(mark, [mark])]


def _cost(piece: Mark, doubt: float, height: float) -> float:
    """Of taking `piece` for one digit. Doubt counts by width, or one wide scrap would beat several fair digits."""
    width, shortness = piece.box.width / height, max(USUAL_HEIGHT - piece.box.height / height, 0)
    excess = max(width - USUAL_WIDTH, 0)
    return doubt * max(width / USUAL_WIDTH, 1) + EXCESS_WIDTH_COST * excess**2 + SHORTNESS_COST * shortness


def _best_pieces(mark: Mark, height: float, inner_cuts: list[_Cut], recogniser: Recogniser) -> list[Mark]:
    """The cheapest way from the left end to the right one, from cut to cut."""
    cuts = [_Cut(0, 0, 0), *inner_cuts, _Cut(mark.box.width, 0, 0)]
    spans = {(start, end): _between(mark, cuts[start], cuts[end]) for start, end in combinations(range(len(cuts)), 2)}
    pieces = {span: piece for span, piece in spans.items() if piece and piece.box.height >= SHORTEST_PIECE * height}
    pieces[0, len(cuts) - 1] = mark
    best: dict[int, tuple[float, list[Mark]]] = {0: (0, [])}
    for ((start, end), piece), doubt in sorted(zip(pieces.items(), recogniser.doubts([*pieces.values()]), strict=True)):
        if start in best:
            cost = best[start][0] + _cost(piece, doubt, height) + cuts[end].cost
            if end not in best or cost < best[end][0]:
                best[end] = cost, [*best[start][1], piece]
    return best[len(cuts) - 1][1]


def _cuts(mark: Mark, least_cost: float) -> list[_Cut]:
    """The straight cuts that cross less ink than those beside them, from left to right."""
    crossed = np.array([_ink_crossed(mark, slant) for slant in SLANTS]) / mark.pen_width
    least, spacing = ndimage.uniform_filter1d(crossed.min(axis=0), 3), max(int(CUT_SPACING * mark.box.height), 1)
    is_open = np.zeros(mark.box.width, bool)
    is_open[spacing:-spacing] = True
    cuts = []
    for position in np.argsort(least, kind="stable").tolist():
        if is_open[position]:
            cost = least_cost + COST_PER_STROKE_CUT * float(least[position])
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
    """The ink between two cuts, if there is any and it is narrow enough for a digit."""
    if right.position - left.position > WIDEST_PIECE * mark.box.height:
        return None
    ink = mark.ink * (_positions(mark, left.slant) >= left.position) * (_positions(mark, right.slant) < right.position)
    return Mark.trimmed(ink, mark.box.left, mark.box.top) if ink.max() >= SOLID else None
