"""The `xp` of the array engine: a formula's namespace, and the few calls more that backpropagation needs.

This one is NumPy's. `gpu/backend.py` has the same calls on PyTorch.
"""

from typing import Any

import numpy as np

from fastmlp.engines.contract import NotFiniteError
from fastmlp.formulas.bfloat16 import nearest_bfloat16
from fastmlp.formulas.namespace import Numbers, NumPy


class Backend(NumPy):
    """For a network of type `real`. With `bfloat16`, products round their operands."""

    def __init__(self, real: Any, bfloat16: bool = False) -> None:
        self.real = real
        self.bfloat16 = bfloat16

    def reals(self, x: Numbers) -> Numbers:
        """An array, a sparse matrix or a number, in the network's type."""
        return x.astype(self.real, copy=False) if hasattr(x, "astype") else np.asarray(x, self.real)

    def zeros(self, shape: tuple[int, ...]) -> Numbers:
        return np.zeros(shape, self.real)

    def arange(self, count: int) -> Numbers:
        return np.arange(count, dtype=np.int64)

    def one_hot(self, labels: Numbers, classes: int) -> Numbers:
        return self.reals(labels[..., None] == self.arange(classes))

    def pick(self, rows: Numbers, places: Numbers) -> Numbers:
        """From each row, the values at its own `places`, which are whole numbers of any type."""
        return np.take_along_axis(rows, places.astype(np.int64), axis=-1)

    def require_finite(self, x: Numbers) -> None:
        if isinstance(x, np.ndarray) and not np.isfinite(x).all():
            raise NotFiniteError

    def times(self, left: Numbers, right: Numbers) -> Numbers:
        if self.bfloat16 and isinstance(left, np.ndarray):  # sparse rows stay float32
            left, right = (nearest_bfloat16(each.view(np.int32)).view(np.float32) for each in (left, right))
        return np.asarray(left @ right)

    def times_plus(self, left: Numbers, right: Numbers, row: Numbers) -> Numbers:
        return self.times(left, right) + row

    def times_into(self, out: Numbers, left: Numbers, right: Numbers) -> None:
        out[:] = self.times(left, right)

    def row_of_ones(self, count: int) -> Numbers:
        return np.ones((1, count), self.real)
