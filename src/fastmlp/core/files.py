"""Where fastmlp keeps things, and how it writes them."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs


def cache_folder() -> Path:
    """Where compiled kernels and downloaded data are kept.

    Returns
    -------
    The folder that FASTMLP_CACHE names, or else the user's cache folder. It may not exist yet.

    Examples
    --------
    >>> kernels = cache_folder() / "kernels"
    """
    return Path(os.environ.get("FASTMLP_CACHE") or platformdirs.user_cache_dir("fastmlp"))


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that it holds either its old content or all of the new, whatever happens on the way.

    Parameters
    ----------
    path : the file.
    content : its new content.

    Examples
    --------
    >>> write_atomically(Path("note.txt"), b"whole")
    >>> Path("note.txt").read_text()
    'whole'
    """
    with atomically(path) as file:
        file.write(content)


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """`write_atomically`, piece by piece.

    Parameters
    ----------
    path : the file.

    Returns
    -------
    A context with an open file, which takes the place of `path` if the block ends without an error.

    Examples
    --------
    >>> with atomically(Path("note.txt")) as file:
    ...     file.write(b"whole")
    5
    """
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
    """Raise an `OSError` now, and not after the work, if a file cannot be written.

    Parameters
    ----------
    path : the file, which is left as it is.

    Examples
    --------
    >>> require_writable(Path("model.safetensors"))
    """
    _require_plain_file(path)
    resolved = path.resolve()
    try:
        _create_and_delete(_partial_beside(resolved))  # on Windows, tempfile may try name after name
        if resolved.exists():
            resolved.rename(resolved)  # Windows refuses this for an open file, as it would refuse to replace it
        else:
            _create_and_delete(resolved)  # the name itself may be illegal
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None


def _create_and_delete(path: Path) -> None:
    path.touch(exist_ok=False)
    path.unlink()


def _require_plain_file(path: Path) -> None:
    """A device such as /dev/null must not be replaced by a file."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is {'a folder' if path.is_dir() else 'a device or a pipe'}; name a file")


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".fastmlp-{secrets.token_hex(8)}.partial")
