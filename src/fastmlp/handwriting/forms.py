"""Drop the boxes that a form prints around its digits."""

import numpy as np
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import SOLID, Mark, usual_height

FILLS = 0.3  # of a box's height: what is smaller may be a speck in a 0
THIN = 12  # height over pen width, which a box's line exceeds
STRAIGHT = 1.4  # length over height
MIN_WALLS = 3
BETWEEN_WALLS = 0.9  # of their height


def drop_boxes(marks: list[Mark], is_rule: Array) -> list[Mark]:
    """`is_rule` is where rules were erased, which leaves only the walls of a row of boxes."""
    thin = [mark for mark in marks if mark.box.height > THIN * mark.pen_width]
    boxes = np.array([mark.box for mark in marks])
    printed = {mark for mark in thin if _encloses_writing(mark, marks, boxes)}
    walls = {mark for mark in thin if _joins_rules(mark, is_rule)}
    others = [mark for mark in marks if mark not in walls]
    # Ones may reach from rule to rule too, but then so do the other digits.
    if len(walls) >= MIN_WALLS and (not others or usual_height(others) < BETWEEN_WALLS * usual_height([*walls])):
        printed |= walls
    return [mark for mark in marks if mark not in printed]


def _encloses_writing(mark: Mark, marks: list[Mark], boxes: Array) -> bool:
    is_within = (boxes[:, :2] > mark.box[:2]).all(axis=1) & (boxes[:, 2:] < mark.box[2:]).all(axis=1)
    inner = [marks[index] for index in np.flatnonzero(is_within)]
    inner = [each for each in inner if each.box.height > FILLS * mark.box.height and not each.is_dot]
    if not inner:
        return False
    outside = ~ndimage.binary_fill_holes(mark.ink >= SOLID)
    return any(each.placed_in(mark.box)[outside].max(initial=0) < SOLID for each in inner)


def _joins_rules(mark: Mark, is_rule: Array) -> bool:
    left, top, right, bottom = mark.box
    reach = int(2 * mark.pen_width) + 3
    strip = is_rule[:, max(left - reach, 0) : right + reach]
    ends = (strip[max(row - reach, 0) : row + reach] for row in (top, bottom))
    return mark.length < STRAIGHT * mark.box.height and all(end.any() for end in ends)
