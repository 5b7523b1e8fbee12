"""A file's bytes, unpacked, and its text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.limits import check_bytes
from fastmlp.data.tables.names import listed
from fastmlp.data.tables.options import ReadOptions

ZIP = b"PK\x03\x04"
WORKBOOK_PARTS = ("[Content_Types].xml", "mimetype")
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
OFFERED_ENCODINGS = {
    "Western European": "cp1252",
    "Central European": "cp1250",
    "Cyrillic": "cp1251",
    "Chinese": "gb18030",
    "Japanese": "cp932",
    "UTF-16": "utf-16-le",
}
DETECTED_BYTES = 2**26
READ_AT_ONCE = 2**20
WINDOWS_NOTE = "The text is read as Windows-1252; if letters look wrong, name the encoding with --encoding."


@contextmanager
def unpacking(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """The content, not the name, says whether a file is packed."""
    start = peek(file, 10)
    try:
        with ExitStack() as stack:
            if start.startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.open(file))  # type: ignore[arg-type]
            elif start.startswith(b"BZh") and start[4:] in (b"1AY&SY", b"\x17rE8P\x90"):
                file = stack.enter_context(bz2.open(file))
            elif start.startswith(b"\xfd7zXZ\0"):
                file = stack.enter_context(lzma.open(file))
            elif start.startswith(ZIP) and zipfile.is_zipfile(file):
                file = stack.enter_context(_only_member(stack.enter_context(zipfile.ZipFile(file))) or file)
            file.seek(0)
            yield file
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise FileFormatError(f"the file is cut short or damaged ({error}); copy it again") from None


def _only_member(archive: zipfile.ZipFile) -> IO[bytes] | None:
    """None for a workbook, which is a zip file too."""
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if any(part in names for part in WORKBOOK_PARTS):
        return None
    if len(names) != 1:
        raise FileFormatError(f"the archive holds {len(names):,} files ({listed(names)}); unpack it, and name one")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise FileFormatError(f"the archive cannot be opened ({error}); unpack it") from None


def peek(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def in_memory(stream: IO[bytes], limit: int) -> io.BytesIO:
    content = io.BytesIO()
    for part in iter(lambda: stream.read(READ_AT_ONCE), b""):
        content.write(part)
        check_bytes(content.tell(), limit)
    content.seek(0)
    return content


def as_text(stream: IO[bytes], options: ReadOptions, notes: list[str]) -> IO[str]:
    """In one encoding throughout, with "\\n" for every line end. A byte that does not fit becomes a surrogate."""
    encoding = options.encoding or _encoding_of(stream)
    try:
        text = io.TextIOWrapper(stream, encoding, "surrogateescape")
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown; try utf-8, utf-16-le, cp1250 or cp1251") from None
    if not options.encoding and codecs.lookup(encoding).name == "cp1252":
        notes.append(WINDOWS_NOTE)
    return text


def _encoding_of(stream: IO[bytes]) -> str:
    """Judged on the first stretch that is more than ASCII."""
    stretch = b""
    while stretch.isascii() and stream.tell() < DETECTED_BYTES:
        stretch = stream.read(READ_AT_ONCE) + stream.readline(READ_AT_ONCE)
        if not stretch:
            break
    stream.seek(0)
    if stretch.isascii():
        return "utf-8"
    import chardet

    found = chardet.detect(stretch, max_bytes=len(stretch), include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise FileFormatError(
            "this is not a table: it holds NUL or other binary bytes; unpack an archive, "
            "give CSV, Excel, JSON or Parquet, or for UTF-16 with no byte-order mark pass --encoding utf-16-le"
        )
    return str(found)
