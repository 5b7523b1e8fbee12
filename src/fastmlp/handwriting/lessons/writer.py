"""An imaginary writer, who sets glyphs in a line. Lengths are in digit heights."""

from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.handwriting.lessons.glyphs import Glyphs, Rng, any_of, sign, stroke

# In a pattern, d is a digit, r a small raised one, A a capital, a a small letter,
# E an enlarged one, o one that looks like a digit, and ~ a scribble.
LETTERS = "AaEo~"
ENDINGS = (".", ".", "-", ".-", "=", ".=", ",", ",-")


class Written(NamedTuple):
    symbol: str
    points: Array
    left: float
    right: float


def any_pattern(rng: Rng) -> str:
    """One number, date, time or word."""

    def digits(most: int) -> str:
        return "d" * int(1 + most * rng.random())

    kind = rng.random()
    if kind < 0.05:
        return str(rng.choice(["A", "a", "a", "o"])) + "".join(rng.choice(["a", "a", "o"], rng.integers(1, 5))) + "a"
    if kind < 0.12:
        return str(rng.choice(["A", "A", "A", "E", "E", "a", "~", "AA", "AAA", "EE", "EEE"]))
    if kind < 0.16:
        letters = str(rng.choice(["A", "A", "AA", "a", "a", "~", "~"]))
        return digits(3)[1:] + letters + digits(3)[1:]
    if kind < 0.25:
        return str(rng.choice(list("//::-+"))).join([digits(2), digits(2), "dd"][: rng.integers(2, 4)])
    point = "." if rng.random() < 0.72 else ","
    if kind < 0.34:
        number = digits(3) + point * (rng.random() < 0.6) + str(rng.choice(["000", "000", "d00", "00"]))
    else:
        number = digits(7) if kind < 0.6 else digits(3) + point + digits(3)
    if rng.random() < 0.03:
        return number + "r" * rng.integers(1, 3)
    extra = rng.random()
    if extra < 0.14:
        return ("-" if extra < 0.1 else "+") + number
    if extra < 0.16 and number[1:2] == ".":
        return number[1:]
    return number + str(rng.choice(ENDINGS)) if extra > 0.83 else number


