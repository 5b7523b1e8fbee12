"""What lies under the writing, in shades from 0 for bare paper to 1 for the pen's ink."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.lessons.glyphs import Rng
from fastmlp.handwriting.marks import resized
from fastmlp.handwriting.strips import HEIGHT

WIDTH = 160
DOWN, ACROSS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
FINE_DOWN, FINE_ACROSS = np.mgrid[: 2 * HEIGHT, : 2 * WIDTH].astype(np.float32) / 2


def clouds(rng: Rng, size: float) -> Array:
    """Noise of about unit strength, in patches of about this many pixels."""
    coarse = rng.standard_normal((int(HEIGHT / size) + 2, int(WIDTH / size) + 2), np.float32)
    return resized(coarse, (HEIGHT, WIDTH))


def patterned(rng: Rng) -> Array:
    """The fine waves, nets and dots of a cheque."""
    shade = np.zeros_like(FINE_DOWN)
    between = rng.uniform
    for _ in range(rng.integers(1, 4)):
        angle = between(0, np.pi) if rng.random() < 0.6 else rng.normal(np.pi / 2, 0.15)
        along = FINE_ACROSS * float(np.sin(angle)) - FINE_DOWN * float(np.cos(angle))
        phase = FINE_ACROSS * float(np.cos(angle)) + FINE_DOWN * float(np.sin(angle))
        phase += between(0, 1) * np.sin(along * between(0.1, 0.7)) + between(0, 14) * np.sin(along / 30 + between(0, 7))
        period = between(1.8, 4.5) if rng.random() < 0.6 else between(4.5, 11)
        ridges = np.exp(period**2 * between(0.05, 0.25) * (np.cos(phase * (2 * np.pi / period)) - 1))
        if rng.random() < 0.25:
            ridges *= 1 + np.sin(along * between(1, 3))
        shade += between(0.05, 0.33) * ridges
    shade = resized(shade, (HEIGHT, WIDTH)) * (1 + 0.25 * clouds(rng, 20))
    return np.asarray(shade - np.median(shade) + between(0, 0.05) * clouds(rng, 1))


def stained(rng: Rng) -> Array:
    shade = sum(rng.uniform(0, 0.09) * clouds(rng, size) for size in (1.3, 4, 12))
    blots = (clouds(rng, rng.uniform(3, 14)) - rng.uniform(0.6, 1.6)).clip(0, 0.4)
    return np.asarray(shade + rng.uniform(0, 1) * blots)


def plain(rng: Rng) -> Array:
    return rng.uniform(0, 0.05) * clouds(rng, 1.2) + rng.uniform(0, 0.04) * clouds(rng, 25)


def specks(rng: Rng) -> Array:
    """Dust, which is finer and fainter than a point."""
    return np.asarray((clouds(rng, 1) - rng.uniform(1.7, 2.2)).clip(0, 0.45))


def printed_lines(rng: Rng, top: float, bottom: float, gaps: list[float] | None) -> Array:
    """Rules for writing between these rows, or also squares and boxes, if the columns of its `gaps` are given."""
    between = rng.uniform
    tilt = rng.normal(0, 0.012)
    down = DOWN - tilt * (ACROSS - WIDTH / 2)
    across = ACROSS + rng.normal(0, 0.04) * (DOWN - HEIGHT / 2)
    depth = between(0.15, 1)
    above = top - between(0.5, 7)
    below = bottom + between(-3, 6)
    kind = rng.random()
    if gaps is None:
        distance = np.abs(down - below)
        if kind < 0.35:
            distance = np.minimum(distance, np.abs(down - above))
        elif kind < 0.47:
            distance = distance + 3 * (np.sin(across * between(0.7, 2)) > 0)
    elif kind < 0.4:
        side = between(11, 34)
        distance = np.minimum(*(np.abs((each + between(0, side)) % side - side / 2) for each in (down, across)))
        depth *= 0.55
    else:
        walls = np.full_like(across, HEIGHT)
        for gap in gaps:
            walls = np.minimum(walls, np.abs(across - gap))
        above -= 2
        below = max(below, bottom + 2.5)
        if kind < 0.7:
            walls += np.maximum(above - down, down - below).clip(0)
        else:
            above -= between(0, 9)
            below += between(0, 7)
        distance = np.minimum(walls, np.minimum(np.abs(down - above), np.abs(down - below)))
    return np.asarray(depth * np.exp(-(np.minimum(distance / between(0.45, 1.1), 4) ** 2)))
