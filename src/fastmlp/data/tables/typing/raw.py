"""What every format is read into: named columns of cells that have no kind yet."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.options import INFERRED, ReadOptions
from fastmlp.data.tables.typing.cells import Cells, blank_cells, joined_cells


@dataclass
class RawTable:
    """`place(i)` tells a user where row i is, such as "line 7". `positions` are those of a `Table`."""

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
    def rows(self) -> int:
        return len(self.positions)

    @property
    def span(self) -> int:
        return int(self.positions[-1]) + 1 if self.rows else 0


def joined_tables(parts: Sequence[RawTable]) -> RawTable:
    """One below the other. A column that some lack is empty there."""
    if len(parts) == 1:
        return parts[0]
    names = list(dict.fromkeys(name for part in parts for name in part.names))
    starts = list(accumulate((part.rows for part in parts), initial=0))
    check_size(starts[-1], len(names))
    by_name = [(dict(zip(part.names, part.cells, strict=True)), blank_cells(part.rows)) for part in parts]
    cells = [joined_cells([columns.get(name, blank) for columns, blank in by_name]) for name in names]
    tops = accumulate((part.span for part in parts), initial=0)
    positions = np.concatenate([part.positions + top for part, top in zip(parts, tops, strict=False)])
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    places = [part.place for part in parts]

    def place(row: int) -> str:
        index = bisect(starts, row) - 1
        return places[index](row - starts[index])

    return replace(parts[0], names=names, cells=cells, positions=positions, place=place, notes=notes)
