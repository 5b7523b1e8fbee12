"""A piecewise-linear input, which lets a plain network bend where trees would split (Gorishniy et al., 2022)."""

from collections.abc import Sequence

from fastmlp.formulas.namespace import Namespace, Numbers

SHAPE_NUMBERS = 6


def binned(xp: Namespace, z: Numbers, shape: Sequence[Numbers]) -> Numbers:
    """clip(min((z − start)·rise, (end − z)·fall), 0, 1)·gain − centre."""
    start, rise, end, fall, gain, centre = shape
    height = xp.minimum((z - start) * rise, (end - z) * fall)
    return xp.minimum(xp.maximum(height, 0), 1) * gain - centre
