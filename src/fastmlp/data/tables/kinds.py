"""The kind of one column, and its values as that kind."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables import dates, numerals
from fastmlp.data.tables.cells import Cells, text_column
from fastmlp.data.tables.names import listed, shown
from fastmlp.data.tables.source import Source
from fastmlp.data.tables.table import Column, Kind

STRAY_SHARE = 0.05  # up to this share of other cells are mistakes; more of them make the column text
FEW_LEVELS = 12
SAMPLED_WORDS = 50
TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
POINTS_NOTE = "Numbers like 1.234 are read with a decimal point. Pass --decimal comma if it marks thousands."
POINTED = re.compile(r"\d\d?\.")
WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")


def _category(word: str) -> str:
    """A category 3 becomes 3.0 on its way through a data frame with gaps."""
    return "" if word in numerals.MISSING_TEXT else word[:-2] if WHOLE_WITH_POINT.fullmatch(word) else word


@dataclass
class Habits:
    """What a column has shown in other pieces of its file: a decimal mark or a date order, and currency signs."""

    convention: str | None = None
    currencies: set[str] = field(default_factory=set)


class ColumnReader:
    """`trained` is the training file's schema entry for this column, if there is one."""

    def __init__(
        self,
        name: str,
        cells: Cells,
        source: Source,
        trained: dict[str, Any] | None = None,
        habits: Habits | None = None,
    ) -> None:
        self.name, self.cells, self.source = name, cells.without(source.options.blanks), source
        self.trained, self.habits = trained or {}, habits or Habits()
        self.notes: list[str] = []

    @cached_property
    def kind(self) -> Kind:
        if self.trained:
            kind: Kind = self.trained["kind"]
            return kind
        if self.cells.stored == "words":
            return self._kind_of_words()
        return "text" if self.cells.stored == "category" else "date" if self.cells.stored == "date" else "number"

    @cached_property
    def own_mark(self) -> str | None:
        """The decimal mark, if this column alone settles it."""
        if self.kind != "number" or self._stored_values is not None:
            return self.cells.mark
        return self.habits.convention or self.cells.mark or self._numerals.own_mark()

    @cached_property
    def own_order(self) -> str | None:
        """The order of day and month, if this column alone settles it."""
        if self.kind != "date" or self._stored_values is not None:
            return None
        orders = [order for order in self._dates if order != "ymd"] or ["ymd"]
        return self.habits.convention or (orders[0] if len(orders) == 1 else None) or None

    @cached_property
    def is_ambiguous(self) -> bool:
        """Whether a value depends on a decimal mark or a date order that this column does not settle."""
        if self.kind == "text" or self._stored_values is not None or self.own_mark or self.own_order:
            return False
        return bool(len(self._numerals.ambiguous()) if self.kind == "number" else self._unsure_dates().any())

    def remember(self, entry: dict[str, Any]) -> None:
        """Later pieces must be read as this one was."""
        if self.is_ambiguous:
            self.habits.convention = entry["order"] if self.kind == "date" else entry["decimal"] or "."
        elif self.kind != "text":
            self.habits.convention = self.own_convention or self.habits.convention

    @property
    def own_convention(self) -> str | None:
        return self.own_mark if self.kind == "number" else self.own_order

    def read(self, mark: str | None, order: str | None) -> tuple[Column, dict[str, Any]]:
        """The column and its schema entry. `mark` and `order` are those of the file's other columns."""
        entry: dict[str, Any] = {"name": self.name, "kind": self.kind}
        if self.kind == "text":
            return self.text(), entry
        values = self._stored_values
        if self.kind == "date":
            entry["order"] = self.own_order or order or self.trained.get("order") or self._usual_order()
            values = self._date_values(entry["order"]) if values is None else values
        else:
            entry["decimal"] = self.own_mark or mark or self.trained.get("decimal")
            values = self._number_values(entry["decimal"]) if values is None else values
            if entry["decimal"] == "." and not mark and self.source.sep == ";" and self.is_ambiguous:
                self.notes.append(POINTS_NOTE)  # only the training file says so, and it may come from elsewhere
            entry |= {"boolean": self.cells.stored == "boolean", "unit": self._unit, "percent": self._has_percents}
            self._note_percents(values)
        if np.isinf(values).any():
            self._refuse(int(np.isinf(values).argmax()), "is infinity; write a finite number or leave the cell empty")
        return Column(self.name, self.kind, values), entry

    def text(self) -> Column:
        words = self.cells.words
        if numerals.MISSING_TEXT.isdisjoint(words.levels) and ".0" not in "".join(words.levels):
            return replace(words, name=self.name)
        return replace(text_column(words.values, [_category(word) for word in words.levels]), name=self.name)

    @cached_property
    def _stored_values(self) -> NDArray[np.float64] | None:
        if self.cells.mark and self.habits.convention not in (None, self.cells.mark):
            return None  # cast with another mark than the earlier pieces had
        return self.cells.values if (self.cells.stored == "date") == (self.kind == "date") else None

    @cached_property
    def _counts(self) -> NDArray[np.intp]:
        """How many cells hold each word, with 0 for the words that mean missing."""
        words = self.cells.words
        counts = np.bincount(words.values + 1, minlength=len(words.levels) + 1)[1:]
        return np.where([numerals.is_missing(word) for word in words.levels], 0, counts)

    @cached_property
    def _unit(self) -> str | None:
        if self.trained:
            return self.trained.get("unit")
        return numerals.shared_unit(self.cells.words.levels) if self.cells.stored == "words" else None

    @cached_property
    def _numerals(self) -> numerals.Numerals:
        words = list(self.cells.words.levels)
        if self._unit:
            words = [word.removesuffix(self._unit).rstrip() for word in words]
        if self.trained.get("boolean"):
            words = [TRUTHS.get(word.lower(), word) for word in words]
        return numerals.read_numerals(words)

    @cached_property
    def _dates(self) -> dict[str, NDArray[np.float64]]:
        return dates.read_dates(self.cells.words.levels, self.habits.convention)

    def _kind_of_words(self) -> Kind:
        levels = self.cells.words.levels
        # Parsing every word of names or free text would be slow, and a spread of them shows it to be useless.
        sample = [word for word in levels[:: len(levels) // SAMPLED_WORDS + 1] if not word.isalpha()]
        numeric = self._unit or any(map(numerals.is_number, sample))
        if numeric and self._mostly(self._numerals.readable(), "numbers"):
            return "number"
        return "date" if any(map(dates.is_date, sample)) and self._mostly(self._readable_dates(), "dates") else "text"

    def _readable_dates(self) -> NDArray[np.bool_]:
        """Any order counts here, because a column that mixes orders is a mistake and not text."""
        readable: NDArray[np.bool_] = ~np.isnan(next(iter(self._dates.values())))
        readable[~readable] = [dates.is_date(self.cells.words.levels[index]) for index in np.flatnonzero(~readable)]
        return readable

    def _mostly(self, readable: NDArray[np.bool_], what: str) -> bool:
        strays = np.where(readable, 0, self._counts)
        bad, total = strays.sum(), self._counts.sum()
        # The "4+" of 1, 2, 3, 4+ comes back again and again, which a slip of the hand does not.
        graded = len(strays) <= FEW_LEVELS and 1 not in strays
        if (total and not bad) or (not graded and bad <= max(1, STRAY_SHARE * total) and 2 * bad < total):
            return True
        if 0 < 2 * bad <= total:
            row = self._first_row(strays > 0)
            self.notes.append(
                f"Column {shown(self.name)} is read as text: {bad:,} of its cells are not {what}, "
                f"such as {self._cell(row)} in {self.source.place(row)}."
                + self._option(f" If that means no value, pass --missing {self._cell(row)}.")
            )
        return False

    def _number_values(self, mark: str | None) -> NDArray[np.float64]:
        levels = self.cells.words.levels
        if not mark and len(unsure := self._numerals.ambiguous()):
            self._settle_as_points(unsure)
        values = self._by_row(self._numerals.by_mark[mark or "."], "is not a number like the column's others")
        self.habits.currencies.update(numerals.currencies(levels))
        if len(signs := sorted(self.habits.currencies)) > 1:
            raise ValueError(f"column {shown(self.name)} mixes {' and '.join(signs)}; convert it to one currency")
        return values

    def _settle_as_points(self, unsure: NDArray[np.intp]) -> None:
        """1.234 has a decimal point, unless semicolons or euros suggest a land where it means thousands."""
        levels = self.cells.words.levels
        doubted = [index for index in unsure if self.source.sep == ";" or {",", "€"} & set(levels[index])]
        row = self._first_row(np.arange(len(levels)) == (doubted or unsure)[0])
        if doubted:
            sign = "comma" if "," in self._cell(row) else "point"
            fix = self._option("pass --decimal point or --decimal comma, or ") + "write thousands like 1234"
            self._refuse(row, f"may have a decimal {sign} or a thousands {sign}; {fix}")
        self.notes.append(POINTS_NOTE)

    def _date_values(self, order: str | None) -> NDArray[np.float64]:
        days = self._dates.get(order or "", next(iter(self._dates.values())))
        if order not in self._dates and (unsure := self._unsure_dates()).any():
            fix = self._option("pass --dates dmy or --dates mdy, or ") + "write dates like 2024-12-31"
            self._refuse(self._first_row(unsure), f"may be day first or month first; {fix}")
        days, unread = days.copy(), np.flatnonzero(np.isnan(days))
        days[unread] = [dates.number_as_days(self.cells.words.levels[index]) for index in unread]
        if not np.isnan(days[unread]).all():
            self.notes.append(f"Numbers in {shown(self.name)} are read as dates: 45294 and 20240103 are 2024-01-03.")
        return self._by_row(days, "is not a date like the column's others")

    def _usual_order(self) -> str | None:
        """Where dates are written with points, the day comes first."""
        if not self.is_ambiguous or not all(
            map(POINTED.match, compress(self.cells.words.levels, self._unsure_dates()))
        ):
            return None
        self.notes.append(f"Dates in {shown(self.name)} are taken as day first, as they are written with points.")
        return "dmy"

    @cached_property
    def _has_percents(self) -> bool:
        return self._stored_values is None and "%" in "".join(self.cells.words.levels)

    def _note_percents(self, values: NDArray[np.float64]) -> None:
        if self._has_percents and not self.trained.get("percent"):
            self.notes.append(f"Percentages in {shown(self.name)} are read as fractions: 12% is 0.12.")
        elif self.trained.get("percent") and not self._has_percents and (np.abs(values) > 1).any():
            self.notes.append(f"{shown(self.name)} had percent signs in training and has none here: 12 is 1200%.")

    def _unsure_dates(self) -> NDArray[np.bool_]:
        return np.abs(self._dates.get("dmy", np.nan) - self._dates.get("mdy", np.nan)) > 0

    def _by_row(self, values: NDArray[np.float64], fault: str) -> NDArray[np.float64]:
        unread = np.isnan(values) & (self._counts > 0)
        if unread.any():
            fault = f"is not a {self.kind}, as this column was in training" if self.trained else fault
            row = self._first_row(unread)
            others = [word for word in compress(self.cells.words.levels, unread) if shown(word) != self._cell(row)]
            fault += f" (the same goes for {listed(others, 3)})" if others else ""
            is_word = not any(map(str.isdigit, self._cell(row)))
            option = self._option(f", or pass --missing {self._cell(row)}") * is_word
            self._refuse(row, f"{fault}; correct the cell or leave it empty{option}")
        by_row: NDArray[np.float64] = np.append(values, np.nan)[self.cells.words.values]
        return by_row

    def _first_row(self, marked_words: NDArray[np.bool_]) -> int:
        return int(np.append(marked_words, False)[self.cells.words.values].argmax())

    def _cell(self, row: int) -> str:
        return shown(self.cells.words.levels[self.cells.words.values[row]])

    def _option(self, advice: str) -> str:
        """A data frame has no options."""
        return advice if self.source.is_file else ""

    def _refuse(self, row: int, fault: str) -> NoReturn:
        raise ValueError(f"{self.source.place(row)}, column {shown(self.name)}: {self._cell(row)} {fault}")
