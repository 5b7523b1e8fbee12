"""One column before it is typed. Text is kept as codes into its distinct words, so each word is parsed once."""

import datetime
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from itertools import repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.names import tidy
from fastmlp.data.tables.table import Column, encode, text_column, without_unused
from fastmlp.data.tables.typing.dates import SECONDS_A_DAY, iso_days
from fastmlp.data.tables.typing.numerals import plain_values

Stored = Literal["words", "category", "number", "boolean", "date", "duration"]
Speller = Callable[[Any], str]
STORED_BY_DTYPE: dict[str, Stored] = {"b": "boolean", "M": "date", "m": "duration"}
MICROSECONDS_A_DAY = 86_400e6
PADDING = ", \0\t\n\r\x0b\x0c\x1c\x1d\x1e\x1f"


@dataclass
class Cells:
    """`stored` is what the file or frame says the cells are. All but words and categories come with `values`.

    `mark` is the decimal mark of the cells as they are spelled, where that is known.
    """

    spell: Callable[[], Column]
    stored: Stored = "words"
    values: NDArray[np.float64] | None = None
    mark: str | None = None

    @cached_property
    def words(self) -> Column:
        return self.spell()

    def word(self, row: int) -> str:
        if self.values is None:
            code = self.words.values[row]
            return self.words.levels[code] if code >= 0 else ""
        value = self.values.item(row)
        if value != value:
            return ""
        if self.stored == "date":
            return str(np.datetime64(round(value * SECONDS_A_DAY), "s")).replace("T", " ")
        return str(value).removesuffix(".0").replace(".", self.mark or ".")

    def are_empty(self) -> NDArray[np.bool_]:
        return self.words.values < 0 if self.values is None else np.isnan(self.values)

    def take(self, rows: NDArray[Any]) -> "Cells":
        values = None if self.values is None else self.values[rows]
        return Cells(lambda: without_unused(self.words.take(rows)), self.stored, values, self.mark)


def cell_text(cell: str) -> str:
    """Commas alone are what is left of empty cells that were saved twice."""
    return tidy(cell) if cell.strip(PADDING) else ""


def trimmed(cells: list[str]) -> list[str]:
    """Most of a file's cells need no trimming, which is quicker to see than to do."""
    is_tidy = list(map(str.strip, cells, repeat(PADDING))) == cells and "".join(cells).isascii()
    return cells if is_tidy else list(map(cell_text, cells))


def cut_words(codes: NDArray[Any], cells: list[str]) -> Column:
    words = text_column(codes, cells)
    levels = list(words.levels)
    tidied = trimmed(levels)
    return words if tidied is levels else text_column(words.values, tidied)


def word_cells(words: Column, mark: str | None = None) -> Cells:
    return Cells(lambda: words, mark=mark)


def blank_cells(rows: int) -> Cells:
    return word_cells(text_column(np.full(rows, -1), []))


def joined_cells(parts: Sequence[Cells]) -> Cells:
    """One part below the other. They keep their values if no part needs its words to be understood."""
    if len(parts) == 1:
        return parts[0]
    spell = partial(_joined_words, [part.spell for part in parts])  # the parts' own values are let go
    marks = {part.mark for part in parts} - {None}
    mark = min(marks, key=str) if len(marks) == 1 else None
    kinds = {part.stored for part in parts} - {"words"}
    if len(kinds) != 1 or len(marks) > 1:
        return Cells(spell, mark=mark)
    (stored,) = kinds
    values = []
    for part in parts if stored != "category" else ():
        found = part.values if part.values is not None else _plain(part.words, stored, mark)
        if found is None:
            return Cells(spell, mark=mark)
        values.append(found)
    return Cells(spell, stored, np.concatenate(values) if values else None, mark)


def _plain(words: Column, stored: Stored, mark: str | None) -> NDArray[np.float64] | None:
    if stored == "date":
        values = iso_days(words.levels)
    else:
        values = plain_values(words.levels, mark) if stored == "number" or not words.levels else None
    return None if values is None else np.append(values, np.nan)[words.values]


