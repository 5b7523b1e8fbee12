"""One sheet of a workbook, as a grid."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.cells import spelled
from fastmlp.data.tables.grid import JOINT, Grid, joined
from fastmlp.data.tables.limits import MAX_SHEET_CELLS
from fastmlp.data.tables.names import listed, loosely, shown

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_REMARKS = 20


def sheet_grid(content: bytes, name: str | None, notes: list[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheet = _only_sheet(book, notes) if name is None else _named_sheet(book, str(name))
            if sheet.height * sheet.width > MAX_SHEET_CELLS:
                raise ValueError(f"the sheet passes the limit of {MAX_SHEET_CELLS:,} cells; save it as CSV")
            rows, first = _rows(sheet), (sheet.start or (0, 0))[0] + 1
    except CalamineError as error:
        raise FileFormatError(
            f"this is not a table or a readable workbook ({error}); unpack an archive, or save it as .xlsx or CSV"
        ) from None
    records = [joined([_cell(value) for value in row]) for row in rows]
    pointed = {column for row in rows for column, value in enumerate(row) if isinstance(value, float) and value % 1}
    return Grid(records, range(first, first + len(rows)), "row", pointed=pointed)


def _load(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in .ods
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: "CalamineSheet") -> list[list[Any]]:
    """A cell that is merged down over several rows holds for each of them that has cells of its own."""
    from python_calamine import MergedCellsNotSupported

    rows, (top, left), merges = sheet.to_python(), sheet.start or (0, 0), []
    with suppress(MergedCellsNotSupported):
        merges = sheet.merged_cell_ranges
    for (first, column), (last, _) in merges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                if any(cell != "" for cell in row):
                    row[column - left] = rows[first - top][column - left]
    return rows


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return spelled(value).replace(JOINT, " ").replace("\r\n", "\n").replace("\r", "\n")
    return str(value).upper() if isinstance(value, bool) else spelled(value)


def _only_sheet(book: "CalamineWorkbook", notes: list[str]) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [
        _load(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    used = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in used if not _is_remarks(sheet)]
    if len(tables) == 1 < len(used):
        notes.append(f"Sheet {shown(tables[0].name)} is read, as the others hold only remarks; --sheet picks another.")
        return tables[0]
    if len(used) > 1:
        raise ValueError(f"several sheets hold data ({listed([sheet.name for sheet in used])}); choose with --sheet")
    if not used:
        raise FileFormatError("the workbook is empty; export it again, or name a hidden sheet with --sheet")
    return used[0]


def _is_remarks(sheet: "CalamineSheet") -> bool:
    """A few lines of text in one column."""
    is_small = sheet.width == 1 and sheet.height <= MAX_REMARKS
    return is_small and all(isinstance(cell, str) for (cell,) in sheet.to_python())


def _named_sheet(book: "CalamineWorkbook", wanted: str) -> "CalamineSheet":
    names = book.sheet_names
    matches = [name for name in names if name == wanted] + [name for name in names if loosely(name) == loosely(wanted)]
    matches += [name for position, name in enumerate(names, 1) if str(position) == wanted]
    if not matches:
        raise ValueError(f"there is no sheet {shown(wanted)}; give --sheet one of {listed(names)}")
    return _load(book, matches[0])
