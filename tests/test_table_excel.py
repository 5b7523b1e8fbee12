import datetime
import zipfile

import pytest
import xlsxwriter
from test_table_files import DAY, contents

from fastmlp.data.tables import ReadOptions, read_table, read_table_like


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def test_a_sheet_with_a_title_a_gap_and_a_total(tmp_path):
    first, second = datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 12)
    rows = [["Sales"], ["id", "day", 2024], [7, first, 1.234], [], ["008", second, "n/a"], ["Total", None, 1.234]]
    table = read_table(workbook(tmp_path / "a.xlsx", Empty=[], Data=rows))
    assert contents(table) == {"id": [7, 8], "day": [DAY, DAY + 0.5], "2024": [1.234, None]}
    assert table.as_typed("id").levels == ("7", "008")
    assert (table.positions.tolist(), table.span) == ([0, 2], 3)


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", North=[["a"], [1]], South=[["a"], [2]])
    with pytest.raises(ValueError, match=r"'North', 'South'.* --sheet"):
        read_table(path)
    assert contents(read_table(path, ReadOptions(sheet="south"))) == {"a": [2]}
    assert contents(read_table(path, ReadOptions(sheet="1"))) == {"a": [1]}
    with pytest.raises(ValueError, match="no sheet 'East'"):
        read_table(path, ReadOptions(sheet="East"))


def test_text_far_below_numbers_is_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=[["a"], *[[i] for i in range(1500)], ["approx 5"]])
    with pytest.raises(ValueError, match="row 1503, column 'a': 'approx 5'"):
        read_table(path)


def test_stored_numbers_ignore_the_training_files_decimal_comma(tmp_path):
    (tmp_path / "a.csv").write_text("a;b\n1,5;2\n")
    path = workbook(tmp_path / "a.xlsx", Data=[["a"], [1.234]])
    assert contents(read_table_like(path, read_table(tmp_path / "a.csv").schema, ["a"])) == {"a": [1.234]}


def test_a_sheet_of_remarks_needs_no_choice(tmp_path):
    table = read_table(workbook(tmp_path / "a.xlsx", About=[["Made in May"], ["Ask Jo"]], Data=[["a"], [2]]))
    assert contents(table) == {"a": [2]}
    assert "Sheet 'Data'" in table.notes[0]


def test_cells_merged_down_fill_their_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for cells, value in {"B2:B3": "region", "C2:D2": "sales", "B4:B5": "North", "B6:B9": "South"}.items():
            sheet.merge_range(cells, value)
        sheet.write_column("C3", ["units", 1, 2, 3, 4])
        sheet.write_column("D3", ["sum", 5, 6, 7, 9])
    expected = {"region": ["North", "North", "South", "South"], "units": [1, 2, 3, 4], "sum": [5, 6, 7, 9]}
    assert contents(read_table(tmp_path / "t.xlsx")) == expected


def test_an_open_document_sheet(tmp_path):
    cells = ['office:value-type="string" office:string-value="x"', 'office:value-type="float" office:value="1.5"']
    rows = "".join(f"<table:table-row><table:table-cell {cell}/></table:table-row>" for cell in cells)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert contents(read_table(tmp_path / "t.ods")) == {"x": [1.5]}
