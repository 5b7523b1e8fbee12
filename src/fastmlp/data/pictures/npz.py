"""Pictures and labels in a NumPy archive."""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.data.pictures.listing import listed, not_used
from fastmlp.data.pictures.splits import split_named

MAX_BYTES = 2**33
NAMING = "name the arrays x and y, or x_train, y_test and so on"
IMAGES = re.compile(
    r"(^|[\W_])(x|images?|imgs?|pictures|data|pixels|features)($|[\W_])|^x(train|test)|(train|test)x$|arr_0", re.I
)
LABELS = re.compile(r"(^|[\W_])(y|labels?|targets?|class)($|[\W_])|^y(train|test)|(train|test)y$|arr_1", re.I)


def read_npz(path: Path) -> tuple[dict[tuple[str, str], Array], list[str]]:
    """The arrays by ("train" or "test", "images" or "labels"), and notes that name the others."""
    with path.open("rb") as file, _reading(path):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than 8 GiB")
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            names = arrays.files
            chosen = _chosen_names(names)
            found = {role: np.asarray(arrays[name]) for role, name in chosen.items()}
    if not any(kind == "images" for _, kind in found):
        raise FileFormatError(f"{path} holds {listed(names)}; {NAMING}")
    unused = [name for name in names if name not in chosen.values()]
    notes = (
        [not_used(unused, f"of the arrays in {path}, {listed(chosen.values())} are read; {NAMING}")] if unused else []
    )
    tidy = {role: _as_images(array) if role[1] == "images" else _as_labels(array) for role, array in found.items()}
    return tidy, notes


def read_npy(path: Path) -> Array:
    """Pictures alone. Mapping the file first checks its stated shape against its size."""
    with _reading(path):
        return _as_images(np.array(np.lib.format.open_memmap(path, "r")))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile, its unpackers and NumPy's parser each have errors of their own
        objects = "Object arrays are not loaded, as they could run code; save text as labels.astype(str)"
        reason = objects if re.search("Object arrays|Python objects", str(error)) else str(error)[:200]
        raise FileFormatError(f"{path} cannot be read as an {path.suffix} file: {reason}") from None


def _chosen_names(names: list[str]) -> dict[tuple[str, str], str]:
    """The first name for each role. Labelled validation arrays stand in for a missing test set."""
    found: dict[tuple[str, str], str] = {}
    for name in names:
        kind = "labels" if LABELS.search(name) else "images" if IMAGES.search(name) else None
        if kind and "names" not in name.lower():
            found.setdefault((split_named(name) or "train", kind), name)
    validation = {("test", kind): found.pop((split, kind)) for split, kind in list(found) if split == "validation"}
    if ("test", "images") not in found and len(validation) == 2:
        found |= validation
    return found


def _as_images(array: Array) -> Array:
    side = math.isqrt(array.shape[1]) if array.ndim == 2 else 0
    if side and side**2 == array.shape[1]:
        return array.reshape(len(array), side, side)
    channels_first = array.ndim == 4 and array.shape[1] <= 4 < array.shape[3]
    return np.moveaxis(array, 1, 3) if channels_first else array


def _as_labels(array: Array) -> Array:
    array = array.astype(str) if array.dtype.kind == "S" else array
    if array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind != "U" and (array.sum(axis=1) == 1).all():
        return np.asarray(array.argmax(axis=1))
    return array.ravel() if array.shape[1:] == (1,) else array
