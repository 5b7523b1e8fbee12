"""Text with separators, or with aligned spaces, cut into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice, repeat
from operator import contains

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.grid import FILLED, JOINT, Grid, joined
from fastmlp.data.tables.limits import MAX_CELL_CHARACTERS
from fastmlp.data.tables.names import shown
from fastmlp.data.tables.numerals import is_missing, is_number
from fastmlp.data.tables.source import EMPTY, NoRowsError

SEPARATORS = "\t;|,"
SPELLED_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
SNIFFED_LINES, SNIFFED_CHARACTERS, REPLACED_AT_ONCE = 100, 2**20, 256
LONG_CELL = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"


def separator_of(lines: list[str], sep: str | None) -> str:
    """From a file's first lines, or as the user spelled it. Blanks a line that only declares it."""
    if declared := re.fullmatch(r'"?sep=(.)"?[\s,;]*', lines[0], re.IGNORECASE):  # Excel's own hint
        sep, lines[0] = sep or declared[1], ""
    head = _head(lines)
    _refuse_other_text(head, lines)
    sep = _separator(head) if sep is None else SPELLED_SEPARATORS.get(sep.lower(), sep)
    if len(sep) != 1 or sep in '"\n':
        raise ValueError(f"--sep must be one character, tab or space, not {sep!r}")
    return sep


def delimited_grid(lines: list[str], sep: str, first: int = 1, is_last: bool = True) -> tuple[Grid, list[str]]:
    """The records from line `first` on, and the lines of one whose quote is still open.

    Takes `lines` over, so that a large file is not held twice.
    """
    if sep == " ":
        lines = [" ".join(line.removeprefix("# ").split()) for line in lines]
    if any(map(contains, lines, repeat('"'))):
        return _quoted_grid(lines, sep, first, is_last)
    if max(map(len, lines), default=0) > MAX_CELL_CHARACTERS:
        _refuse_long_cells(lines, sep, first)
    for start in range(0, len(lines), REPLACED_AT_ONCE):
        block = slice(start, start + REPLACED_AT_ONCE)
        lines[block] = map(str.replace, lines[block], repeat(sep), repeat(JOINT))
    return Grid(lines, range(first, first + len(lines)), sep=sep), []


def commonest_width(widths: Iterable[int]) -> int:
    """Weighted by cells, so that a few title lines cannot outvote a short table."""
    return max(Counter(widths).items(), key=lambda item: (item[0] * item[1], item[1]))[0]


def _head(lines: list[str]) -> list[str]:
    head, size = [], 0
    for line in islice(filter(FILLED.search, lines), SNIFFED_LINES):
        head.append(line[: SNIFFED_CHARACTERS * 4])
        size += len(line)
        if size > SNIFFED_CHARACTERS and len(head) > 4:
            break
    if not head:
        raise NoRowsError(EMPTY)
    return head


def _refuse_other_text(head: list[str], lines: list[str]) -> None:
    if re.match(r'\s*(\{\s*("|$)|\[\s*(\{|\[|$)|<(\?xml|!doctype|html)|%PDF-)', head[0], re.IGNORECASE):
        raise FileFormatError(f"this is not a table: it starts with {shown(head[0])}; save the data as CSV")
    for line in head:
        if re.fullmatch(r"```\w*\s*", line):
            raise FileFormatError(f"line {lines.index(line) + 1} is a code fence ({shown(line)}); remove both fences")


def _refuse_long_cells(lines: list[str], sep: str, first: int) -> None:
    for number, line in enumerate(lines, first):
        if len(line) > MAX_CELL_CHARACTERS and max(map(len, line.split(sep))) > MAX_CELL_CHARACTERS:
            raise FileFormatError(f"line {number}: {LONG_CELL}; shorten it, or name the separator with --sep")


def _separator(head: list[str]) -> str:
    if _aligned_numbers(head):
        return " "
    evenness = {sep: _evenness(head, sep) for sep in SEPARATORS}
    best = [sep for sep in SEPARATORS if 0 < evenness[sep] == max(evenness.values())]
    if not best:  # one column, unless the first line has a separator and the rows are uneven
        return " " if _aligned_words(head) else max(JOINT + SEPARATORS, key=head[0].count)
    if len(best) == 1:
        return best[0]
    if best[0] != "|" and re.search(r"\d,\d", head[-1]):  # decimal commas can be as regular as separators
        return best[0]
    import clevercsv

    sample = "\n".join(line[:2000] for line in head)
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=best)
    return str((dialect and dialect.delimiter) or best[0])


def _evenness(head: list[str], sep: str) -> float:
    """The share of rows that `sep` cuts into the same several cells, or 0 if it is not used throughout."""
    try:
        widths = [len(row) for row in csv.reader(head, delimiter=sep, skipinitialspace=True)]
    except csv.Error:
        return 0
    width = commonest_width(widths)
    share = widths.count(width) / len(widths)
    return share if width > 1 and (share > 0.5 or widths[-2:] == [width, width]) else 0


def _aligned_numbers(head: list[str]) -> bool:
    last = [line.split() for line in head[-2:]]
    numbers = all(is_number(word) or is_missing(word) for word in last[-1][:100])
    return numbers and len(last[0]) > 1 and len(last[-1]) > 1 and not re.search(r"\t|,\s|\s,", head[-1])


def _aligned_words(head: list[str]) -> bool:
    """Spaces separate columns if every row has as many and one column is numbers; a title may come first."""
    rows = [line.split() for line in head[1:]]
    if _evenness([" ".join(line.split()) for line in head], " ") < 0.9 or not rows:
        return False
    return any(all(is_number(row[side]) or is_missing(row[side]) for row in rows) for side in (0, -1))


def _quoted_grid(lines: list[str], sep: str, first: int, is_last: bool) -> tuple[Grid, list[str]]:
    ended = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=sep, skipinitialspace=True, strict=True)
    records, starts = [], [first]
    try:
        for row in reader:
            records.append(joined(row))
            starts.append(first + reader.line_num)
    except csv.Error as error:
        if is_last or "end of data" not in str(error):
            fault = f"{LONG_CELL}, or " * ("limit" in str(error)) + "a quote is not closed at the end of its cell"
            where = f"line {starts[-1]} ({shown(lines[starts[-1] - first])})"
            raise FileFormatError(f'{where}: {fault}; close it, and write a quote inside a cell as ""') from None
    rest = lines[starts.pop() - first :]
    return Grid(records, starts, sep="," if sep == JOINT else sep, quoted=True), rest
