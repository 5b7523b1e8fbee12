"""Tables from a file, or from a folder of files."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import accumulate
from os import PathLike
from pathlib import Path

import numpy as np

from fastmlp.data.tables.folders import TableFolder, naming, table_files
from fastmlp.data.tables.formats.files import file_tables, size_of
from fastmlp.data.tables.options import INFERRED, ReadOptions
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.table import Schema, Table
from fastmlp.data.tables.typing.assembly import SchemaTyper, infer_table, table_like
from fastmlp.data.tables.typing.raw import RawTable, joined_tables

# In bytes, as a whole reading would take them
LARGE_MEMORY = 500e6
PIECE_MEMORY = 40e6
SAMPLE_MEMORY = 160e6
SAMPLE_ROWS = 100_000
MIN_SAMPLE_ROWS = 200
MAX_SAMPLED_FILES = 250


def read_table(
    path: str | PathLike[str], options: ReadOptions = INFERRED, target: str | None = None, ignore: Iterable[str] = ()
) -> Table:
    """Read data to train on, and find out each column's kind.

    Parameters
    ----------
    path : a table file, or a folder of them.
    options : overrides of what is found out.
    target : the name of the column to predict, which helps to find the header.
    ignore : columns that will not be used. They and the target become text where another would be refused.

    Returns
    -------
    The table, with notes on what was understood and what was passed over.

    Examples
    --------
    >>> _ = Path("flats.csv").write_text("town;area\\nOslo;61,5\\nLyon;48\\n")
    >>> table = read_table("flats.csv")
    >>> table.find("area").values, table.notes
    (array([61.5, 48. ]), ['Numbers have decimal commas.'])
    """
    request = ReadRequest(options, PIECE_MEMORY, target, columns=list(ignore))
    with naming(path):
        return infer_table(_whole(Path(path), request), target, request.columns)


def read_table_like(
    path: str | PathLike[str], schema: Schema, needed: Iterable[str], options: ReadOptions = INFERRED
) -> Table:
    """Read data to predict on, as the training data was read.

    Parameters
    ----------
    path : a table file, or a folder of them.
    schema : that of the training table.
    needed : the names of the columns to type.
    options : overrides of what is found out.

    Returns
    -------
    A table of the needed columns, with the names and kinds that they had in training.

    Examples
    --------
    >>> _ = Path("old.csv").write_text("day,sold\\n13/02/2024,7\\n")
    >>> _ = Path("new.csv").write_text("Day\\n01/02/2024\\n")
    >>> read_table_like("new.csv", read_table("old.csv").schema, ["day"]).find("day").values.astype("M8[D]")
    array(['2024-02-01'], dtype='datetime64[D]')
    """
    request = ReadRequest(options, PIECE_MEMORY, schema=schema, columns=list(needed))
    with naming(path):
        return table_like(_whole(Path(path), request), schema, request.columns)


def is_large(path: str | PathLike[str]) -> bool:
    """Whether some data is better read in pieces, and can be.

    Parameters
    ----------
    path : a table file, or a folder of them.

    Returns
    -------
    True if reading it whole would take more than about 500 MB. False for a pipe, which can be read only once.

    Examples
    --------
    >>> _ = Path("small.csv").write_text("a,b\\n1,2\\n")
    >>> is_large("small.csv")
    False
    """
    files = table_files(Path(path)) if Path(path).is_dir() else filter(Path.is_file, [Path(path)])
    return any(total > LARGE_MEMORY for total in accumulate(size_of(file).memory for file in files))


def sample_table(
    path: str | PathLike[str], options: ReadOptions = INFERRED, target: str | None = None, ignore: Iterable[str] = ()
) -> Table:
    """`read_table` on rows from all over some large data, the same ones every time.

    Parameters
    ----------
    path, options, target, ignore : as for `read_table`.

    Returns
    -------
    A table of up to about 100,000 rows.

    Examples
    --------
    >>> _ = Path("small.csv").write_text("a,b\\n1,2\\n3,4\\n")
    >>> sample_table("small.csv").rows
    2
    """
    request = ReadRequest(options, PIECE_MEMORY, target, columns=list(ignore))
    with naming(path):
        return infer_table(_sample(Path(path), request), target, request.columns)


def read_pieces(
    path: str | PathLike[str], schema: Schema, needed: Iterable[str], options: ReadOptions = INFERRED
) -> Generator[Table, None, None]:
    """`read_table_like` in pieces, or in one if the data is not large.

    Parameters
    ----------
    path, schema, needed, options : as for `read_table_like`.

    Yields
    ------
    Tables in the order of the rows. Each has rows, and only notes that are new.

    Examples
    --------
    >>> _ = Path("small.csv").write_text("a,b\\n1,2\\n3,4\\n")
    >>> [piece.rows for piece in read_pieces("small.csv", sample_table("small.csv").schema, ["a"])]
    [2]
    """
    if not is_large(path):
        yield read_table_like(path, schema, needed, options)
        return
    request = ReadRequest(options, PIECE_MEMORY, schema=schema, columns=list(needed))
    typer = SchemaTyper(schema, request.columns, partial(_sample, Path(path), request))
    with naming(path), closing(_tables(Path(path), replace(request, in_pieces=True))) as pieces:
        yield from map(typer.table, pieces)


def _tables(path: Path, request: ReadRequest) -> Generator[RawTable, None, None]:
    yield from TableFolder(path).tables(request) if path.is_dir() else file_tables(path, request)


def _whole(path: Path, request: ReadRequest) -> RawTable:
    return joined_tables(list(_tables(path, request)))


def _sample(path: Path, request: ReadRequest) -> RawTable:
    if not path.is_dir():
        return _whole(path, replace(request, share=_sampled_share([path]) if path.is_file() else 1))
    folder = TableFolder(path)
    spread = np.linspace(0, len(folder.files) - 1, min(len(folder.files), MAX_SAMPLED_FILES), dtype=int)
    files = [folder.files[index] for index in spread]
    return joined_tables(list(folder.tables(replace(request, share=_sampled_share(files)), files)))


def _sampled_share(files: list[Path]) -> float:
    sizes = list(map(size_of, files))
    rows = max(sum(size.rows for size in sizes), 1)
    memory = max(sum(size.memory for size in sizes), 1)
    return max(min(SAMPLE_ROWS / rows, SAMPLE_MEMORY / memory), MIN_SAMPLE_ROWS / rows)