class Scribe:
    def __init__(self, rng: Rng, glyphs: Glyphs, is_bold: bool) -> None:
        """A bold writer's digits are MNIST's whole strokes, and not their middle lines."""
        self.rng = rng
        self.glyphs = glyphs
        self.is_bold = is_bold
        self.breadth = float(np.exp(rng.normal(0.06, 0.16 if is_bold else 0.26)))
        self.slant = rng.normal(0, 0.15) if is_bold else rng.normal(0.13, 0.2) + 0.45 * (rng.random() < 0.16)
        self.spacing = rng.uniform(-0.08, 0.25) if rng.random() < 0.7 else rng.uniform(0.2, 0.6)
        self.unevenness = rng.uniform(0.4, 1.5)
        self.joins = rng.random() < 0.3
        self.joins_below = rng.random() < 0.25
        self.zero_size = rng.uniform(0.5, 1) if rng.random() < 0.4 else 1
        self.tail = rng.uniform(0, 0.4) if rng.random() < 0.35 else 0

    def line(self, start: float, end: float, pattern: str = "") -> tuple[list[Written], list[Array]]:
        """The symbols that fit, and the strokes that join them."""
        rng = self.rng
        written: list[Written] = []
        joins: list[Array] = []
        left = start
        previous = " "
        while True:
            for kind in pattern or any_pattern(rng):
                symbol = self._symbol(kind, previous)
                points = self._varied(self._glyph(kind, symbol), symbol)
                if kind == "r":
                    points = rng.uniform(0.45, 0.65) * points - 1j * rng.uniform(0, 0.2)
                width = float(points.real.max())
                if left + width > end:
                    return written, joins
                points += left - self.slant * (points.imag - 0.5)
                written.append(Written(symbol, points, left, left + width))
                if self._is_joined(previous, symbol):
                    joins.append(self._join(*written[-2:]))
                gap = self.spacing + 0.08 * rng.standard_normal() + 0.08 * (symbol in "1.,:")
                if symbol == "0" and self.joins:
                    gap = min(gap, rng.uniform(-0.12, 0.2))
                left += max(width + gap, 0.3 if symbol == "1" else 0.14)
                previous = symbol
            left += rng.uniform(0.4, 2)
            previous = " "

    def _symbol(self, kind: str, previous: str) -> str:
        if kind not in "dr":
            return "?" if kind in LETTERS else kind
        return "0" if previous == "0" and self.rng.random() < 0.3 else str(int(10 * self.rng.random()))

    def _glyph(self, kind: str, symbol: str) -> Array:
        rng = self.rng
        glyphs = self.glyphs
        if kind in LETTERS:
            stocks = glyphs.capitals, glyphs.letters, glyphs.enlarged, glyphs.lookalikes, glyphs.scribbles
            return any_of(rng, stocks[LETTERS.index(kind)])
        if not symbol.isdigit():
            return sign(rng, symbol)
        if self.is_bold:
            return any_of(rng, glyphs.bold[symbol])
        if rng.random() < 0.64:
            return any_of(rng, glyphs.written[symbol])
        points = any_of(rng, glyphs.thinned[symbol])
        if symbol == "7" and rng.random() < 0.5:  # MNIST's writers seldom cross a seven
            stem = points[np.abs(points.imag - rng.uniform(0.45, 0.65)).argmin()]
            reach = complex(rng.uniform(0.15, 0.35), rng.uniform(-0.08, 0.03))
            points = np.append(points, stroke(stem - reach, stem + reach * rng.uniform(0.7, 1.4)))
        return np.asarray(points + 0.12 * points.imag)  # and they lean a little already

    def _varied(self, points: Array, symbol: str) -> Array:
        """With a size, a lean and a warp of its own, and starting at 0 across."""
        rng = self.rng
        size, breadth, lean, turn, rise, waist, taper, bow = (self.unevenness * rng.standard_normal(8)).tolist()
        across = points.real
        down = points.imag
        if symbol.isdigit() or symbol == "?":
            belly = down * (1 - down)
            across = across + (across - across.mean()) * 0.22 * taper * (down - 0.5) + 0.16 * bow * belly
            down = down + 0.2 * waist * belly + 0.09 * turn * (across - 0.3)
            across = across * self.breadth * np.exp(0.11 * breadth) + 0.07 * lean * down
            scale = np.exp(0.08 * size) * (self.zero_size if symbol == "0" else 1)
            down = (down - 0.62) * scale + 0.62
            across = across * scale**0.7
            if symbol in "79" or (symbol in "345" and rng.random() < 0.4):
                down = down * (1 + 0.6 * self.tail) + 0.3 * self.tail
            elif symbol in "68":
                down = 1 - (1 - down) * (1 + 0.6 * self.tail)
        return np.asarray(across - across.min() + 1j * (down + 0.04 * rise))

    def _is_joined(self, previous: str, symbol: str) -> bool:
        if not self.joins or not (previous + symbol).replace("?", "0").isdigit():
            return False
        return self.rng.random() < (0.75 if previous + symbol in ("00", "??", "50") else 0.25)

    def _join(self, first: Written, second: Written) -> Array:
        """From where the pen leaves one symbol to where it starts the next."""
        leaves = -1 if first.symbol in "05" else self.rng.uniform(-0.3, 1.5)
        if first.symbol == second.symbol == "0" and self.joins_below:
            start, end = (each.points[each.points.imag.argmax()] for each in (first, second))
            return stroke(start, end, 0.05j * self.rng.standard_normal())
        start = first.points[(0.6 * first.points.real + leaves * first.points.imag).argmax()]
        end = second.points[(0.5 * second.points.real + second.points.imag).argmin()]
        return stroke(start, end, 0.05j * self.rng.standard_normal())
