import gzip
import json
import tempfile

import numpy as np
import pytest
from helpers import run_python

from fastmlp import FileFormatError
from fastmlp.data.tables import ReadOptions, read_table, read_table_like

NAN = None
DAY = 19754  # 1 February 2024


def contents(table):
    return {
        column.name: [column.levels[code] if code >= 0 else None for code in column.values]
        if column.kind == "text"
        else [None if np.isnan(value) else round(value, 6) for value in column.values.tolist()]
        for column in table.columns
    }


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def like(file):
    def read(training, later, target=None):
        schema = json.loads(json.dumps(read_table(file(training), target=target).schema))
        needed = [column["name"] for column in schema["columns"] if column["name"] != target]
        return read_table_like(file(later), schema, needed)

    return read


PLAIN = "town,area,price\nCañete,1.5,10\nOslo,2.5,20\nLyon,4,35\n"
EXPECTED = {"town": ["Cañete", "Oslo", "Lyon"], "area": [1.5, 2.5, 4], "price": [10, 20, 35]}


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (PLAIN, ""),
        (gzip.compress(PLAIN.encode()), ""),
        (PLAIN.encode("utf-8-sig"), ""),
        (PLAIN.encode("utf-16"), ""),
        (("\ufeff" + PLAIN).encode("utf-16-be"), ""),
        (PLAIN.encode("cp1252"), "Windows-1252"),
        (PLAIN.replace("\n", "\r"), ""),
        (PLAIN.replace(",", "\t"), ""),
        (PLAIN.replace(",", "   "), ""),
        (PLAIN.replace(",", " ,\xa0").replace("ñ", "n\u0303"), ""),
        (PLAIN.replace(",", ";").replace(".", ","), "decimal commas"),
        ("sep=|\n" + PLAIN.replace(",", "|"), ""),
        (PLAIN.replace("\nOslo", "\n   \n,,\nOslo"), "2 empty rows"),
        (PLAIN.replace("\n", ",\n"), ""),
        (PLAIN.replace("\n", ",\n").replace("price,", "price"), ""),
        (PLAIN.replace("price", "price,,"), ""),
        ("Sales, by town\n" + PLAIN, "Skipped line 1 ('Sales, by town')"),
        ("Made,2024-01-01,\nBy,me,\n,,\n" + PLAIN, "Skipped line 2"),
        ("place,house,house\n" + PLAIN, "Skipped line 1"),
        (PLAIN.replace("price\n", "price\n,m2,EUR\n"), "line 2 (',m2,EUR'), which holds units"),
        (PLAIN + "Total,8,65\n", "Left out line 5"),
        (PLAIN + ",8,65\n", "Left out line 5"),
        (PLAIN + "Total,8,65\nMax,4,35\n", "Left out line 6"),
        (PLAIN + "Average,2.667,21.67\nTotal,8,65\n", "Left out line 5"),
        (PLAIN.replace("price\n", "price\nTotal,8,65\n"), "line 2 ('Total,8,65'), a total above"),
        (PLAIN.replace("Lyon", "Oslo Total,2.5,20\nLyon") + "Total for Lyon,4,35\n", "2 subtotals"),
        (PLAIN.replace("area,price", "house,\n,area,price"), "names in line 2"),
        (PLAIN + "\nSource: a survey\n", "Left out line 6"),
        (PLAIN.replace("Lyon", "Subtotal,4,30\ntown,area,price\nLyon"), "2 subtotals or repeated headers"),
    ],
)
def test_one_table_in_many_spellings(content, note, file):
    table = read_table(file(content))
    assert contents(table) == EXPECTED
    assert note in " ".join(table.notes) if note else table.notes == []


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " ", "?", "NA", "n/a", "#DIV/0!", "nan", "2.6"], [1, *[NAN] * 6, 2.6]),
        (["None", "Brick", "?", "Na"], ["None", "Brick", None, "Na"]),
        (["１２", "−3", "(4)", "5-", "007", "+1", "1e3"], [12, -3, -4, -5, 7, 1, 1000]),
        (["1,5", "1.234,5", "1.234", "1 000"], [1.5, 1234.5, 1234, 1000]),
        (["1,234.5", "1,234", "1'000"], [1234.5, 1234, 1000]),
        (["$1,200", "-$3"], [1200, -3]),
        (["12%", "0.5 %"], [0.12, 0.005]),
        (["$ (1,200.50)", "($3)", "$   -", "$   4.00"], [-1200.5, -3, 0, 4]),
        (["9:30", "09:45:00", "1:15 PM", "12:00 am", "26:00:36"], [9.5, 9.75, 13.25, 0, 26.01]),
        (["45:30", "50:10"], ["45:30", "50:10"]),
        (["Feb-24", "February 2024", "02/2024", "2024/02"], [DAY] * 4),
        (["01.02.2024", "02.02.2024"], [DAY, DAY + 1]),
        (["2024-02-01", "45324", "2024-02-03"], [DAY, DAY + 1, DAY + 2]),
        (["1 200,50 kr", "#NV", "#WERT!", "3,00 kr"], [1200.5, NAN, NAN, 3]),
        (["5 kg", "6.5 kg"], [5, 6.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["2024_01", "2024_02"], ["2024_01", "2024_02"]),
        (["yes", "no", "TRUE"], ["yes", "no", "TRUE"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["1", "2", "3.0", "4+", "4+"], ["1", "2", "3", "4+", "4+"]),
        (["18.00.00", "10.00.00"], ["18.00.00", "10.00.00"]),
        (["45294", "45295"], [45294, 45295]),
        (["01/02/2024", "13/02/2024", "NA"], [DAY, DAY + 12, NAN]),
        (["2/1/24", "2/13/24"], [DAY, DAY + 12]),
        (["1 Feb 2024", "February 2, 2024", "03-FEB-24", "2024/02/04"], [DAY, DAY + 1, DAY + 2, DAY + 3]),
        (["2024-02-01 06:00:00", "2024-02-01T13:00:00+01:00", "2024-02-01 6:00 PM"], [DAY + i / 4 for i in (1, 2, 3)]),
    ],
)
def test_a_column_is_typed_from_all_its_cells(cells, values, file):
    text = "x\tkey\n" + "".join(f"{cell}\t{row}\n" for row, cell in enumerate(cells))
    assert contents(read_table(file(text)))["x"] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", r"line 3 \('3'\) has 1 cell "),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 .* has 3 cells"),
        ("a;b;c\n1;2\n", "line [12]"),
        ('a,b\n"x\ny",2\n"z,4\n5,6\n', "line 4 .* quote"),
        ("```csv\na,b\n1,2\n```\n", "line 1 is a code fence"),
        ("x\n1,5\n2,5\n2,7\n", "--sep"),
        ("price,y\n120,5,1\n340,2,0\n", "line 1 .* --sep"),
        ("1,2\n4,5,6\n7,8,9\n", "line 1 .* has 2 cells"),
        ("a,b,c\n1,2\n3,4\n5,6\n", "line 1 .* has 3 cells"),
        ("a,b\n1,2\napprox 5,3\n4,5\n", "line 3, column 'a': 'approx 5' is not a number"),
        ("a,b\n1,2\n5 kg,3\n4,5\n", "line 3, column 'a': '5 kg'"),
        ("a,b\n1,2\n-Inf,3\n", "line 3, column 'a': '-Inf' is infinity"),
        ('a,b\n"1,234",2\n"2,345",3\n', "line 2, column 'a': '1,234' may have a decimal comma"),
        ("a;b\n850;2\n1.200;3\n", "line 3, column 'a': '1.200' may have a decimal point .* --decimal"),
        ("a,b\nx,1.200 €\ny,2.500 €\n", "may have a decimal point"),
        ("a\n" + "1\n" * 60 + "tbc\nlow\n", r"'tbc' .* \(the same goes for 'low'\).* --missing 'tbc'"),
        ("a;b\n1,5;2\n2.5;3\n", "column 'a'.* is not a number"),
        ("a,b\n$1,2\n€2,3\n", "one currency"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "'01/02/2024' may be day first or month first"),
        ("a,b\n01/02/24,1\n03/04/24,2\n", "day first or month first"),
        ("a,b\n13/02/2024,1\n02/13/2024,2\n", "line 3, column 'a'.* is not a date"),
        ("a,b\n2024-01-01,1\n2024-02-30,2\n2024-01-03,2\n", "line 3, column 'a'.* is not a date"),
        ("1 1:2 2:3\n1 1:2\n0 2:1 1:1\n", "line 3 .* is not libsvm"),
        ("1 1:2 999999999:3\n", "the limit is 100,000"),
        pytest.param("a," * 100_000 + "a\n", "the limit is 100,000", id="wide"),
        pytest.param("a,b\n1," + "x" * 140_000, "line 2.* 131,072 characters", id="long cell"),
        pytest.param('a,b\n1,"' + "x" * 140_000 + '"', "line 2.* 131,072 characters", id="long quoted cell"),
    ],
)
def test_a_fault_is_named_in_one_line(content, message, file):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}") as caught:
        read_table(file(content))
    assert "\n" not in str(caught.value)


