import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from test_table_files import DAY, contents

from fastmlp.data.tables import read_table, read_table_like, table_from_frame, table_from_frame_like

DATA = {
    "count": [1, None, 3],
    "charges": ["1.5", " ", "2"],
    "job": [" clerk", " ?", None],
    "flag": [True, None, False],
    "day": ["2024-02-01", None, "2024-02-02"],
    "moment": [datetime.datetime(2024, 2, 1, 12), None, datetime.datetime(2024, 2, 2)],
    "utc": [datetime.datetime(2024, 2, 1, 13, tzinfo=datetime.timezone(datetime.timedelta(hours=1))), None, None],
    "exact": [Decimal("1.25"), None, Decimal("2.00")],
}
EXPECTED = {
    "count": [1, None, 3],
    "charges": [1.5, None, 2],
    "job": ["clerk", None, None],
    "flag": [1, None, 0],
    "day": [DAY, None, DAY + 1],
    "moment": [DAY + 0.5, None, DAY + 1],
    "utc": [DAY + 0.5, None, None],
    "exact": [1.25, None, 2],
}


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda data: pd.DataFrame(data).convert_dtypes(),
        lambda data: pd.DataFrame(data, dtype=object),
        pl.DataFrame,
        pl.LazyFrame,
    ],
)
def test_frames_are_typed_like_files(make):
    table = table_from_frame(make(DATA))
    assert contents(table) == EXPECTED
    assert table.as_typed("count").levels == ("1", "3")
    later = make({name.upper(): DATA[name] for name in reversed(DATA)} | {"extra": [[1], [2], [3]]})
    assert contents(table_from_frame_like(later, json.loads(json.dumps(table.schema)), list(DATA))) == EXPECTED


def test_parquet_is_typed_like_a_frame(tmp_path):
    folder = tmp_path / "year=2024"
    folder.mkdir()
    pl.DataFrame({"other": [1]}).write_parquet(folder / "data1.parquet")
    pl.DataFrame(DATA | {"id": [2**60 + 1, None, 7]}).write_parquet(folder / "data[1].parquet")
    table = read_table(folder / "data[1].parquet")
    assert contents(table) == EXPECTED | {"id": [2**60, None, 7]}
    assert table.as_typed("id").levels == ("7", str(2**60 + 1))


def test_categorical_dtypes_are_text():
    frame = pd.DataFrame({"a": pd.Categorical([3.0, None]), "b": pd.cut([1, 3], [0, 2, 4])})
    assert contents(table_from_frame(frame)) == {"a": ["3", None], "b": ["(0, 2]", "(2, 4]"]}
    assert contents(table_from_frame(pl.DataFrame({"a": ["3", None]}, {"a": pl.Categorical}))) == {"a": ["3", None]}


def test_arrays_are_matched_by_position():
    X = np.array([[1, "a", 0.5], [None, "b", np.nan]], object)
    table = table_from_frame(X)
    assert contents(table) == {"1": [1, None], "2": ["a", "b"], "3": [0.5, None]}
    assert contents(table_from_frame_like(np.array([[4, 3.0, 5]]), table.schema, ["2", "3"])) == {"2": ["3"], "3": [5]}
    assert contents(table_from_frame_like(pd.DataFrame([[4, 3, 5]]), table.schema, ["3"])) == {"3": [5]}
    with pytest.raises(ValueError, match=r"X has 2 features, but .* expecting 3"):
        table_from_frame_like(np.ones((1, 2)), table.schema, ["1", "3"])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.array([[1.0], [np.inf]]), ValueError, "row 2, column '1'.* infinity"),
        (np.array([[1], [-np.inf]], object), ValueError, "infinity"),
        (pl.DataFrame({"1": [np.inf]}), ValueError, "infinity"),
        (np.array([[1], [{"a": 1}]], object), TypeError, "argument must be a string or a real number"),
        (pd.DataFrame({"1": ["a", {"a": 1}]}), TypeError, "argument must be a string or a real number"),
        (np.array([[1j]]), ValueError, "Complex"),
        (np.ones(3), ValueError, "2D"),
    ],
)
def test_what_cannot_be_learned_from_is_refused(X, error, message):
    with pytest.raises(error, match=message):
        table_from_frame(X)
    with pytest.raises(error, match=message):
        table_from_frame_like(X, table_from_frame(np.ones((1, 1))).schema, ["1"])


def test_frames_and_files_stand_in_for_each_other(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("flag,grade\nTRUE,3\nfalse,A\nTRUE,B\n")
    frame = pd.DataFrame({"flag": [True], "grade": pd.Categorical([3])})
    from_file = read_table_like(path, table_from_frame(frame).schema, ["flag", "grade"])
    assert contents(from_file) == {"flag": [1, 0, 1], "grade": ["3", "A", "B"]}
    assert contents(table_from_frame_like(pl.DataFrame({"grade": [3.0]}), read_table(path).schema, ["grade"])) == {
        "grade": ["3"]
    }
