"""Bytes into lines of text."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.limits import MAX_LINE_CHARACTERS, check_bytes

Stream = io.BufferedReader | gzip.GzipFile
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
DETECTED_BYTES, READ_AT_ONCE = 2**26, 2**20
CONTROLS = {"\0": "a NUL", "\x1e": "a control", "\x1f": "a control"}
WINDOWS_NOTE = "The text is read as Windows-1252; if letters look wrong, name the encoding with --encoding."


@contextmanager
def unpacking(file: io.BufferedReader) -> Iterator[Stream]:
    """The content, not the name, says whether a file is gzipped."""
    try:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileFormatError(f"the file is cut short or damaged ({error}); copy it again") from None


def unpacked(file: io.BufferedReader) -> bytes:
    check_bytes(os.fstat(file.fileno()).st_size)
    content = io.BytesIO()
    with unpacking(file) as stream:
        while part := stream.read(READ_AT_ONCE):
            content.write(part)
            check_bytes(content.tell())
    return content.getvalue()


def read_block(stream: Stream | io.BytesIO, size: int) -> bytes:
    """On to the end of a line, so that detection sees no half character."""
    return stream.read(size) + stream.readline(READ_AT_ONCE)


def decode_lines(content: bytes, encoding: str | None, notes: list[str]) -> list[str]:
    decoder, stream, lines = Decoder(encoding, notes), io.BytesIO(content), []
    while block := read_block(stream, DETECTED_BYTES):
        lines += decoder.lines(block, stream.tell() == len(content))
    return lines


class Decoder:
    """Takes a file block by block. The first block that is more than ASCII settles the encoding."""

    def __init__(self, encoding: str | None, notes: list[str]) -> None:
        self.encoding, self._notes = encoding, notes
        self._decoder = text_decoder(encoding or "ascii")
        self._line, self._unended = 1, ""

    def lines(self, block: bytes, is_last: bool) -> list[str]:
        """The lines that end in this block, with no byte-order mark and no line ends."""
        self.settle(block)
        text = self._unended + self._decoded(block, is_last)
        self._refuse_controls(text)
        lines = text.split("\n")
        if self._line == 1:
            lines[0] = lines[0].removeprefix("\ufeff")
        self._unended = lines.pop()
        self._line += len(lines)
        if len(self._unended) > MAX_LINE_CHARACTERS:
            raise FileFormatError(f"line {self._line} passes the limit of {MAX_LINE_CHARACTERS:,} characters")
        if is_last:
            lines.append(self._unended.removesuffix("\x1a"))  # DOS's end-of-file mark
        return lines

    def settle(self, content: bytes) -> None:
        if self.encoding is None and (not content.isascii() or b"\0" in content):
            self.encoding, after_return = _detect(content), self._decoder.getstate()[1] & 1
            self._decoder = text_decoder(self.encoding)
            self._decoder.setstate((b"", self._decoder.getstate()[1] | after_return))
            if codecs.lookup(self.encoding).name == "cp1252":
                self._notes.append(WINDOWS_NOTE)

    def _decoded(self, block: bytes, is_last: bool) -> str:
        try:
            return self._decoder.decode(block, is_last)
        except UnicodeError as error:
            line = self._line + getattr(error, "object", b"").count(b"\n", 0, getattr(error, "start", 0))
            raise FileFormatError(
                f"line {line} is not {self.encoding} text; name the encoding with --encoding, such as cp1252 or "
                "utf-16-le"
            ) from None

    def _refuse_controls(self, text: str) -> None:
        for character, name in CONTROLS.items():
            if (index := text.find(character)) >= 0:
                line = self._line + text.count("\n", 0, index)
                raise FileFormatError(
                    f"line {line} holds {name} character, so this is not a table of text; remove it, "
                    "or for UTF-16 with no byte-order mark pass --encoding utf-16-le"
                )


def text_decoder(encoding: str, errors: str = "strict") -> io.IncrementalNewlineDecoder:
    """Gives "\\n" for every line end."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown; try utf-8, utf-16-le, cp1250 or cp1251") from None
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)


def _detect(content: bytes) -> str:
    import chardet

    found = chardet.detect(content, max_bytes=len(content), include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise FileFormatError(
            "this is not a table: it holds NUL or other binary bytes; give CSV, Excel, Parquet or libsvm, "
            "or for UTF-16 with no byte-order mark pass --encoding utf-16-le"
        )
    return "utf-8" if found == "ascii" else str(found)
