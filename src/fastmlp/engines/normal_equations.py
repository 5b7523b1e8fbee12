"""Products with a sparse design matrix D, for `RIGHT_HAND_SIDES` systems of least squares at once."""

from collections.abc import Iterable

import numpy as np

from fastmlp.core.arrays import Array, Inputs, padded_zeros
from fastmlp.engines.cpu.layout import RIGHT_HAND_SIDES
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.targets import host

__all__ = ["RIGHT_HAND_SIDES", "SparseDesign", "side_by_side"]


class SparseDesign:
    """It stays in its CSR `blocks` of rows, as joining them would double the memory."""

    def __init__(self, blocks: Iterable[Inputs]) -> None:
        self.blocks = list(map(_for_the_kernel, blocks))
        self.rows = sum(block.shape[0] for block in self.blocks)
        (self.width,) = {block.shape[1] for block in self.blocks}

    def __matmul__(self, x: Array) -> Array:
        return np.vstack([block @ x for block in self.blocks])

    def normal_product(self, x: Array, weights: Array, offsets: Array, power: int = 1) -> Array:
        """Dᵀ (weights ⊙ D x + offsets), with the entries of D raised to `power`."""
        x, weights, offsets = (np.ascontiguousarray(each, np.float32) for each in (x, weights, offsets))
        out = side_by_side(self.width)
        if x.shape != out.shape or not weights.shape == offsets.shape == (self.rows, RIGHT_HAND_SIDES):
            raise ValueError("the operands do not fit the design")
        kernel = library(host(), "float32").add_normal_product
        first = 0
        for block in self.blocks:
            rows = slice(first, first + block.shape[0])
            entries = block.data if power == 1 else block.data**power
            kernel(block.indptr.astype(np.int64), block.indices, entries, x, weights[rows], offsets[rows], out)
            first = rows.stop
        return out


def _for_the_kernel(block: Inputs) -> Inputs:
    block = block.astype(np.float32, copy=False)
    block.check_format()  # the kernel checks nothing
    block.indices = block.indices.astype(np.int32, copy=False)
    block.indptr = block.indptr.astype(np.int32, copy=False)
    return block


def side_by_side(rows: int) -> Array:
    """Zeros with a column for each system, and a cache line for each row."""
    return padded_zeros(rows * RIGHT_HAND_SIDES, np.float32).reshape(rows, RIGHT_HAND_SIDES)
