"""Files from the page. The name that comes with one is only ever shown: it is never part of a path."""

import base64
import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from fastmlp.data.tables import AmbiguityError

MAX_BYTES = 2**25
MAX_UNPACKED_BYTES = 2**28
LONGEST_NAME = 200
Content = TypeVar("Content")


class Upload(NamedTuple):
    name: str
    content: bytes

    @classmethod
    def received(cls, name: str, encoded: str) -> Self:
        upload = cls(name[:LONGEST_NAME], base64.b64decode(encoded))
        if len(upload.content) > MAX_BYTES:
            raise ValueError(f"{upload.name} passes the limit of {MAX_BYTES >> 20} MB for uploads; name it with --data")
        if _unpacked_size(upload.content) > MAX_UNPACKED_BYTES:
            raise ValueError(f"{upload.name} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB; name it with --data")
        return upload

    def read(self, reader: Callable[[Path], Content]) -> Content:
        """The project's readers take paths, so the bytes spend a moment in a private folder."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            path.write_bytes(self.content)
            try:
                return reader(path)
            except AmbiguityError as error:
                error.question = error.question.replace(str(path), self.name)
                raise
            except ValueError as error:
                where = ". Options go after: fastmlp explore --data FILE" if " --" in str(error) else ""
                raise ValueError(str(error).replace(str(path), self.name) + where) from None


def _unpacked_size(content: bytes) -> int:
    """Of the packings that pictures come in too. The table reader holds the others to `max_bytes`."""
    try:
        if content.startswith(b"PK"):
            return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        return gzip.GzipFile(fileobj=io.BytesIO(content)).seek(MAX_UNPACKED_BYTES + 1)
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error):
        return len(content)  # not packed, or damaged, which the reader will say
