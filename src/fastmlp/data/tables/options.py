"""What the user can say about a file, and the error that asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fastmlp.core import checks
from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.limits import MAX_BYTES
from fastmlp.data.tables.names import tidy

MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
UNREADABLE = "unreadable"
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides of what is otherwise found out from a table file.

    Parameters
    ----------
    sheet : a workbook's sheet, by its name or its position from 1.
    sep : the separator: one character, "tab" or "space".
    encoding : the text's encoding, such as "cp1250".
    header : whether the first row holds names.
    decimal : "point" or "comma", for the columns that could have either.
    dates : "dmy", "mdy" or "ymd", for the dates that could have several orders.
    missing : words or numbers that count as an empty cell. A model remembers them. The word "unreadable" stands for
        every cell that does not fit its column of numbers or dates.
    not_missing : words such as "NA" that are values of a text column. A model remembers these too.
    max_bytes : the most that a file may unpack to, if it is read whole.

    Returns
    -------
    Options for `read_table` and its relatives.

    Examples
    --------
    >>> ReadOptions(decimal="comma", missing=["tbc"]).mark
    ','
    """

    sheet: str | None = None
    sep: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    max_bytes: int = MAX_BYTES

    @cached_property
    def mark(self) -> str | None:
        return self.decimal and checks.choose("--decimal", self.decimal, MARKS)

    @cached_property
    def order(self) -> str | None:
        return self.dates and checks.choose("--dates", self.dates, {order: order for order in ORDERS})

    @cached_property
    def blanks(self) -> set[str]:
        return {tidy(word).casefold() for word in self.missing}

    def asking(self, question: str, advice: str, option: str, values: Mapping[str, Any]) -> "AmbiguityError":
        """The error that offers each of the labelled `values` for one option."""
        choices = {label: replace(self, **{option: value}) for label, value in values.items()}
        return AmbiguityError(question, advice, option, choices)


INFERRED = ReadOptions()


class AmbiguityError(FileFormatError):
    """A file can be read in several ways, and an option settles it.

    Parameters
    ----------
    question : what is in doubt and where, with no word of an option.
    advice : what to pass to a command. The message is the question and then this.
    option : the field of `ReadOptions` that settles it.
    choices : for each answer, in words, the options to read the file again with.

    Returns
    -------
    An error that keeps all four as attributes.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastmlp.data.tables import read_table
    >>> _ = Path("days.csv").write_text("day,sold\\n01/02/2024,7\\n")
    >>> try:
    ...     read_table("days.csv")
    ... except AmbiguityError as error:
    ...     print(error.option, list(error.choices))
    dates ['day first', 'month first']
    """

    def __init__(self, question: str, advice: str, option: str, choices: dict[str, ReadOptions]) -> None:
        super().__init__(question, advice, option, choices)
        self.question = question
        self.advice = advice
        self.option = option
        self.choices = choices

    def __str__(self) -> str:
        return f"{self.question}; {self.advice}"
