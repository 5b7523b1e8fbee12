"""What separates the cells of a text file."""

import csv
import re

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.formats.blocks import filled_lines
from fastmlp.data.tables.layout.grid import Row, commonest_width
from fastmlp.data.tables.layout.shapes import shape
from fastmlp.data.tables.names import shown
from fastmlp.data.tables.request import EMPTY, NoRowsError

SEPARATORS = "\t;|,"  # the earlier wins a tie
ONE_COLUMN = "\x1f"
SPELLED_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECLARED = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)  # Excel's own hint
OTHER_TEXT = re.compile(r"\s*(<(\?xml|!doctype|html)|%PDF-)", re.IGNORECASE)
CODE_FENCE = re.compile(r"```\w*\s*")
LAST_NAME = re.compile(r'\t *([^\t"]*[^\W\d][^\t"]*)$')
SNIFFED_LINES = 100
NUMBERS = ("number", "missing")


def separator_of(lines: list[str], sep: str | None) -> str:
    """From a file's first lines, or as the user or the first line spells it."""
    head = filled_lines(lines, SNIFFED_LINES)
    if not head:
        raise NoRowsError(EMPTY)
    if OTHER_TEXT.match(head[0]):
        raise FileFormatError(f"this is not a table: it starts with {shown(head[0])}; save the data as CSV")
    fence = next(filter(CODE_FENCE.fullmatch, head), None)
    if fence:
        raise FileFormatError(f"line {lines.index(fence) + 1} is a code fence ({shown(fence)}); remove both fences")
    declared = DECLARED.fullmatch(lines[0])
    if sep is None:
        return declared[1] if declared else _likeliest(head)
    sep = SPELLED_SEPARATORS.get(sep.lower(), sep)
    if len(sep) != 1 or sep in '"\r\n':
        raise ValueError(f"--sep must be one character, tab or space, not {sep!r}")
    return sep


def single_spaced(line: str) -> str:
    """A line of aligned cells. A name after a tab at its end is one cell, even without quotes."""
    if "\t" in line:
        line = LAST_NAME.sub(r' "\1"', line)
    return " ".join(line.removeprefix("# ").split())


def _likeliest(head: list[str]) -> str:
    rows = {sep: _cut(head, sep) for sep in SEPARATORS if any(sep in line for line in head)}
    evenness = {sep: _evenness(each) for sep, each in rows.items()}
    best = [sep for sep in rows if 0 < evenness[sep] == max(evenness.values())]
    if _are_aligned(head, rows[best[0]] if best else None, best):
        return " "
    if not best:  # one column, unless the first line has a separator and the rows are uneven
        return max(ONE_COLUMN + SEPARATORS, key=head[0].count)
    return max(best, key=lambda sep: _typed_share(rows[sep][-1]))


def _cut(lines: list[str], sep: str) -> list[Row]:
    try:
        return list(csv.reader(lines, delimiter=sep, skipinitialspace=True))
    except csv.Error:
        return []


def _evenness(rows: list[Row]) -> float:
    """The share of rows that have the same several cells, or 0 if that is not so throughout."""
    widths = list(map(len, rows))
    width = commonest_width(widths or [1])
    share = widths.count(width) / max(len(widths), 1)
    return share if width > 1 and (share > 0.5 or widths[-2:] == [width, width]) else 0


def _typed_share(row: Row) -> float:
    """Decimal commas can be as regular as separators, but cutting at them leaves scraps such as "5;2"."""
    return sum(shape(cell.strip()) != "text" for cell in row[:100]) / len(row[:100] or [""])


def _are_aligned(head: list[str], cut: list[Row] | None, best: list[str]) -> bool:
    """Whether spaces separate the cells. `cut` has the rows under the `best` other separators, if there are any."""
    if " " not in head[-1]:
        return False
    rows = _cut(list(map(single_spaced, head)), " ")
    if not rows or min(map(len, rows[-2:])) < 2:
        return False
    lead = _evenness(rows) - _evenness(cut or [])
    if lead < 0 and best != ["\t"]:  # 1,555 1234,0 is three cells below id,phone,y
        return False
    if all(shape(cell) in NUMBERS for cell in rows[-1][:100]) and not re.search(r"\t|,\s|\s,", head[-1]):
        return True
    if _evenness(rows) < 0.9 or len(rows) < 2:
        return False
    if lead > 0 and 2 * sum(shape(cell) == "number" for cell in rows[-1]) > len(rows[-1]):
        return True
    if cut is None:
        return any(all(shape(row[side]) in NUMBERS for row in rows[1:] if row) for side in (0, -1))
    # Tabs separate only some of the cells, if what lies between them is several numbers.
    is_mixed = best == ["\t"] and len(rows[0]) == len(rows[-1])
    return is_mixed and all(any(map(_is_several_numbers, row)) for row in cut[1:])


def _is_several_numbers(cell: str) -> bool:
    return shape(cell.strip()) == "text" and all(shape(word) in NUMBERS for word in cell.split())
