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
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing import dates
from fastmlp.data.tables.typing.numerals import PLAIN as PLAIN_NUMERALS
from fastmlp.data.tables.typing.numerals import read_numeral, read_numerals
from fastmlp.data.targets import infer_task, target_notes, target_values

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
        (["5 ft 6 in", "6'3\"", "6 feet"], [5.5, 6.25, 6]),
        (["90 mins", "45 mins", "2 hrs", "30", "1:30:00"], [90, 45, 120, 30, 90]),
        (["61 years", "18 months", "2 years 06 months", "1 year"], [61, 1.5, 2.5, 1]),
        (["7.5 l/100km", "6 l/100km", "0"], [7.5, 6, 0]),
        (["100Mbps", "25Mbps"], [100, 25]),
        (["1.5m", "2m", "500k"], [1.5, 2, 0.5]),
        ([*PLAIN, "$1.5m", "$2B", "5-10k", "500-1k", "under 5"], [*PLAIN_VALUES, 1.5e6, 2e9, 7500, 750, 5]),
        (["<0.25", "0.5", "1.5"] * 2, [0.25, 0.5, 1.5] * 2),
        ([*(f"{i}:30" for i in range(40)), "1:02:30"], [*PLAIN_VALUES, 62.5]),
        (["2024-02-01 12:00:00 CET", "01/Feb/2024:12:00:00 +0000", "2024:02:01 12:00:00"], [DAY + 0.5] * 3),
        (["1st of February 2024", "2024 Feb", "2024-W05-4", "Feb 1, 2024 12 p.m."], [DAY, DAY, DAY, DAY + 0.5]),
        (["NA", "EU", "Asia", "Africa"], ["NA", "EU", "Asia", "Africa"]),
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


@pytest.mark.parametrize(
    "cells",
    [
        ["2XL", "3XL", "XL"] * 3,
        ["4WD", "2WD"],
        [f"{i}TH" for i in range(4, 20)],
        ["50:50", "60:40"],
        [f"{age}-{age + 4} years" for age in range(0, 90, 5)] * 2,
        [f"{age}M" for age in range(20, 60)] + ["52F"],
        [f"{2000 + i}-{i + 1:02}" for i in range(13)],
    ],
)
def test_codes_that_resemble_quantities_stay_text(cells, path):
    assert contents(read_table(as_csv(path, cells)))["x"] == cells


@pytest.mark.parametrize(
    ("trained", "cell", "message"),
    [("$5", "€5", r"in € and was in \$"), ("90 min", "1:30", "not a number"), ("2h 5m", "45:30", "not a number")],
)
def test_a_cell_that_would_change_its_meaning_is_refused(trained, cell, message):
    with pytest.raises(ValueError, match=message):
        table_from_frame_like([[cell]], table_from_frame([[trained]]).schema, ["1"])


def test_a_short_year_stays_first_if_training_or_the_user_had_it_so(path):
    schema = read_table(as_csv(path, ["99-01-15"])).schema
    as_csv(path, ["24-02-01"])
    assert contents(read_table_like(path, schema, ["x"]))["x"] == [DAY]
    assert contents(read_table(path, ReadOptions(dates="ymd")))["x"] == [DAY]