def test_options_settle_only_what_is_in_doubt(file):
    path = file("a;b;c;d;e\n1.200;0.5;01/02/2024;02/13/2024;tbc\n850;1.250;02/02/2024;02/01/2024;4\n")
    table = read_table(path, ReadOptions(decimal="comma", dates="dmy", missing=["TBC"]))
    assert contents(table) == {
        "a": [1200, 850],
        "b": [0.5, 1.25],
        "c": [DAY, DAY + 1],
        "d": [DAY + 12, DAY],
        "e": [NAN, 4],
    }
    assert table.as_typed("e").levels == ("tbc", "4")


def test_a_point_that_could_mark_thousands_is_reported(file, like):
    assert "--decimal comma" in read_table(file("a,b\n1.200,1\n850,2\n")).notes[0]
    assert "--decimal comma" in like("a,b\n1.5,1\n", "a;b\n1.200;1\n").notes[0]
    assert not like("a,b\n1.5,1\n", "a,b\n1.200,1\n").notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"a,b\n", "no row of data"),
        (b"a,b\n1,x\0y\n", "NUL"),
        (PLAIN.encode("utf-16-le").replace(b"\xf1", b"n")[:-1], "--encoding"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (b"<!DOCTYPE html>", "not a table"),
        (b"PK\x03\x04 cut", "workbook"),
        (b"PAR1\x15 cut", "Parquet"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_what_is_no_table_is_refused(content, message, file):
    with pytest.raises(FileFormatError, match=message):
        read_table(file(content))


def test_the_first_accent_settles_the_encoding_however_late(file, monkeypatch):
    monkeypatch.setattr("fastmlp.data.tables.formats.streams.READ_AT_ONCE", 4)
    assert contents(read_table(file(PLAIN.encode("cp1252")))) == EXPECTED
    with pytest.raises(FileFormatError, match=r"line 5 .* --encoding"):
        read_table(file(PLAIN.encode() + "Köln,1,2\n".encode("cp1252")))


def test_unpacking_stops_at_the_limit(file):
    with pytest.raises(ValueError, match="1,000 bytes"):
        read_table(file(gzip.compress(b"1,2\n" * 1000)), ReadOptions(max_bytes=1000))


def test_options_override_what_is_inferred(file):
    russian = file("город,x\nМосква,1\n".encode("cp1251"))
    assert "--encoding" in read_table(russian).notes[0]
    assert contents(read_table(russian, ReadOptions(encoding="cp1251")))["город"] == ["Москва"]
    with pytest.raises(ValueError, match="unknown"):
        read_table(russian, ReadOptions(encoding="klingon"))
    assert contents(read_table(file("x\n1,5\n2,5\n"), ReadOptions(sep=";"))) == {"x": [1.5, 2.5]}
    assert read_table(file("7,9\n1,2\n"), ReadOptions(header=True)).names == ["7", "9"]
    assert read_table(file("a,b\nc,d\n"), ReadOptions(header=False)).rows == 2


@pytest.mark.parametrize(
    ("content", "target", "names", "rows"),
    [
        ("1,?,3\n4,5,6\n", None, ["1", "2", "3"], 2),
        ("1,,\n4,5,6\n7,8,9\n", None, ["1", "2", "3"], 3),
        ("2020,2021\n4,5\n", None, ["1", "2"], 2),
        ("2020,2021\n4,5\n", "2021", ["2020", "2021"], 1),
        ("0,1,2\n4,5,6\n", "2", ["0", "1", "2"], 1),
        ("5,3,1\n4,5,6\n", "3", ["1", "2", "3"], 2),
        ("5.1,rose\n4.9,iris\n", None, ["1", "2"], 2),
        ("p,x,s\ne,x,s\np,b,y\n", None, ["1", "2", "3"], 3),
        ("land,2020,2021\nPeru,4,5\n", None, ["land", "2020", "2021"], 1),
        ('"a","b"\n"1",5,6\n"2",7,8\n', None, ["unnamed", "a", "b"], 2),
        (",y\n0,5\n1,7\n", None, ["unnamed", "y"], 2),
        ("x,x,,x (2)\n1,2,3,4\n", None, ["x", "x (3)", "unnamed", "x (2)"], 1),
        ("Preis, netto;Gewicht, kg\n1,5;2,5\n", None, ["Preis, netto", "Gewicht, kg"], 1),
        ("# a b\n1 2\n 3   4\n", None, ["a", "b"], 2),
        ("sex,n\nMale,1\nTotal,2\nMale,3\nTotal,4\n", None, ["sex", "n"], 4),
        ("grade,a,b\nGood,1,2\nPoor,2,3\nFair,3,9\nAverage,5,1\n", None, ["grade", "a", "b"], 4),
        ("brand,n\nCrest,1\nColgate Total,2\nOral,3\n", None, ["brand", "n"], 3),
        ("a,b\n1,1\n2,1\n3,1\n,3\n", None, ["a", "b"], 4),
        ("a,b\n#N/A,it's\n2,Jo's\n", None, ["a", "b"], 2),
        ("note\nfine\ngood, really\nbad\n", None, ["note"], 3),
    ],
)
def test_the_header(content, target, names, rows, file):
    table = read_table(file(content), target=target)
    assert (table.names, table.rows) == (names, rows)


def test_finding_taking_and_typed_text(file):
    table = read_table(file("Sale Price,id\n1,007\n\n2,+1\n3,NA\n\nTotal,6\n"))
    assert (table.positions.tolist(), table.span) == ([0, 2, 3], 4)
    assert table.find("sale_price").name == "Sale Price"
    with pytest.raises(ValueError, match="did you mean 'Sale Price'"):
        table.find("sale prize")
    part = table.take([2, 0])
    assert [part.as_typed("ID").levels[code] for code in part.as_typed("ID").values] == ["NA", "007"]
    assert (part.rows, part.positions.tolist(), table.take([]).rows) == (2, [3, 0], 0)
    assert "007" not in json.dumps(table.schema)


def test_the_target_and_dropped_columns_never_raise(file):
    table = read_table(file("a,b,c\n1,01/02/2024,1\ninf,03/04/2024,2\n3,,3\n"), target="A", ignore=["b"])
    assert [column.kind for column in table.columns] == ["text", "text", "number"]


def test_other_columns_settle_what_is_ambiguous(file):
    table = read_table(file("a;b;c;d\n1,234;0,5;01/02/2024;13/02/2024\n"))
    assert contents(table) == {"a": [1.234], "b": [0.5], "c": [DAY], "d": [DAY + 12]}


def test_a_change_in_percent_signs_is_reported(like):
    assert "12% is 0.12" in like("a,b\n12,1\n", "a,b\n12%,1\n").notes[0]
    with pytest.raises(ValueError, match=r"line 2, column 'a': '12' has no percent sign.*would be 1200%"):
        like("a,b\n12%,1\n", "a,b\n12,1\n")
    assert "is read as 150%" in like("a,b\n120%,1\n", "a,b\n1.5,1\n").notes[0]
    assert not like("a,b\n12%,1\n", "a,b\n0.12,1\n").notes


GERMAN = "day;size;code;y\n13.02.2024;1,5;A1;1\n14.02.2024;2,5;B2;2\n"


@pytest.mark.parametrize(
    "later",
    [
        "day;size;code\n01.02.2024;1,234;007\n",
        "CODE;junk;Size;Day\n007;inf;1,234;01/02/24\n",
        "day,size,code\n2024-02-01,1.2340,007\n",
        "01.02.2024;1,234;007\n",
        "day;size;code\n45323;1,234;007\n",
        "day;size;code\n20240201;123,4%;007\n",
    ],
)
def test_a_later_file_follows_the_training_file(later, like):
    assert contents(like(GERMAN, later, "y")) == {"day": [DAY], "size": [1.234], "code": ["007"]}


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ("day;sise;code\n01.02.2024;1;A\n", "missing column 'size'; did you mean 'sise'"),
        ("day;size;code\n01.02.2024;big;A\n", "line 2, column 'size': 'big' is not a number"),
        ("day;size;code\n452;1;A\n", "'452' is not a date"),
        ("1;2\n", "2 columns and training had 4"),
    ],
)
def test_a_later_file_that_does_not_fit_is_named(later, message, like):
    with pytest.raises(ValueError, match=message):
        like(GERMAN, later, "y")


