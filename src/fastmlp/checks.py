"""Users' arguments, checked and put in the form that the engines rely on."""

import sys
from collections.abc import Mapping
from difflib import get_close_matches
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from fastmlp.engines.contract import Architecture, Array, Examples, Inputs
from fastmlp.engines.cpu.threads import MOST_THREADS
from fastmlp.formulas.activations import SOFTMAX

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
    return None if count is None else whole_number("threads", count, most=MOST_THREADS)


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
    return array


def inputs(X: Any, width: int) -> Inputs:
    """Rows of `width` numbers. The engines notice NaN and infinity as they read, which saves a pass here."""
    X = _sparse_rows(X) if hasattr(X, "tocsr") else numbers("X", X)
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
    # The kernels trust its indices. A fresh object has no stale note that they are sorted.
    X = csr_array((given.data, given.indices, given.indptr), given.shape)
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


def examples(architecture: Architecture, dtype: np.dtype[Any], X: Any, Y: Any, sample_weight: Any = None) -> Examples:
    X = inputs(X, architecture.sizes[0])
    Y = numbers("Y", Y)
    if Y.shape[:1] != X.shape[:1]:
        raise ValueError(f"X has {X.shape[0]} rows, but Y has shape {Y.shape}")
    weights = None if sample_weight is None else row_weights(sample_weight, len(Y))
    return Examples(X, _targets(architecture, dtype, Y), weights)


def _targets(architecture: Architecture, dtype: np.dtype[Any], Y: Array) -> Array:
    outputs, loss, last = architecture.sizes[-1], architecture.loss.name, architecture.activations[-1]
    if outputs > 1 and Y.ndim == 1 and (Y.dtype.kind != "f" or last.name in ("softmax", "sigmoid")):
        return _class_indices(Y, outputs)
    if Y.shape[1:] != (outputs,) and (Y.ndim, outputs) != (1, 1):
        raise ValueError(f"Y has shape {Y.shape}, but the network needs (rows, {outputs}) or one class index per row")
    require_finite("Y", Y, dtype)
    Y = np.ascontiguousarray(Y, dtype).reshape(-1, outputs)
    if loss == "cross_entropy" and not 0 <= Y.min() <= Y.max() <= 1:
        raise ValueError(f"cross-entropy needs targets from 0 to 1, but Y runs from {Y.min():g} to {Y.max():g}")
    if loss == "cross_entropy" and last is SOFTMAX and not np.allclose(Y.sum(axis=1), 1, atol=1e-3):
        raise ValueError("with softmax each row of Y must sum to 1; for several labels a row, use a sigmoid output")
    if loss == "poisson" and Y.min() < 0:
        raise ValueError(f"the Poisson loss needs targets of at least 0, but Y has {Y.min():g}")
    return Y


def _class_indices(Y: Array, classes: int) -> Array:
    valid = (Y >= 0) & (classes > Y)
    if Y.dtype.kind == "f":
        valid &= np.floor(Y) == Y
    if not valid.all():
        row = np.argmin(valid)
        raise ValueError(f"the label {Y[row]} in row {row} is out of range: class indices run from 0 to {classes - 1}")
    return Y.astype(np.int64, copy=False)


def row_weights(sample_weight: Any, rows: int, may_be_zero: bool = False) -> Array:
    """`may_be_zero` is for a part of the rows."""
    weights = np.ascontiguousarray(numbers("sample_weight", sample_weight), np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} rows")
    require_finite("sample_weight", weights, weights.dtype)
    if weights.min() < 0 or not (may_be_zero or weights.any()):
        raise ValueError("sample_weight must not be negative, and must not be all zero")
    return weights
