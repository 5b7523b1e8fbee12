"""One file as sources: whole, in pieces or as a sample. The content decides the format, not the name."""

from collections.abc import Generator
from pathlib import Path
from typing import Literal, NamedTuple

from fastmlp.data.tables.body import grid_source
from fastmlp.data.tables.decoding import decode_lines, unpacked
from fastmlp.data.tables.delimited import delimited_grid, separator_of
from fastmlp.data.tables.excel import sheet_grid
from fastmlp.data.tables.libsvm import is_libsvm, libsvm_source
from fastmlp.data.tables.long_text import measure, text_pieces, text_sample
from fastmlp.data.tables.parquet import is_parquet, open_parquet
from fastmlp.data.tables.source import EMPTY, NoRowsError, Request, Source

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SAMPLE_ROWS, SAMPLE_MEMORY, MIN_SAMPLE_ROWS = 100_000, 160e6, 200


class Size(NamedTuple):
    """Estimates. `memory` is what reading the file whole would take."""

    format: Literal["text", "parquet", "other"]
    memory: float = 0
    rows: float = 0
    bytes: float = 0

    @property
    def sample_rows(self) -> int:
        return int(max(min(SAMPLE_ROWS, SAMPLE_MEMORY * self.rows / max(self.memory, 1)), MIN_SAMPLE_ROWS))


def size_of(path: Path) -> Size:
    """Workbooks and libsvm count for nothing, as they can only be read whole."""
    with path.open("rb") as file:
        start = file.read(8)
    if is_parquet(start, path):
        with open_parquet(path) as parquet:
            return Size("parquet", parquet.rows * parquet.row_memory(), parquet.rows)
    extent = measure(path)
    if extent.start.startswith(WORKBOOKS) or is_libsvm(extent.start.decode("ascii", "ignore").splitlines()):
        return Size("other")
    return Size("text", extent.memory, extent.lines, extent.bytes)


def whole_source(path: Path, request: Request) -> Source:
    with path.open("rb") as file:
        if is_parquet(file.peek(8), path):
            with open_parquet(path, request.options) as parquet:
                return parquet.whole()
        content = unpacked(file)
    notes: list[str] = []
    if content.startswith(WORKBOOKS):
        return grid_source(sheet_grid(content, request.options.sheet, notes), request, notes)
    if not content:
        raise NoRowsError(EMPTY)
    lines = decode_lines(content, request.options.encoding, notes)
    del content  # as large as the file
    if request.options.sep is None and is_libsvm(lines):
        return libsvm_source(lines, request, notes)
    return grid_source(delimited_grid(lines, separator_of(lines, request.options.sep))[0], request, notes)


def piece_sources(path: Path, request: Request, memory: float) -> Generator[Source, None, None]:
    size = size_of(path)
    if size.memory <= memory:
        yield whole_source(path, request)
    elif size.format == "text":
        yield from text_pieces(path, request, int(size.bytes * memory / size.memory) + 1, size.sample_rows)
    else:
        with open_parquet(path, request.options) as parquet:
            yield from parquet.pieces(int(size.rows * memory / size.memory) + 1)


def sample_source(path: Path, request: Request, share: float) -> Source:
    """`share` is this file's part of the sample."""
    size = size_of(path)
    rows = max(int(share * size.sample_rows), 1)
    if size.format == "parquet":
        with open_parquet(path, request.options) as parquet:
            return parquet.sample(rows)
    is_long = size.rows > max(rows, MIN_SAMPLE_ROWS)
    return (text_sample(path, request, rows) if is_long else None) or whole_source(path, request)
