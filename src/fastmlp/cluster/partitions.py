"""Dask arrays and data frames as lists of row blocks, and prediction over them. Dask is imported only if one is met."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from fastmlp.core.arrays import Array

Method = TypeVar("Method", bound=Callable[..., Any])
SENT_AT_ONCE = 2**23  # values of a local array


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "to_delayed")


def plain_array(values: Any) -> Array:
    """A list that mixes text with NaN or numbers must not become all text."""
    array = np.asarray(values)
    return np.array(values, object) if isinstance(values, list) and array.dtype.kind == "U" else array


def row_blocks(X: Any, *beside: Any) -> list[tuple[Any, ...]]:
    """X block by block, each with the same rows of the things `beside` it. Any of them may be local, or None."""
    blocks = _blocks(X)
    return list(zip(blocks, *(_aligned(each, X, blocks) for each in beside), strict=True))


def _blocks(X: Any) -> list[Any]:
    if not is_dask(X):
        rows = SENT_AT_ONCE * X.shape[0] // max(1, X.size) + 1
        return [X[start : start + rows] for start in range(0, X.shape[0], rows)]
    if not hasattr(X, "chunks"):
        # Optimised apart, a frame and its target column would be cut at different rows.
        return list(X.to_delayed(optimize_graph=False))
    return list(X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed().ravel())


def _aligned(values: Any, X: Any, blocks: list[Any]) -> list[Any]:
    if values is None:
        return [None] * len(blocks)
    if is_dask(values) and not (_lengths_known(values) and _lengths_known(X)):
        if len(own := _blocks(values)) == len(blocks):
            return own
        values = (values.copy() if hasattr(values, "chunks") else values.to_dask_array()).compute_chunk_sizes()
    lengths = _lengths(X, blocks)
    if sum(lengths) != len(values):
        raise ValueError(f"X has {sum(lengths):,} rows, but its targets or weights have {len(values):,}")
    if is_dask(values):
        return _blocks(values.rechunk({0: lengths}))
    values = plain_array(values)
    return [values[start:stop] for start, stop in pairwise(np.cumsum([0, *lengths]))]


def _lengths_known(X: Any) -> bool:
    return not is_dask(X) or (hasattr(X, "chunks") and not np.isnan(X.shape[0]))


def _lengths(X: Any, blocks: list[Any]) -> tuple[int, ...]:
    if not is_dask(X):
        return tuple(block.shape[0] for block in blocks)
    import dask

    return tuple(X.chunks[0] if _lengths_known(X) else dask.compute(*map(dask.delayed(len), blocks)))


def over_partitions(method: Method) -> Method:
    """Given a Dask collection, the prediction method returns a lazy Dask array."""

    @wraps(method)
    def either(model: Any, X: Any, **options: Any) -> Any:
        return map_rows(model, method.__name__, X) if is_dask(X) else method(model, X, **options)

    return cast(Method, either)


def map_rows(model: Any, method: str, X: Any) -> Any:
    import dask.array

    blocks, shared = _blocks(X), dask.delayed(model, traverse=False)
    # One row is answered now, for the shape of the result and so that a missing column is named at once.
    probes = (dask.delayed(_no_answers)(shared, method, block).compute() for block in blocks)
    empty = next((probe for probe in probes if probe is not None), None)
    if empty is None:
        raise ValueError("X has no rows")
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(blocks)
    answers = [dask.delayed(_answers)(shared, method, block, empty) for block in blocks]
    shapes = [(length, *empty.shape[1:]) for length in lengths]
    return dask.array.concatenate(
        [dask.array.from_delayed(*pair, meta=empty) for pair in zip(answers, shapes, strict=True)]
    )


def _no_answers(model: Any, method: str, block: Any) -> Any:
    if not len(block):
        return None
    answers = getattr(model, method)(getattr(block, "iloc", block)[:1])
    if isinstance(answers, list):
        raise ValueError(f"with several targets {method} gives a list, which no Dask array holds; use predict")
    return answers[:0]


def _answers(model: Any, method: str, block: Any, empty: Any) -> Any:
    return getattr(model, method)(block) if len(block) else empty
