"""Where fastmlp keeps things, and how it writes them."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("FASTMLP_CACHE") or platformdirs.user_cache_dir("fastmlp"))


def write_atomically(path: Path, content: bytes) -> None:
    with atomically(path) as file:
        file.write(content)


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Whatever happens on the way, `path` holds either its old content or all of the new."""
    path = path.resolve()  # through a link, so that the link survives
    partial = path.with_name(f".fastmlp-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # otherwise it is about a file that was being read
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Fail now, not after the work."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