def test_a_later_file_keeps_its_other_columns_and_empty_ones(like):
    table = like("a,b\n1,x\n", "id,B,a\n007,,5\n")
    assert contents(table) == {"a": [5], "b": [None]}
    assert table.as_typed("id").levels == ("007",)
    assert contents(like("1,2,3\n4,5,6\n", "7,9\n", "2")) == {"1": [7], "3": [9]}
    assert contents(like("1,2,3\n4,5,6\n", "7,,\n", "1")) == {"2": [NAN], "3": [NAN]}


def test_words_above_numbers_are_units_only_where_training_had_numbers(like):
    later = "a,b\nm,kg\n1,2\n3,4\n"
    assert like("a,b\nx,y\n", later).positions.tolist() == [0, 1, 2]
    assert like("a,b\n5,6\n", later).positions.tolist() == [1, 2]


def test_libsvm(file, like):
    training = "+1 1:0.5 3:2 # a remark\n-1 2:1\n"
    table = read_table(file(training))
    assert contents(table) == {"label": [1, -1], "1": [0.5, 0], "2": [0, 1], "3": [2, 0]}
    assert table.as_typed("label").levels == ("+1", "-1")
    assert contents(like(training, "0 1:7\n", "label")) == {"1": [7], "2": [0], "3": [0]}
    assert contents(like("1 0:1 1:2\n", "1 1:5 9:9\n", "label")) == {"1": [0], "2": [5]}


