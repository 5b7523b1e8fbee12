"""Array types, and memory that the kernels can read whole vectors from."""

import weakref
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = Any  # a 2-D array, or a SciPy CSR matrix with sorted indices
Shape: TypeAlias = tuple[int, ...]
CACHE_LINE = 64


def padded_zeros(count: int, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line and have a spare one after them, so whole vectors can be read."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype)


def pin(X: Inputs) -> object:
    """While the result lives, NumPy refuses to resize the memory under X, even with `refcheck=False`."""
    values = X if isinstance(X, np.ndarray) else X.data
    return weakref.ref(values.base if isinstance(values.base, np.ndarray) else values)


def pins(*things: Any) -> list[object]:
    """`pin` for each of them that is an array or a sparse matrix."""
    return [pin(each) for each in things if isinstance(each, np.ndarray) or hasattr(each, "indptr")]
