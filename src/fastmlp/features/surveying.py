"""Which columns of a table can be learned from, and why the others cannot. No target is needed for this."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fastmlp.core import checks
from fastmlp.data.tables import Column
from fastmlp.data.tables.names import Names, listed, shown
from fastmlp.features.categories import LevelCounts, min_cells
from fastmlp.features.numbers import Quantity, quantities

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(p?id|index|idx|key|no|nr|num|number|order|row|unnamed(\W*\d+)?)\W*$)|[a-z](Id|ID)$"
)
DIGITS = re.compile(r"\d+")
MIN_ID_ROWS = 10
MIN_COVERAGE = 0.1  # of a column's cells by levels that recur, for it to be a category
MIN_SINGLES = 0.005  # of its cells with a text of their own, for its words to matter
MAX_DIGIT_SHARE = 0.3  # of the letters of a text; with more it is a serial number
MIN_WORDINGS = 10
SAMPLED_TEXTS = 1000

EMPTY = "empty"
NEARLY_EMPTY = "nearly empty"
CONSTANT = "constant"
ID = "an id"
TEXT_ID = "an id or free text: hardly any value repeats"
NO_SIGNAL = "an id or free text: its values did not help to predict held-out rows"
NEXT_STEPS = {
    EMPTY: "If it should hold values, check how the data was exported.",
    NEARLY_EMPTY: "Fill in more of its cells to have it used.",
    CONSTANT: "It can be used once the rows differ in it.",
    ID: "If it is a measurement, give it a name that does not sound like an id.",
    TEXT_ID: "To learn from its words and letters, name it with --text (text= in Python).",
    NO_SIGNAL: "To use it all the same, name it with --text or --categorical (text= or categorical= in Python).",
}


@dataclass
class Survey:
    """What each column can be. A text column can be both a category and words.

    Parameters
    ----------
    quantities : those of the numbers and dates.
    levels : for each category, the levels that recur.
    texts : the columns whose words may tell something.
    left_out : the other columns, each with the reason.
    named : the columns whose kind the user has named.

    Returns
    -------
    The result of `survey`.

    Examples
    --------
    >>> Survey(texts=["notes"]).kinds
    {'notes': 'text'}
    """

    quantities: list[Quantity] = field(default_factory=list)
    levels: list[LevelCounts] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    dates: set[str] = field(default_factory=set)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """For each column that may be used: "number", "date", "category" or "text"."""
        kinds = {each.column: "date" if each.column in self.dates else "number" for each in self.quantities}
        kinds |= dict.fromkeys(self.texts, "text")
        return kinds | {each.column: "category" for each in self.levels if _is_mostly_levels(each, self.texts)}


def survey(columns: Sequence[Column], categorical: Sequence[str | int] = (), text: Sequence[str | int] = ()) -> Survey:
    """Sort a table's columns by what can be learned from them.

    Parameters
    ----------
    columns : the columns, without the targets.
    categorical, text : columns that are to be read as categories, or as words: their names, or places from 0.

    Returns
    -------
    A `Survey`. If no column can be used, a `ValueError` gives the reason for each.

    Examples
    --------
    >>> from fastmlp.data.tables import table_from_frame
    >>> found = survey(table_from_frame([[1.0, 7], [2.0, 7], [3.0, 7]]).columns)
    >>> found.kinds, found.left_out
    ({'1': 'number'}, {'2': 'constant'})
    """
    as_levels = _named(columns, categorical)
    as_words = _named(columns, text)
    if as_levels & as_words:
        raise ValueError(f"{listed(sorted(as_levels & as_words))} cannot be both categorical and text; choose one")
    found = Survey(named=as_levels | as_words)
    for column in columns:
        if column.name in as_words and column.kind != "text":
            raise ValueError(f"{shown(column.name)} holds {column.kind}s and no text; name it as categorical instead")
        if column.kind == "text" or column.name in as_levels:
            reason = _add_levels(found, column, column.name in as_levels, column.name in as_words)
        else:
            reason = _add_numbers(found, column)
        if reason:
            found.left_out[column.name] = reason
    found.levels.sort(key=lambda each: each.column)
    require_columns(found.kinds, found.left_out)
    return found


def require_columns(used: Mapping[str, str], left_out: Mapping[str, str]) -> None:
    if not used:
        raise ValueError(" ".join(["no column is left to learn from.", *left_out_sentences(left_out)]))


def left_out_sentences(left_out: Mapping[str, str]) -> list[str]:
    """Name the columns that are not used, with the reason and the next step.

    Parameters
    ----------
    left_out : each column's reason, as a `Survey` or an `Encoder` has it.

    Returns
    -------
    One message for each reason.

    Examples
    --------
    >>> left_out_sentences({"country": "constant"})
    ["Left out (constant): 'country'. It can be used once the rows differ in it."]
    """
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    return [
        f"Left out ({reason}): {listed(names, 100)}. {NEXT_STEPS.get(reason, '')}".rstrip()
        for reason, names in by_reason.items()
    ]


def _named(columns: Sequence[Column], chosen: Sequence[str | int]) -> set[str]:
    names = Names([column.name for column in columns])
    places = [
        names.index(each)
        if isinstance(each, str)
        else checks.whole_number("a column's place", each, 0, len(columns) - 1)
        for each in ([chosen] if isinstance(chosen, str | int) else chosen)
    ]
    return {columns[place].name for place in places}


def _add_numbers(found: Survey, column: Column) -> str | None:
    rows = len(column.values)
    filled = np.count_nonzero(~np.isnan(column.values))
    if filled < min(min_cells(rows), rows):  # such as a sum beside the table
        return NEARLY_EMPTY if filled else EMPTY
    if _is_id(column):
        return ID
    own = list(quantities(column))
    found.quantities += own
    if column.kind == "date":
        found.dates.add(column.name)
    return None if own else CONSTANT


def _add_levels(found: Survey, column: Column, as_levels: bool, as_words: bool) -> str | None:
    counts = LevelCounts.of(column)
    if not counts.filled:
        return EMPTY
    if counts.rows in counts.counts[:1]:
        return CONSTANT
    recurs = counts.covered() >= MIN_COVERAGE or (as_levels and bool(counts.levels))
    rarer_side = min(counts.filled, counts.rows - counts.filled)
    has_words = as_words or (not as_levels and 1 - counts.covered() >= MIN_SINGLES and _has_words(column))
    if has_words:
        found.texts.append(column.name)
    if recurs and not as_words:
        found.levels.append(counts)
    elif column.kind == "text" and rarer_side >= max(min_cells(counts.rows), MIN_COVERAGE * counts.rows):
        # Whether it is filled in says something.
        found.levels.append(LevelCounts(column.name, [], counts.counts[:0], counts.filled, counts.rows))
    elif not has_words:
        return TEXT_ID if column.kind == "text" else ID
    return None


def _is_mostly_levels(counts: LevelCounts, texts: Sequence[str]) -> bool:
    return counts.column not in texts or counts.covered() > 0.5


def _is_id(column: Column) -> bool:
    """Distinct whole numbers can as well be years or days, so the name must say so too."""
    values = column.values
    if column.kind != "number" or len(values) < MIN_ID_ROWS or not ID_NAME.search(column.name):
        return False
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def _has_words(column: Column) -> bool:
    """Serial numbers have none, with letters around them or not. In a sorted file they would give the target away."""
    codes = np.unique(column.values[column.values >= 0])
    texts = [column.levels[code] for code in codes[:: len(codes) // SAMPLED_TEXTS + 1]]
    wordings = [DIGITS.sub("", text) for text in texts]
    digit_share = 1 - sum(map(len, wordings)) / sum(map(len, texts))
    is_serial = digit_share > MAX_DIGIT_SHARE and sum(wording.count(" ") for wording in wordings) < 2 * len(texts)
    return not is_serial and len(set(wordings)) >= MIN_WORDINGS
