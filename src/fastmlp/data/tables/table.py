"""A table of typed columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress, count
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmlp.data.tables.names import Names

Kind = Literal["number", "date", "text"]
Schema = dict[str, Any]

SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
SPREADSHEET_ERRORS |= {"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#N/D", "#¡VALOR!", "#¡DIV/0!", "#N/B"}
# Among text the letter case counts, because Na and Nan can be categories.
MISSING_TEXT = {"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *SPREADSHEET_ERRORS}
WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")
MANY_ITEMS = 20_000
JUDGED_ITEMS = 4000
HASH_MASK = 2**20 - 1


@dataclass(slots=True, eq=False)
class Column:
    """One column's values.

    Parameters
    ----------
    name : as in the header, or the position from "1".
    kind : "number", "date" or "text".
    values : numbers, or days since 1970, as float64 with NaN where missing. For text, codes into the levels, or -1.
    levels : the distinct words of a text column.
    fault : what kept a column that looks like numbers or dates from being read as such.

    Examples
    --------
    >>> town = Column("town", "text", np.array([1, 0, -1]), ("Lyon", "Oslo"))
    >>> town.levels[town.values[0]]
    'Oslo'
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    fault: str = ""

    def take(self, indices: NDArray[Any]) -> "Column":
        return Column(self.name, self.kind, self.values[indices], self.levels, self.fault)

    def compacted(self) -> "Column":
        """With no more levels than rows, so that work on each level of a few rows of a long column is little."""
        if len(self.levels) <= len(self.values):
            return self
        used, places = np.unique(np.append(self.values, -1), return_inverse=True)
        levels = tuple(self.levels[code] for code in used[1:].tolist())
        return replace(self, values=places[:-1].astype(np.int32) - 1, levels=levels)


def level_counts(words: Column) -> NDArray[np.intp]:
    """How many cells hold each level."""
    return np.bincount(words.values + 1, minlength=len(words.levels) + 1)[1:]


def without_unused(words: Column) -> Column:
    counts = level_counts(words)
    return text_column(words.values, [word if used else "" for word, used in zip(words.levels, counts, strict=True)])


def encode(items: Sequence[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """Codes into the distinct items, which keep the order in which they first come."""
    if len(items) > MANY_ITEMS and 10 * len(set(items[:JUDGED_ITEMS])) > 9 * JUDGED_ITEMS:
        return _encode_mostly_distinct(items)
    code_of: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), list(code_of)


def _encode_mostly_distinct(items: Sequence[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """A large dictionary is slow, so only the items whose hashes recur go into one."""
    hashes = np.fromiter(map(hash, items), np.int64, len(items))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    recurring = np.zeros(HASH_MASK + 1, bool)
    recurring[repeated & HASH_MASK] = True
    suspects = np.flatnonzero(recurring[hashes & HASH_MASK]).tolist()
    first_place: dict[Any, int] = {}
    firsts = np.arange(len(items))
    firsts[suspects] = [first_place.setdefault(items[index], index) for index in suspects]
    is_first = firsts == np.arange(len(items))
    return (np.cumsum(is_first, dtype=np.int32) - 1)[firsts], list(compress(items, is_first.tobytes()))


def text_column(codes: NDArray[Any], words: Sequence[str], name: str = "") -> Column:
    """Equal words become one level, and the empty word becomes missing."""
    if _are_levels(words):
        return Column(name, "text", codes.astype(np.int32, copy=False), tuple(words))
    merged, levels = encode(["", *words])
    del levels[0]
    return Column(name, "text", (np.roll(merged, -1) - 1)[codes], tuple(levels))  # the code -1 finds the empty word


def _are_levels(words: Sequence[str]) -> bool:
    """Whether they are surely distinct, and none is empty. A large set is slower than a sort of the hashes."""
    first = words[:JUDGED_ITEMS]
    if len({"", *first}) <= len(first):
        return False
    if len(first) == len(words):
        return True
    hashes = np.fromiter(map(hash, chain([""], words)), np.int64, len(words) + 1)
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def without_blanks(words: Column, blanks: Collection[str]) -> Column:
    """The user's words for no value, in any letter case, become empty cells."""
    if not blanks:
        return words
    return text_column(words.values, ["" if word.casefold() in blanks else word for word in words.levels], words.name)


def as_categories(words: Column, name: str, not_missing: Collection[str] = ()) -> Column:
    """Words such as NULL are missing, and 3.0 is the 3 that it was before its way through a frame with gaps."""
    missing = MISSING_TEXT.difference(not_missing) if not_missing else MISSING_TEXT
    if missing.isdisjoint(words.levels) and ".0" not in "".join(words.levels):
        return Column(name, "text", words.values, words.levels)
    levels = [
        "" if word in missing else word[:-2] if WHOLE_WITH_POINT.fullmatch(word) else word for word in words.levels
    ]
    return text_column(words.values, levels, name)


@dataclass(eq=False)
class Table:
    """Typed columns, as `read_table` and its relatives make them.

    Parameters
    ----------
    columns : the typed ones. A table to predict on has only those that were needed.
    notes : sentences on what was understood and what was passed over.
    schema : how training's table was read, as JSON values.
    positions : for each row, its place among the file's rows below the header.
    span : how many places there are, those of the rows left out inside the data included.
    names : of every column in the file.
    spell : gives the cells of a column as they were typed, from its place in the names.

    Examples
    --------
    >>> from fastmlp.data.tables import table_from_frame
    >>> table = table_from_frame([["007", "a"], ["8", "b"]])
    >>> table.find("1").values, table.as_typed("1").levels
    (array([7., 8.]), ('007', '8'))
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
