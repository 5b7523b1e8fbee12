"""What every format is read into: named columns of cells that have no kind yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.cells import Cells
from fastmlp.data.tables.names import loosely
from fastmlp.data.tables.options import INFERRED as INFERRED
from fastmlp.data.tables.options import ReadOptions as ReadOptions
from fastmlp.data.tables.table import Schema

EMPTY = "the file is empty; export it again"
MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class NoRowsError(FileFormatError):
    """Harmless in one of a folder's files."""


@dataclass(frozen=True)
class Request:
    """What is known before a file is opened: the target to train on, or the training file's schema.

    `columns` are the ones to ignore in training, and the needed ones under a schema.
    """

    options: ReadOptions
    target: str | None = None
    schema: Schema | None = None
    columns: Sequence[str] = ()

    @cached_property
    def names(self) -> set[str]:
        """The names that a header would hold, spelled loosely."""
        if self.schema is None:
            return set() if self.target is None else {loosely(self.target)}
        return {loosely(column["name"]) for column in self.schema["columns"] if self.schema["header"]}

    @property
    def width(self) -> int:
        return len(self.schema["columns"]) if self.schema else 0


@dataclass
class Source:
    """`place(i)` tells a user where row i is, such as "line 7"."""

    names: list[str]
    cells: list[Cells]
    header: bool
    positions: NDArray[np.int64]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    notes: list[str] = field(default_factory=list)
    libsvm: dict[str, Any] | None = None
    is_file: bool = True
    sep: str | None = None
    options: ReadOptions = INFERRED

    @property
    def is_named(self) -> bool:
        return self.header or bool(self.libsvm)

    @property
    def span(self) -> int:
        return int(self.positions[-1]) + 1 if len(self.positions) else 0
