"""Offsets into one array, and the strides that suit the cache."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.layout import WORD


def ceil_divide(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, unit: int) -> int:
    return ceil_divide(count, unit) * unit


def spread_stride(width: int, itemsize: int) -> int:
    """A row stride of an odd number of cache lines, so that rows spread over all cache sets."""
    line = CACHE_LINE // itemsize
    return (ceil_divide(width, line) | 1) * line


class Arena:
    """Hands out offsets into one array that is allocated at the end."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.size = 0

    def take(self, count: int) -> int:
        start = self.size
        # The search for zeros reads up to a word of elements past the end of a row.
        self.size += round_up(count + WORD, CACHE_LINE // self.dtype.itemsize)
        return start
