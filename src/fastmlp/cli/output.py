"""Results go to stdout and messages to stderr. Neither stream's trouble is mistaken for success, or ends training."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from fastmlp.core import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def cause_of(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


class StandardStream(io.RawIOBase):
    """The bytes of stdout or stderr. After a failure the rest is dropped, so that it is reported once."""

    def __init__(self, original: TextIO | None, is_needed: bool) -> None:
        buffer: Any = original and original.buffer
        self.raw = getattr(buffer, "raw", buffer)
        self.is_needed = is_needed
        self.has_failed = False

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.raw is not None and bool(self.raw.isatty())

    def fileno(self) -> int:
        return super().fileno() if self.raw is None else int(self.raw.fileno())

    def write(self, content: Any) -> int | None:
        try:
            if self.raw is None and not self.has_failed:
                raise OSError(errno.EBADF, "it is closed")
            return len(content) if self.has_failed else self.raw.write(content)
        except OSError as error:
            self.has_failed = True
            if not self.is_needed:
                return len(content)
            if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as an invalid argument
                raise ReaderLeftError from None
            raise OSError(f"cannot write to standard output: {error.strerror}") from None


class ReaderLeftError(Exception):
    """Whoever reads stdout has all they want, as `head` does."""


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Both streams are buffered whatever PYTHONUNBUFFERED says, as Python would lose the rest of a short write."""
    _fill_closed_descriptors()
    stdout = sys.stdout
    stderr = sys.stderr
    # Windows gives a pipe or a file a code page, which lacks most letters.
    sys.stdout = _guarded(stdout, "utf-8", is_needed=True)
    sys.stderr = _guarded(stderr, getattr(stderr, "encoding", "utf-8"), is_needed=False)
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ReaderLeftError):
                stream.flush()
        sys.stdout = stdout
        sys.stderr = stderr


def _guarded(original: TextIO | None, encoding: str, is_needed: bool) -> TextIO:
    if original is not None and not isinstance(original, io.TextIOWrapper):
        return original
    raw = StandardStream(original, is_needed)
    by_line = raw.isatty() or not is_needed
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=by_line)


def _fill_closed_descriptors() -> None:
    """Or the next file to be opened would take a closed stream's place, and a library's message would land in it."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDWR)
