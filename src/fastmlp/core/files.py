"""Where fastmlp keeps things, and how it writes them."""

import os
import secrets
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
    _require_plain_file(path)
    path = path.resolve()  # through a link, so that the link survives
    partial = _partial_beside(path)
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
    _require_plain_file(path)
    trial = _partial_beside(path.resolve())  # on Windows, tempfile may try name after name in a forbidden folder
    try:
        trial.touch(exist_ok=False)
        trial.unlink()
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None


def _require_plain_file(path: Path) -> None:
    """A device such as /dev/null must not be replaced by a file."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is {'a folder' if path.is_dir() else 'a device or a pipe'}; name a file")


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".fastmlp-{secrets.token_hex(8)}.partial")
