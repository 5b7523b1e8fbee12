"""One file as raw tables: whole, in pieces or as a sample. The content decides the format, not the name."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from fastmlp.data.tables.formats.arff import arff_table, is_arff
from fastmlp.data.tables.formats.blocks import TextFile
from fastmlp.data.tables.formats.delimited import delimited_tables
from fastmlp.data.tables.formats.excel import workbook_table
from fastmlp.data.tables.formats.json_records import is_json, is_json_lines, json_tables
from fastmlp.data.tables.formats.libsvm import is_libsvm, libsvm_table
from fastmlp.data.tables.formats.parquet import is_parquet, open_parquet
from fastmlp.data.tables.formats.streams import ZIP, as_text, in_memory, peek, unpacking
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.typing.raw import RawTable

WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
MEASURED_BYTES = 2**18
MEASURED_PACKED_BYTES = 2**22  # unpacking reads ahead, which would spoil a shorter measure
BYTE_MEMORY = 3
CELL_MEMORY = 10
LINE_MEMORY = 200


class FileSize(NamedTuple):
    """Estimates. `memory` is what reading the file whole would take."""

    memory: float = 0
    rows: float = 0


def size_of(path: Path) -> FileSize:
    """The formats that can only be read whole count for nothing, and so does a faulty file, until it is read."""
    try:
        with path.open("rb") as file:
            if is_parquet(peek(file, 8), path):
                with open_parquet(path) as parquet:
                    return FileSize(parquet.rows * parquet.row_memory(), parquet.rows)
            with unpacking(file) as stream:
                start = stream.read(MEASURED_BYTES if stream is file else MEASURED_PACKED_BYTES)
                scale = path.stat().st_size / max(file.tell(), 1)
    except ValueError:
        return FileSize()
    text = start[:MEASURED_BYTES].decode("ascii", "ignore").replace("\0", "")
    lines = text.splitlines()
    if (
        start.startswith(WORKBOOKS)
        or is_libsvm(lines)
        or is_arff(lines)
        or (is_json(text) and not is_json_lines(lines))
    ):
        return FileSize()
    rows = max(start.count(b"\n"), start.count(b"\r"), 1)
    cells = rows + (max(map(start.count, b",;\t|")) or len(start.split()))
    return FileSize(scale * (BYTE_MEMORY * len(start) + CELL_MEMORY * cells + LINE_MEMORY * rows), scale * rows)


def file_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Several if the request is for pieces and the format allows it, and otherwise one."""
    with path.open("rb") as opened:
        file = opened if opened.seekable() else in_memory(opened, request.options.max_bytes)  # a pipe
        tables = _parquet_tables(path, request) if is_parquet(peek(file, 8), path) else _stream_tables(file, request)
        for table in tables:
            yield replace(table, options=request.options)


def _parquet_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    with open_parquet(path) as parquet:
        yield from parquet.tables(request)


def _stream_tables(file: IO[bytes], request: ReadRequest) -> Iterator[RawTable]:
    notes: list[str] = []
    with unpacking(file) as stream:
        if peek(stream, 4) in WORKBOOKS:
            yield workbook_table(in_memory(stream, request.options.max_bytes), request)
            return
        with as_text(stream, request.options, notes) as decoded:
            text = TextFile(decoded, request)
            if is_json(text.head.text):
                yield from json_tables(text, request, notes)
            elif is_arff(text.head.lines):
                yield arff_table(text.whole().lines, notes)
            elif request.options.sep is None and is_libsvm(text.head.lines):
                yield libsvm_table(text.whole().lines, request, notes)
            else:
                yield from delimited_tables(text, request, notes)
