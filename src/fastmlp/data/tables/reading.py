"""Tables from files. The content decides the format, not the name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from fastmlp.data.tables.assembly import infer_table, table_like
from fastmlp.data.tables.body import grid_source
from fastmlp.data.tables.decoding import decode, unpacked
from fastmlp.data.tables.delimited import delimited_grid
from fastmlp.data.tables.excel import sheet_grid
from fastmlp.data.tables.libsvm import is_libsvm, libsvm_source
from fastmlp.data.tables.parquet import parquet_source
from fastmlp.data.tables.source import ReadOptions, Request, Source
from fastmlp.data.tables.table import Schema, Table
from fastmlp.errors import FileFormatError

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1\x15"
INFERRED = ReadOptions()


def read_table(
    path: str | PathLike[str], options: ReadOptions = INFERRED, target: str | None = None, ignore: Iterable[str] = ()
) -> Table:
    """A file to train on. The `target` and `ignore` columns become text where another column would be refused."""
    with _naming(path):
        return infer_table(_source(Path(path), Request(options, target)), target, ignore)


def read_table_like(
    path: str | PathLike[str], schema: Schema, needed: Iterable[str], options: ReadOptions = INFERRED
) -> Table:
    """A file to predict on: its `needed` columns, typed as the training file's `schema` says."""
    with _naming(path):
        return table_like(_source(Path(path), Request(options, schema=schema)), schema, needed)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise (FileFormatError if isinstance(error, FileFormatError) else ValueError)(f"{path}: {error}") from None


def _source(path: Path, request: Request) -> Source:
    with path.open("rb") as file:
        start = file.peek(8)
        if start.startswith(PARQUET) or (start.startswith(PARQUET[:4]) and path.suffix.lower() == ".parquet"):
            return parquet_source(path)
        content = unpacked(file)
    notes: list[str] = []
    if content.startswith(WORKBOOKS):
        return grid_source(sheet_grid(content, request.options.sheet, notes), request, notes)
    if not content:
        raise FileFormatError("the file is empty; export it again")
    text = decode(content, request.options.encoding, notes)
    del content  # each of these is as large as the file
    lines = text.split("\n")
    del text
    if request.options.sep is None and is_libsvm(lines):
        return libsvm_source(lines, request, notes)
    return grid_source(delimited_grid(lines, request.options.sep), request, notes)
