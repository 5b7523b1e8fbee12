"""Tables from a file, or from a folder of files."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from os import PathLike
from pathlib import Path

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.ahead import ahead
from fastmlp.data.tables.assembly import PieceTyper, infer_table, table_like
from fastmlp.data.tables.folders import as_first, as_trained, in_folder, joined_sources, table_files
from fastmlp.data.tables.formats import piece_sources, sample_source, size_of, whole_source
from fastmlp.data.tables.source import INFERRED, NoRowsError, ReadOptions, Request, Source
from fastmlp.data.tables.table import Schema, Table

LARGE_MEMORY, PIECE_MEMORY = 500e6, 40e6  # in bytes, as a whole reading would take them
WIDE_FROM, MAX_GROWTH = 4000, 5  # each column of a piece has a fixed cost, so a wider table gets larger pieces
MAX_SAMPLED_FILES, MAX_NOTED_FILES = 250, 3
MORE_NOTES = "Further files have notes that are not shown."
FileReader = Callable[[Path, Request], Iterable[Source]]


def read_table(
    path: str | PathLike[str], options: ReadOptions = INFERRED, target: str | None = None, ignore: Iterable[str] = ()
) -> Table:
    """Data to train on. The `target` and `ignore` columns become text where another column would be refused."""
    request = Request(options, target, columns=list(ignore))
    with _naming(path):
        return infer_table(_whole(Path(path), request), target, request.columns)


def read_table_like(
    path: str | PathLike[str], schema: Schema, needed: Iterable[str], options: ReadOptions = INFERRED
) -> Table:
    """Data to predict on: its `needed` columns, typed as the training data's `schema` says."""
    request = Request(options, schema=schema, columns=list(needed))
    with _naming(path):
        return table_like(_whole(Path(path), request), schema, request.columns)


def is_large(path: str | PathLike[str]) -> bool:
    """Whether the data is better read in pieces, and can be."""
    if not Path(path).is_file() and not Path(path).is_dir():
        return False  # a pipe can be read only once
    files = table_files(Path(path)) if Path(path).is_dir() else [Path(path)]
    return any(total > LARGE_MEMORY for total in accumulate(map(_memory, files)))


def sample_table(
    path: str | PathLike[str], options: ReadOptions = INFERRED, target: str | None = None, ignore: Iterable[str] = ()
) -> Table:
    """`read_table` on rows from all over the data, the same ones every time."""
    request = Request(options, target, columns=list(ignore))
    with _naming(path):
        return infer_table(_sample(Path(path), request), target, request.columns)


def read_pieces(
    path: str | PathLike[str], schema: Schema, needed: Iterable[str], options: ReadOptions = INFERRED
) -> Generator[Table, None, None]:
    """`read_table_like` in pieces, or in one if the data is not large. Each has rows, and only notes that are new."""
    if not is_large(path):
        yield read_table_like(path, schema, needed, options)
        return
    request = Request(options, schema=schema, columns=list(needed))
    typer = PieceTyper(schema, request.columns, partial(_sample, Path(path), request))
    memory = PIECE_MEMORY * min(max(len(request.columns) / WIDE_FROM, 1), MAX_GROWTH)
    sources = _sources(Path(path), request, partial(piece_sources, memory=memory))
    with _naming(path), closing(ahead(sources)) as pieces:
        yield from map(typer.table, pieces)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise (FileFormatError if isinstance(error, FileFormatError) else ValueError)(f"{path}: {error}") from None


def _memory(file: Path) -> float:
    try:
        return size_of(file).memory
    except ValueError:
        return 0  # reading the file names its fault


def _whole(path: Path, request: Request) -> Source:
    return joined_sources(list(_sources(path, request, lambda file, request: [whole_source(file, request)])))


def _sample(path: Path, request: Request) -> Source:
    if not path.is_dir():
        return sample_source(path, request, 1) if path.is_file() else whole_source(path, request)
    files = table_files(path)
    spread = np.linspace(0, len(files) - 1, min(len(files), MAX_SAMPLED_FILES), dtype=int)
    sizes = {files[index]: files[index].stat().st_size + 1 for index in spread}
    total = sum(sizes.values())

    def read(file: Path, request: Request) -> list[Source]:
        return [sample_source(file, request, sizes[file] / total)]

    return joined_sources(list(_folder_sources(path, list(sizes), request, read)))


def _sources(path: Path, request: Request, read: FileReader) -> Generator[Source, None, None]:
    yield from _folder_sources(path, table_files(path), request, read) if path.is_dir() else read(path, request)


def _folder_sources(folder: Path, files: Sequence[Path], request: Request, read: FileReader) -> Iterator[Source]:
    first, noted = None, set()
    for file in files:
        with _naming(name := file.relative_to(folder)), suppress(NoRowsError):
            for source in read(file, request):
                source = in_folder(source, name)
                first = first or replace(source, cells=[])
                if source.notes:
                    noted.add(file)
                    source.notes = source.notes if len(noted) <= MAX_NOTED_FILES else [MORE_NOTES]
                if request.schema:
                    yield as_trained(source, request.schema, request.columns)
                else:
                    yield as_first(source, first, request.columns)
    if first is None:
        raise FileFormatError("the folder holds no rows in files such as .csv, .csv.gz, .tsv, .parquet or .xlsx")
