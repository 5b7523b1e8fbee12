"""Compare new rows with what training saw. A note tells what is usual; a warning, what chance does not explain."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.wording import counted
from fastmlp.data.tables import Table
from fastmlp.data.tables.names import listed, shown
from fastmlp.features.encoder import Encoder
from fastmlp.features.profile import Profile, is_missing

FALSE_ALARMS = 1e-5  # the chance that one test warns of any column of rows that are like training's
MIN_SHIFT = 0.3  # the share of the rows that must have moved across one of training's marks
MIN_RISE = 0.02  # in the share of empty cells or unknown levels, beyond twice the usual share
LARGE_RISE = 0.25  # in those shares, which counts whatever the usual share is
FAR = 8  # times the distance from the outermost mark to the end of the range: the length of the tail
MIN_FAR_SHARE = 0.05
OTHER_UNIT = 2  # a range so many times narrower than training's may be in one
MANY_ROWS = 20  # from here on, a column that is wholly empty is a mistake in the file
MAX_WARNINGS = 10  # of one kind, with a line each
MAX_NAMED_IN_NOTE = 3  # further columns
COMPARED_AT_ONCE = 2**16  # values
ASSUMED_ROWS = 200  # behind an encoder that has no profile


class ColumnFinding(NamedTuple):
    column: str
    text: str
    is_warning: bool
    weight: float  # orders the notes of one kind

    @property
    def sentence(self) -> str:
        return f"In {shown(self.column)}, {self.text}"


class Expectations:
    """What an encoder's training rows lead one to expect. It is worked out once, so that each check is quick."""

    def __init__(self, encoder: Encoder, dates: Collection[str]) -> None:
        self.encoder = encoder
        self.used = encoder.used
        self.measured = encoder.measured
        self.is_date = np.array([name in dates for name in self.measured], bool)
        # A new value is no news where the words, or the size of the number, are read too.
        self.open_ended = {*self.measured, *(words.column for words in encoder.words)}
        self.profile = encoder.profile or _assumed_profile(encoder)
        self.rows = float(self.profile.rows[0])
        self.surprise = math.log(2 * max(1, len(self.used)) / FALSE_ALARMS)
        self.low, self.high = self.profile.ends.T
        with np.errstate(over="ignore", invalid="ignore"):
            half = (self.high - self.low) / 2
            self.far_low = self.low - np.maximum(half, FAR * (self.profile.marks[:, 0] - self.low))
            self.far_high = self.high + np.maximum(half, FAR * (self.high - self.profile.marks[:, -1]))

    @cached_property
    def trended(self) -> set[str]:
        sources = self.encoder.trend.source if self.encoder.trend else ()
        return {self.encoder.quantities[source].column for source in sources}


