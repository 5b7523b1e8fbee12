"""Random draws inside a step: a hash of seed, step, layer, row and unit, so that no order of work changes them."""

from fastmlp.formulas.namespace import Namespace, Numbers

DRAW_BITS = 24
WORD = 2**32 - 1  # cuts a wider integer down to a word: PyTorch has no arithmetic on unsigned ones


def scramble(x: Numbers) -> Numbers:
    """A bijection on 32-bit words in which each input bit flips about half of the output bits."""
    x = x & WORD
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & WORD
    x = ((x ^ (x >> 15)) * 0x735A2D97) & WORD
    return x ^ (x >> 15)


def row_key(seed: Numbers, step: Numbers, layer: Numbers, row: Numbers) -> Numbers:
    """All four are 32-bit words; `row` is the place in the batch."""
    return scramble(scramble(scramble(scramble(seed) + step) + layer) + row)


def draw(key: Numbers, unit: Numbers) -> Numbers:
    """A whole number of `DRAW_BITS` bits."""
    return scramble(key + unit * 0x0C6EF373) >> (32 - DRAW_BITS)


def threshold(rate: float) -> int:
    return round(rate * (1 << DRAW_BITS))


def dropout_factor(xp: Namespace, key: Numbers, unit: Numbers, drop_below: Numbers, boost: Numbers) -> Numbers:
    """0 for a dropped unit, and `boost` = 1 / (1 - rate) for a kept one."""
    return xp.where(draw(key, unit) < drop_below, 0.0, boost)
