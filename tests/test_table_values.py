"""A cell has one value, in a small file, a large one, Parquet, JSON, a frame and a form."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from test_table_files import DAY, contents

from fastmlp.data.tables import (
    AmbiguityError,
    ReadOptions,
    check_schema,
    missing_numbers,
    read_table,
    read_table_like,
    table_from_frame,
    table_from_frame_like,
    table_from_texts,
)
from fastmlp.data.tables.formats import bulk, delimited

PLAIN = [f"{i}.5" for i in range(40)]
PLAIN_VALUES = [i + 0.5 for i in range(40)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def as_csv(path, cells, sep="\t"):
    path.write_text(f"x{sep}key\n" + "".join(f"{cell}{sep}{row}\n" for row, cell in enumerate(cells)), "utf-8")
    return path


def in_bulk(monkeypatch, most_columns=150):
    """Returns the grids that DuckDB makes. It plans from the first rows alone."""
    made = []
    cut = bulk.BulkCutter.grid
    monkeypatch.setattr(bulk, "MIN_CELLS", 1)
    monkeypatch.setattr(bulk, "MAX_COLUMNS", most_columns)
    monkeypatch.setattr(delimited, "PLANNED_CELLS", 20)
    monkeypatch.setattr(bulk.BulkCutter, "grid", lambda *given: made.append(cut(*given)) or made[-1])
    return made


def every_way(cells, path, monkeypatch):
    frame = {"x": cells, "key": range(len(cells))}
    yield read_table(as_csv(path, cells))
    yield table_from_frame(pd.DataFrame(frame))
    pl.DataFrame(frame).write_parquet(path)
    yield read_table(path)
    pd.DataFrame(frame).to_json(path, orient="records")
    yield read_table(path)
    made = in_bulk(monkeypatch)
    yield read_table(as_csv(path, cells))
    assert all(made)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["74.3 hp", "80 HP", "0", "1,248.5hp", "null hp"], [74.3, 80, 0, 1248.5, None]),
        (["1.2 kg", "2 kg", "500 g", "2 Kgs"], [1.2, 2, 0.5, 2]),
        (["Rs. 5.5 Lakh", "Rs. 7 Lakh", "Rs. 1.2 Cr"], [5.5, 7, 120]),
        (["1 sq ft", "20 sq. ft."], [1, 20]),
        (["2h 30m", "19h", "45m", "1h30", "PT1H15M", "1 hour 6 minutes"], [2.5, 19, 0.75, 1.5, 1.25, 1.1]),
        (["1 days 02:30:00", "-1 days +23:00:00", "0:30:00"], [26.5, -1, 0.5]),
        ([*PLAIN, "<0.25", "<0.25", "<0.25", "≥ 90", "100+"], [*PLAIN_VALUES, 0.25, 0.25, 0.25, 90, 100]),
        ([*PLAIN, "541 - 691", "10-20", "1.5 to 2.5", "1.2k"], [*PLAIN_VALUES, 616, 15, 2, 1200]),
        (["20240201T000000", "20240201T1200Z", "20240202T010000+0100"], [DAY, DAY + 0.5, DAY + 1]),
        (
            ["01FEB2024", "Thu Feb  1 12:00:00 2024", "Fri Feb 02 2024 01:00:00 GMT+0100 (CET)"],
            [DAY, DAY + 0.5, DAY + 1],
        ),
        (["2024Q1", "Q2 2024"], [DAY - 31, DAY + 60]),
        (["18-24", "25-34", "65+"] * 2, ["18-24", "25-34", "65+"] * 2),
        ([f"555-{1000 + i}" for i in range(20)], [f"555-{1000 + i}" for i in range(20)]),
        (["1st", "2nd", "1st"], ["1st", "2nd", "1st"]),
        (["1Story", "2Story", "1Story"], ["1Story", "2Story", "1Story"]),
        (["NA", "EU", "AS", "?"], ["NA", "EU", "AS", None]),
        (["NA", "EMEA", "APAC"], ["NA", "EMEA", "APAC"]),
        (["NA", "YES", "NO"], [None, "YES", "NO"]),
        (["NA", "M", "F"], [None, "M", "F"]),
        ([str(10**17 + i % 2) for i in range(30)], [str(10**17 + i % 2) for i in range(30)]),
    ],
)
def test_every_way_in_gives_one_value(cells, values, path, monkeypatch):
    for table in every_way(cells, path, monkeypatch):
        assert contents(table)["x"] == values
    schema = json.loads(json.dumps(table.schema))
    check_schema(schema)
    assert [contents(table_from_texts({"x": cell}, schema))["x"][0] for cell in cells] == values


def outcome(path):
    try:
        table = read_table(path)
    except ValueError as error:
        return str(error)
    return contents(table), table.notes, table.as_typed("x").levels, table.positions.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_duckdb_takes_nothing_for_a_number_that_the_parser_does_not(seed, path, monkeypatch):
    rng = np.random.default_rng(seed)
    known = ["+-1", "1_000", "1e1_0", "nan(1)", "-nan(ind)", "1e400", "0x10", "1,5", "1.234", "1.", " 7 ", "1e", "NA"]
    odd = known[seed] if seed < len(known) else "".join(rng.choice(list("0011.,+-e_ "), rng.integers(1, 5)))
    usual = [PLAIN, [cell.replace(".", ",") for cell in PLAIN], list(map(str, range(40)))][seed % 3]
    as_csv(path, [*usual, odd, *usual[:15]], ";")
    small = outcome(path)
    made = in_bulk(monkeypatch, [1, 150][seed % 2])
    assert outcome(path) == small
    assert all(made)


@pytest.mark.parametrize(
    "rows",
    [
        '1,  "a"',
        '1,"a" "b"',
        "1,a,NA",
        '1,"a, ""b"""',
        '1,5" a\n2,"b\n\nc"',
        "1,a,,",
        "\n\n1,a\n,",
        "NA,",
        '1,"a\nb"',
        "1",
    ],
)
@pytest.mark.parametrize("most_columns", [1, 150])
def test_odd_rows_mean_the_same_in_a_large_file(rows, most_columns, path, monkeypatch):
    path.write_text("x,y\n" + "1,b\n2,c\n" * 20 + f"{rows}\n" + "3,b\n" * 20)
    small = outcome(path)
    in_bulk(monkeypatch, most_columns)
    assert outcome(path) == small


