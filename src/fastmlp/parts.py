"""A fitted model taken apart, as files and exporters see it."""

import reprlib
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, get_args

import numpy as np

from fastmlp.engines.contract import Array
from fastmlp.network import Network

NUMBER = int | float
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


def expect(name: str, value: Any, form: Any) -> None:
    """Check parsed JSON against a form.

    A form is a type or a union of types, a set of choices, `[form]` for a list, a tuple of forms for a list of
    that length, or a dict of forms. There a missing key counts as None, and the key `str` stands for all keys.
    """
    if not _fits(value, form):
        raise ValueError(f"{name!r} is missing" if value is None else f"{name!r} cannot be {reprlib.repr(value)}")
    if isinstance(form, dict):
        for key, inner in (dict.fromkeys(value, form[str]) if str in form else form).items():
            expect(key, value.get(key), inner)
    elif isinstance(form, list | tuple):
        for item, inner in zip(value, cycle(form)):
            expect(name, item, inner)


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, set):
        return isinstance(value, str | None) and value in form
    if isinstance(form, list | tuple):
        return isinstance(value, list) and (isinstance(form, list) or len(value) == len(form))
    # Exact types, because True is an int.
    return type(value) in ((dict,) if isinstance(form, dict) else get_args(form) or (form,))
