"""A fitted model taken apart, as files and exporters see it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import expect
from fastmlp.network import Network

LABEL_TYPES = {"str", "object", *(np.dtype(code).name for code in "?bhiqBHIQefd")}


@dataclass
class Parts:
    """`facts` is plain JSON: settings, labels and whatever else is no array."""

    facts: dict[str, Any]
    networks: list[Network]
    tensors: dict[str, Array] = field(default_factory=dict)


def labels_to_json(labels: Array) -> dict[str, Any]:
    values = [value.item() if isinstance(value, np.generic) else value for value in labels.tolist()]
    if labels.dtype.kind not in "biufUO" or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f"class labels must be numbers or text to be saved, not {type(values[0]).__name__}")
    return {"dtype": "str" if labels.dtype.kind == "U" else labels.dtype.name, "values": values}


def labels_from_json(stored: dict[str, Any], count: int) -> Array:
    expect("classes", stored, {"dtype": LABEL_TYPES, "values": [str | int | float | bool]})
    values, dtype = stored["values"], np.dtype(stored["dtype"])
    if len(values) != count:
        raise ValueError(f"there are {len(values)} class labels for {count} classes")
    if dtype.kind == "U" and count * max(len(str(value)) for value in values) > 2**24:
        dtype = np.dtype(object)  # NumPy would pad every label to the longest
    with np.errstate(over="ignore"):
        labels = np.array(values, dtype)
    if labels.tolist() != values or len(set(values)) < count:
        raise ValueError(f"its class labels are not distinct values of the type {stored['dtype']}")
    return labels
