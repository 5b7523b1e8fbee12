"""A glyph is one written symbol, as points along its strokes. A point is complex: across + i·down."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image
from scipy.interpolate import CubicSpline

from fastmlp.core.arrays import Array
from fastmlp.handwriting.lessons import shapes

DENSITY = 75  # points on a stroke that is as long as a digit is high
ENLARGED = 72  # the side to which MNIST's pictures are enlarged before thinning
THINNED_AT_ONCE = 32
Rng = np.random.Generator


class Glyphs:
    """Stocks of glyphs. A digit reaches from 0 down to 1, and each glyph starts at 0 across."""

    def __init__(self, rng: Rng, variants: int, pictures: Array | None = None, labels: Array | None = None) -> None:
        """`variants` are made of each way of writing. The `pictures` are MNIST's."""
        self.written = {digit: _stock(rng, ways, variants) for digit, ways in shapes.DIGITS.items()}
        self.capitals = _stock(rng, shapes.CAPITALS, variants)
        self.letters = _alphabet(rng, variants, shapes.SHORT_LETTERS, shapes.TALL_LETTERS, shapes.HANGING_LETTERS)
        every_letter = f"{shapes.SHORT_LETTERS};{shapes.TALL_LETTERS};{shapes.HANGING_LETTERS}"
        self.enlarged = _stock(rng, every_letter, variants)  # as a word without tall letters fills its line
        lookalikes = shapes.LOOKALIKE_SHORT, shapes.LOOKALIKE_TALL, shapes.LOOKALIKE_HANGING
        self.lookalikes = _alphabet(rng, variants, *lookalikes)
        self.scribbles = [_scribble(rng) for _ in range(5 * variants)]
        sideways = [turn * glyph for digit in "2345679" for glyph in self.written[digit][::8] for turn in (1j, -1j)]
        self.scribbles += [
            0.8 * _fitted(glyph) + 0.2j for glyph in sideways[:: 2 * len(sideways) // len(self.scribbles)]
        ]
        self.thinned = self.written
        self.bold = self.written
        if pictures is not None and labels is not None:
            by_digit = {digit: pictures[labels == int(digit)] for digit in shapes.DIGITS}
            self.thinned = {digit: _from_pictures(own, thin=True) for digit, own in by_digit.items()}
            self.bold = {digit: _from_pictures(own[::3], thin=False) for digit, own in by_digit.items()}

    def add_drills(self, rng: Rng, variants: int) -> None:
        for digit, ways in shapes.DRILLS.items():
            self.written[digit] += _stock(rng, ways, variants)


def any_of(rng: Rng, stock: Sequence[Array]) -> Array:
    return stock[int(rng.random() * len(stock))]


def stroke(start: complex, end: complex, bend: complex = 0) -> Array:
    count = int(DENSITY * abs(end - start)) + 2
    along = np.arange(count) / (count - 1)
    return np.asarray(start + along * (end - start) + 4 * bend * along * (1 - along))


def sign(rng: Rng, symbol: str) -> Array:
    """A point, a comma, a colon, a slash, or one of + - =."""
    between = rng.uniform
    bend = complex(*rng.normal(0, 0.025, 2))
    match symbol:
        case ".":
            return _dot(rng) + 1j * (between(0.4, 0.8) if rng.random() < 0.27 else between(0.8, 1.05))
        case ":":
            return np.append(_dot(rng) + 1j * between(0.15, 0.42), _dot(rng) + 1j * between(0.68, 0.95))
        case ",":
            top = complex(between(0, 0.3), between(0.7, 1.05))
            return stroke(top, 1j * max(top.imag + between(0.25, 0.55), 1.12), bend + between(0, 0.05))
        case "/":
            return stroke(complex(between(0.4, 0.8), between(-0.35, -0.08)), 1j * between(1.1, 1.4), bend)
    level = between(0.35, 0.7)
    bar = stroke(0, complex(between(0.35, 0.85), between(-0.12, 0.07)), bend)
    if symbol == "+":
        middle = bar[int(len(bar) * between(0.4, 0.6))]
        reach = complex(between(-0.05, 0.05), between(0.2, 0.4))
        return np.asarray(np.append(bar, stroke(middle - reach, middle + reach * between(0.8, 1.2))) + 1j * level)
    if symbol == "=":
        lower = bar * between(0.7, 1.1) + complex(between(0, 0.1), between(0.17, 0.35))
        return np.append(bar, lower) + 1j * (level - between(0.1, 0.4))
    if rng.random() < 0.3:
        return stroke(0, complex(between(0.4, 1.3), between(-0.35, 0.08)), bend) + 1j * between(0.15, 1)
    return bar + 1j * level


def _dot(rng: Rng) -> Array:
    """A touch of the pen, a tick or a tiny ring."""
    kind = rng.random()
    if kind < 0.25:
        radii = rng.uniform(0.02, 0.1) * np.linspace(rng.uniform(0.2, 1), 1, 40)
        return np.asarray(radii * np.exp(0.3j * np.arange(40) + 1j * rng.uniform(0, 7)))
    length = rng.uniform(0, 0.07) if kind < 0.7 else rng.uniform(0.07, 0.21)
    return stroke(0, length * np.exp(1j * rng.uniform(-1.4, 1.4)))


def _alphabet(rng: Rng, variants: int, short: str, tall: str, hanging: str) -> list[Array]:
    letters = [0.6 * each + 0.4j for each in _stock(rng, short, variants)]
    letters += [each + 0.4j for each in _stock(rng, hanging, variants)]
    return letters + _stock(rng, tall, variants)


def _stock(rng: Rng, ways: str, variants: int) -> list[Array]:
    return [glyph for way in ways.split(";") for glyph in _variants(rng, way, variants)]


def _variants(rng: Rng, way: str, count: int) -> list[Array]:
    """Each place is missed a little, and the pen may start late, stop early, or drag where it should lift."""
    names = sorted(set(way.replace("!", "").replace("|", "").split()))
    misses = rng.normal(size=(len(names), count, 2)) @ [1, 1j] * rng.uniform(0.01, 0.06, count)
    places = {name: _place(name) + miss for name, miss in zip(names, misses, strict=True)}
    strokes = [_through(path.split(), places) for path in way.split("|")]
    glyphs = []
    for index in range(count):
        own = [_with_other_ends(rng, each[:, index]) for each in strokes]
        if rng.random() < 0.15:
            own += [stroke(before[-1], after[0]) for before, after in pairwise(own)]
        glyphs.append(_fitted(_warped(rng, np.concatenate(own))))
    return glyphs


def _warped(rng: Rng, points: Array) -> Array:
    waves = rng.normal(0, 3.5, (2, 2)) @ [points.real, points.imag] + rng.uniform(0, 7, (2, 1))
    return np.asarray(points + rng.uniform(0, 0.07) * ([1, 1j] @ np.sin(waves)))


def _place(name: str) -> complex:
    return complex(int(name[0]), int(name[1])) / 9


def _through(path: list[str], places: dict[str, Array]) -> Array:
    """One stroke, as (points, variants)."""
    corners = [index for index, name in enumerate(path) if name.endswith("!")]
    curves = []
    for first, last in pairwise([0, *corners, len(path) - 1]):
        names = [name[:2] for name in path[first : last + 1]]
        steps = np.abs(np.diff([_place(name) for name in names])) + 0.02
        knots = np.append(0, np.cumsum(steps**0.7))
        spline = CubicSpline(knots, [places[name] for name in names], bc_type="natural")
        curves.append(spline(np.linspace(0, knots[-1], int(1.2 * DENSITY * steps.sum()) + 2)))
    return np.concatenate(curves)


def _with_other_ends(rng: Rng, points: Array) -> Array:
    for _ in range(2):
        points = points[::-1]
        chance = rng.random()
        if chance < 0.25:
            points = points[: len(points) - int(min(len(points) / 8, 14) * rng.random())]
        elif chance < 0.35:
            points = np.append(points, stroke(points[-1], points[-1] + complex(*rng.normal(0, 0.09, 2))))
    return points


def _scribble(rng: Rng) -> Array:
    """A tangle, or the zigzag that crosses something out."""
    count = rng.integers(9, 22)
    places = rng.random((count, 2)) @ [rng.uniform(0.6, 1.5), 1j]
    if rng.random() < 0.5:
        places = np.arange(count) * rng.uniform(0.04, 0.14) + 1j * (np.arange(count) % 2) + places / 3
    spline = CubicSpline(np.arange(count), places, bc_type="natural")
    return _fitted(spline(np.linspace(0, count - 1, DENSITY * count)))


def _fitted(points: Array) -> Array:
    corner = complex(points.real.min(), points.imag.min())
    return np.asarray((points - corner) / (points.imag.max() - corner.imag), np.complex64)


def _from_pictures(pictures: Array, thin: bool) -> list[Array]:
    glyphs = []
    for start in range(0, len(pictures), THINNED_AT_ONCE):
        some = pictures[start : start + THINNED_AT_ONCE]
        column = Image.fromarray(some.reshape(-1, some.shape[-1]))
        is_ink = np.asarray(column.resize((ENLARGED, ENLARGED * len(some)), Image.Resampling.BICUBIC)) > 140
        for mask in (_thinned(is_ink) if thin else is_ink).reshape(-1, ENLARGED, ENLARGED):
            down, across = np.divmod(np.flatnonzero(mask), ENLARGED)
            if len(down) and down[-1] - down[0] > ENLARGED / 2:
                glyphs.append(_fitted(across + 1j * down))
    return glyphs


def _thinned(is_ink: Array) -> Array:
    """The middle lines of the strokes, by Guo and Hall's algorithm (1989)."""
    width = is_ink.shape[1]
    framed = np.pad(is_ink.ravel(), width + 1)
    inner = framed[width + 1 : -width - 1]
    offsets = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1]) + width + 1
    ring = [framed[offset : offset + len(inner)] for offset in offsets]
    for _ in range(14):
        turns = [(ring[k], ring[k + 1], ring[(k + 2) % 8]) for k in range(0, 8, 2)]
        crossings = sum((~side & (corner | after)).view(np.uint8) for side, corner, after in turns)
        leading = sum((side | corner).view(np.uint8) for side, corner, _ in turns)
        trailing = sum((corner | after).view(np.uint8) for _, corner, after in turns)
        neighbours = np.minimum(leading, trailing)
        is_sheltered = (ring[1] | ring[2] | ~ring[7]) & ring[0]
        inner &= (crossings != 1) | (neighbours < 2) | (neighbours > 3) | is_sheltered
        ring = ring[4:] + ring[:4]
    return inner.reshape(is_ink.shape)