def test_a_large_file_needs_no_temporary_folder(path, monkeypatch):
    made = in_bulk(monkeypatch)
    monkeypatch.setattr("tempfile.tempdir", str(path / "absent"))
    table = read_table(as_csv(path, PLAIN))
    assert (contents(table)["x"], made) == (PLAIN_VALUES, [None])


def test_estimates_and_conversions_are_reported(path):
    assert "'541 - 691' in line 42 is 616" in read_table(as_csv(path, [*PLAIN, "541 - 691"])).notes[0]
    assert "read in hours" in read_table(as_csv(path, ["2h 50m", "5m"])).notes[0]


def test_a_few_cells_in_another_unit_are_empty_only_if_training_had_some(path):
    cells = [f"{cell} kmpl" for cell in PLAIN]
    strict = read_table(as_csv(path, cells)).schema
    table = read_table(as_csv(path, [*cells, "17.3 km/kg"]))
    assert contents(table)["x"] == [*PLAIN_VALUES, None]
    assert "'17.3 km/kg' in line 42" in table.notes[0]
    assert contents(read_table_like(path, table.schema, ["x"])) == {"x": [*PLAIN_VALUES, None]}
    with pytest.raises(ValueError, match=r"line 42, column 'x': '17\.3 km/kg' is not a number"):
        read_table_like(path, strict, ["x"])


def test_numbers_are_dates_under_a_name_that_says_so(path):
    path.write_text("SaleDate,date,cost,up to date\n45323,20240201,45323,1\n45324,,45324,0\n")
    expected = {"SaleDate": [DAY, DAY + 1], "date": [DAY, None], "cost": [45323, 45324], "up to date": [1, 0]}
    assert contents(read_table(path)) == expected


