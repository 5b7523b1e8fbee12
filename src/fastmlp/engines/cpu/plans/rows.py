"""Tell a plan how to read the rows of X."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.engines.cpu.layout import DENSE_KINDS, SPARSE_KIND, MemoryPlan


def is_readable(X: Array) -> bool:
    """Whether the kernels can read these rows where they lie."""
    return X.dtype in DENSE_KINDS and X.strides[1] == X.itemsize


def private_view(array: Array) -> Array:
    """The kernels read an array's shape and strides as they go, and whoever holds the array can assign to those."""
    return np.asarray(array).view()


def attach_rows(plan: MemoryPlan, X: Inputs, dtype: np.dtype[Any]) -> Array:
    """Returns the array to pass to the kernel, which shares X's memory whenever possible."""
    if not isinstance(X, np.ndarray):
        plan.kind = SPARSE_KIND
        plan.row_starts = private_view(np.ascontiguousarray(X.indptr, np.int64))
        plan.columns = private_view(np.ascontiguousarray(X.indices, np.int64))
        return private_view(np.ascontiguousarray(X.data if plan.input_scale == 1 else X.data * plan.input_scale, dtype))
    rows = private_view(X)
    if not is_readable(rows):
        rows = np.array(rows, rows.dtype if rows.dtype in DENSE_KINDS else dtype, order="C")
    plan.kind = DENSE_KINDS.index(rows.dtype)
    return rows
