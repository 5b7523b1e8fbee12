"""A safetensors file with one JSON description beside its arrays."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from fastmlp.engines.contract import Array
from fastmlp.errors import FileFormatError
from fastmlp.files import write_atomically

# safetensors writes several keys in no fixed order; with one, equal models give equal files.
KEY = "fastmlp"
DTYPES = {"F32", "F64", "BOOL", "U8", "I64"}
MOST_DIMENSIONS, MOST_VALUES = 8, 2**40
MOST_CHARACTERS, MOST_BRACKETS = 64_000_000, 2_000_000


def write(path: Path, description: dict[str, Any], tensors: dict[str, Array]) -> None:
    text = json.dumps(description, allow_nan=False)
    if _is_too_large(text):
        raise ValueError(f"{path} cannot hold a description of {len(text):,} characters")
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}  # the writer ignores strides
    write_atomically(path, safetensors.numpy.save(contiguous, {KEY: text}))


def read(path: Path) -> tuple[Any, dict[str, Array]]:
    path.open("rb").close()  # for the operating system's own words on a missing file or a folder
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(KEY)
            if text is None:
                raise FileFormatError(f"{path} is a safetensors file, but not a fastmlp model")
            names = file.keys()
            if not all(_is_ours(file.get_slice(name)) for name in names):
                raise FileFormatError(f"{path} is damaged: it holds an array of a kind that fastmlp never writes")
            return _parsed(text, path), {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise FileFormatError(f"{path} is not a fastmlp model, or is cut short ({str(error)[:200]})") from None


def _is_ours(array: Any) -> bool:
    """An array with no values can claim any other sizes, and the file's length does not bound them."""
    shape = array.get_shape()
    is_small = len(shape) <= MOST_DIMENSIONS and math.prod(filter(None, shape)) <= MOST_VALUES
    return array.get_dtype() in DTYPES and is_small


def _is_too_large(text: str) -> bool:
    """Parsed, an empty list takes over twenty times its room in the file."""
    return len(text) > MOST_CHARACTERS or text.count("[") + text.count("{") > MOST_BRACKETS


def _parsed(text: str, path: Path) -> Any:
    if _is_too_large(text):
        raise FileFormatError(f"{path} is damaged: its description is larger than any that fastmlp writes")
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        raise FileFormatError(f"{path} is damaged: its description is not valid JSON") from None


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(word)
    return number
