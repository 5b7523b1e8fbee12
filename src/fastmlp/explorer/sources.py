"""Data that the page can choose: pictures, or a table whose target and columns are still open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from fastmlp.data.dataset import Dataset, open_dataset
from fastmlp.data.tables import INFERRED, ReadOptions, Table
from fastmlp.explorer.uploads import MAX_UNPACKED_BYTES, Upload
from fastmlp.explorer.wire import Reply
from fastmlp.insight import datasets

MAX_UPLOADED_CELLS = 2**25
MAX_PLANE_CLASSES = 8
TARGETS_TRIED = 5
AXES_CONSIDERED = 30
SAMPLED_ROWS = 2000
OPTIONS = [field.name for field in fields(ReadOptions) if field.name != "max_bytes"]


class DataFile(NamedTuple):
    """A path or an upload. It is opened anew for each target, as the command would open it."""

    name: str
    options: ReadOptions = INFERRED
    upload: Upload | None = None

    @classmethod
    def named(cls, name: str, options: ReadOptions) -> Self:
        """A pipe can be read only once, so its bytes are kept."""
        return cls(name, options, Upload(name, Path(name).read_bytes()) if Path(name).is_fifo() else None)

    @property
    def label(self) -> str:
        return Path(self.name).resolve().name

    def open(self, **choices: Any) -> Dataset:
        if not self.upload:
            return open_dataset(self.name, options=self.options, **choices)
        options = replace(self.options, max_bytes=MAX_UNPACKED_BYTES)
        return self.upload.read(lambda path: open_dataset(path, options=options, **choices))

    def python(self, plane: Sequence[str] = (), **choices: Any) -> str:
        """The code that sets `data` as the page has it."""
        imports = ["from fastmlp.data.dataset import open_dataset", "from fastmlp.insight import datasets"]
        arguments = [repr(self.name), *(f"{name}={value!r}" for name, value in choices.items() if value)]
        given = [name for name in OPTIONS if getattr(self.options, name) not in (None, (), [])]
        if given:
            values = ", ".join(f"{name}={getattr(self.options, name)!r}" for name in given)
            arguments.append(f"options=ReadOptions({values})")
            imports.insert(1, "from fastmlp.data.tables import ReadOptions")
        axes = f", plane={list(plane)!r}" if plane else ""
        return "\n".join([*imports, "", f"data = datasets.prepare(open_dataset({', '.join(arguments)}){axes})"])


@dataclass(frozen=True)
class OfferedPictures:
    label: str
    python: str  # sets `data`
    load: Callable[[], datasets.TrainingData]
    nbytes: int = 0

    def describe(self) -> Reply:
        return {"label": self.label}


@dataclass(frozen=True)
class OfferedTable:
    label: str
    file: DataFile
    facts: Reply  # its columns, and the choices to start from
    nbytes: int = 0

    def describe(self) -> Reply:
        return {"label": self.label, **self.facts}


DataSource: TypeAlias = OfferedPictures | OfferedTable


def named_pictures(label: str, name: str, path: str | None = None) -> OfferedPictures:
    """They are read when they are first used."""
    return OfferedPictures(label, DataFile(name).python(), cache(lambda: datasets.prepare(open_dataset(path or name))))


def open_source(label: str, file: DataFile, targets: Sequence[str] = ()) -> DataSource:
    """A file that nothing can be learned from is refused."""
    dataset = file.open(target=targets)
    nbytes = len(file.upload.content) if file.upload else 0
    if dataset.table is None:
        data = datasets.prepare(dataset)
        return OfferedPictures(label, file.python(target=list(targets)), lambda: data, dataset.rows.X.nbytes)
    table = dataset.table
    if file.upload and table.rows * len(table.columns) > MAX_UPLOADED_CELLS:
        raise ValueError(f"an uploaded table can have at most {MAX_UPLOADED_CELLS:,} cells; name it with --data")
    sample = table.take(datasets.some_rows(table.rows, SAMPLED_ROWS))
    target, *others = dataset.targets or [_likely_target(label, sample)]
    facts = {
        "columns": [{"name": column.name, "kind": column.kind} for column in table.columns],
        "target": target,
        "drop": others,
        "plane": _likely_plane(sample, target),
    }
    return OfferedTable(label, file, facts, nbytes)


def _learnable(table: Table, first: Sequence[str] = ()) -> Iterator[tuple[str, datasets.TrainingData]]:
    """Columns that could be predicted: the last ones first, and then the first."""
    names = [column.name for column in table.columns]
    for name in dict.fromkeys([*first, names[-1], names[0], *names[: -TARGETS_TRIED - 1 : -1]]):
        try:
            yield name, datasets.prepare(open_dataset(table, name))
        except ValueError:
            continue


def _likely_target(label: str, table: Table) -> str:
    for name, _ in _learnable(table):
        return name
    needs = "a column to predict, and another of numbers, dates or categories"
    raise ValueError(f"{label} is no table that the explorer can learn from: it needs {needs}")


def _likely_plane(table: Table, target: str) -> Reply | None:
    """A target that leaves two columns of numbers, and the two of those with the most different values."""
    for name, data in _learnable(table, [target]):
        numbers = [each for each in data.learned.X.columns if each.kind == "number" and each.name in data.used]
        numbers = sorted(numbers[:AXES_CONSIDERED], key=lambda column: -len(np.unique(column.values)))
        if len(numbers) >= 2 and data.outputs <= MAX_PLANE_CLASSES:
            return {"target": name, "plane": [column.name for column in numbers[:2]]}
    return None
