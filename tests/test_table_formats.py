"""JSON, ARFF, packed files, aligned text, the odd types of Parquet, and what a folder passes over."""

import bz2
import json
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from test_table_files import DAY, EXPECTED, PLAIN, contents

from fastmlp import FileFormatError
from fastmlp.data.tables import (
    AmbiguityError,
    ReadOptions,
    read_pieces,
    read_table,
    read_table_like,
    reading,
    sample_table,
    table_from_frame,
)

FRAME = pd.DataFrame(EXPECTED)
RECORDS = FRAME.to_dict("records")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def read(path, content, **more):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **more)


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=orient) for orient in ("records", "columns", "index", "split", "table")),
        FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\n"),
        json.dumps(RECORDS, indent=2, ensure_ascii=False).encode("utf-16"),
        "".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"count": 3, "rows": RECORDS}),
        json.dumps(EXPECTED),
        json.dumps([list(EXPECTED), *FRAME.values.tolist()]),
        bz2.compress(PLAIN.encode()),
        lzma.compress(json.dumps(RECORDS).encode()),
        "town area\tprice\n" + FRAME.to_csv(sep=" ", header=False, index=False),
    ],
)
def test_one_table_in_many_formats(content, path):
    assert contents(read(path, content)).items() >= EXPECTED.items()


def test_json_keeps_numbers_as_typed_and_flattens_records(path):
    lines = '{"v": 1.10, "home": {"town": "Oslo"}, "ok": true}\n{"v": 1.234, "tags": ["a", 1], "ok": null}\n'
    table = read(path, lines)
    assert contents(table) == {"v": [1.1, 1.234], "home.town": ["Oslo", None], "ok": [1, None], "tags": [None, "a, 1"]}
    assert (table.as_typed("v").levels, table.notes) == (("1.10", "1.234"), [])
    assert contents(read(path, '{"a": 1, "b": "x"}')) == {"a": [1], "b": ["x"]}


def test_json_with_several_lists_needs_a_choice(path):
    with pytest.raises(AmbiguityError) as caught:
        read(path, '{"train": [{"a": 1}], "test": [{"a": 2}]}')
    table = read_table(path, caught.value.choices["test"])
    assert (contents(table), "not 'train'" in table.notes[0]) == ({"a": [2]}, True)


def test_long_json_lines_come_in_pieces(path, monkeypatch):
    path.write_text("".join(f'{{"a": {i}}}\n' for i in range(999)) + '{"a": 999, "rare": "x"}\n')
    schema = read_table(path).schema
    for name, value in {"LARGE_MEMORY": 0, "PIECE_MEMORY": 5000, "SAMPLE_ROWS": 300}.items():
        monkeypatch.setattr(reading, name, value)
    monkeypatch.setattr("fastmlp.data.tables.formats.blocks.HEAD_CHARACTERS", 100)
    pieces = list(map(contents, read_pieces(path, schema, ["a", "rare"])))
    assert (len(pieces) > 5, [a for piece in pieces for a in piece["a"]]) == (True, list(range(1000)))
    assert 200 < sample_table(path).rows < 400


ARFF = """% A remark
@RELATION my flats
@ATTRIBUTE\t'floor area'\tREAL
@attribute rooms integer [1, 9]
@attribute town string
@attribute sold date "yyyy-MM-dd"
@attribute grade {1, 2, 'very good'}

@DATA
1.234, 2.5, 'Cañete, Lima', 2024-02-01, 1
% Another
?,3,Oslo,?,'very good'
{2 Lyon, 3 2024-02-02}
"""


def test_arff(path):
    assert contents(read(path, ARFF, target="grade")) == {
        "floor area": [1.234, None, 0],
        "rooms": [2.5, 3, 0],
        "town": ["Cañete, Lima", "Oslo", "Lyon"],
        "sold": [DAY, None, DAY + 1],
        "grade": ["1", "very good", "1"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},\n{"a": 2,}]', "line 2 is not JSON"),
        ('{"a": 1}\n{"a": 2}\n{"a": \n', "line 3 is not JSON"),
        ('[{"a": 1}, 7]', r"record 2 \('7'\) is no record"),
        ("[]", "no record"),
        ('// Made in May\n[{"a": 1}]', "line 1 is not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"columns": ["a"], "data": [[1], [1, 2]]}', "record 2"),
        (ARFF.replace("?,3,", "3,"), "line 12 .* bad data format"),
        (ARFF.replace("?,3,", "?,three,"), "line 12 .* bad numerical value"),
        (ARFF.replace("{1, 2, 'very good'}", "{}"), "line 7 .* bad syntax"),
        (ARFF.partition("@DATA")[0], "bad layout"),
        (bz2.compress(PLAIN.encode())[:-9], "cut short"),
    ],
    ids=range(12),
)
def test_a_fault_is_named(content, message, path):
    with pytest.raises(FileFormatError, match=message):
        read(path, content)


def test_an_archive_of_one_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data/a.csv", PLAIN)
    assert contents(read_table(path)) == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", PLAIN)
    with pytest.raises(FileFormatError, match=r"'data/a\.csv', 'b\.csv'"):
        read_table(path)


@pytest.mark.parametrize("quote", ['"', ""])
def test_aligned_numbers_and_then_a_tab_and_a_name(quote, path):
    rows = [("18.0   8   130.0", "chevrolet chevelle malibu"), ("25.0   4   ?    ", "ford pinto"), ("9.0 8 1.", "hi")]
    table = read(path, "".join(f"{numbers}\t{quote}{name}{quote}\n" for numbers, name in rows))
    assert contents(table) == {"1": [18, 25, 9], "2": [8, 4, 8], "3": [130, None, 1], "4": [name for _, name in rows]}


