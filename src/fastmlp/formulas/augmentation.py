"""Changes that suit photos, as they blur nothing: mirroring, whole-pixel shifts, and cutting out a square."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fastmlp.core import checks
from fastmlp.formulas.distortion import NUMBERS_DRAWN, Geometry, Pixel
from fastmlp.formulas.draws import DRAW_BITS
from fastmlp.formulas.namespace import Namespace, Numbers

MAX_PIXELS = 2**16
DRAWS = range(NUMBERS_DRAWN + 2, NUMBERS_DRAWN + 7)  # each picture's, after those of its distortion


@dataclass(frozen=True)
class Augmentation:
    """Random changes that `train` makes to each picture, each time that it is used.

    Parameters
    ----------
    mirror : whether half of the pictures are flipped from left to right.
    shift : the most whole pixels that a picture moves each way. It repeats its edge where it leaves a gap.
    cutout : the side of a square that is set to zero.

    Examples
    --------
    >>> Augmentation(mirror=True, shift=2)
    Augmentation(mirror=True, shift=2, cutout=0)
    """

    mirror: bool = False
    shift: int = 0
    cutout: int = 0

    def __post_init__(self) -> None:
        if self.mirror not in (True, False):
            raise ValueError(f"mirror must be True or False, not {self.mirror!r}")
        checks.whole_number("shift", self.shift, least=0, most=MAX_PIXELS)
        checks.whole_number("cutout", self.cutout, least=0, most=MAX_PIXELS)

    def __bool__(self) -> bool:
        return bool(self.mirror or self.shift or self.cutout)


def augmented(
    xp: Namespace,
    read: Callable[[Numbers], Numbers],
    size: Geometry,
    pixel: Pixel,
    drawn: Sequence[Numbers],
    amounts: Sequence[Numbers],
) -> Numbers:
    """The value at `pixel`, as in `distorted`. `amounts` are the fields of an `Augmentation`, as numbers."""
    mirror, shift, cutout = amounts
    flip, move_x, move_y, hole_x, hole_y = (each * 2.0**-DRAW_BITS for each in drawn)
    direction = xp.where(flip < 0.5 * mirror, -1.0, 1.0)
    column = _shifted(xp, direction * pixel.x, size.width, shift, move_x)
    row = _shifted(xp, pixel.y, size.height, shift, move_y)
    value = read((row * size.width + column) * size.channels + pixel.channel)
    in_hole = _covered(xp, pixel.x, size.width, cutout, hole_x) & _covered(xp, pixel.y, size.height, cutout, hole_y)
    return xp.where(in_hole, 0.0, value)


def _shifted(xp: Namespace, from_centre: Numbers, length: Numbers, most: Numbers, share: Numbers) -> Numbers:
    place = from_centre + 0.5 * (length - 1) + xp.floor(share * (2 * most + 1)) - most
    return xp.floor(xp.minimum(xp.maximum(place, 0), length - 1))


def _covered(xp: Namespace, from_centre: Numbers, length: Numbers, side: Numbers, share: Numbers) -> Numbers:
    """The square's centre is any pixel, so it may hang over the edge."""
    within = from_centre + 0.5 * (length - 1) - xp.floor(share * length) + xp.floor(0.5 * side)
    return (within >= 0) & (within < side)