@pytest.mark.parametrize(("most_columns", "sampled"), [(1, 2000), (100, 2000), (100, 1)])
@pytest.mark.parametrize("mark", ".,")
def test_a_large_file_reads_like_a_small_one(mark, most_columns, sampled, file, monkeypatch, tmp_path):
    rows = [";1.5;a;2024_01;007;1", "2;?;b;2024_02;8;$2", " 3 ;2.25;;2024_03;NA;"] * 20
    path = file(("a;b;c;d;e;f\n" + "\n".join(rows)).replace(".", mark))
    small = read_table(path)
    (tmp_path / "it's [1]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "it's [1]"))
    monkeypatch.setattr("fastmlp.data.tables.formats.bulk.MIN_CELLS", 1)
    monkeypatch.setattr("fastmlp.data.tables.formats.bulk.MAX_COLUMNS", most_columns)
    monkeypatch.setattr("fastmlp.data.tables.formats.delimited.PLANNED_CELLS", sampled)
    large = read_table(path)
    assert (contents(large), large.schema) == (contents(small), small.schema)
    assert large.as_typed("e").levels == ("007", "8", "NA")
    assert not list((tmp_path / "it's [1]").iterdir())


def test_twenty_thousand_columns(file, rng):
    values = rng.integers(0, 99, (12, 20_000))
    lines = [[f"c{i}" for i in range(20_000)], *values.astype(str)]
    table = read_table(file("\n".join(map(",".join, lines))))
    np.testing.assert_array_equal(np.transpose([column.values for column in table.columns]), values)


def test_importing_and_reading_arrays_loads_no_heavy_library():
    code = "import sys, fastmlp.data.tables as t; t.table_from_frame([[1, 'a']]); print(*sys.modules)"
    loaded = run_python(code).stdout.split()
    assert not {"duckdb", "sklearn", "pandas", "chardet", "clevercsv", "python_calamine"} & set(loaded)
