"""Bytes into text."""

import codecs
import gzip
import io
import os
import zlib

from fastmlp.data.tables.limits import check_bytes
from fastmlp.errors import FileFormatError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
DETECTED_BYTES, READ_AT_ONCE = 2**26, 2**20
CONTROLS = {"\0": "a NUL", "\x1e": "a control", "\x1f": "a control"}
WINDOWS_NOTE = "The text is read as Windows-1252; if letters look wrong, name the encoding with --encoding."


def unpacked(file: io.BufferedReader) -> bytes:
    """The file's bytes. The content, not the name, says whether they are gzipped."""
    check_bytes(os.fstat(file.fileno()).st_size)
    stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    content = io.BytesIO()
    try:
        while part := stream.read(READ_AT_ONCE):
            content.write(part)
            check_bytes(content.tell())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileFormatError(f"the file is cut short or damaged ({error}); copy it again") from None
    return content.getvalue()


def decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    """The text, with no byte-order mark and with "\\n" for every line end."""
    if encoding is None:
        encoding = _detect(content)
        if codecs.lookup(encoding).name == "cp1252":
            notes.append(WINDOWS_NOTE)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown; try utf-8, utf-16-le, cp1250 or cp1251") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FileFormatError(f"line {line} is not {encoding} text; name the encoding with --encoding") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    _refuse_controls(text)
    return text.removesuffix("\x1a")  # DOS's end-of-file mark


def _detect(content: bytes) -> str:
    import chardet

    found = chardet.detect(content, max_bytes=DETECTED_BYTES, include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise FileFormatError(
            "this is not a table: it holds NUL or other binary bytes; give CSV, Excel, Parquet or libsvm, "
            "or for UTF-16 with no byte-order mark pass --encoding utf-16-le"
        )
    return "utf-8" if found == "ascii" else str(found)


def _refuse_controls(text: str) -> None:
    for character, name in CONTROLS.items():
        if (index := text.find(character)) >= 0:
            line = text.count("\n", 0, index) + 1
            raise FileFormatError(
                f"line {line} holds {name} character, so this is not a table of text; remove it, "
                "or for UTF-16 with no byte-order mark pass --encoding utf-16-le"
            )
