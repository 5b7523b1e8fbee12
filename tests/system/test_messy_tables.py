import json

import numpy as np
import pandas as pd
import pytest

from fastmlp.data.tables import read_table, read_table_like, table_from_frame


def matrix(table):
    return np.transpose([column.values for column in table.columns if column.kind == "number"])


@pytest.mark.parametrize(
    ("name", "rows", "columns", "numbers", "header"),
    [
        ("AirQualityUCI.csv", 9357, 15, 13, True),
        ("ENB2012_data.xlsx", 768, 10, 10, True),
        ("heart_scale", 270, 14, 14, False),
        ("horse-colic.csv", 300, 28, 28, False),
        ("housing.data", 506, 14, 14, False),
        ("indicadoresrural2018.csv", 1341, 30, 26, True),
        ("kaggle_mnist_excerpt.csv", 19, 785, 785, True),
        ("mnist_train_100.csv", 100, 785, 785, False),
        ("worldbank_population.csv", 264, 62, 58, True),
    ],
)
def test_shapes(name, rows, columns, numbers, header, data):
    table = read_table(data / "messy" / name)
    assert (matrix(table).shape, len(table.columns), table.schema["header"]) == ((rows, numbers), columns, header)
    again = read_table_like(data / "messy" / name, table.schema, table.names)
    np.testing.assert_array_equal(matrix(again), matrix(table))


def test_air_quality(data):
    table = read_table(data / "messy" / "AirQualityUCI.csv")
    assert table.find("Date").values[0] == np.datetime64("2004-03-10").astype(int)
    assert (table.find("CO(GT)").values[0], table.find("Time").levels[0], table.span) == (2.6, "18.00.00", 9357)
    assert (matrix(table) == -200).sum() == 16_701


def test_files_with_no_header(data):
    heart = read_table(data / "messy" / "heart_scale")
    labels = heart.as_typed("label")
    assert dict(zip(labels.levels, np.bincount(labels.values), strict=True)) == {"+1": 120, "-1": 150}
    assert heart.find("11").values[0] == 0
    horses = read_table(data / "messy" / "horse-colic.csv", target="28")  # 28 is also a cell of the first row
    assert np.isnan(matrix(horses)).sum() == 1605
    assert np.bincount(horses.find("24").values.astype(int)).tolist() == [0, 191, 109]
    assert read_table(data / "messy" / "mnist_train_100.csv", target="1").find("1").values[0] == 5


def test_names_and_accents(data):
    rural = read_table(data / "messy" / "indicadoresrural2018.csv")
    words = " ".join(level for column in rural.columns for level in column.levels)
    assert "CAÑETE" in words and "RAMËN" in words and "Windows-1252" in rural.notes[0]
    bank = read_table(data / "messy" / "worldbank_population.csv")
    assert bank.names[4:] == [str(year) for year in range(1960, 2018)]
    assert np.isnan(bank.find("2017").values).sum() == 2
    assert np.isnan(read_table(data / "tables" / "telco_churn.csv.gz").find("TotalCharges").values).sum() == 11
    assert "None" in read_table(data / "tables" / "ames.csv.gz").find("Mas Vnr Type").levels


def test_the_benchmark_tables_agree_with_pandas(data):
    for entry in json.loads((data / "tables" / "index.json").read_text()).values():
        path = data / "tables" / entry["file"]
        table, frame = read_table(path, target=entry["target"]), pd.read_csv(path, **entry["read_csv"])
        np.testing.assert_allclose(matrix(table), frame.select_dtypes("number"), 1e-12, err_msg=entry["file"])
        assert [column.kind for column in table_from_frame(frame).columns] == [column.kind for column in table.columns]