class NewRowsCheck:
    """Takes new rows in any number of pieces, and says the same of them as of one table.

    Parameters
    ----------
    expected : what training saw.

    Returns
    -------
    A check, as `Model.new_check` gives it.

    Examples
    --------
    >>> from fastmlp.data.tables import table_from_frame
    >>> encoder = Encoder.fit(table_from_frame([[float(x)] for x in range(101)]).columns)
    >>> check = NewRowsCheck(Expectations(encoder, dates=()))
    >>> check.add(table_from_frame([[50.0], [104.0]]))
    >>> check.notes()
    ["In '1', 1 of 2 rows is outside training's range, 0 to 100, as far as 104; predictions level off there."]
    """

    def __init__(self, expected: Expectations) -> None:
        self.expected = expected
        self.rows = 0
        measured = len(expected.measured)
        self.missing = np.zeros(len(expected.used), np.int64)
        self.unknown = np.zeros(len(expected.encoder.categories), np.int64)
        self.examples: dict[int, str] = {}
        self.outside, self.far = np.zeros((2, measured), np.int64)
        self.below, self.above = np.zeros((2, *expected.profile.marks.shape), np.int64)
        self.lowest, self.highest = np.full((2, measured), np.nan)

    def add(self, rows: Table) -> None:
        self.rows += rows.rows
        measured = [rows.find(name).values for name in self.expected.measured]
        size = max(16, COMPARED_AT_ONCE // max(1, len(measured)))
        for start in range(0, rows.rows if measured else 0, size):
            self._add_numbers(np.array([values[start : start + size] for values in measured]))
        for place in range(len(measured), len(self.missing)):
            self.missing[place] += np.count_nonzero(is_missing(rows.find(self.expected.used[place])))
        for place in range(len(self.unknown)):
            self._add_levels(place, rows)

    def _add_numbers(self, values: Array) -> None:
        """`values` is (columns, rows)."""
        expected = self.expected
        self.missing[: len(values)] += np.isnan(values).sum(axis=1)
        self.lowest = np.fmin(self.lowest, np.fmin.reduce(values, axis=1))
        self.highest = np.fmax(self.highest, np.fmax.reduce(values, axis=1))
        marks = expected.profile.marks[:, :, None]
        self.below += (values[:, None] < marks).sum(axis=2)
        self.above += (values[:, None] > marks).sum(axis=2)
        is_outside = (values < expected.low[:, None]) | (values > expected.high[:, None])
        if is_outside.any():
            self.outside += is_outside.sum(axis=1)
            self.far += ((values < expected.far_low[:, None]) | (values > expected.far_high[:, None])).sum(axis=1)

    def _add_levels(self, place: int, rows: Table) -> None:
        categories = self.expected.encoder.categories[place]
        if not categories.levels or categories.column in self.expected.open_ended:
            return
        column = rows.find(categories.column)
        unknown = categories.unknown(column)
        self.unknown[place] += len(unknown)
        if len(unknown) and place not in self.examples:
            value = column.values[unknown[0]]
            self.examples[place] = f"{value:.15g}" if categories.is_numeric else shown(column.levels[value])

    def notes(self) -> list[str]:
        """What is worth knowing, but usual: a line for each kind, which starts with the most notable column."""
        notes = []
        for findings in self._findings():
            usual = sorted((each for each in findings if not each.is_warning), key=lambda each: -each.weight)
            if usual:
                others = f" This also occurs in {_columns(usual[1:], MAX_NAMED_IN_NOTE)}." if usual[1:] else ""
                notes.append(usual[0].sentence + others)
        return notes

    def warnings(self) -> list[str]:
        """What chance does not explain. A column that has lost all its values raises a `ValueError`.

        That is known only here, as the pieces of a sorted file may be empty where the whole is not.
        """
        if self.rows >= MANY_ROWS:
            lost = np.flatnonzero((self.missing == self.rows) & (self.expected.profile.missing == 0))
            if len(lost):
                names = listed([self.expected.used[place] for place in lost])
                raise ValueError(
                    f"{names} is empty in all {self.rows:,} rows, and never was in training; "
                    "fill it in, or train a model without it"
                )
        warnings = []
        for findings in self._findings():
            odd = [each for each in findings if each.is_warning]
            warnings += [each.sentence for each in odd[:MAX_WARNINGS]]
            if odd[MAX_WARNINGS:]:
                warnings.append(f"The same kind of warning holds for {_columns(odd[MAX_WARNINGS:], MAX_WARNINGS)}.")
        return warnings

    def _findings(self) -> list[Iterator[ColumnFinding]]:
        return [self._about_missing(), self._about_levels(), self._about_numbers()]

    def _about_missing(self) -> Iterator[ColumnFinding]:
        for place in self.missing.nonzero()[0]:
            count = self.missing[place]
            usual = self.expected.profile.missing[place]
            has_risen = self._has_risen(count, usual)
            if has_risen or usual == 0:
                text = f"{self._rows(count, 'is', 'are')} empty, against {_share(usual)} in training."
                if has_risen:
                    text += " Check how they were exported."
                yield ColumnFinding(self.expected.used[place], text, has_risen, count)

    def _about_levels(self) -> Iterator[ColumnFinding]:
        for place, example in sorted(self.examples.items()):
            count = self.unknown[place]
            usual = self.expected.profile.unknown[place]
            has_risen = self._has_risen(count, usual)
            text = f"{self._rows(count, 'has', 'have')} a value that the model has not learned, such as {example}."
            if has_risen:
                text += " That is more than chance explains: if a value was renamed, give it its old name."
            column = self.expected.encoder.categories[place].column
            yield ColumnFinding(column, text, has_risen, count - usual * self.rows)

    def _about_numbers(self) -> Iterator[ColumnFinding]:
        expected = self.expected
        far = np.where(expected.is_date, 0, self.far)  # new rows are expected to be later ones
        are_odd = (self._have_shifted() & ~expected.is_date) | (far > MIN_FAR_SHARE * self.rows)
        for place in (are_odd | (self.outside > 0)).nonzero()[0].tolist():
            name = expected.measured[place]
            count = self.outside[place]
            training = self._range(place, expected.low[place], expected.high[place])
            outside = f"{self._rows(count, 'is', 'are')} outside training's range"
            carries_on = expected.encoder.linear or name in expected.trended
            effect = "predictions there follow the trend" if carries_on else "predictions level off there"
            if are_odd[place]:
                new = self._range(place, self.lowest[place], self.highest[place])
                text = f"the values are unlike training's: {new} here, and {training} in training.{self._shift(place)}"
                if count:
                    text += f" {outside[0].upper()}{outside[1:]}; {effect}."
            else:
                text = f"{outside}, {training}, as far as {self._farthest(place)}; {effect}."
            # One far value is likelier to be a mistake than many that are just outside.
            yield ColumnFinding(name, text, are_odd[place], count + far[place] * self.rows)

    @np.errstate(over="ignore")
    def _farthest(self, place: int) -> str:
        below = self.expected.low[place] - self.lowest[place]
        above = self.highest[place] - self.expected.high[place]
        return self._value(place, self.lowest[place] if below > above else self.highest[place])

    def _shift(self, place: int) -> str:
        """Where the ranges alone show little, the largest move across a mark shows it."""
        expected = self.expected
        with np.errstate(over="ignore"):
            width = expected.high[place] - expected.low[place]
            if self.outside[place] or not self.highest[place] - self.lowest[place] > width / OTHER_UNIT:
                return " Check the unit."
        shares = np.r_[self.below[place], self.above[place]] / (self.rows - self.missing[place])
        usual = np.r_[expected.profile.below[place], expected.profile.above[place]]
        largest = int((shares - usual).argmax())
        is_above, mark = divmod(largest, len(shares) // 2)
        where = f"{'above' if is_above else 'below'} {self._value(place, expected.profile.marks[place, mark])}"
        return f" {shares[largest]:.0%} of them are {where}, against {usual[largest]:.0%} in training."

    def _has_risen(self, count: int, usual: float) -> bool:
        """Whether a share has risen both much and, by the test of the likelihood ratio, beyond chance."""
        share = count / self.rows
        if not share > min(2 * usual + MIN_RISE, usual + LARGE_RISE):
            return False
        trained = self.expected.rows
        pooled = (count + usual * trained) / (self.rows + trained)
        surprise = self.rows * _divergence(share, pooled) + trained * _divergence(usual, pooled)
        return bool(count > 1 and surprise > self.expected.surprise)

    def _have_shifted(self) -> Array:
        """The test of Kolmogorov and Smirnov, at training's marks."""
        expected = self.expected
        if 2 * self.rows < expected.surprise:
            return np.zeros(len(self.far), bool)  # no shift could show in so few rows
        filled = np.maximum(1, self.rows - self.missing[: len(self.far)])
        more_below = self.below / filled[:, None] - expected.profile.below
        more_above = self.above / filled[:, None] - expected.profile.above
        trained = np.maximum(1, expected.rows * (1 - np.nan_to_num(expected.profile.missing[: len(filled)])))
        by_chance = np.sqrt(expected.surprise / 2 * (1 / filled + 1 / trained))
        return np.asarray(np.maximum(more_below, more_above).max(axis=1) > np.maximum(MIN_SHIFT, by_chance))

    def _rows(self, count: int, singular: str, plural: str) -> str:
        if self.rows == 1:
            return f"the row {singular}"
        return f"{count:,} of {self.rows:,} rows {singular if count == 1 else plural}"

    def _range(self, place: int, low: float, high: float) -> str:
        if np.isnan(low):
            return f"around {self._value(place, self.expected.profile.marks[place, 0])}"
        if low == high:
            return self._value(place, low)
        return f"{self._value(place, low)} to {self._value(place, high)}"

    def _value(self, place: int, value: float) -> str:
        if self.expected.is_date[place]:
            return str(np.datetime64(int(np.clip(value, -1e9, 1e9)), "D"))
        separator = "," if abs(value) >= 10_000 else ""  # four digits may be a year
        digits = 15 if abs(value) >= 1e7 and value % 1 == 0 else 7
        return f"{value:{separator}.{digits}g}"


def _columns(findings: list[ColumnFinding], most: int) -> str:
    names = ", ".join(shown(each.column) for each in findings[:most])
    further = len(findings) - most
    return f"{names} and {counted(further, 'more column', 'more columns')}" if further > 0 else names


def _share(share: float) -> str:
    return "none" if share == 0 else f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def _divergence(share: float, expected: float) -> float:
    """Of Kullback and Leibler, between two coins."""
    sides = (share, expected), (1 - share, 1 - expected)
    return sum(seen * math.log(seen / due) for seen, due in sides if seen > 0 and due > 0)


def _assumed_profile(encoder: Encoder) -> Profile:
    """All that an encoder of format 1 knows: each median, and whether there were gaps or rare levels."""
    plain = {each.column: each for each in reversed(encoder.quantities)}
    quantities = [plain[name] for name in encoder.measured]
    had_gaps = {each.column: each.flags_missing for each in quantities}
    had_gaps |= {each.column: each.has_missing for each in encoder.categories}
    missing = np.array([np.nan if had_gaps.get(name, True) else 0 for name in encoder.used])
    unknown = np.array([0.25 if each.has_other else 0 for each in encoder.categories])
    medians = np.array([each.median for each in quantities]).reshape(-1, 1)
    halves = np.full_like(medians, 0.5)
    ends = np.full((len(quantities), 2), np.nan)
    return Profile(np.array([ASSUMED_ROWS]), missing, unknown, ends, medians, halves, halves)
