"""Dask arrays and data frames as lists of row blocks, and prediction over them. Dask is imported only if one is met."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array

Answering = TypeVar("Answering", bound=Callable[..., Any])
SENT_AT_ONCE = 2**23  # values of a local array


def is_dask(X: Any) -> bool:
    """Whether it is a Dask array, data frame or series.

    Parameters
    ----------
    X : anything. Its type is asked, as a frame has an attribute for each of its columns.

    Returns
    -------
    True or False, without importing Dask.

    Examples
    --------
    >>> is_dask(np.zeros(3))
    False
    """
    return hasattr(type(X), "__dask_graph__") and hasattr(type(X), "to_delayed")


def is_dask_array(X: Any) -> bool:
    return is_dask(X) and hasattr(type(X), "chunks")


def plain_array(values: Any) -> Array:
    """A list that mixes text with NaN or numbers must not become all text."""
    array = np.asarray(values)
    return np.array(values, object) if isinstance(values, list) and array.dtype.kind == "U" else array


def row_blocks(X: Any, *beside: Any) -> list[tuple[Any, ...]]:
    """Cut rows into the blocks that tasks take.

    Parameters
    ----------
    X : a Dask collection, which keeps its own blocks, or a local array.
    beside : targets or weights, each with as many rows. Any may be local, or None.

    Returns
    -------
    For each block of X, that block and the same rows of the others. A Dask collection's are delayed values.

    Examples
    --------
    >>> row_blocks(np.arange(3), [7, 8, 9], None)
    [(array([0, 1, 2]), array([7, 8, 9]), None)]
    """
    blocks = _blocks(X)
    return list(zip(blocks, *(_aligned(each, X, blocks) for each in beside), strict=True))


def _blocks(X: Any) -> list[Any]:
    if is_dask_array(X):
        return list(X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed().ravel())
    if is_dask(X):
        # Optimised apart, a frame and its target column would be cut at different rows.
        return list(X.to_delayed(optimize_graph=False))
    rows = SENT_AT_ONCE * X.shape[0] // max(1, X.size) + 1
    return [_rows(X, start, start + rows) for start in range(0, X.shape[0], rows)]


def _rows(block: Any, start: int, stop: int) -> Any:
    if hasattr(block, "iloc"):
        return block.iloc[start:stop]
    return (block.tocsr() if checks.is_sparse(block) else block)[start:stop]


def _row_count(block: Any) -> int:
    return int(block.shape[0])  # a sparse matrix has no length


def _aligned(values: Any, X: Any, blocks: list[Any]) -> list[Any]:
    if values is None:
        return [None] * len(blocks)
    if is_dask(values) and not (_lengths_known(values) and _lengths_known(X)):
        own = _blocks(values)
        if len(own) == len(blocks):
            return own
        values = (values.copy() if is_dask_array(values) else values.to_dask_array()).compute_chunk_sizes()
    lengths = _lengths(X, blocks)
    if sum(lengths) != len(values):
        raise ValueError(f"X has {sum(lengths):,} rows, but its targets or weights have {len(values):,}")
    if is_dask(values):
        return _blocks(values.rechunk({0: lengths}))
    values = plain_array(values)
    return [values[start:stop] for start, stop in pairwise(np.cumsum([0, *lengths]))]


def _lengths_known(X: Any) -> bool:
    return not is_dask(X) or (is_dask_array(X) and not np.isnan(X.shape[0]))


def _lengths(X: Any, blocks: list[Any]) -> tuple[int, ...]:
    if not is_dask(X):
        return tuple(map(_row_count, blocks))
    import dask

    return tuple(X.chunks[0] if _lengths_known(X) else dask.compute(*map(dask.delayed(_row_count), blocks)))


def over_partitions(method: Answering) -> Answering:
    """Given a Dask collection, the prediction method returns a lazy Dask array."""

    @wraps(method)
    def either(predictor: object, X: Any, *arguments: Any, **options: Any) -> Any:
        if is_dask(X):
            return map_rows(predictor, method.__name__, X, *arguments, **options)
        return method(predictor, X, *arguments, **options)

    return cast(Answering, either)


def map_rows(predictor: object, method: str, X: Any, *arguments: Any, **options: Any) -> Any:
    """The lazy array of what the predictor's method answers for each block."""
    import dask.array

    def answer(predictor: object, block: Any) -> Any:
        return getattr(predictor, method)(block, *arguments, **options)

    def no_answers(predictor: object, block: Any) -> Any:
        if not _row_count(block):
            return None
        answers = answer(predictor, _rows(block, 0, 1))
        if isinstance(answers, list):
            raise ValueError(f"with several targets {method} gives a list, which no Dask array holds; use predict")
        return answers[:0]

    def answers(predictor: object, block: Any, empty: Array) -> Any:
        return answer(predictor, block) if _row_count(block) else empty

    blocks = _blocks(X)
    shared = dask.delayed(predictor, traverse=False)
    # One row is answered now, for the shape of the result and so that a missing column is named at once.
    probes = (dask.delayed(no_answers)(shared, block).compute() for block in blocks)
    empty = next((probe for probe in probes if probe is not None), None)
    if empty is None:
        raise ValueError("X has no rows")
    lengths = X.chunks[0] if is_dask_array(X) else [np.nan] * len(blocks)
    parts = [
        dask.array.from_delayed(dask.delayed(answers)(shared, block, empty), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return dask.array.concatenate(parts)
