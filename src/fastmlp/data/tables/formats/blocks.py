"""A text file in blocks of whole lines, so that memory does not grow with its length."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.formats.streams import OFFERED_ENCODINGS
from fastmlp.data.tables.limits import MAX_LINE_CHARACTERS, check_bytes
from fastmlp.data.tables.request import ReadRequest

FILLED = re.compile(r"[^\s,]")
HEAD_CHARACTERS = 2**17
HEAD_LINES = 24  # enough to find the separator and the header, however long the lines are
MAX_HEAD_CHARACTERS = 2**24
MEMORY_A_CHARACTER = 5


@dataclass
class TextBlock:
    """Each line of the `text` ends in a line break, and has its number in `numbers`."""

    text: str
    numbers: NDArray[np.int64]
    continued: int = 0  # how many of the lines carry on a quoted cell, once DuckDB has cut them

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def take(self, indices: Sequence[int]) -> "TextBlock":
        lines = self.text.split("\n")
        return TextBlock("".join([f"{lines[index]}\n" for index in indices]), self.numbers[list(indices)])

    def from_line(self, index: int) -> "TextBlock":
        return TextBlock(self.text.split("\n", index)[-1], self.numbers[index:])


def filled_lines(lines: list[str], most: int) -> list[str]:
    return list(islice(filter(FILLED.search, lines), most))


def joined_blocks(blocks: Iterable[TextBlock]) -> TextBlock:
    parts = list(blocks)
    numbers = np.concatenate([np.empty(0, np.int64), *(part.numbers for part in parts)])
    return TextBlock("".join([part.text for part in parts]), numbers)


class TextFile:
    """`head` is the start of the text, and `blocks` gives the rest."""

    def __init__(self, file: IO[str], request: ReadRequest) -> None:
        self._file = file
        self._request = request
        self._line = 1
        self._characters = 0
        self.head = self._read(HEAD_CHARACTERS)
        while self._characters < MAX_HEAD_CHARACTERS and len(filled_lines(self.head.lines, HEAD_LINES)) < HEAD_LINES:
            more = self._read(self._characters)
            if not more.text:
                break
            self.head = joined_blocks([self.head, more])
        if self.head.text.startswith("\ufeff"):
            self.head = TextBlock(self.head.text[1:], self.head.numbers)

    def blocks(self, start: TextBlock, width: int = 1) -> Iterator[TextBlock]:
        """The first begins with `start`, which is what the caller leaves of the head."""
        size = int(self._request.memory_for(width) / MEMORY_A_CHARACTER) + 1
        block = joined_blocks([start, self._read(max(size - len(start.text), 0))])
        while block.text:
            yield block
            block = self._read(size)

    def whole(self) -> TextBlock:
        blocks = []
        for block in self.blocks(self.head):
            check_bytes(self._characters, self._request.options.max_bytes)
            blocks.append(block)
        return joined_blocks(blocks)

    def _read(self, size: int) -> TextBlock:
        try:
            text = self._file.read(size)
            end = self._file.readline(MAX_LINE_CHARACTERS)
        except UnicodeError:
            raise self._misfit("the file") from None
        text += end
        if text and not text.endswith("\n"):
            text = text.removesuffix("\x1a") + "\n"  # DOS's end-of-file mark
        self._check(text)
        first = self._line
        self._line += text.count("\n")
        self._characters += len(text)
        if len(end) == MAX_LINE_CHARACTERS:
            raise FileFormatError(f"line {self._line - 1} passes the limit of {MAX_LINE_CHARACTERS:,} characters")
        if self._request.is_whole:
            check_bytes(self._characters, self._request.options.max_bytes)
        return TextBlock(text, np.arange(first, self._line))

    def _check(self, text: str) -> None:
        if "\0" in text:
            raise self._request.options.asking(
                f"{self._place(text, text.index(chr(0)))} holds a NUL character, so this is not a table of text",
                "remove it, or for UTF-16 with no byte-order mark pass --encoding utf-16-le",
                "encoding",
                {"UTF-16": "utf-16-le"},
            )
        try:
            if not text.isascii():
                text.encode()
        except UnicodeEncodeError as error:
            raise self._misfit(self._place(text, error.start)) from None

    def _place(self, text: str, index: int) -> str:
        return f"line {self._line + text.count(chr(10), 0, index)}"

    def _misfit(self, where: str) -> FileFormatError:
        question = f"{where} is not {getattr(self._file, 'encoding', '')} text"
        advice = "name the encoding with --encoding, such as cp1252 or utf-16-le"
        return self._request.options.asking(question, advice, "encoding", OFFERED_ENCODINGS)


def some_of(count: int, share: float, rng: np.random.Generator) -> list[int]:
    """Random indices, but at least one. A fixed step could keep time with a pattern in the data."""
    return [int(index) for index in np.flatnonzero(rng.random(count) < share)] or [0][:count]
