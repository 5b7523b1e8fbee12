"""Affine and elastic distortion of a picture (Simard, Steinkraus and Platt, 2003)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastmlp.formulas.draws import DRAW_BITS
from fastmlp.formulas.namespace import Namespace, Numbers

# The most of each at strength 1: radians, shares, and a share of the picture's side.
TURN = 0.2
STRETCH = 0.13
SHEAR = 0.12
SHIFT = 0.045
NUMBERS_DRAWN = 6  # for each picture; two more draws pick its elastic fields


class Geometry(NamedTuple):
    height: Numbers
    width: Numbers
    channels: Numbers


class Pixel(NamedTuple):
    """A value of the distorted picture: its place, measured from the centre, and the elastic push on it."""

    x: Numbers
    y: Numbers
    channel: Numbers
    push_x: Numbers
    push_y: Numbers


def distorted(
    xp: Namespace,
    read: Callable[[Numbers], Numbers],
    size: Geometry,
    pixel: Pixel,
    drawn: Sequence[Numbers],
    strength: Numbers,
) -> Numbers:
    """The value at `pixel`. `read(index)` gives the undistorted picture's, and `drawn` are its random draws."""
    turn, stretch_x, stretch_y, shear, shift_x, shift_y = (
        (each * 2.0 ** (1 - DRAW_BITS) - 1) * strength for each in drawn
    )
    x = (1 + STRETCH * stretch_x) * pixel.x + (SHEAR * shear - TURN * turn) * pixel.y + strength * pixel.push_x
    y = (1 + STRETCH * stretch_y) * pixel.y + TURN * turn * pixel.x + strength * pixel.push_y
    left, right, across = _neighbours(xp, x + (size.width * (0.5 + SHIFT * shift_x) - 0.5), size.width)
    top, bottom, down = _neighbours(xp, y + (size.height * (0.5 + SHIFT * shift_y) - 0.5), size.height)

    def along(row: Numbers) -> Numbers:
        first, second = (read((row * size.width + column) * size.channels + pixel.channel) for column in (left, right))
        return first + across * (second - first)

    upper = along(top)
    return upper + down * (along(bottom) - upper)


def _neighbours(xp: Namespace, place: Numbers, length: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The whole places on either side, and how far between them. Beyond the edge the picture repeats its edge."""
    place = xp.minimum(xp.where(place > 0, place, 0.0), length - 1)  # NaN too ends inside the picture
    before = xp.floor(place)
    return before, xp.minimum(before + 1, length - 1), place - before
