"""Class labels as JSON, with their type."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import expect

LABEL_TYPES = {"str", "object", *(np.dtype(code).name for code in "?bhiqBHIQefd")}
MAX_PADDED_CHARACTERS = 2**24


def labels_to_json(labels: Array) -> dict[str, Any]:
    values = [value.item() if isinstance(value, np.generic) else value for value in labels.tolist()]
    if labels.dtype.kind not in "biufUO" or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f"class labels must be numbers or text to be saved, not {type(values[0]).__name__}")
    return {"dtype": "str" if labels.dtype.kind == "U" else labels.dtype.name, "values": values}


def labels_from_json(stored: dict[str, Any]) -> Array:
    expect("classes", stored, {"dtype": LABEL_TYPES, "values": [str | int | float | bool]})
    values = stored["values"]
    dtype = np.dtype(stored["dtype"])
    if not values:
        raise ValueError("it has no class labels")
    if dtype.kind == "U" and len(values) * max(len(str(value)) for value in values) > MAX_PADDED_CHARACTERS:
        dtype = np.dtype(object)  # NumPy would pad every label to the longest
    with np.errstate(over="ignore"):
        labels = np.array(values, dtype)
    if labels.tolist() != values or len(set(values)) < len(values):
        raise ValueError(f"its class labels are not distinct values of the type {stored['dtype']}")
    return labels
