"""Put digits into lines, which may slope and waver."""

import numpy as np
from scipy.spatial import KDTree

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Mark, usual_height

ANGLES = np.arange(-25, 25.1, 0.5)
NEIGHBOURS = 12
# Distances are in digit heights.
WAVER = 0.2
NEIGHBOURHOOD = 6
OFF_LINE = 0.65
LEVEL_PREFERENCE = 0.8  # pairs of digits that a slope must align, beyond those that are aligned without it
RECENT = 3  # the last digits of a line, which say where it is heading


def writing_angle(marks: list[Mark]) -> float:
    """The degrees by which the lines fall to the right: the direction in which most neighbours line up."""
    if len(marks) < 2:
        return 0
    centres = np.array([mark.box.centre for mark in marks]) / usual_height(marks)
    distances, nearest = KDTree(centres).query(centres, range(2, min(NEIGHBOURS, len(marks)) + 1))
    steps, weights = centres[nearest] - centres[:, None], np.exp(-distances / NEIGHBOURHOOD)
    aligned = np.array([(weights * np.exp(-((_turned(steps, a)[1] / WAVER) ** 2) / 2)).sum() for a in ANGLES])
    return float(ANGLES[aligned.argmax()]) if aligned.max() > aligned[len(ANGLES) // 2] + LEVEL_PREFERENCE else 0


def arrange(marks: list[Mark], angle: float) -> list[list[Mark]]:
    """Lines from top to bottom, each from left to right."""
    along, down = _turned(np.array([mark.box.centre for mark in marks]), angle)
    heights = np.array([mark.box.height for mark in marks])
    lines: list[list[int]] = []
    for index in np.argsort(along).tolist():
        ends = [line[-RECENT:] for line in lines]
        offsets = [abs(down[index] - down[end].mean()) / max(heights[index], heights[end].mean()) for end in ends]
        if offsets and min(offsets) < OFF_LINE:
            lines[np.argmin(offsets)].append(index)
        else:
            lines.append([index])
    return [[marks[index] for index in line] for line in sorted(lines, key=lambda line: down[line].mean())]


def _turned(points: Array, angle: float) -> tuple[Array, Array]:
    """Coordinates along the lines and across them."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return points[..., 0] * cos + points[..., 1] * sin, points[..., 1] * cos - points[..., 0] * sin
