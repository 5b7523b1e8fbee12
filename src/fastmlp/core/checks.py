"""Users' arguments, checked and put in the form that the engines rely on."""

import sys
from collections.abc import Mapping
from difflib import get_close_matches
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.threads import MAX_THREADS

Choice = TypeVar("Choice")
SEARCHED_AT_ONCE = 2**20


def choose(what: str, name: object, choices: Mapping[str, Choice]) -> Choice:
    """Look a name up, whatever its letter case and whether it has hyphens or underscores."""
    key = str(name).strip().lower().replace("-", "_")
    if key in choices:
        return choices[key]
    near = get_close_matches(key, list(choices), n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise ValueError(f"unknown {what} {name!r}.{hint} Choose from: {', '.join(choices)}")


def whole_number(what: str, value: object, least: int = 1, most: int = sys.maxsize) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{what} must be a whole number of at least {least}, not {value!r}")
    if int(value) > most:
        raise ValueError(f"{what} can be at most {most:,}, not {int(value):,}")
    return int(value)


def threads(count: object) -> int | None:
    return None if count is None else whole_number("threads", count, most=MAX_THREADS)


def numbers(what: str, values: Any) -> Array:
    if np.ma.is_masked(values):
        raise ValueError(f"{what} has masked entries; fill them in first")
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a rectangular array of numbers ({error})") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{what} must hold real numbers, not {array.dtype}")
    return array.view()  # ours alone, so that nobody can reshape it while a kernel reads it


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")  # asking SciPy would import it


def inputs(X: Any, width: int) -> Inputs:
    """Rows of `width` numbers. The engines notice NaN and infinity as they read, which saves a pass here."""
    X = _sparse_rows(X) if is_sparse(X) else numbers("X", X)
    if X.ndim == 1 and width == 1:
        X = X[:, None]
    if X.ndim != 2 or X.shape[1] != width:
        raise ValueError(f"X has shape {X.shape}, but the network takes (rows, {width})")
    if X.shape[0] == 0:
        raise ValueError("X has no rows")
    return X


def _sparse_rows(X: Any) -> Inputs:
    from scipy.sparse import csr_array

    given = (X.reshape(-1, 1) if X.ndim == 1 else X).tocsr()
    # The kernels trust its indices, so they get copies that nobody can change once they are checked.
    X = csr_array((given.data.view(), given.indices.copy(), given.indptr.copy()), given.shape)
    X.check_format(full_check=True)
    if np.any(np.diff(X.indptr) < 0):
        raise ValueError("the sparse matrix X is damaged: its row pointers go backwards")
    if not np.isfinite(numbers("X", X.data)).all():
        row = np.searchsorted(X.indptr, np.argmin(np.isfinite(X.data)), side="right") - 1
        raise ValueError(f"X has NaN or infinity in row {row}")
    return X if X.has_sorted_indices else X.sorted_indices()


def require_finite(what: str, values: Array, dtype: np.dtype[Any], scale: float = 1.0) -> None:
    """Name the first number that is NaN or infinite, or becomes so in `dtype`."""
    rows = max(1, SEARCHED_AT_ONCE // values[0].size)
    for start in range(0, len(values), rows):
        part = values[start : start + rows]
        with np.errstate(over="ignore"):
            finite = np.isfinite(part.astype(dtype, copy=False) * scale)
        if not finite.all():
            row, *column = np.unravel_index(np.argmin(finite), finite.shape)
            value = part[(row, *column)]
            cause = (
                "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}, too large for {dtype},"
            )
            place = f"row {start + row}" + "".join(f", column {index}" for index in column)
            raise ValueError(f"{what} has {cause} in {place}")


def row_weights(sample_weight: Any, rows: int, may_be_zero: bool = False) -> Array:
    """`may_be_zero` is for a part of the rows."""
    weights = np.ascontiguousarray(numbers("sample_weight", sample_weight), np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} rows")
    require_finite("sample_weight", weights, weights.dtype)
    if weights.min() < 0 or not (may_be_zero or weights.any()):
        raise ValueError("sample_weight must not be negative, and must not be all zero")
    return weights
