"""Weka's and OpenML's format: declared attributes, and then dense or sparse rows."""

import re

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import shown, unique_names
from fastmlp.data.tables.request import NO_ROWS, NoRowsError
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing.cells import array_cells, coded_cells
from fastmlp.data.tables.typing.raw import RawTable

KEYWORD = re.compile(r"\s*(@relation|@attribute)\s+", re.IGNORECASE)
# The parser has no dates, and rounds what is declared an integer.
RETYPED = {
    re.compile(r"""(?i)^(@attribute (?:'.*?'|".*?"|\S+))\s+date\b.*"""): r"\1 string",
    re.compile(r"""(?i)^(@attribute (?:'.*?'|".*?"|\S+))\s+(integer|real|numeric)\b.*"""): r"\1 real",
    re.compile(r"(?i)^@relation .*"): "@relation table",
}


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
    return RawTable(unique_names(names), cells, True, np.arange(len(content["data"])), notes=notes)


def _declaration(line: str) -> str:
    keyword = KEYWORD.match(line)
    if keyword:
        line = f"{keyword[1]} {line[keyword.end() :]}"
        for pattern, template in RETYPED.items():
            line = pattern.sub(template, line)
    return line
