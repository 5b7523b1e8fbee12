"""Weka's and OpenML's format: declared attributes, and then dense or sparse rows."""

import re
from datetime import UTC, datetime

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import shown, unique_names
from fastmlp.data.tables.request import NO_ROWS, NoRowsError
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing.cells import Cells, array_cells, coded_cells
from fastmlp.data.tables.typing.dates import SECONDS_A_DAY
from fastmlp.data.tables.typing.raw import RawTable

KEYWORD = re.compile(r"\s*(@relation|@attribute)\s+", re.IGNORECASE)
# The parser has no dates, and rounds what is declared an integer.
RETYPED = {
    re.compile(r"""(?i)^(@attribute (?:'.*?'|".*?"|\S+))\s+date\b.*"""): r"\1 string",
    re.compile(r"""(?i)^(@attribute (?:'.*?'|".*?"|\S+))\s+(integer|real|numeric)\b.*"""): r"\1 real",
    re.compile(r"(?i)^@relation .*"): "@relation table",
}
DATE_FORMAT = re.compile(r"""(?i)\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+date\s+(?:"(.+?)"|'(.+)'|([^\s%]+))""")
# A date's format is that of Java's SimpleDateFormat: runs of one letter, and quoted text.
FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
DIRECTIVES = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "EEEE": "%A", "E": "%a"}
DIRECTIVES |= {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "Z": "%z", "X": "%z"}


def is_arff(lines: list[str]) -> bool:
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("%")), "")
    return bool(KEYWORD.match(first))


def arff_table(lines: list[str], notes: list[str]) -> RawTable:
    from sklearn.externals import _arff  # unlike SciPy's parser, it knows strings and sparse rows

    unread = iter(lines)
    try:
        content = _arff.load(map(_declaration, unread))
    except (_arff.ArffException, ValueError, IndexError) as error:
        line = len(lines) - len(list(unread))
        kind = type(error).__name__ if isinstance(error, _arff.ArffException) else "BadSyntax"
        fault = re.sub("(?<=.)([A-Z])", r" \1", kind).lower()
        raise FileFormatError(f"line {line} ({shown(lines[line - 1])}) is not ARFF: {fault}; correct it") from None
    if not content["data"]:
        raise NoRowsError(NO_ROWS)
    names, kinds = zip(*content["attributes"], strict=True)
    check_size(len(content["data"]), len(names))
    cells = [
        array_cells(np.array(column, float)) if kind == "REAL" else coded_cells(*encode(column), kind != "STRING")
        for column, kind in zip(zip(*content["data"], strict=True), kinds, strict=True)
    ]
    attributes = (line for line in lines if line.lstrip().lower().startswith("@attribute"))
    for at, declared in zip(range(len(names)), map(DATE_FORMAT.match, attributes), strict=False):
        if declared:
            pattern = next(filter(None, declared.groups())).replace("\\'", "'")
            try:
                cells[at] = _dated(cells[at], pattern)
            except (ValueError, re.error):  # the latter for a field that comes twice
                unfit = f"The format {shown(pattern)} gives no date for some cells of {shown(names[at])}"
                notes = [*notes, f"{unfit}, so the column is read as in a CSV file."]
    return RawTable(unique_names(names), cells, True, np.arange(len(content["data"])), notes=notes)


def _dated(cells: Cells, pattern: str) -> Cells:
    directives = FIELD.sub(_directive, pattern.replace("%", "%%"))
    if "%y" not in directives.lower() or not re.search("%[mbB]", directives):
        raise ValueError("the format lacks the year or the month")
    moments = [datetime.strptime(word, directives) for word in cells.words.levels]
    seconds = [moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for moment in moments]
    return Cells(cells.spell, "date", np.append(seconds, np.nan)[cells.words.values] / SECONDS_A_DAY)


def _directive(field: re.Match[str]) -> str:
    if field[2] is None:
        return field[1] or "'"
    directive = DIRECTIVES.get(field[0]) or DIRECTIVES.get(field[2])
    if directive is None:
        raise ValueError(f"the field {field[0]} is not known")
    return directive


def _declaration(line: str) -> str:
    keyword = KEYWORD.match(line)
    if keyword:
        line = f"{keyword[1]} {line[keyword.end() :]}"
        for pattern, template in RETYPED.items():
            line = pattern.sub(template, line)
    return line
