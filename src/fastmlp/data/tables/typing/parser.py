"""What the parsers of number, date and text columns share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.names import listed, shown
from fastmlp.data.tables.options import UNREADABLE
from fastmlp.data.tables.table import Column, Kind, level_counts, without_blanks
from fastmlp.data.tables.typing.cells import Cells
from fastmlp.data.tables.typing.numerals import is_missing
from fastmlp.data.tables.typing.raw import RawTable

Entry = dict[str, Any]  # a column's part of a schema
Marked = NDArray[np.bool_]  # a truth for each of a column's distinct words
STRAY_SHARE = 0.05  # up to this share of other cells are mistakes; more of them make the column text
FEW_LEVELS = 12
SAMPLED_WORDS = 50
MAX_ADVISED_WORDS = 4


@dataclass
class EarlierPieces:
    """What a column has shown in other pieces of its file: its convention, and currency signs."""

    convention: str | None = None
    currencies: set[str] = field(default_factory=set)


class ColumnParser:
    """`trained` is the column's entry in the training file's schema, and empty while training.

    A convention is a decimal mark or a date order. `notes` has at most one note on each subject.
    """

    KIND: ClassVar[Kind]
    CONVENTION: ClassVar[str] = ""  # its key in the entry

    def __init__(
        self, name: str, cells: Cells, raw: RawTable, trained: Entry, earlier: EarlierPieces | None = None
    ) -> None:
        self.name = name
        self.cells = cells
        self.raw = raw
        self.trained = trained
        self.earlier = earlier or EarlierPieces()
        self.notes: dict[str, str] = {}

    def parse(self, usual: str | None) -> tuple[NDArray[Any], Entry]:
        """The values, and what to remember. `usual` is the convention of the user, or of the file's other columns."""
        raise NotImplementedError

    def column(self, usual: str | None) -> tuple[Column, Entry]:
        values, entry = self.parse(usual)
        return Column(self.name, self.KIND, values), {"name": self.name, "kind": self.KIND, **entry}

    @property
    def own_convention(self) -> str | None:
        """The convention, if this column alone settles it."""
        return None

    @property
    def is_ambiguous(self) -> bool:
        """Whether a value depends on a convention that this column does not settle."""
        return False

    @cached_property
    def words(self) -> Column:
        return without_blanks(self.cells.words, self.raw.options.blanks)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many cells hold each word."""
        return level_counts(self.words)

    def sampled_words(self) -> list[str]:
        """Parsing every word of names or prose would be slow, and a spread of them shows it to be useless."""
        levels = self.words.levels
        return [word for word in levels[:: len(levels) // SAMPLED_WORDS + 1] if not word.isalpha()]

    def means_missing(self, word: str) -> bool:
        return is_missing(word) and word not in self.raw.options.not_missing

    def strays(self, readable: Marked) -> Marked:
        """The words that neither have a value nor mean that there is none."""
        strays = ~readable
        strays[strays] = [not self.means_missing(word) for word in compress(self.words.levels, strays)]
        return strays & (self.counts > 0)

    def is_graded(self, odd: Marked) -> bool:
        """The "4+" of 1, 2, 3, 4+ comes back again and again, which a slip of the hand does not."""
        return len(self.counts) <= FEW_LEVELS and bool(odd.any()) and 1 not in self.counts[odd]

    def is_mostly(self, readable: Marked) -> bool:
        """Whether the other words are few enough to be mistakes. If only a minority is too many, it says so."""
        strays = self.strays(readable)
        bad = self.counts[strays].sum()
        total = bad + self.counts[readable].sum()
        if 2 * bad >= total + (bad > 0) or not total:
            return False
        are_few = bad <= max(1, STRAY_SHARE * total) and 2 * bad < total and not self.is_graded(strays)
        if are_few or UNREADABLE in self.raw.options.blanks:
            return True
        row = self.first_row(strays)
        advice = f" If that means no value, pass --missing {self.cell(row)}."
        if np.count_nonzero(strays) > MAX_ADVISED_WORDS:
            advice = f" If those mean no value, pass --missing {UNREADABLE}."
        self.notes["kind"] = (
            f"Column {shown(self.name)} is read as text: {bad:,} of its cells are not {self.KIND}s, "
            f"such as {self.cell(row)} in {self.raw.place(row)}.{advice * self.raw.is_file}"
        )
        return False

    def by_row(self, values: NDArray[np.float64], forgiving: bool = False) -> NDArray[np.float64]:
        """Each row's value, from each word's."""
        unread = np.isnan(values)
        if unread.any():
            self._check_strays(self.strays(~unread), forgiving or UNREADABLE in self.raw.options.blanks)
        return np.asarray(np.append(values, np.nan)[self.words.values])

    def _check_strays(self, strays: Marked, forgiving: bool) -> None:
        if not strays.any():
            return
        row = self.first_row(strays)
        if forgiving:
            self.notes["strays"] = (
                f"Cells of {shown(self.name)} that are not {self.KIND}s like the others are taken as empty, "
                f"such as {self.cell(row)} in {self.raw.place(row)}. Correct them to have them used."
            )
            return
        words = list(compress(self.words.levels, strays))
        others = [word for word in words if shown(word) != self.cell(row)]
        fault = f"is not a {self.KIND}" + (
            ", as this column was in training" if self.trained else " like the column's others"
        )
        fault += f" (the same goes for {listed(others, 3)})" if others else ""
        are_words = len(words) <= MAX_ADVISED_WORDS and not any(map(str.isdigit, "".join(words)))
        added = words if are_words else [UNREADABLE]
        flags = " ".join(f"--missing {shown(word) if are_words else word}" for word in added)
        fix = "correct the cell or leave it empty"
        choice = {"take such cells as empty": [*self.raw.options.missing, *added]}
        self.ask(row, fault, fix, f"{fix}, or pass {flags}", "missing", choice)

    def first_row(self, marked: Marked) -> int:
        return int(np.append(marked, False)[self.words.values].argmax())

    def cell(self, row: int) -> str:
        return shown(self.words.levels[self.words.values[row]])

    def where(self, row: int) -> str:
        return f"{self.raw.place(row)}, column {shown(self.name)}: {self.cell(row)}"

    def ask(self, row: int, doubt: str, fix: str, advice: str, option: str, values: Mapping[str, Any]) -> NoReturn:
        """A frame or a form has no options, so there only the `fix` helps."""
        question = f"{self.where(row)} {doubt}"
        if self.raw.is_file:
            raise self.raw.options.asking(question, advice, option, values)
        raise ValueError(f"{question}; {fix}")