def _joined_words(spellers: Sequence[Callable[[], Column]]) -> Column:
    words: list[str] = []
    codes = []
    for spell in spellers:
        part = spell()
        codes.append(np.where(part.values < 0, -1, part.values + len(words)))
        words += part.levels
    return text_column(np.concatenate(codes), words)


def spelled(value: Any) -> str:
    """A stored value as a person would type it."""
    if isinstance(value, str):
        return tidy(str(value))
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, bytes):
        return tidy(value.decode(errors="replace"))
    if isinstance(value, np.datetime64) and value > value.astype("M8[us]"):  # Python's own have no nanoseconds
        return str(value).replace("T", " ")
    if isinstance(value, np.datetime64 | np.timedelta64):
        return spelled(value.astype(f"{value.dtype.kind}8[us]").item())
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' own blanks
        return ""
    if isinstance(value, Decimal):
        return "" if value.is_nan() else str(value)
    if isinstance(value, numbers.Real):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, datetime.timedelta):
        return _clock(value)
    if isinstance(value, datetime.date | datetime.time):
        return str(value).removesuffix(" 00:00:00")
    raise TypeError(f"it holds a {type(value).__name__}")


def spelled_in_utc(moment: np.datetime64) -> str:
    """A stored time that has a zone. Without the offset it would pass for a local time."""
    word = spelled(moment)
    return f"{word}+00:00" if " " in word else f"{word} 00:00:00+00:00"


def _clock(duration: datetime.timedelta) -> str:
    sign = "-" if duration.total_seconds() < 0 else ""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    return f"{sign}{hours}{str(datetime.timedelta(0, rest.seconds, rest.microseconds))[1:]}"


def coded_cells(codes: NDArray[Any], distinct: Sequence[Any], category: bool = False) -> Cells:
    """Cells from codes into values of any type, with -1 where there is none."""
    types = set(map(type, distinct))
    words = text_column(codes, list(map(tidy if types == {str} else spelled, distinct)))
    if category or types == {str}:
        return Cells(lambda: words, "category" if category else "words")
    if words.levels and set(words.levels) <= {"True", "False"} and not any(issubclass(kind, str) for kind in types):
        truths = np.array([*(level == "True" for level in words.levels), np.nan])
        return Cells(lambda: words, "boolean", truths[words.values])
    return word_cells(words, "." if any(map(is_fraction, distinct)) else None)


def is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating | Decimal) and "." in spelled(value)


def array_cells(array: NDArray[Any], missing: NDArray[np.bool_] | None = None, spell: Speller = spelled) -> Cells:
    """Cells from a one-dimensional array of any dtype. Dates and durations are in days."""
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported; give the real and imaginary parts a column each")
    if kind not in "biufMm":
        return _object_cells(array if missing is None else np.where(missing, np.array(None), array))
    values = _days(array) if kind in "Mm" else array.astype(np.float64, copy=False)
    if missing is not None:
        values = np.where(missing, np.nan, values)
    return Cells(lambda: _spelled_array(array, np.isnan(values), spell), STORED_BY_DTYPE.get(kind, "number"), values)


def _spelled_array(array: NDArray[Any], missing: NDArray[np.bool_], spell: Speller) -> Column:
    distinct, codes = np.unique(array[~missing], return_inverse=True)
    every = np.full(len(array), -1, np.int32)
    every[~missing] = codes
    return text_column(every, [spell(value) for value in distinct])


def _days(array: NDArray[Any]) -> NDArray[np.float64]:
    microseconds = array.astype(f"{array.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(array), np.nan, microseconds / MICROSECONDS_A_DAY)


def _object_cells(array: NDArray[Any]) -> Cells:
    items = array.tolist()
    if set(map(type, items)) <= {float, int, np.float64, type(None)}:
        return Cells(lambda: coded_cells(*encode(items)).words, "number", np.array(items, np.float64))
    return coded_cells(*encode(items))