def test_true_and_false_fit_a_column_of_ones_and_zeros():
    schema = table_from_frame([[0], [1]]).schema
    assert contents(table_from_frame_like([["TRUE"], ["false"]], schema, ["1"])) == {"1": [1, 0]}


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_hours_however_they_are_stored(unit, path):
    frame = pd.DataFrame({"x": pd.to_timedelta([90, None, 1500], "min").as_unit(unit), "key": 1})
    table = table_from_frame(frame)
    expected = {"x": [1.5, None, 25], "key": [1, 1, 1]}
    assert contents(table) == expected
    for write in (frame.to_parquet, pl.from_pandas(frame).write_parquet, lambda path: frame.to_csv(path, index=False)):
        write(path)
        assert contents(read_table(path)) == contents(read_table_like(path, table.schema, ["x", "key"])) == expected
    assert contents(table_from_frame([[datetime.timedelta(minutes=90)]])) == {"1": [1.5]}


def test_a_schema_of_format_1_reads_as_it_did():
    columns = [{"name": "1", "kind": "number", "unit": None}, {"name": "2", "kind": "text"}]
    frame = pd.DataFrame({"1": pd.to_timedelta([12, 24], "h"), "2": ["NA", "EU"]})
    table = table_from_frame_like(frame, {"columns": columns, "header": True}, ["1", "2"])
    assert contents(table) == {"1": [0.5, 1], "2": [None, "EU"]}


def test_a_schema_remembers_what_is_missing_and_what_is_not(path):
    path.write_text("x,y\n1.5,null\ntbc,TBC\n-200.0,a\n")
    table = read_table(path, ReadOptions(missing=["Tbc", "-200"], not_missing=["null"]))
    expected = {"x": [1.5, None, None], "y": ["null", None, "a"]}
    assert contents(table) == contents(read_table_like(path, table.schema, ["x", "y"])) == expected
    assert contents(table_from_frame_like(pd.DataFrame({"x": [-200.0]}), table.schema, ["x"])) == {"x": [None]}
    assert missing_numbers(table.schema) == [-200]
    with pytest.raises(ValueError, match="missing"):
        check_schema(table.schema | {"missing": [1]})


@pytest.mark.parametrize(
    ("content", "option", "answers"),
    [
        (b"x,y\n01/02/2024,1\n", "dates", {"day first": [DAY], "month first": [DAY - 30]}),
        (b"x;y\n1.200;1\n", "decimal", {"decimal point": [1.2], "decimal comma": [1200]}),
        (b"x,y\n1,1\ntbc,1\n2,1\n", "missing", {"take such cells as empty": [1, None, 2]}),
        (b"x,y\n1,1\n3 or so,1\n2,1\n", "missing", {"take such cells as empty": [1, None, 2]}),
        (b"x\n1,5\n1,7\n", "sep", {"the commas are decimal commas": [1.5, 1.7]}),
        ("x\n1\n".encode("utf-16-le"), "encoding", {"UTF-16": [1]}),
    ],
)
def test_a_doubt_carries_its_choices(content, option, answers, path):
    path.write_bytes(content)
    with pytest.raises(AmbiguityError, match=f"--{option}") as caught:
        read_table(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.option, "--" in error.question, str(path) in error.question) == (option, False, True)
    assert {label: contents(read_table(path, options))["x"] for label, options in error.choices.items()} == answers


@pytest.mark.parametrize(
    ("rows", "learned"),
    [
        ("Total,3\nMale,1\nFemale,2\nMale,1\n", "Total"),
        ("Male,1\nFemale,2\nTotal,3\n", "Total"),
        ("Male,1\nMale Total,2\nFemale,3\n", "Male Total"),
    ],
)
def test_a_learned_category_is_no_total(rows, learned, path):
    path.write_text("sex,n\n" + rows)
    schemas = [table_from_frame(pd.DataFrame({"sex": [label] * 2, "n": 1})).schema for label in (learned, "Male")]
    kept, dropped = (read_table_like(path, schema, ["sex"]) for schema in schemas)
    assert kept.rows == dropped.rows + 1 == rows.count("\n")


def test_a_firm_called_total_is_a_record(path):
    path.write_text("firm,land,n\nElf,France,1\nBP,UK,2\nTotal,France,9\n")
    assert read_table(path).rows == 3


def test_columns_that_training_lacked_are_named(path):
    path.write_text("x,extra\n1,2\n")
    assert "'extra'" in read_table_like(path, table_from_frame(pd.DataFrame({"x": [1]})).schema, ["x"]).notes[0]
