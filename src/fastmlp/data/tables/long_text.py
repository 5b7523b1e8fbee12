"""A text file that is too long to hold: its pieces, and a sample."""

import codecs
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.ahead import ahead
from fastmlp.data.tables.body import Body
from fastmlp.data.tables.decoding import READ_AT_ONCE, Decoder, Stream, read_block, text_decoder, unpacking
from fastmlp.data.tables.delimited import delimited_grid, separator_of
from fastmlp.data.tables.grid import FILLED, Grid
from fastmlp.data.tables.source import Request, Source

HEAD_LINES, HEAD_BYTES = 120, 2**24  # enough to find the separator and the header
MEASURED_BYTES = 2**22
BYTE_MEMORY, CELL_MEMORY, LINE_MEMORY = 3, 10, 200
WINDOWS, MIN_WINDOW_ROWS = 4000, 4
ALIGNMENT = 4  # bytes: a window starts on a character even in UTF-16 and UTF-32
ORDER_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
WINDOW_LINES = 2**32  # line l of the window at byte b goes by the number b * WINDOW_LINES + l


class Extent(NamedTuple):
    """Estimates from a file's start. `memory` is what reading it whole would take."""

    start: bytes
    bytes: float
    lines: float
    cells: float

    @property
    def memory(self) -> float:
        return BYTE_MEMORY * self.bytes + CELL_MEMORY * self.cells + LINE_MEMORY * self.lines


def measure(path: Path) -> Extent:
    with path.open("rb") as file, unpacking(file) as stream:
        start = stream.read(MEASURED_BYTES if stream is not file else READ_AT_ONCE // 4)
        scale = os.fstat(file.fileno()).st_size / max(file.tell(), 1)
    lines = max(start.count(b"\n"), start.count(b"\r"), 1)
    joints = max(map(start.count, b",;\t|")) or len(start.split())
    return Extent(start, len(start) * scale, lines * scale, (joints + lines) * scale)


def text_pieces(path: Path, request: Request, block: int, sample_rows: int) -> Iterator[Source]:
    """Pieces of about `block` bytes."""
    notes: list[str] = []
    body = None
    for grid, is_last in ahead(_grids(path, request, block, notes)):
        body = body or Body(grid, request, notes, lambda: _sampled(path, request, sample_rows)[0].kept)
        if source := body.take(grid, is_last):
            yield replace(source, notes=list(notes))


def _grids(path: Path, request: Request, block: int, notes: list[str]) -> Generator[tuple[Grid, bool], None, None]:
    with path.open("rb") as file, unpacking(file) as stream:
        decoder = Decoder(request.options.encoding, notes)
        lines, first = _head_lines(stream, decoder, block), 1
        sep = separator_of(lines, request.options.sep)
        while True:
            is_last, end = not stream.peek(1), first + len(lines)
            grid, rest = delimited_grid(lines, sep, first, is_last)
            yield grid, is_last
            if is_last:
                return
            lines, first = rest + decoder.lines(read_block(stream, block), not stream.peek(1)), end - len(rest)


def _head_lines(stream: Stream, decoder: Decoder, block: int) -> list[str]:
    lines, filled = list[str](), 0
    while filled < HEAD_LINES and (stream.tell() < HEAD_BYTES or not filled):
        more = decoder.lines(read_block(stream, block), is_last := not stream.peek(1))
        lines, filled = lines + more, filled + sum(map(bool, map(FILLED.search, more)))
        if is_last:
            break
    return lines


def text_sample(path: Path, request: Request, rows: int) -> Source | None:
    """About `rows` rows, from short windows all over the file. None if it has hardly any."""
    return _sampled(path, request, rows)[1]


def _sampled(path: Path, request: Request, rows: int) -> tuple[Body, Source | None]:
    notes: list[str] = []
    decoder, window_rows = Decoder(request.options.encoding, notes), max(rows // WINDOWS, MIN_WINDOW_ROWS)
    with path.open("rb") as file, unpacking(file) as stream:
        mark = next(filter(stream.peek(ALIGNMENT).startswith, ORDER_MARKS), b"")
        lines = _head_lines(stream, decoder, 2**12)
        sep = separator_of(lines, request.options.sep)
        head = delimited_grid(lines, sep, is_last=not stream.peek(1))[0]
        body = Body(head, request, notes)
        size = window_rows * stream.tell() // len(head.filled_rows())
        windows = _windows(stream, size, measure(path).bytes, max(rows // window_rows, 1))
    decoder.settle(b"".join(window.partition(b"\n")[2] for window in windows.values()))
    encoding = decoder.encoding or "ascii"
    texts = {at: text_decoder(encoding, "replace").decode(mark + window) for at, window in windows.items()}
    found = [(at * WINDOW_LINES + line, row) for at, text in texts.items() for line, row in _rows(text, sep, body)]
    found = [found[index] for index in np.linspace(0, len(found) - 1, min(rows, len(found)), dtype=int)]
    end = body.top.first + window_rows if len(found) > HEAD_LINES else None
    records, numbers = head.records[:end] + [row for _, row in found], [*head.lines[:end], *(at for at, _ in found)]
    grid = replace(head, records=records, lines=numbers, locate=cache(partial(_true_line, path, encoding)))
    return body, body.take(grid, is_last=False)  # so the last rows stay out: a sample cannot tell a total


def _windows(stream: Stream, size: int, total: float, count: int) -> dict[int, bytes]:
    """By their offsets. A gzipped file's `total` is a guess, so the step doubles when there are too many."""
    windows: dict[int, bytes] = {}
    step, jitter = total / count, np.random.default_rng(0)
    place = float(stream.tell())
    while True:
        at = max(int(place + jitter.random() * (step - size)), stream.tell())
        stream.seek(at := at + -at % ALIGNMENT)
        if not (window := stream.read(size)):
            return windows
        windows[at], place = window + stream.readline(max(size, 2**14)), place + step
        if len(windows) > 2 * count:
            windows, step = dict(list(windows.items())[::2]), 2 * step


def _rows(text: str, sep: str, body: Body) -> list[tuple[int, str]]:
    """A window's whole records and their lines. It may start inside a quoted cell; a wrong guess soon trips."""
    lines = text.split("\n")[1:-1]
    inside = _parsed(['"', *lines], sep, 1)[1:] if '"' in text else []
    outside = _parsed(lines, sep, 2)
    fitting = [[pair for pair in pairs if body.fits(pair[1])] for pairs in (inside, outside)]
    return (
        fitting[0] if inside and len(fitting[0]) >= sum(bool(FILLED.search(row)) for _, row in inside) else fitting[1]
    )


def _parsed(lines: list[str], sep: str, first: int) -> list[tuple[int, str]]:
    try:
        grid = delimited_grid(lines, sep, first, is_last=False)[0]
    except FileFormatError:
        return []  # if the fault is real, reading the pieces names it
    return list(zip(grid.lines, grid.records, strict=True))


def _true_line(path: Path, encoding: str, number: int) -> int:
    offset, line = divmod(number, WINDOW_LINES)
    decoder = text_decoder(encoding, "replace")
    with path.open("rb") as file, unpacking(file) as stream:
        while block := stream.read(min(READ_AT_ONCE, offset - stream.tell())):
            line += decoder.decode(block).count("\n")
    return line