def test_spaces_inside_tabbed_cells_separate_nothing(path):
    assert contents(read(path, "id\tpixels\n1\t0 3 5\n2\t1 0 7\n"))["pixels"] == ["0 3 5", "1 0 7"]
    assert contents(read(path, "1 234\t5\n2 345\t6\n"))["1"] == [1234, 2345]


def test_parquet_keeps_the_types_and_names_of_its_frame(path):
    moments = pd.to_datetime(["2024-02-01 13:00", None]).as_unit("ns").tz_localize("Europe/Oslo")
    frame = pd.DataFrame({"x": [1, 2], "X": [3, 4], "at": moments, "grade": pd.Categorical([7, 8])}, index=[5, 3])
    frame.assign(nested=[{"a": [1]}, None], last=1).to_parquet(path)
    table = read_table(path)
    assert contents(table).items() >= contents(table_from_frame(frame)).items()
    assert (table.names[-1], table.find("at").values[0], "index" in table.notes[0]) == ("last", DAY + 0.5, True)
    frame[["X", "x"]].to_parquet(path)
    assert contents(read_table_like(path, table.schema, ["x", "X"])) == {"x": [1, 2], "X": [3, 4]}


def test_long_decimals_are_copied_exactly(path):
    ids = [f"12345678901234567{digit}" for digit in "123"]
    pl.DataFrame({"id": map(Decimal, ids), "cost": [Decimal("1.234")] * 3}).write_parquet(path)
    table = read_table(path, ReadOptions(decimal="comma"))
    assert (list(table.as_typed("id").levels), contents(table)["cost"]) == (ids, [1.234] * 3)


def test_a_folder_reads_or_names_everything(tmp_path, symlink):
    folder = tmp_path / "data"
    for each in (folder, tmp_path / "elsewhere"):
        each.mkdir()
    files = {"a.csv.bz2": bz2.compress(b"n\n1\n"), "../elsewhere/b.csv": b"n\n2\n", "part-0001": b"n\n3\n"}
    passed = {"c.csv.zst": b"?", "meta.json": b"{}", "_old.csv": b"n\n9\n", "empty.csv": b"n\n"}
    for name, content in (files | passed).items():
        (folder / name).write_bytes(content)
    links = {"linked": tmp_path / "elsewhere", "loop": folder, "broken.csv": tmp_path / "gone", "up": tmp_path}
    for name, target in links.items():
        symlink(folder / name, target)
    table = read_table(folder)
    assert contents(table) == {"n": [1, 2, 3]}
    assert [name for name in [*passed, "loop", "broken.csv"] if repr(name) not in " ".join(table.notes)] == []


@pytest.mark.parametrize(
    ("declared", "cell", "day"),
    [
        ('"dd/MM/yyyy"', "01/02/2024", DAY),
        ("MM/dd/yy", "02/01/24", DAY),
        ("'ddMMyyyy HH:mm' % local", "01022024 12:00", DAY + 0.5),
        ("\"yyyy-dd-MM'T'HH:mm:ss.SSSZ\"", "2024-01-02T13:00:00.000+0100", DAY + 0.5),
    ],
)
def test_arff_dates_follow_their_declared_format(declared, cell, day, path):
    table = read(
        path, f"@relation r\n@attribute y real\n@attribute 'sold on' DATE {declared}\n@data\n1,'{cell}'\n2,?\n"
    )
    np.testing.assert_array_equal(table.find("sold on").values, [day, np.nan])
    assert (table.find("sold on").kind, table.as_typed("sold on").levels, table.notes) == ("date", (cell,), [])


@pytest.mark.parametrize("declared", ["dd/MM/yyyy", "yyyy-mm-dd", "yyyy-MM-MM", "YYYY-ww"])
def test_an_arff_date_format_that_does_not_fit_is_reported(declared, path):
    table = read(path, f"@relation r\n@attribute sold date {declared}\n@data\n2024-02-01\n")
    assert contents(table) == {"sold": [DAY]}
    assert declared in table.notes[0]


@pytest.mark.parametrize("source", ["parquet", "polars", "pandas"])
def test_decimals_and_zoned_times_are_copied_exactly(source, path):
    zoned = pl.Series([DAY * 86_400 * 10**9, DAY * 86_400 * 10**9 + 1]).cast(pl.Datetime("ns", "UTC"))
    frame = pl.DataFrame(
        {
            "price": [Decimal("1.50"), Decimal("2.00")],
            "tenths": [Decimal("1.0"), None],
            "fine": zoned.dt.convert_time_zone("Europe/Oslo"),
            "coarse": zoned.dt.cast_time_unit("us"),
            "local": zoned.dt.replace_time_zone(None),
        }
    )
    frame.write_parquet(path)
    if source == "pandas":
        fine = pd.to_datetime(zoned.to_numpy(), utc=True).tz_convert("Europe/Oslo")
        columns = {"fine": fine, "coarse": fine.as_unit("us"), "local": zoned.to_numpy()}
        frame = pd.DataFrame(frame.select("price", "tenths").to_dict(as_series=False) | columns)
    table = read_table(path) if source == "parquet" else table_from_frame(frame)
    assert {name: table.as_typed(name).levels for name in table.names} == {
        "price": ("1.50", "2.00"),
        "tenths": ("1.0",),
        "fine": ("2024-02-01 00:00:00+00:00", "2024-02-01 00:00:00.000000001+00:00"),
        "coarse": ("2024-02-01 00:00:00+00:00",),
        "local": ("2024-02-01", "2024-02-01 00:00:00.000000001"),
    }
    assert (contents(table)["price"], contents(table)["fine"]) == ([1.5, 2], [DAY, DAY])
