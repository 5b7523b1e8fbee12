"""A table of typed columns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmlp.data.tables.names import Names

Kind = Literal["number", "date", "text"]
Schema = dict[str, Any]


@dataclass(slots=True, eq=False)
class Column:
    """Numbers and dates (days since 1970) are float64, NaN if missing. Text is int32 codes into `levels`, or -1."""

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    fault: str = ""  # what kept a column that looks like numbers or dates from being read as such

    def take(self, indices: NDArray[Any]) -> "Column":
        return Column(self.name, self.kind, self.values[indices], self.levels, self.fault)


@dataclass(eq=False)
class Table:
    """Row i is data row `positions[i]` of the sheet's `span`, which counts the rows left out inside the data.

    `names` lists every column of the source. A table to predict on types only the needed ones, in `columns`.
    """

    columns: list[Column]
    notes: list[str]
    schema: Schema
    positions: NDArray[np.int64]
    span: int
    names: list[str]
    spell: Callable[[int], Column] = field(repr=False)

    @property
    def rows(self) -> int:
        return len(self.positions)

    @cached_property
    def _names(self) -> Names:
        return Names(self.names)

    @cached_property
    def _typed(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def find(self, name: str) -> Column:
        """The column of this name, or else of this name in another letter case or spacing."""
        return self._typed.get(name) or self._typed.get(self.names[self._names.index(name)]) or self.as_typed(name)

    def as_typed(self, name: str) -> Column:
        """The column as trimmed text. Only empty cells are missing: 007, +1 and NA stay as they are."""
        index = self._names.index(name)
        return replace(self.spell(index), name=self.names[index])

    def take(self, indices: ArrayLike) -> "Table":
        chosen = np.asarray(indices)
        rows = chosen if chosen.size else np.empty(0, np.intp)
        return replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            positions=self.positions[rows],
            spell=lambda index: self.spell(index).take(rows),
        )
