"""One sheet of a workbook."""

from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.layout.body import sheet_table
from fastmlp.data.tables.limits import MAX_SHEET_CELLS
from fastmlp.data.tables.names import listed, loosely, shown
from fastmlp.data.tables.options import ReadOptions
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.typing.raw import RawTable

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_REMARKS = 20


def workbook_table(content: IO[bytes], request: ReadRequest) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    notes: list[str] = []
    options = request.options
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            sheet = _only_sheet(book, options, notes) if options.sheet is None else _named_sheet(book, options)
            if sheet.height * sheet.width > MAX_SHEET_CELLS:
                raise ValueError(f"the sheet passes the limit of {MAX_SHEET_CELLS:,} cells; save it as CSV")
            rows = _rows(sheet)
    except CalamineError as error:
        raise FileFormatError(
            f"this is not a table or a readable workbook ({error}); unpack an archive, or save it as .xlsx or CSV"
        ) from None
    return sheet_table(rows, (sheet.start or (0, 0))[0] + 1, request, notes)


def _load(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in .ods
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: "CalamineSheet") -> list[list[Any]]:
    """A cell that is merged down over several rows holds for each of them that has cells of its own."""
    from python_calamine import MergedCellsNotSupported

    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    merges = []
    with suppress(MergedCellsNotSupported):
        merges = sheet.merged_cell_ranges
    for (first, column), (last, _) in merges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                if any(cell != "" for cell in row):
                    row[column - left] = rows[first - top][column - left]
    return rows


def _only_sheet(book: "CalamineWorkbook", options: ReadOptions, notes: list[str]) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    hidden = [sheet.name for sheet in worksheets if sheet.visible != SheetVisibleEnum.Visible]
    visible = (_load(book, sheet.name) for sheet in worksheets if sheet.name not in hidden)
    used = [sheet for sheet in visible if sheet.height]
    tables = [sheet for sheet in used if not _is_remarks(sheet)] or used
    if len(tables) > 1:
        names = [sheet.name for sheet in used]
        question = f"several sheets hold data ({listed(names)})"
        raise options.asking(question, "choose with --sheet", "sheet", dict(zip(names, names, strict=True)))
    if not tables:
        raise FileFormatError("the workbook is empty; export it again, or name a hidden sheet with --sheet")
    remarks = [sheet.name for sheet in used if sheet is not tables[0]]
    for reason, names in (("only remarks", remarks), ("hidden", hidden)):
        if names:
            notes.append(f"Sheet {shown(tables[0].name)} is read, and not {listed(names)} ({reason}); see --sheet.")
    return tables[0]


def _is_remarks(sheet: "CalamineSheet") -> bool:
    """A few lines of text in one column."""
    is_small = sheet.width == 1 and sheet.height <= MAX_REMARKS
    return is_small and all(isinstance(cell, str) for (cell,) in sheet.to_python())


def _named_sheet(book: "CalamineWorkbook", options: ReadOptions) -> "CalamineSheet":
    wanted = str(options.sheet)
    names = book.sheet_names
    matches = [name for name in names if name == wanted] + [name for name in names if loosely(name) == loosely(wanted)]
    matches += [name for position, name in enumerate(names, 1) if str(position) == wanted]
    if not matches:
        choices = dict(zip(names, names, strict=True))
        raise options.asking(
            f"there is no sheet {shown(wanted)}", f"give --sheet one of {listed(names)}", "sheet", choices
        )
    return _load(book, matches[0])
