"""A folder of table files, as one table."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from fastmlp.data.tables.assembly import match_columns
from fastmlp.data.tables.cells import Cells, coded_cells, text_column
from fastmlp.data.tables.names import Names, listed
from fastmlp.data.tables.source import Source
from fastmlp.data.tables.table import Column, Schema

TABLE_NAME = re.compile(r".*\.((csv|tsv|psv|tab|dat|data|txt)(\.gz)?|parquet|parq|pq|xlsx|xlsb|xls|ods)", re.I | re.S)
HIDDEN = (".", "_", "~$")  # the last is Excel's lock file
REMARKS = re.compile(r"(readme|licen[sc]e|notes)\.txt", re.IGNORECASE)
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def table_files(folder: Path) -> list[Path]:
    """At any depth, in the order of their names, with 2 before 10."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if TABLE_NAME.fullmatch(path.name))
    shown_paths = (path for path in found if not any(part.startswith(HIDDEN) for part in path.parts))
    paths = (folder / path for path in sorted(shown_paths, key=_by_name) if not REMARKS.fullmatch(path.name))
    return [path for path in paths if path.is_file()]


def _by_name(path: Path) -> tuple[str, Path]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.as_posix()), path


def in_folder(source: Source, file: Path) -> Source:
    """Messages name the `file`, and a subfolder such as year=2024 gives a column."""
    pairs = (part.split("=", 1) for part in file.parts[:-1] if "=" in part)
    added = {unquote(key): unquote(value) for key, value in pairs if source.header and unquote(key) not in source.names}
    codes = np.zeros(len(source.positions), np.int32)
    return replace(
        source,
        names=[*source.names, *added],
        cells=[*source.cells, *(coded_cells(codes, [value.replace(NO_PARTITION, "")]) for value in added.values())],
        place=lambda row: f"{source.place(row)} of {file}",
        notes=[f"{file}: {note}" for note in source.notes],
    )


def as_trained(source: Source, schema: Schema, needed: Sequence[str]) -> Source:
    """With the names of the training file, however this one spells or orders its columns."""
    return replace(source, names=match_columns(source.names, source.is_named, schema, needed, True)[0], header=True)


def as_first(source: Source, first: Source, optional: Sequence[str]) -> Source:
    """With the names of a folder's first file. The two may differ only in the `optional` columns."""
    if not source.is_named and len(source.names) == len(first.names):
        return replace(source, names=first.names)
    known, spared = Names(first.names), Names(optional)
    names = [name if (index := known.get(name)) is None else first.names[index] for name in source.names]
    if odd := [name for name in sorted({*names} ^ {*first.names}) if spared.get(name) is None]:
        raise ValueError(
            f"its columns are not those of the folder's first file: only one of them has {listed(odd)}; "
            "name one file, or --drop those columns"
        )
    return replace(source, names=names)


def joined_sources(sources: list[Source]) -> Source:
    """One below the other. A column that some lack is empty there."""
    first = sources[0]
    if len(sources) == 1:
        return first
    names = list(dict.fromkeys(name for source in sources for name in source.names))
    columns = [dict(zip(source.names, source.cells, strict=True)) for source in sources]
    sizes = [len(source.positions) for source in sources]
    cells = [
        _joined_cells([each.get(name) or _blank(size) for each, size in zip(columns, sizes, strict=True)])
        for name in names
    ]
    tops = accumulate((source.span for source in sources), initial=0)
    positions = np.concatenate([source.positions + top for source, top in zip(sources, tops, strict=False)])
    place = partial(_place, sources, list(accumulate(sizes, initial=0)))
    notes = list(dict.fromkeys(note for source in sources for note in source.notes))
    return replace(first, names=names, cells=cells, positions=positions, place=place, notes=notes)


def _place(sources: list[Source], starts: list[int], row: int) -> str:
    index = bisect(starts, row) - 1
    return sources[index].place(row - starts[index])


def _blank(rows: int) -> Cells:
    return coded_cells(np.zeros(rows, np.int32), [""])


def _joined_cells(parts: list[Cells]) -> Cells:
    marks = {part.mark for part in parts} - {None}
    spell, mark = partial(_joined_words, parts), next(iter(marks)) if len(marks) == 1 else None
    values = [part.values for part in parts if part.values is not None]
    if len(values) == len(parts) and len({part.stored for part in parts}) == 1 and len(marks) < 2:
        return Cells(spell, parts[0].stored, np.concatenate(values), mark)
    return Cells(spell, mark=mark)


def _joined_words(parts: list[Cells]) -> Column:
    words, codes = [""], []
    for part in parts:
        codes.append(np.where(part.words.values < 0, 0, part.words.values + len(words)))
        words += part.words.levels
    return text_column(np.concatenate(codes), words)
