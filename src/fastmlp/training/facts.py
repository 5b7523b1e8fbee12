"""What a job's result depends on, as plain data: settings as JSON, and rows as a digest."""

import hashlib
import json
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from fastmlp.cluster import Cluster, is_dask, result, row_blocks
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.formulas.activations import Activation

HASHED_AT_ONCE = 2**22  # bytes
MAX_SHOWN = 200  # characters of a value in a message

Facts: TypeAlias = dict[str, Any]  # by name; a name that is absent counts as None


def plain(value: Any) -> Any:
    """A setting as JSON. Code and state, such as callbacks and random generators, become None.

    Parameters
    ----------
    value : a number, text, an activation, or a sequence or dict of them.

    Returns
    -------
    What `json.dumps` takes, and `restored` turns back.

    Examples
    --------
    >>> plain((1, np.inf))
    [1, {'number': 'inf'}]
    """
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, tuple | list | range):
        items = [plain(item) for item in value]
        return None if None in items else items
    if isinstance(value, dict):
        return {"items": plain(list(value.items()))}  # JSON's own keys can only be text
    if isinstance(value, float) and not np.isfinite(value):
        return {"number": str(value)}
    if isinstance(value, Activation):
        return value.name
    return value if isinstance(value, str | Real) else None


def restored(value: Any) -> Any:
    """The setting that `plain` turned into JSON.

    Parameters
    ----------
    value : the JSON.

    Returns
    -------
    The setting, with lists for sequences.

    Examples
    --------
    >>> restored(plain({1: np.inf}))
    {1: inf}
    """
    if isinstance(value, dict):
        return float(value["number"]) if "number" in value else dict(value["items"])
    return list(map(restored, value)) if isinstance(value, list) else value


def differences(before: Facts, now: Facts) -> list[str]:
    changed = [name for name in now | before if before.get(name) != now.get(name)]
    return [_difference(name, before.get(name), now.get(name)) for name in changed]


def _difference(name: str, before: Any, now: Any) -> str:
    if name.endswith(("data", "masks", "weights")):  # known only by their digests
        return f"the {name} differ"
    return f"{name} was {_shown(before)} and is now {_shown(now)}"


def _shown(value: Any) -> str:
    return "unset" if value in (None, "None") else str(value)[:MAX_SHOWN]


def digest(*things: Any, cluster: Cluster | None = None) -> str:
    """A fingerprint of data.

    Parameters
    ----------
    things : arrays of any size, sparse matrices, Dask collections and plain JSON.
    cluster : whose workers read the Dask collections. Dask's own token differs from one process to the next.

    Returns
    -------
    A SHA-256, in hexadecimal.

    Examples
    --------
    >>> digest(np.arange(3)) == digest(np.array([0, 1, 2])) != digest(np.arange(4))
    True
    """
    total = hashlib.sha256()
    for thing in things:
        if cluster and is_dask(thing):
            blocks = [cluster.submit(digest, *block) for block in row_blocks(thing)]
            thing = [result(block) for block in blocks]
        elif checks.is_sparse(thing):
            rows = thing.tocsr()
            thing = digest(thing.shape, rows.data, rows.indices, rows.indptr)
        elif hasattr(thing, "__array__"):
            thing = _array_digest(np.atleast_1d(thing))
        total.update(json.dumps(thing, default=_described).encode())
    return total.hexdigest()


def _described(item: Any) -> str:
    return digest(item) if hasattr(item, "__array__") else str(item)


def _array_digest(array: Array) -> str:
    total = hashlib.sha256(f"{array.shape} {array.dtype}".encode())
    rows = HASHED_AT_ONCE // (array[:1].nbytes + 1) + 1
    for start in range(0, len(array), rows):
        part = array[start : start + rows]
        if part.dtype == object:
            total.update(str(_built_in(part).tolist()).encode())
        else:
            total.update(np.ascontiguousarray(part).view(np.uint8).data)
    return total.hexdigest()


def _built_in_cell(cell: Any) -> Any:
    """Python's own numbers and text are written exactly, and alike by every version."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if cell is None or isinstance(cell, str | int | float) else str(cell)


_built_in = np.frompyfunc(_built_in_cell, 1, 1)
