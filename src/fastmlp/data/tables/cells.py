"""One column before it is typed. Text is kept as codes into its distinct words, so each word is parsed once."""

import datetime
import numbers
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.names import tidy
from fastmlp.data.tables.table import Column

MICROSECONDS_A_DAY = 86_400e6


@dataclass
class Cells:
    """`stored` is what the source says the cells are. `mark` is their decimal mark, where the source knows it."""

    spell: Callable[[], Column]
    stored: Literal["words", "category", "number", "boolean", "date"] = "words"
    values: NDArray[np.float64] | None = None
    mark: str | None = None

    @cached_property
    def words(self) -> Column:
        return self.spell()

    def without(self, blanks: set[str]) -> "Cells":
        """These words, in any letter case, become empty cells."""
        if not blanks or self.values is not None:
            return self
        words = text_column(
            self.words.values, ["" if word.casefold() in blanks else word for word in self.words.levels]
        )
        return replace(self, spell=lambda: words)


def encode(items: Sequence[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    code_of: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), list(code_of)


def text_column(codes: NDArray[Any], words: Sequence[str]) -> Column:
    """Equal words become one level, and the empty word becomes missing."""
    merged, levels = encode(["", *words])
    return Column("", "text", (np.roll(merged, -1) - 1)[codes], tuple(levels[1:]))


def spelled(value: Any) -> str:
    """A stored value as a person would type it."""
    if isinstance(value, str):
        return tidy(str(value))
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, bytes):
        return tidy(value.decode(errors="replace"))
    if isinstance(value, np.datetime64):
        return spelled(value.astype("M8[us]").item())
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' own blanks
        return ""
    if isinstance(value, numbers.Real | Decimal):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, datetime.timedelta) and value.days > 0:
        return f"{24 * value.days + value.seconds // 3600}:{value.seconds // 60 % 60:02}:{value.seconds % 60:02}"
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    raise TypeError(f"it holds a {type(value).__name__}")


def coded_cells(codes: NDArray[Any], distinct: Sequence[Any], category: bool = False) -> Cells:
    """Cells from codes into values of any type, with -1 where there is none."""
    types = set(map(type, distinct))
    words = text_column(codes, list(map(tidy if types == {str} else spelled, distinct)))
    if category or types == {str}:
        return Cells(lambda: words, "category" if category else "words")
    if words.levels and set(words.levels) <= {"True", "False"} and not any(issubclass(kind, str) for kind in types):
        truths = np.array([*(level == "True" for level in words.levels), np.nan])
        return Cells(lambda: words, "boolean", truths[words.values])
    return Cells(lambda: words, mark="." if any(map(is_fraction, distinct)) else None)


def is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating | Decimal) and "." in spelled(value)


def array_cells(array: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Cells:
    """Cells from a one-dimensional array of any dtype."""
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported; give the real and imaginary parts a column each")
    if kind not in "biufMm":
        return _object_cells(array if missing is None else np.where(missing, np.array(None), array))
    values = _days(array) if kind in "Mm" else array.astype(np.float64, copy=False)
    if missing is not None:
        values = np.where(missing, np.nan, values)
    return Cells(
        lambda: spell_array(values if kind == "m" else array, np.isnan(values)),
        "date" if kind == "M" else "boolean" if kind == "b" else "number",
        values,
    )


def spell_array(array: NDArray[Any], missing: NDArray[np.bool_]) -> Column:
    distinct, codes = np.unique(array[~missing], return_inverse=True)
    every = np.full(len(array), -1, np.int32)
    every[~missing] = codes
    return text_column(every, [spelled(value) for value in distinct])


def _days(array: NDArray[Any]) -> NDArray[np.float64]:
    microseconds = array.astype(f"{array.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(array), np.nan, microseconds / MICROSECONDS_A_DAY)


def _object_cells(array: NDArray[Any]) -> Cells:
    items = array.tolist()
    types = set(map(type, items))
    if types <= {float, int, np.float64, type(None)}:
        return Cells(lambda: coded_cells(*encode(items)).words, "number", np.array(items, np.float64))
    return coded_cells(*encode(items))
