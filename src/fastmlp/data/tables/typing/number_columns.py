"""A column of numbers: its decimal mark, its unit, and the cells that only come near a number."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.names import shown
from fastmlp.data.tables.typing import quantities
from fastmlp.data.tables.typing.numerals import Numerals, currencies, is_number, is_read, read_numerals
from fastmlp.data.tables.typing.parser import FEW_LEVELS, STRAY_SHARE, ColumnParser, Entry, Marked
from fastmlp.data.tables.typing.units import HOURS, MINUTES_AND_SECONDS, factor, family_of

TRUTHS = {"true": 1, "false": 0}
ANSWERS = TRUTHS | {"yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}
POINTS_NOTE = "Numbers like 1.234 are read with a decimal point. Pass --decimal comma if it marks thousands."
LARGEST_EXACT = 2.0**53
MAX_SECTIONS = 100
MANY_WORDS = 2000
MAX_BANDS = 24
GRADE = re.compile(r"\d?[A-Z][A-Za-z]+|\d\.5[A-Z][a-z]+")  # 4WD, 2XL, 1Story
SHORT_CLOCK = re.compile(r"\d\d?:\d\d")
FULL_CLOCK = re.compile(r"-?\d+:\d\d:[\d.]+")
MAX_TIMED_HOURS = 5  # beside times that are mostly longer, 20:30 is not minutes
PERCENT_REACH = 2  # a bare number is a fraction up to so many times the largest percentage
UNIT_NAMES = {HOURS: "hours", MINUTES_AND_SECONDS: "minutes"}


def numbers_among(words: Iterable[str]) -> list[float]:
    numerals = read_numerals(words)
    either = np.where(np.isnan(numerals.point), numerals.comma, numerals.point)
    return [float(number) for number in either[numerals.readable()]]


def _are_many_quantities(words: list[str]) -> bool:
    """Some addresses look like a number with a unit, and parsing them all would be slow."""
    unit = quantities.commonest_unit(words, [1] * len(words))[0]
    return 4 * sum(is_read(quantities.read_quantity(word, unit)[0]) for word in words) > len(words)


class NumberParser(ColumnParser):
    KIND = "number"
    CONVENTION = "decimal"

    def fits(self) -> bool:
        """Whether the words of a column are numbers."""
        sample = self.sampled_words()
        if not any(map(quantities.is_quantity, sample)):
            return False
        if len(self.words.levels) > MANY_WORDS and not _are_many_quantities(sample):
            return False
        if self._are_all_numerals:
            return True
        numerals, estimated = self._read
        readable = numerals.readable()
        if estimated.any() and not self._takes_estimates(readable & ~estimated, estimated):
            readable &= ~estimated
        return not (self._unit and self._are_grades(self._unit, readable)) and self.is_mostly(readable)

    def _are_grades(self, unit: str, readable: Marked) -> bool:
        """Whether what looks like a unit is part of a category's name."""
        if unit == MINUTES_AND_SECONDS:
            return len(self.counts) <= FEW_LEVELS  # ratios, such as 50:50 and 60:40
        if self.is_graded(self.strays(readable)):
            return True
        return not family_of([unit]) and all(map(GRADE.fullmatch, compress(self.words.levels, readable)))

    def _takes_estimates(self, exact: Marked, estimated: Marked) -> bool:
        """A few recurring ones, such as age groups, are categories, and many like 555-1234 are codes."""
        levels = self.words.levels
        bare = [bool(quantities.BARE_RANGE.fullmatch(word)) for word in levels]
        if self.counts[bare].sum() > self.counts[exact].sum():
            return False
        if not exact.any():  # 47M is no million beside 52F
            has_codes = any(re.fullmatch(r"\d+[A-Z]", word) for word in compress(levels, ~estimated))
            are_bands = len(levels) <= MAX_BANDS and 1 not in self.counts[estimated]
            return len(levels) > FEW_LEVELS and not are_bands and not has_codes
        return not self.is_graded(estimated) or bool((self._read[0].point[exact] % 1 > 0).any())

    def holds_codes(self, is_target: bool) -> bool:
        """Whether recurring words that differ would be one number: 18 digits, or in a target 1.1 and 1.10."""
        values = self._read[0].point if self._stored is None else self._stored
        if not len(values):
            return False
        are_long = np.fmax.reduce(values) >= LARGEST_EXACT
        if not are_long and not (is_target and len(np.unique(values[: 100 * MAX_SECTIONS])) <= MAX_SECTIONS):
            return False
        words = list(filter(is_number, self.words.levels))
        if 2 * len(words) > len(self.words.values):
            return False
        if are_long:
            return all(map(str.isdecimal, words)) and len(set(map(float, words))) < len(words)
        is_amount = any(re.search(r"\.0\d", word) for word in words)
        return not is_amount and any(word.endswith(".10") and word[:-1] in words for word in words)

    @property
    def own_convention(self) -> str | None:
        if self._stored is not None:
            return self.cells.mark
        return self.earlier.convention or self.cells.mark or self._own_mark

    @property
    def is_ambiguous(self) -> bool:
        return self._stored is None and not self.own_convention and len(self._read[0].ambiguous()) > 0

    def means_missing(self, word: str) -> bool:
        """A word for no value may be followed by the unit. The unit alone is one too, but XL beside 2XL is not."""
        if word == self._unit and not self.trained and len(self.counts) <= FEW_LEVELS:
            return False
        return super().means_missing(word.removesuffix(self._unit or "").rstrip())

    def parse(self, usual: str | None) -> tuple[NDArray[np.float64], Entry]:
        mark = self.own_convention or usual or self.trained.get("decimal")
        entry = {"decimal": mark, "boolean": self.cells.stored == "boolean", "unit": self._unit, "percent": False}
        values = self._stored
        if values is None:
            values = self._parse_words(mark, usual, entry)
        elif self.cells.stored == "duration":  # a model of format 1 has no unit for them, and learned days
            values = values * (factor("d", self._unit or "d") or 1)
        if self.raw.options.missing:
            values = np.where(np.isin(values, numbers_among(self.raw.options.missing)), np.nan, values)
        infinite = np.isinf(values)
        if infinite.any():
            where = self.where(int(infinite.argmax()))
            raise ValueError(f"{where} is infinity; write a finite number or leave the cell empty")
        if entry["percent"] and not self.trained.get("percent"):
            self.notes["percent"] = f"Percentages in {shown(self.name)} are read as fractions: 12% is 0.12."
        if (self.trained or entry).get("percent") and "%" not in (self._unit or ""):
            self._check_bare_numbers(np.nan_to_num(np.abs(values)), entry)
        return values, entry

    def _check_bare_numbers(self, sizes: NDArray[np.float64], entry: Entry) -> None:
        """Among percentages, 0.25 is 25% as a spreadsheet stores it, but 25 has more likely lost its sign."""
        signed = np.zeros(len(sizes), bool)
        if entry["percent"]:
            signed = np.array([*("%" in word for word in self.words.levels), False])[self.words.values]
        entry["largest"] = float(sizes[signed].max(initial=0))
        largest = (self.trained or entry).get("largest")
        bare = np.where(signed, 0, sizes)
        if bare.max(initial=0) <= 1:
            return
        row = int(bare.argmax())
        cell = self.cells.word(row)
        where = f"{self.raw.place(row)}, column {shown(self.name)}: {shown(cell)}"
        others = "the column had in training" if self.trained else "other cells of the column have"
        doubt = f"{where} has no percent sign, which {others}"
        if bare[row] > max(1, PERCENT_REACH * (1 if largest is None else largest)):
            raise ValueError(f"{doubt}, and would be {bare[row]:.0%}; write percentages like 25% or 0.25")
        self.notes["bare"] = f"In {doubt}, so it is read as {bare[row]:.0%}."

    def _check_clocks(self, values: NDArray[np.float64], entry: Entry) -> None:
        """Beside 1:02:03, a stopwatch's 20:30 is minutes and seconds, and a timetable's is hours and minutes."""
        levels = self.words.levels
        if self._unit == MINUTES_AND_SECONDS or ":" not in "".join(levels):
            return
        short = np.array([bool(SHORT_CLOCK.fullmatch(word)) for word in levels])
        full = np.array([*(bool(FULL_CLOCK.fullmatch(word)) for word in levels), False])[self.words.values]
        is_time_of_day = any(":" in word and word.lower().endswith(("am", "pm")) for word in levels)
        if not self.trained and full.any() and not is_time_of_day:
            hours = values[full] * (factor(self._unit or HOURS, HOURS) or 1)
            entry["seconds"] = bool(np.median(hours) < MAX_TIMED_HOURS)
        # Those that are no hours, such as 45:30, were dealt with as strays.
        doubted = np.append(short, False)[self.words.values] & (values > 0)
        if not doubted.any():
            return
        row = int(doubted.argmax())
        if (self.trained or entry).get("seconds"):
            cell = self.cells.word(row)
            doubt = "may be hours and minutes or minutes and seconds, in a column of times like 1:02:03"
            raise ValueError(f"{self.where(row)} {doubt}; write all three parts, as in {cell}:00 or 0:{cell:0>5}")
        if "seconds" in entry:
            self.notes["clocks"] = f"In {shown(self.name)}, {self.cell(row)} is read as hours and minutes."

    def _parse_words(self, mark: str | None, usual: str | None, entry: Entry) -> NDArray[np.float64]:
        numerals, estimated = self._read
        if self.is_ambiguous:
            self._settle_doubt(mark, usual)
        # Beside a unit, strays are mostly numbers in another unit, which a user can seldom correct.
        is_forgiving = bool(self.trained.get("strays") if self.trained else self._unit)
        values = self.by_row(numerals.under(mark), is_forgiving)
        entry["percent"] = "%" in "".join(compress(self.words.levels, numerals.readable().tobytes()))
        if "strays" in self.notes:
            entry["strays"] = True
        self._check_currency(entry)
        self._check_clocks(values, entry)
        if estimated.any():
            row = self.first_row(estimated)
            self.notes["estimates"] = (
                f"In {shown(self.name)}, a bound is read as its number and a range as its middle: "
                f"{self.cell(row)} in {self.raw.place(row)} is {values[row]:g}."
            )
        if self._unit and not self.trained and not all(self._unit in word for word in self.words.levels):
            unit = UNIT_NAMES.get(self._unit, self._unit.removesuffix("."))
            self.notes["unit"] = f"Every number in {shown(self.name)} is read in {unit}."
        return values

    def _check_currency(self, entry: Entry) -> None:
        self.earlier.currencies |= currencies(self.words.levels)
        if not self.earlier.currencies:
            return
        signs = " and ".join(sorted(self.earlier.currencies))
        if len(self.earlier.currencies) > 1:
            raise ValueError(f"column {shown(self.name)} mixes {signs}; convert it to one currency")
        trained = self.trained.get("currency") or signs
        if trained != signs:
            raise ValueError(f"column {shown(self.name)} is in {signs} and was in {trained} in training; convert it")
        entry["currency"] = signs

    def _settle_doubt(self, mark: str | None, usual: str | None) -> None:
        """1.234 has a decimal point, unless semicolons or euros suggest a land where it means thousands."""
        has_semicolons = self.raw.sep == ";"
        if mark:
            if mark == "." and not usual and has_semicolons:  # only the training file says so
                self.notes["decimal"] = POINTS_NOTE
            return
        levels = self.words.levels
        doubted = [index for index in self._read[0].ambiguous() if has_semicolons or {",", "€"} & set(levels[index])]
        if not doubted:
            self.notes["decimal"] = POINTS_NOTE
            return
        row = self.first_row(np.arange(len(levels)) == doubted[0])
        sign = "comma" if "," in self.cell(row) else "point"
        fix = "write thousands like 1234"
        self.ask(
            row,
            f"may have a decimal {sign} or a thousands {sign}",
            fix,
            f"pass --decimal point or --decimal comma, or {fix}",
            "decimal",
            {"decimal point": "point", "decimal comma": "comma"},
        )

    @property
    def _stored(self) -> NDArray[np.float64] | None:
        """The values that came with the cells, unless they took another mark for granted than earlier pieces had."""
        cells = self.cells
        if cells.stored == "date" or (cells.mark and self.earlier.convention not in (None, cells.mark)):
            return None
        return cells.values

    @cached_property
    def _own_mark(self) -> str | None:
        return self._read[0].own_mark()

    @property
    def _unit(self) -> str | None:
        if self.trained:
            return self.trained.get("unit")
        if self.cells.stored == "duration":
            return HOURS
        return self._unit_of_words if self.cells.stored == "words" else None

    @cached_property
    def _unit_of_words(self) -> str | None:
        if self._are_all_numerals or not any(":" in word or quantities.unit_of(word) for word in self.sampled_words()):
            return None
        unit, cells = quantities.commonest_unit(self.words.levels, self.counts.tolist())
        bare = self.counts[list(map(is_number, self.words.levels))].sum()
        is_common = len(self.counts) > FEW_LEVELS and cells > max(1, STRAY_SHARE * (cells + bare))
        return unit if cells > bare or is_common else None

    @cached_property
    def _numerals(self) -> Numerals:
        return read_numerals(self.words.levels)

    @cached_property
    def _are_all_numerals(self) -> bool:
        return bool(self._numerals.readable().all())

    @cached_property
    def _read(self) -> tuple[Numerals, Marked]:
        """Each word's readings, and whether they are estimates."""
        levels = self.words.levels
        estimated = np.zeros(len(levels), bool)
        if self._are_all_numerals and not self._unit:
            return self._numerals, estimated
        numerals = Numerals(self._numerals.point.copy(), self._numerals.comma.copy())
        have_own_scale = [bool(self._unit and quantities.OWN_SCALE.search(word)) for word in levels]
        truths = ANSWERS if self.trained.get("boolean") else TRUTHS if self.trained else {}
        for index in np.flatnonzero(~numerals.readable() | np.array(have_own_scale, bool)):
            word = levels[index]
            readings, estimated[index] = quantities.read_quantity(str(truths.get(word.lower(), word)), self._unit)
            numerals.point[index], numerals.comma[index] = readings
        return numerals, estimated
