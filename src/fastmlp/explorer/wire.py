"""Replies as JSON. A picture travels as one byte for each value, and the page gives it its colours."""

import base64
import json
import math
from typing import Any, TypeAlias

import numpy as np

from fastmlp.core import Array
from fastmlp.insight import neurons

Reply: TypeAlias = dict[str, Any]


def encode(reply: Reply) -> str:
    return json.dumps(_plain(reply), allow_nan=False, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def shades(values: Array, low: float = 0, high: float = 1) -> Reply:
    """Bytes from 0 at `low` to 255 at `high`."""
    levels = np.nan_to_num((values - np.float64(low)) * (255 / (high - low or 1))).clip(0, 255)
    return {"shape": values.shape, "bytes": np.rint(levels).astype(np.uint8).tobytes(), "low": low, "high": high}


def signed(values: Array, limit: float | None = None) -> Reply:
    """With zero in the middle of the range."""
    limit = limit or neurons.colour_limit(values)
    return shades(values, -limit, limit)


def relative(values: Array, share: float = 1) -> Reply:
    """Activations, which have no bound in general. Those within ±1 keep their own scale."""
    return signed(values, max(1.0, neurons.colour_limit(values, share)))


def labels(classes: Array | None) -> list[str] | None:
    return None if classes is None else [str(label) for label in classes.tolist()]
