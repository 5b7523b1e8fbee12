"""A column of dates, and the order of its days and months."""

import re
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.names import shown
from fastmlp.data.tables.options import ORDERS
from fastmlp.data.tables.typing.dates import is_date, number_as_days, read_dates
from fastmlp.data.tables.typing.numerals import is_missing
from fastmlp.data.tables.typing.parser import ColumnParser, Entry, Marked

POINTED = re.compile(r"\d\d?\.")
DATE_NAME = re.compile(r"(?i:^day$|(^|[\W_])(date|datum|fecha)($|[\W_]))|[a-z]Date$")
SEASON = re.compile(r"(\d{4})[-/](\d\d)")
LATEST_DAY = 30_000  # in 2052


def _is_season(word: str) -> bool:
    """Such as 2005-06, which is otherwise a month."""
    years = SEASON.fullmatch(word)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


class DateParser(ColumnParser):
    KIND = "date"
    CONVENTION = "order"

    def fits(self) -> bool:
        """Whether the words are dates. Any order counts, because a column that mixes them is a mistake and not text."""
        sample = self.sampled_words()
        if not any(map(is_date, sample)) or (len(sample) > 1 and all(map(_is_season, sample))):
            return False
        unread = np.isnan(next(iter(self._readings.values())))
        readable = ~unread
        readable[unread] = [is_date(self.words.levels[index]) for index in np.flatnonzero(unread)]
        return self.is_mostly(readable)

    def fits_numbers(self) -> bool:
        """Whether a column of numbers holds only such as 45294 and 20240103, of recent years."""
        days = np.array([number_as_days(word) for word in self.words.levels if not is_missing(word)])
        return len(days) > 0 and bool(((days >= 0) & (days < LATEST_DAY)).all())

    @property
    def own_convention(self) -> str | None:
        if self.cells.stored == "date":
            return None
        # Nearly any date with a short year could have it first, so that order needs a reason.
        is_expected = "ymd" in self._readings and (self.raw.options.order or self.trained.get("order")) == "ymd"
        orders = [order for order in self._readings if order != "ymd" and not is_expected] or ["ymd"]
        return self.earlier.convention or (orders[0] if len(orders) == 1 else None) or None

    @property
    def is_ambiguous(self) -> bool:
        return self.cells.stored != "date" and not self.own_convention and bool(self._unsure().any())

    def parse(self, usual: str | None) -> tuple[NDArray[np.float64], Entry]:
        order = self.own_convention or usual or self.trained.get("order")
        if self.cells.stored == "date" and self.cells.values is not None:
            is_blank = self.words.values < 0 if self.raw.options.blanks else False
            return np.where(is_blank, np.nan, self.cells.values), {"order": order}
        if self.own_convention:
            self.notes["order"] = f"Dates in {shown(self.name)} are {ORDERS[self.own_convention]}."
        if order not in self._readings and self.is_ambiguous:
            order = self._order_by_custom()
        days = self._readings.get(order or "", next(iter(self._readings.values()))).copy()
        unread = np.flatnonzero(np.isnan(days))
        days[unread] = [number_as_days(self.words.levels[index]) for index in unread]
        if not np.isnan(days[unread]).all():
            note = f"Numbers in {shown(self.name)} are read as dates: 45294 and 20240103 are 2024-01-03."
            self.notes["numbers"] = note
        return self.by_row(days), {"order": order}

    @cached_property
    def _readings(self) -> dict[str, NDArray[np.float64]]:
        return read_dates(self.words.levels, self.earlier.convention)

    def _unsure(self) -> Marked:
        return np.abs(self._readings.get("dmy", np.nan) - self._readings.get("mdy", np.nan)) > 0

    def _order_by_custom(self) -> str:
        """Where dates are written with points, the day comes first."""
        if not all(map(POINTED.match, compress(self.words.levels, self._unsure()))):
            fix = "write dates like 2024-12-31"
            advice = f"pass --dates dmy or --dates mdy, or {fix}"
            choices = {ORDERS[order]: order for order in self._readings}
            self.ask(self.first_row(self._unsure()), "may be day first or month first", fix, advice, "dates", choices)
        self.notes["order"] = f"Dates in {shown(self.name)} are taken as day first, as they are written with points."
        return "dmy"