def test_plain_numerals_are_read_together_as_they_are_alone(rng):
    words = ["".join(rng.choice(list("0012.-"), rng.integers(1, 8))) for _ in range(3000)]
    words = [word for word in words if PLAIN_NUMERALS["."].fullmatch(word)]
    together = read_numerals(words)
    np.testing.assert_array_equal(np.c_[together.point, together.comma], list(map(read_numeral, words)))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b,c\n1,555 1234,0\n2,555 1235,1\n", {"a": [1, 2], "b": ["555 1234", "555 1235"], "c": [0, 1]}),
        (
            "p  1  2  3  u\nq  4  5  6  u\n",
            {"1": ["p", "q"], "2": [1, 4], "3": [2, 5], "4": [3, 6], "5": ["u", "u"]},
        ),
        ("<0.25,3\n0.5,4\n1.5,5\n", {"1": [0.25, 0.5, 1.5], "2": [3, 4, 5]}),
        ("g,a,b\np,1,2\nq,1,2\nr,1,2\nAll,3,6\n", {"g": ["p", "q", "r"], "a": [1] * 3, "b": [2] * 3}),
        ('{"result": {"n": 2, "items": [{"a": 1}, {"a": 2}]}}', {"a": [1, 2]}),
        ('{"headers": ["a"], "rows": [[1], [2]]}', {"a": [1, 2]}),
        ('{"data": [["a", "b"], [1, 2]]}', {"a": [1], "b": [2]}),
        ('["a", "b"]\n[1, 2]\n', {"a": [1], "b": [2]}),
    ],
)
def test_other_layouts(content, expected, path):
    path.write_text(content)
    assert contents(read_table(path)) == expected


def test_a_label_among_numbers_that_is_taken_as_missing_can_be_kept(path):
    as_csv(path, ["none", "1", "2"] * 5)
    assert "--not-missing 'none'" in target_notes(read_table(path, target="x"), "x")[0]
    table = read_table(path, ReadOptions(not_missing=["none"]), target="x")
    assert set(target_values(table, "x", "classification")[0]) == {"none", "1", "2"}


def test_a_few_recurring_periods_are_classes():
    assert infer_task(table_from_frame([["2024Q1"], ["2024Q2"]] * 3).find("1")) == "classification"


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


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%Y-%m-%dT%H:%M:%S.%f-05:30",
        "%a, %d %b %Y %H:%M:%S +0200",
        "%d.%m.%Y",
        "%Y-%m-%d %H:%M:%S,%fZ",
    ],
)
def test_dates_of_one_shape_are_read_together_as_they_are_alone(spelling, monkeypatch, rng):
    moments = pd.to_datetime(rng.integers(0, 2 * 10**15, 5000), unit="us")
    words = list(moments.strftime(spelling))
    days = next(iter(dates.read_dates(words).values()))
    expected = pd.to_datetime(words, format=spelling.replace("-05:30", "%z").replace("+0200", "%z"), utc=True)
    np.testing.assert_allclose(days, (expected - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), atol=1e-9, rtol=0)
    digits = ["".join(str(rng.integers(10)) if each in "37" else each for each in word) for word in words]
    words += [*digits, "NA", "", "١٢.٠١.٢٠٢٤"]
    assert sum(len(places) for places, _, _ in dates._alike(words)) > 500
    together = dates.read_dates(words)
    monkeypatch.setattr(dates, "MANY_ALIKE", 10**9)
    np.testing.assert_equal(together, dates.read_dates(words))


@pytest.mark.parametrize("missing", [[], ["unreadable", "2001-01-01 00:00:05"]])
@pytest.mark.parametrize(
    "cell",
    [
        "",
        "NA",
        "2024-02-29T23:59:59",
        "2024-01-01 24:00:00",
        "2023-02-29 10:00:00",
        "2024-01-01 10:00:60",
        "2024-01-01 10:00:00+02",
        "0000-00-00 00:00:00",
        "1066-10-14 09:00:00",
        "epoch",
        "infinity",
    ],
)
def test_times_mean_the_same_in_a_large_file(cell, missing, path, monkeypatch):
    def outcome():
        try:
            table = read_table(path, ReadOptions(missing=missing))
        except ValueError as error:
            return str(error)
        return table.find("x").values, table.as_typed("x").levels, table.notes, table.schema

    as_csv(path, [*(f"2001-01-01 00:00:{second:02}" for second in range(50)), cell, "2002-02-02 02:02:02"])
    small = outcome()
    made = in_bulk(monkeypatch)
    np.testing.assert_equal(outcome(), small)
    assert made[0].columns[0].stored == "date" or cell != ""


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


