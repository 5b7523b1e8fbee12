"""The rows of a text file or sheet in one spelling: a string for each, with its cells joined and unquoted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count, islice

from fastmlp.data.tables.names import shown, tidy

# Text that holds these two is refused, so they are free to separate cells and to stand for a line break in one.
JOINT, BREAK = "\x1f", "\x1e"
FILLED = re.compile(r"[^\s,]")  # \s takes in JOINT; commas alone are what is left of empty cells saved twice


@dataclass
class Grid:
    """`lines[i]` is where record i starts. `pointed` columns hold stored fractions, spelled with a decimal point."""

    records: list[str]
    lines: Sequence[int]
    unit: str = "line"
    sep: str = ","
    quoted: bool = False
    pointed: set[int] = field(default_factory=set)
    locate: Callable[[int], int] = int  # a sample counts the lines that it skipped only if a message needs them

    def filled_rows(self, start: int = 0, most: int | None = None) -> list[int]:
        return list(islice(compress(count(start), map(FILLED.search, islice(self.records, start, None))), most))

    def after(self, start: int) -> "Grid":
        return replace(self, records=self.records[start:], lines=self.lines[start:])

    def followed_by(self, other: "Grid") -> "Grid":
        return replace(self, records=self.records + other.records, lines=[*self.lines, *other.lines])

    def cells(self, index: int) -> list[str]:
        return [cell_text(cell) for cell in self.records[index].split(JOINT)]

    def width(self, index: int) -> int:
        return self.records[index].count(JOINT) + 1

    def place(self, index: int) -> str:
        return f"{self.unit} {self.locate(self.lines[index])}"

    def quote(self, index: int) -> str:
        text = self.records[index].rstrip(JOINT).replace(JOINT, self.sep).replace(BREAK, "\n")
        return f"{self.place(index)} ({shown(text)})"


def joined(cells: Sequence[str]) -> str:
    return JOINT.join(cells).replace("\n", BREAK)


def cell_text(cell: str) -> str:
    return tidy(cell.replace(BREAK, "\n")) if cell.strip(", ") else ""


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")
