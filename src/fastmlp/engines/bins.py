"""The compiled form of `formulas.bins`."""

from collections.abc import Sequence

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.targets import host
from fastmlp.formulas.bins import SHAPE_NUMBERS


def fill_bins(z: Array, source: Array, shapes: Sequence[Array], out: Array) -> None:
    """Column j of `out` becomes bin j of the column `source[j]` of `z`. It may be a slice of a wider float32 matrix."""
    count = len(source)
    if not count or not len(z):
        return
    z = np.ascontiguousarray(z, np.float32)
    source = np.array(source, np.int64)
    table = np.array(shapes, np.float32, order="C")
    # The kernel checks nothing. Unsigned, a negative source is huge.
    is_readable = z.ndim == 2 and table.shape == (SHAPE_NUMBERS, count) and source.view(np.uint64).max() < z.shape[1]
    is_writable = out.shape == (len(z), count) and out.dtype == np.float32 and out.strides[1] == out.itemsize
    if not (is_readable and is_writable):
        raise ValueError("the bins do not fit the quantities")
    library(host(), "float32").fill_bins(z, source, table, count, out)
