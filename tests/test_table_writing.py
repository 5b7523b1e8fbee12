import errno
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from helpers import write_table
from python_calamine import CalamineWorkbook
from test_table_files import contents

from fastmlp.data.tables import check_table_suffix, read_table, write_pieces, writing

RISKY = {"=name": ["=1+1", "-3", "+1", "@x", "-2+3", None], "p": [0.5, None, np.float32(0.1), np.nan, -1, 2]}


@pytest.mark.parametrize("name", ["a.csv", "a.CSV", "a.csv.gz", "a.tsv", "a.parquet", "a.xlsx"])
def test_what_is_written_reads_back(name, tmp_path):
    columns = {"word": ["é, ü", None, 'a "b"\nc'], "whole": np.arange(3), "part": [0.25, 1.5, None]}
    write_table(columns, tmp_path / name)
    assert contents(read_table(tmp_path / name)) == {key: list(values) for key, values in columns.items()}
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_formulas_stay_text_in_csv(capsys):
    write_table(RISKY, None)
    assert capsys.readouterr().out == "'=name,p\n'=1+1,0.5\n-3,\n+1,0.1\n'@x,\n'-2+3,-1\n,2\n"


def test_excel_and_parquet_keep_text_unaltered(tmp_path):
    write_table(RISKY, tmp_path / "a.xlsx")
    with CalamineWorkbook.from_path(tmp_path / "a.xlsx") as book:
        rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == ["=name", "=1+1", "-3", "+1", "@x", "-2+3", ""]
    write_table(RISKY, tmp_path / "a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet")["=name"].to_list() == RISKY["=name"]


def test_an_empty_row_of_one_column_is_a_line(capsys):
    write_table({"prediction": [1, None, 2]}, None)
    assert capsys.readouterr().out == 'prediction\n1\n""\n2\n'


def test_refusals_leave_no_file(tmp_path):
    with pytest.raises(ValueError, match=r"\.parquet, \.xlsx"):
        check_table_suffix(tmp_path / "a.json")
    with pytest.raises(ValueError, match="32,767 characters"):
        write_table({"a": ["x" * 40_000]}, tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.xlsx"])
def test_pieces_with_masked_and_changing_columns(name, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_CELLS", 3)
    monkeypatch.setattr(writing, "PARQUET_BLOCK_CELLS", 3)
    numbers, words = np.ma.array([1, 2, 3], mask=[0, 1, 0]), np.ma.array(["a", "b", "c"], mask=[0, 0, 1])
    first = {"n": numbers, "w": words, "x": [None] * 3}
    later = {"x": np.array([[0.5, 9], [np.nan, 9]], np.float32)[:, 0], "n": [4.5, 5], "w": [None, "e"]}
    write_pieces(iter([first, dict.fromkeys(first, ()), later]), tmp_path / name)
    assert contents(read_table(tmp_path / name)) == {
        "n": [1, None, 3, 4.5, 5],
        "w": ["a", "b", None, None, "e"],
        "x": [None, None, None, 0.5, None],
    }


@pytest.mark.parametrize("many", [1, 10**9])
def test_fractions_come_back_exactly(many, rng, capsys, monkeypatch):
    values = np.ma.array(rng.normal(size=300) * 10.0 ** rng.integers(-9, 6, 300), mask=rng.random(300) < 0.1)
    columns = {"a": values, "b": values.astype(np.float32), "c": -values}
    monkeypatch.setattr(writing, "MANY_FRACTIONS", many)
    write_table(columns, None)
    rows = [line.split(",") for line in capsys.readouterr().out.splitlines()[1:]]
    for cells, written in zip(zip(*rows, strict=True), columns.values(), strict=True):
        assert [written.dtype.type(cell) if cell else None for cell in cells] == written.tolist()


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_a_fault_in_a_later_piece_leaves_the_old_file(name, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match="same columns"):
        write_pieces([{"a": [1]}, {"b": [2]}], tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("is_terminal", "cell"), [(True, r"\x1b[2J\x9b\u202e"), (False, "\x1b[2J\x9b\u202e")])
def test_a_terminal_gets_no_control_characters(is_terminal, cell, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    write_table({"label": ["\x1b[2J\x9b\u202e"]}, None)
    assert capsys.readouterr().out == f"label\n{cell}\n"


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    def pieces():
        yield {"a": [1]}
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=0))
    with pytest.raises(OSError, match=f"the temporary folder {re.escape(str(tmp_path))} is full"):
        write_pieces(pieces(), tmp_path / "a.parquet")


WITHOUT_AVX2 = """
import sys
import numpy as np
from llvmlite import binding

binding.get_host_cpu_features = lambda: {"avx2": False}
from fastmlp.data.tables import read_table, write_pieces

values = np.random.default_rng(0).random((3, 70_000))
write_pieces([dict(zip("abc", values))], "long.csv")
assert np.array_equal([column.values for column in read_table("long.csv").columns], values)
assert (np.loadtxt("long.csv", delimiter=",", skiprows=1) == values.T).all()
open("in.parquet", "wb").write(b"PAR1\\x15")
for job in (lambda: read_table("in.parquet"), lambda: write_pieces([{"a": [1]}], "out.parquet")):
    try:
        job()
    except ValueError as error:
        print(error)
assert "duckdb" not in sys.modules
"""


def test_without_avx2_duckdb_is_never_imported(tmp_path):
    """There its wheel dies of an illegal instruction."""
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_AVX2], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (run.returncode, run.stdout.count("lacks AVX2; use CSV")) == (0, 2), run.stderr
