"""Compose labelled lines, as the reader will see them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.lessons import paper
from fastmlp.handwriting.lessons.glyphs import Glyphs, Rng, any_of, stroke
from fastmlp.handwriting.lessons.paper import WIDTH
from fastmlp.handwriting.lessons.writer import Scribe, Written
from fastmlp.handwriting.strips import HEIGHT, STRIDE, SYMBOLS

FINENESS = 2  # strokes are drawn this many times as large
LINES_PER_PAPER = 60
CUT_OUT = 0.14  # the share of lines that are cut into single digits


class ComposedLines(NamedTuple):
    strips: Array  # bytes, as (lines, HEIGHT, WIDTH)
    columns: Array  # the class that is centred in each of the network's columns, or 0

    @property
    def labels(self) -> Array:
        """As the CTC loss takes them."""
        order = np.argsort(self.columns == 0, axis=1, kind="stable")
        longest = np.count_nonzero(self.columns, axis=1).max(initial=1)
        return np.take_along_axis(self.columns, order[:, :longest], axis=1)


def compose(rng: Rng, glyphs: Glyphs, count: int) -> ComposedLines:
    composer = _Composer(rng, glyphs, count // LINES_PER_PAPER + 1)
    lines = ComposedLines(np.empty((count, HEIGHT, WIDTH), np.uint8), np.zeros((count, WIDTH // STRIDE), np.uint8))
    for strip, columns in zip(*lines, strict=True):
        shade, centres = composer.single_digits() if rng.random() < CUT_OUT else composer.line()
        strip[:] = 255 * shade.clip(0, 1)
        column = -1
        for symbol, centre in centres:
            label = SYMBOLS.index(symbol) + 1
            earliest = column + 1 + (column >= 0 and columns[column] == label)  # a repeat needs a blank before it
            column = min(max(int(centre / STRIDE), earliest), len(columns) - 1)
            columns[column] = label
    return lines


class _Composer:
    def __init__(self, rng: Rng, glyphs: Glyphs, papers: int) -> None:
        self.rng = rng
        self.glyphs = glyphs
        self.plain = [paper.plain(rng) for _ in range(papers // 4 + 1)]
        self.patterned = [paper.patterned(rng) for _ in range(papers)]
        self.stained = [paper.stained(rng) for _ in range(papers // 2 + 1)]
        self.pressures = [paper.clouds(rng, rng.uniform(2.5, 12)) for _ in range(papers // 4 + 1)]

    def line(self) -> tuple[Array, list[tuple[str, float]]]:
        """The shades, and each symbol with the pixel column of its centre."""
        rng = self.rng
        size = rng.uniform(14.5, 27)
        top = (HEIGHT - size) / 2 + rng.normal(0, 0.6 + (HEIGHT - size) / 9)
        writer = Scribe(rng, self.glyphs, is_bold=rng.random() < 0.08)
        start = rng.uniform(2, 16)
        written, extras = writer.line(start / size, (WIDTH - 4) / size)
        if rng.random() < 0.12:
            extras += self._neighbouring_line(writer, WIDTH / size)
        ink = self._ink([each.points for each in written] + extras, size, top, writer.is_bold)
        kind = rng.random()
        under = any_of(rng, self.patterned if kind < 0.45 else self.stained if kind < 0.57 else self.plain)
        under = under * rng.uniform(0.4, 1.35) * (kind < 0.9)
        is_cropped = rng.random() < 0.55
        if rng.random() < 0.33:
            has_walls = not is_cropped and rng.random() < 0.6  # a wall that is cropped to the writing is a 1
            gaps = _gaps(written, size, writer.slant) if has_walls else None
            under = np.maximum(under, paper.printed_lines(rng, top, top + size, gaps))
        if rng.random() < 0.1:
            under = np.maximum(under, paper.specks(rng))
        shade = self._together(ink, under)
        if is_cropped:
            shade[: max(round(top - rng.uniform(-0.5, 6)), 0)] = 0
            shade[round(top + size + rng.uniform(-0.5, 6)) :] = 0
            shade[:, : max(int(start - rng.uniform(0, 10)), 0)] = 0
            shade[:, int((written[-1].right * size if written else 0) + rng.uniform(2, 20)) :] = 0
        return shade, [(each.symbol, size * (each.left + each.right) / 2) for each in written]

    def single_digits(self) -> tuple[Array, list[tuple[str, float]]]:
        """Digits that were cut out one by one: clean, or from old paper and with bits of their neighbours."""
        rng = self.rng
        size = rng.uniform(16, 26)
        top = (HEIGHT - size) / 2 + rng.normal(0, 1)
        is_clean = rng.random() < 0.4
        writer = Scribe(rng, self.glyphs, is_bold=rng.random() < (0.65 if is_clean else 0.15))
        writer.spacing = rng.uniform(0.5, 1) if is_clean else rng.uniform(-0.03, 0.25)
        writer.joins &= not is_clean
        written, extras = writer.line(0.2, (WIDTH - 4) / size, "d" * 30)
        if not is_clean and rng.random() < 0.3:
            extras += self._neighbouring_line(writer, WIDTH / size)
        ink = self._ink([each.points for each in written] + extras, size, top, writer.is_bold, broad=1.35)
        kept = written if is_clean else written[1::3]
        centres = [(each.symbol, size * (each.left + each.right) / 2) for each in kept]
        if is_clean:
            return self._together(ink, 0 * ink), centres
        under = any_of(rng, self.stained)
        if rng.random() < 0.25:
            under = np.maximum(under, paper.printed_lines(rng, top, top + size, None))
        is_shown = np.zeros((HEIGHT, WIDTH), bool)
        for before, each, after in zip(written[::3], kept, [*written[2::3], None], strict=False):
            left, right, above, below = size * rng.uniform(-0.02, 0.3, 4)
            # Less than half of a neighbour shows, or it would be a digit to read.
            left = min(left, size * (each.left - (before.left + before.right) / 2) - 2)
            right = min(right, size * ((after.left + after.right) / 2 - each.right) - 3) if after else right
            across = each.points.real * size
            down = each.points.imag * size + top
            rows = slice(max(int(down.min() - above), 0), int(down.max() + below) + 2)
            is_shown[rows, max(int(across.min() - left), 0) : int(across.max() + right) + 2] = True
        return self._together(ink, under) * is_shown, centres

    def _neighbouring_line(self, writer: Scribe, width: float) -> list[Array]:
        """The tails of the line above, the heads of the line below, or a flourish under the writing."""
        rng = self.rng
        if rng.random() < 0.2:
            return [stroke(complex(rng.uniform(0, 3), 1.2), complex(rng.uniform(3, width), rng.uniform(1.1, 1.3)))]
        shift = 1j * rng.uniform(1.1, 1.45) * rng.choice([-1, 1])
        return [each.points + shift for each in writer.line(rng.uniform(0, 2), width)[0]]

    def _ink(self, strokes: list[Array], size: float, top: float, is_bold: bool, broad: float = 1) -> Array:
        rng = self.rng
        points = np.concatenate([np.zeros(0), *strokes]) * size
        drift = rng.normal(0, 0.012) * (points.real - WIDTH / 2)
        rows = (FINENESS * (points.imag + top + drift) + 1).astype(int).clip(0, FINENESS * HEIGHT + 1)
        columns = (FINENESS * points.real + 1).astype(int).clip(0, FINENESS * WIDTH + 1)
        framed = np.zeros((FINENESS * HEIGHT + 2, FINENESS * WIDTH + 2), np.float32)
        framed[rows, columns] = 1
        radius = rng.uniform(0.6, 1.2) if is_bold else broad * size / 20 * float(np.exp(rng.uniform(-0.6, 0.6)))
        nib = float(np.exp(rng.normal(0, 0.17 * broad**2)))
        spread = ndimage.gaussian_filter(
            framed[1:-1, 1:-1], (radius / nib, radius * nib), mode="constant", truncate=2.5
        )
        if is_bold:
            fine = (rng.uniform(1.1, 2.2) * spread).clip(0, 1)
        else:
            flow = rng.uniform(2.3, 6)
            fine = (flow * radius * spread - rng.uniform(0, 0.07) * flow).clip(0, 1)
        ink = (fine[::2, ::2] + fine[1::2, ::2] + fine[::2, 1::2] + fine[1::2, 1::2]) / 4
        if rng.random() < 0.25:
            ink = ndimage.gaussian_filter(ink, rng.uniform(0.4, 0.8), truncate=2.5)
        ink *= (1 + rng.uniform(0, 0.3) * any_of(rng, self.pressures)).clip(0.15, 1.15)
        return np.asarray(ink / max(ink.max(), 0.1))

    def _together(self, ink: Array, under: Array) -> Array:
        return np.asarray((ink + under * (1 - ink)) * self.rng.uniform(0.85, 1.45))


def _gaps(written: list[Written], size: float, slant: float) -> list[float]:
    """The pixel columns at which an upright wall would fit between two symbols."""
    ends = [0, *(each.right for each in written)]
    starts = [*(each.left for each in written), WIDTH / size]
    room = 0.2 + abs(slant) / 2
    return [size * (end + start) / 2 for end, start in zip(ends, starts, strict=True) if start - end > room]
