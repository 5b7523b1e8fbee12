"""Records of one width into columns."""

from functools import partial

from fastmlp.data.tables.bulk import cut_in_bulk
from fastmlp.data.tables.cells import Cells, encode, text_column
from fastmlp.data.tables.grid import JOINT, cell_text
from fastmlp.data.tables.table import Column

CUT_AT_ONCE = 2**20


def cut_columns(records: list[str], width: int, pointed: set[int]) -> list[Cells]:
    numbers, cut, mark = cut_in_bulk(records, width)
    left = [column for column in range(width) if column not in numbers and column not in cut]
    words = dict(zip([*cut, *left], [*map(_encoded, cut.values()), *_words(records, width, left)], strict=True))
    return [
        Cells(partial(_one_column, records, column), "number", numbers[column], mark)
        if column in numbers
        else Cells(partial(words.__getitem__, column), mark="." if column in pointed else None)
        for column in range(width)
    ]


def _words(records: list[str], width: int, columns: list[int]) -> list[Column]:
    if len(columns) < 3:
        return [_one_column(records, column) for column in columns]
    cut: list[list[str]] = [[] for _ in columns]
    step = max(CUT_AT_ONCE // width, 100)
    for start in range(0, len(records), step):
        flat = JOINT.join(records[start : start + step]).split(JOINT)
        for cells, column in zip(cut, columns, strict=True):
            cells += flat[column::width]
    return [_encoded(cells) for cells in cut]


def _one_column(records: list[str], column: int) -> Column:
    if 2 * column > (last := records[0].count(JOINT)):  # a target is often last, and splitting is the cost
        return _encoded([record.rsplit(JOINT, last - column + 1)[1] for record in records])
    return _encoded([record.split(JOINT, column + 1)[column] for record in records])


def _encoded(cells: list[str]) -> Column:
    codes, distinct = encode(cells)
    return text_column(codes, [cell_text(cell) for cell in distinct])
