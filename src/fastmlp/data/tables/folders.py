"""A folder of table files, as one table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.formats.files import file_tables
from fastmlp.data.tables.names import Names, listed
from fastmlp.data.tables.options import AmbiguityError
from fastmlp.data.tables.request import NoRowsError, ReadRequest
from fastmlp.data.tables.schema import match_columns
from fastmlp.data.tables.typing.cells import coded_cells
from fastmlp.data.tables.typing.raw import RawTable

PACKED = r"(\.(gz|bz2|xz))?"
TABLE_NAME = re.compile(
    rf".*\.((csv|tsv|psv|tab|dat|data|txt|jsonl|ndjson|arff)({PACKED}|\.zip)|parquet|parq|pq|xls[xmb]?|ods)",
    re.I | re.S,
)
PART_NAME = re.compile(rf"((part|chunk|shard|data)[-_]?(\w-)?\d+[-\w]*|\d+(_\d+)?){PACKED}")  # as Spark and Hive write
JSON_NAME = re.compile(rf".*\.json{PACKED}", re.I | re.S)
HIDDEN = (".", "_", "~$")  # the last is Excel's lock file
REMARKS = re.compile(r"(readme|licen[sc]e|notes)\.txt", re.IGNORECASE)
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MAX_NOTED_FILES = 10
MAX_NAMED_FILES = 20

IS_HIDDEN = "the name starts with . or _; rename what should be read"
IS_OTHER = "not named like a table; end the name in .csv if it is one"
IS_JSON = "JSON beside other tables; end the name in .jsonl if it holds rows"
IS_TWICE = "it is read under another name, through a link"
IS_UNREADABLE = "it cannot be opened; check the link, or the permissions"
IS_EMPTY = "no row of data"


def table_files(folder: Path) -> list[Path]:
    """The files of a folder that are read as its table.

    Parameters
    ----------
    folder : searched at any depth, through links too.

    Returns
    -------
    Their paths, in the order of their names, with 2 before 10.

    Examples
    --------
    >>> for name in ("part-10.csv", "part-2.csv", "chart.png"):
    ...     Path(name).touch()
    >>> [path.name for path in table_files(Path("."))]
    ['part-2.csv', 'part-10.csv']
    """
    return TableFolder(folder).files


class TableFolder:
    """`passed_over` has the names of all that is not read, by the reason."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.passed_over = defaultdict[str, list[Path]](list)
        found = sorted(self._walk(path, {path.resolve()}), key=_by_name)
        named = {file: bool(TABLE_NAME.fullmatch(file.name) or PART_NAME.fullmatch(file.name)) for file in found}
        self.files = [file for file in found if named[file] and not REMARKS.fullmatch(file.name)]
        self.files = self.files or [file for file in found if JSON_NAME.fullmatch(file.name)]
        for file in sorted(set(found) - set(self.files), key=_by_name):
            self.passed_over[IS_JSON if JSON_NAME.fullmatch(file.name) else IS_OTHER].append(file)

    def _walk(self, folder: Path, seen: set[Path]) -> Iterator[Path]:
        for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path.name)):
            if path.name.startswith(HIDDEN):
                self.passed_over[IS_HIDDEN].append(path)
            elif not os.access(path, os.R_OK) or not (path.is_dir() or path.is_file()):
                self.passed_over[IS_UNREADABLE].append(path)
            elif path.resolve() in seen:
                self.passed_over[IS_TWICE].append(path)
            else:
                seen.add(path.resolve())
                yield from self._walk(path, seen) if path.is_dir() else [path]

    def tables(self, request: ReadRequest, files: Sequence[Path] | None = None) -> Iterator[RawTable]:
        """With the same names throughout. The last has the notes on what was passed over."""
        first = None
        held = None
        noted: dict[str, None] = {}
        for file in self.files if files is None else files:
            name = file.relative_to(self.path)
            with naming(name):
                for table in self._file_tables(file, request):
                    table = _in_folder(table, name)
                    first = first or replace(table, cells=[])
                    noted |= dict.fromkeys([name.as_posix()] if table.notes else [])
                    if len(noted) > MAX_NOTED_FILES:
                        table.notes = []
                    if held:
                        yield held
                    held = _as_trained(table, request) if request.schema else _as_first(table, first, request.columns)
        notes = [self._passed_note(reason, paths) for reason, paths in self.passed_over.items()]
        if held is None:
            fault = "the folder holds no rows in files such as .csv, .csv.gz, .tsv, .parquet or .xlsx"
            raise FileFormatError(". ".join([fault, *notes]).replace("..", "."))
        if len(noted) > MAX_NOTED_FILES:
            others = listed(list(noted)[MAX_NOTED_FILES:], MAX_NAMED_FILES)
            notes.append(f"There are also notes on {others}. Name one of those files alone to see them.")
        yield replace(held, notes=[*held.notes, *notes])

    def _file_tables(self, file: Path, request: ReadRequest) -> Iterator[RawTable]:
        try:
            yield from file_tables(file, request)
        except NoRowsError:
            self.passed_over[IS_EMPTY].append(file)

    def _passed_note(self, reason: str, paths: list[Path]) -> str:
        names = [path.relative_to(self.path).as_posix() for path in paths]
        return f"Passed over {listed(names, MAX_NAMED_FILES)} ({reason})."


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Errors begin with the path."""
    try:
        yield
    except AmbiguityError as error:
        raise AmbiguityError(f"{path}: {error.question}", error.advice, error.option, error.choices) from None
    except ValueError as error:
        raise (FileFormatError if isinstance(error, FileFormatError) else ValueError)(f"{path}: {error}") from None


def _by_name(path: Path) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.as_posix()), path.as_posix()


def _in_folder(table: RawTable, file: Path) -> RawTable:
    """Messages name the `file`, and a subfolder such as year=2024 gives a column."""
    pairs = (part.split("=", 1) for part in file.parts[:-1] if "=" in part)
    added = {unquote(key): unquote(value) for key, value in pairs if table.header and unquote(key) not in table.names}
    codes = np.zeros(table.rows, np.int32)
    place = table.place
    return replace(
        table,
        names=[*table.names, *added],
        cells=[*table.cells, *(coded_cells(codes, [value.replace(NO_PARTITION, "")]) for value in added.values())],
        place=lambda row: f"{place(row)} of {file}",
        notes=[f"{file}: {note}" for note in table.notes],
    )


def _as_trained(table: RawTable, request: ReadRequest) -> RawTable:
    """With the names of the training file, however this one spells or orders its columns."""
    names = match_columns(table.names, table.is_named, request.schema or {}, request.columns, is_file=True)[0]
    return replace(table, names=names, header=True)


def _as_first(table: RawTable, first: RawTable, optional: Sequence[str]) -> RawTable:
    """With the names of a folder's first file. The two may differ only in the `optional` columns."""
    if not table.is_named and len(table.names) == len(first.names):
        return replace(table, names=first.names)
    known = Names(first.names)
    indices = map(known.get, table.names)
    names = [name if index is None else first.names[index] for name, index in zip(table.names, indices, strict=True)]
    spared = Names(optional)
    odd = [name for name in sorted({*names} ^ {*first.names}) if spared.get(name) is None]
    if odd:
        raise ValueError(
            f"its columns are not those of the folder's first file: only one of them has {listed(odd)}; "
            "name one file, or --drop those columns"
        )
    return replace(table, names=names)