def test_many_distinct_words_are_encoded_in_the_order_in_which_they_come(rng):
    words = [f"C{number}" for number in rng.integers(0, 200_000, 30_000)]
    codes, distinct = encode(words)
    assert distinct == list(dict.fromkeys(words))
    assert [distinct[code] for code in codes] == words


@pytest.mark.parametrize("frequency", ["D", "M", "Q", "Y"])
def test_periods_are_the_same_in_parquet_as_in_a_frame(frequency, path):
    frame = pd.DataFrame({"x": pd.PeriodIndex(["2024-02-01", None, "1969-07-01"], freq=frequency)})
    frame.to_parquet(path)
    assert contents(read_table(path)) == contents(table_from_frame(frame))


def typed(cells, trained=None):
    rows = [[cell] for cell in cells]
    if trained is None:
        return table_from_frame(rows)
    schema = json.loads(json.dumps(typed(trained).schema))
    check_schema(schema)
    return table_from_frame_like(rows, schema, ["1"])


@pytest.mark.parametrize(
    ("trained", "cells", "message"),
    [
        (["25%", "90%"], ["25"], "no percent sign"),
        (["25%", "90%"], [0.5, 25.0], "no percent sign"),
        (["25%", "90%"], ["30%", "-25"], "no percent sign"),
        (None, ["30%", "40%", "25"], "no percent sign"),
        *(
            (["5 m", "7 m"], [cell], "not a number")
            for cell in ("3 min", "2h 5m", "1:02:03", "2 lakh", "5k", "5%", "$5")
        ),
        (["5 metres"], ["3 min"], "not a number"),
        (["5 min"], ["3 metres"], "not a number"),
        (["60 W"], ["3 days"], "not a number"),
        (["3 weeks"], ["2 kW"], "not a number"),
        (None, ["20:30", "1:02:03"], "20:30:00 or 0:20:30"),
        (["0:59:10", "1:02:03"], ["20:30"], "minutes and seconds"),
    ],
)
def test_a_cell_on_another_scale_does_not_pass(trained, cells, message):
    with pytest.raises(ValueError, match=message):
        typed(cells, trained)


@pytest.mark.parametrize(
    ("trained", "cells", "expected"),
    [
        (["25%", "90%"], ["0.25", "30%", "1", "2500%", ""], [0.25, 0.3, 1, 25, np.nan]),
        (["5 m", "7 m"], ["3 km", "2 metres", "4"], [3000, 2, 4]),
        (["5 min"], ["3 m"], [3]),
        (None, ["5 m"] * 9 + ["3 min"], [5] * 9 + [np.nan]),
        (None, ["5 m"] * 9 + ["3%"], [5] * 9 + [np.nan]),
        (None, ["30m"] * 40 + ["1h 30m"], [0.5] * 40 + [1.5]),
        (None, ["30m", "15m", "2h"], [0.5, 0.25, 2]),
        (["1.5m", "2.5m", "3.5m", "500k"], ["250k", "2m"], [0.25, 2]),
        (None, ["20:30", "14:15:00", "09:45:00"], [20.5, 14.25, 9.75]),
        (["20:30", "8:15"], ["1:30", "1:15:00"], [1.5, 1.25]),
    ],
)
def test_a_cell_whose_scale_is_plain_is_read(trained, cells, expected):
    np.testing.assert_allclose(typed(cells, trained).find("1").values, expected)


@pytest.mark.parametrize("spelling", ["2023-W{:02}", "2023W{:02}", "2023-w{:02}"])
def test_iso_weeks_are_their_mondays(spelling, path):
    weeks = range(1, 53)
    column = read_table(as_csv(path, map(spelling.format, weeks))).find("x")
    assert column.kind == "date"
    assert column.values.astype("M8[D]").tolist() == [datetime.date.fromisocalendar(2023, week, 1) for week in weeks]
