"""The IDX format of MNIST: two zero bytes, a type code, a rank, big-endian sizes, then the values."""

import contextlib
import gzip
import math
import re
import struct
import zlib
from io import BufferedIOBase, BufferedReader
from pathlib import Path

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError

DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_BYTES = 2**33
MAX_DIMENSIONS = 4
READ_AT_ONCE = 2**22
ALWAYS_UNPACKED = 2**27
MAX_PACKING = 100  # MNIST packs to a fifth, and a file of zeros to a thousandth
NAME = re.compile(r"(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]ubyte(\.gz)?$", re.IGNORECASE)


def read_idx(path: Path) -> Array:
    with path.open("rb") as raw:
        try:
            return _read(_unpacked(raw), path)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FileFormatError(f"{path} is cut short or damaged ({error})") from None


def is_idx(path: Path) -> bool:
    with path.open("rb") as raw, contextlib.suppress(EOFError, gzip.BadGzipFile, zlib.error):
        return _is_magic(_unpacked(raw).read(4))
    return bool(NAME.search(path.name))


def _unpacked(raw: BufferedReader) -> BufferedIOBase:
    # Browsers unpack a download and keep its name, so the content decides.
    return gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw


def _is_magic(start: bytes) -> bool:
    return len(start) == 4 and start[:2] == b"\0\0" and start[2] in DTYPES and 1 <= start[3] <= MAX_DIMENSIONS


def _read(file: BufferedIOBase, path: Path) -> Array:
    magic = file.read(4)
    if not _is_magic(magic):
        raise FileFormatError(f"{path} is not an IDX file")
    header = file.read(4 * magic[3])
    if len(header) < 4 * magic[3]:
        raise FileFormatError(f"{path} is cut short inside its header")
    shape, dtype = struct.unpack(f">{magic[3]}I", header), np.dtype(DTYPES[magic[2]])
    size = math.prod(shape) * dtype.itemsize
    if not 0 < size <= MAX_BYTES:
        raise FileFormatError(f"{path} states the shape {shape}; an IDX file must hold from 1 byte to 8 GiB")
    _check_room(file, path, shape, size)
    try:
        values = np.empty(size, np.uint8)  # takes memory only as it is filled
    except MemoryError:
        raise FileFormatError(f"{path} states the shape {shape}, whose {size:,} bytes do not fit in memory") from None
    found = sum(file.readinto(values[start : start + READ_AT_ONCE].data) for start in range(0, size, READ_AT_ONCE))
    if found < size or file.read(1):
        raise _wrong_length(path, shape, size, found < size)
    typed = values.view(dtype).reshape(shape)
    return typed if dtype.isnative else typed.byteswap(inplace=True).view(dtype.newbyteorder())


def _check_room(file: BufferedIOBase, path: Path, shape: tuple[int, ...], size: int) -> None:
    """Refuse from the file's length, before anything is read or unpacked. A pipe has none."""
    if not path.is_file():
        return
    if not isinstance(file, gzip.GzipFile):
        if (room := path.stat().st_size - file.tell()) != size:
            raise _wrong_length(path, shape, size, room < size)
    elif size > max(ALWAYS_UNPACKED, MAX_PACKING * path.stat().st_size):
        raise FileFormatError(
            f"{path} states the shape {shape}, over {MAX_PACKING} times its own size; if so, unpack it first"
        )


def _wrong_length(path: Path, shape: tuple[int, ...], size: int, is_short: bool) -> FileFormatError:
    fault = "is cut short" if is_short else "is too long"
    return FileFormatError(f"{path} {fault}: its shape {shape} needs {size:,} bytes of values")


def find_idx_files(folder: Path) -> dict[tuple[str, str], Path]:
    """The folder's IDX files, by ("train" or "test", "images" or "labels")."""
    found: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.iterdir(), key=str):
        match = NAME.search(path.name)
        if match and path.is_file() and not path.name.startswith("."):
            first = found.setdefault(("train" if match[1].lower() == "train" else "test", match[2].lower()), path)
            if first.name[: match.start()] != path.name[: match.start()] or not NAME.match(first.name, match.start()):
                raise ValueError(f"{folder} holds more than one data set: {first.name} and {path.name}")
    return found
