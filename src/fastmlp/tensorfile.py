"""A safetensors file with one JSON description beside its arrays."""

import json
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


def write(path: Path, description: dict[str, Any], tensors: dict[str, Array]) -> None:
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}  # the writer ignores strides
    write_atomically(path, safetensors.numpy.save(contiguous, {KEY: json.dumps(description, allow_nan=False)}))


def read(path: Path) -> tuple[Any, dict[str, Array]]:
    path.open("rb").close()  # for the operating system's own words on a missing file or a folder
    try:
        with safe_open(path, framework="numpy") as file:
            description = (file.metadata() or {}).get(KEY)
            if description is None:
                raise FileFormatError(f"{path} is a safetensors file, but not a fastmlp model")
            names = file.keys()
            if not {file.get_slice(name).get_dtype() for name in names} <= DTYPES:
                raise FileFormatError(f"{path} is damaged: it holds an array of a type that fastmlp never writes")
            return json.loads(description), {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise FileFormatError(f"{path} is not a fastmlp model, or is cut short ({error})") from None
    except (json.JSONDecodeError, RecursionError):
        raise FileFormatError(f"{path} is damaged: its description is not valid JSON") from None
