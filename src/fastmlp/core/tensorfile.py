"""A safetensors file with one JSON description beside its arrays."""

import io
import json
import math
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.core.files import write_atomically

# safetensors writes several keys in no fixed order; with one, equal models give equal files.
KEY = "fastmlp"
DTYPES = {"F32", "F64", "BOOL", "U8", "I64"}
MAX_DIMENSIONS = 8
MAX_VALUES = 2**40
MAX_HEADER_BYTES = 64_000_000
MAX_BRACKETS = 1_000_000
MAX_COMMAS = 4_000_000
MAX_ARRAYS = 100_000
SAFETENSORS_LIMIT = 100_000_000  # bytes of header


def write(path: Path, description: dict[str, Any], tensors: dict[str, Array]) -> None:
    text = json.dumps(description, allow_nan=False)
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}  # the writer ignores strides
    content = b"" if _is_too_large(text) else safetensors.numpy.save(contiguous, {KEY: text})
    if not content or len(tensors) > MAX_ARRAYS or _is_too_large(_header(io.BytesIO(content))):
        raise ValueError(f"{path} cannot hold {len(tensors):,} arrays with a description of {len(text):,} characters")
    write_atomically(path, content)


def read(path: Path) -> tuple[Any, dict[str, Array]]:
    with path.open("rb") as raw:
        if _is_too_large(_header(raw)):
            raise _too_large(path)
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(KEY)
            if text is None:
                raise FileFormatError(f"{path} is a safetensors file, but not a fastmlp model")
            if len(names := file.keys()) > MAX_ARRAYS:
                raise _too_large(path)
            if not all(_is_ours(file.get_slice(name)) for name in names):
                raise FileFormatError(f"{path} is damaged: it holds an array of a kind that fastmlp never writes")
            return _parsed(text, path), {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise FileFormatError(f"{path} is not a fastmlp model, or is cut short ({str(error)[:200]})") from None


def checksum(description: Any, tensors: dict[str, Array]) -> int:
    total = zlib.crc32(json.dumps(description).encode())
    for name in sorted(tensors):
        total = zlib.crc32(np.ascontiguousarray(tensors[name]).data, total)
    return total


def _is_ours(array: Any) -> bool:
    """An array with no values can claim any other sizes, and the file's length does not bound them."""
    shape = array.get_shape()
    is_small = len(shape) <= MAX_DIMENSIONS and math.prod(filter(None, shape)) <= MAX_VALUES
    return array.get_dtype() in DTYPES and is_small


def _header(file: BinaryIO) -> str:
    """The JSON at the start, after its length. Empty if safetensors will refuse that length itself."""
    length = int.from_bytes(file.read(8), "little")
    return file.read(length if length <= SAFETENSORS_LIMIT else 0).decode("latin-1")


def _is_too_large(text: str) -> bool:
    """Parsed, an empty list or a short number takes up to twenty times its room in the file."""
    brackets = text.count("[") + text.count("{")
    return len(text) > MAX_HEADER_BYTES or brackets > MAX_BRACKETS or text.count(",") > MAX_COMMAS


def _too_large(path: Path) -> FileFormatError:
    return FileFormatError(f"{path} is not a fastmlp model, or is damaged: its header is larger than any of ours")


def _parsed(text: str, path: Path) -> Any:
    if _is_too_large(text):  # the header may have hidden its commas in escapes
        raise _too_large(path)
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        raise FileFormatError(f"{path} is damaged: its description is not valid JSON") from None


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(word)
    return number
