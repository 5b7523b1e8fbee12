"""Files from the page. The name that comes with one is only ever shown: it is never part of a path."""

import base64
import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fastmlp.data.tables import Table, read_table

MAX_BYTES, MAX_UNPACKED_BYTES, MAX_CELLS = 2**25, 2**28, 2**25
LONGEST_NAME = 200
Content = TypeVar("Content")


def opened(name: str, encoded: str, read: Callable[[Path], Content]) -> Content:
    """The project's readers take paths, so the bytes spend a moment in a private folder."""
    content, name = base64.b64decode(encoded), name[:LONGEST_NAME]
    if len(content) > MAX_BYTES:
        raise ValueError(f"{name} passes the limit of {MAX_BYTES >> 20} MB for uploads; name it with --data")
    if _unpacked_size(content) > MAX_UNPACKED_BYTES:
        raise ValueError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB; name it with --data")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(content)
        try:
            return read(path)
        except ValueError as error:
            where = ". Options go after: fastmlp explore --data FILE" if " --" in str(error) else ""
            raise ValueError(str(error).replace(str(path), name) + where) from None


def table(name: str, encoded: str) -> Table:
    found = opened(name, encoded, read_table)
    if found.rows * len(found.columns) > MAX_CELLS:
        raise ValueError(f"an uploaded table can have at most {MAX_CELLS:,} cells; name it with --data")
    return found


def _unpacked_size(content: bytes) -> int:
    try:
        if content.startswith(b"PK"):
            return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        return gzip.GzipFile(fileobj=io.BytesIO(content)).seek(MAX_UNPACKED_BYTES + 1)
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error):
        return len(content)  # not packed, or damaged, which the reader will say
