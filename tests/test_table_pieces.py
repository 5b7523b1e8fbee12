import gzip
import threading

import numpy as np
import polars as pl
import pytest
from test_table_files import contents

from fastmlp.data.tables import (
    ReadOptions,
    is_large,
    read_pieces,
    read_table,
    read_table_like,
    reading,
    sample_table,
)

ROWS = 400


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr(reading, "LARGE_MEMORY", 0)
    monkeypatch.setattr(reading, "PIECE_MEMORY", 4000)
    monkeypatch.setattr("fastmlp.data.tables.formats.blocks.HEAD_CHARACTERS", 100)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def text(row=lambda i: f"{i},{i % 7}.5,w{i % 5}", header="id,x,word", rows=ROWS):
    return "".join(f"{line}\n" for line in [*header.splitlines(), *map(row, range(rows))])


def as_typed(table, name):
    column = table.as_typed(name)
    return [(*column.levels, None)[code] for code in column.values]


def check_pieces(path, schema=None):
    schema = schema or read_table(path).schema
    needed = [entry["name"] for entry in schema["columns"]]
    whole, pieces = read_table_like(path, schema, needed), list(read_pieces(path, schema, needed))
    assert len(pieces) > 2
    for name in needed:
        assert [cell for piece in pieces for cell in contents(piece)[name]] == contents(whole)[name]
        assert [cell for piece in pieces for cell in as_typed(piece, name)] == as_typed(whole, name)
    tops = np.cumsum([0, *(piece.span for piece in pieces)])
    positions = np.concatenate([piece.positions + top for piece, top in zip(pieces, tops, strict=False)])
    assert (positions.tolist(), tops[-1]) == (whole.positions.tolist(), whole.span)
    assert sorted(note for piece in pieces for note in piece.notes) == sorted(whole.notes)
    return whole


QUOTED = text(lambda i: f'{i},"line one\n{i},1,2\n""three""",{i % 3}', "id,note,y")
GAPS = text(lambda i: f"{i},1,a" + "\n,," * (i % 9 == 0) * (i % 40) + "\nSubtotal,1,\n" * (i % 50 == 3))
MESSY = {
    "plain": text(),
    "no last line end": text().rstrip(),
    "no header": text(header=""),
    "titles and units": text(header="Sales\n\nid,x,word\n(n),(kg),"),
    "gzip": gzip.compress(text().encode()),
    "windows": text().replace("\n", "\r\n").replace("399,0.5,w", "399,0.5,é").encode("cp1252"),
    "old mac": text().replace("\n", "\r"),
    "utf-16": text().replace("w1", "ਊ").encode("utf-16"),
    "aligned": text(lambda i: f"{i:5} {i / 8:9}", ""),
    "quoted line breaks": QUOTED,
    "a stray quote": text(lambda i: f'{i},1,{i % 7}" disk' if i % 31 == 0 else f'{i},2,"a, b"'),
    "gaps and subtotals": GAPS + ",,\n" * 300,
    "groups": text(lambda i: f"g{i // 2},{i}" + f"\ng{i // 2} Total,9" * (i % 2), "group,n"),
    "joined files": text(rows=200) * 2,
    "labelled total": text() + "Total,1,\n\nSource: us\n",
    "bare total": text(lambda i: f"w,{i},${i}", "word,a,b") + ",79800,$79800\n",
    "no total": text(lambda i: f"w,{i},{i}", "word,a,b", ROWS - 1) + ",1,1\n",
    "a category called total": text(lambda i: f"{'Total' if i in (5, 399) else 'Male'},{i}", "sex,n"),
    "late decimal comma": text(lambda i: f"{i};1,{234 if i < 390 else 5}", "id;x"),
    "late date order": text(lambda i: f"{i},{1 + i // 390 * 20}/02/2024", "id,day"),
    "short years": text(lambda i: f"{i},{(98, 12)[i > 200]}-01-13", "id,day"),
    "a nameless column that starts late": text(lambda i: f"{i},{'' if i < 300 else i},1,", "id,,y,"),
}


@pytest.mark.parametrize("name", MESSY)
def test_pieces_add_up_to_the_whole(name, tiny, tmp_path):
    assert check_pieces(saved(tmp_path / "t.csv", MESSY[name])).rows == ROWS


@pytest.mark.parametrize("name", ["bare total", "quoted line breaks", "gaps and subtotals", "joined files", "groups"])
def test_pieces_cast_in_bulk(name, tiny, tmp_path, monkeypatch):
    path = saved(tmp_path / "t.csv", MESSY[name])
    small = read_table(path)
    monkeypatch.setattr("fastmlp.data.tables.formats.bulk.MIN_CELLS", 1)
    large = check_pieces(path)
    assert (contents(large), large.notes) == (contents(small), small.notes)
    assert large.positions.tolist() == small.positions.tolist()


def test_a_date_order_shown_late_overrules_the_training_file(tiny, tmp_path):
    schema = read_table(saved(tmp_path / "a.csv", "id,day\n1,02/13/2024\n")).schema
    assert contents(check_pieces(saved(tmp_path / "b.csv", MESSY["late date order"]), schema))["day"][0] == 19754


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("1,big,13/01/2024,$1", "line 302, column 'x': 'big' is not a number"),
        ("1,inf,13/01/2024,$1", "line 302, column 'x': 'inf' is infinity"),
        ('1,"1,5",13/01/2024,$1', "line 302, column 'x'"),
        ("1,1.5,01/13/2024,$1", "line 302, column 'day'"),
        ("1,1.5,13/01/2024,€1", "one currency"),
        ("1,2", "line 302 .* has 2 cells"),
        ('1,"2', "line 302 .* quote"),
        ("1,\0", "NUL"),
    ],
)
def test_a_deep_fault_has_its_true_line(bad, message, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_MEMORY", 1)
    good, header = "1,1.5,13/01/2024,$1", "id,x,day,cost"
    schema = read_table(saved(tmp_path / "a.csv", text(lambda i: good, header))).schema
    path = saved(tmp_path / "b.csv", text(lambda i: bad if i == 300 else good, header))
    threads = set(threading.enumerate())  # those of earlier tests may end at any moment
    with pytest.raises(ValueError, match=f"b.csv: .*{message}"):
        list(read_pieces(path, schema, header.split(",")))
    assert set(threading.enumerate()) <= threads


def test_parquet_in_pieces(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_MEMORY", 10_000)
    frame = pl.DataFrame({"n": [None, *range(1, ROWS)], "w": ["a", None] * 200, "s": ["1"] * 399 + ["x"]})
    frame.head(399).write_parquet(path := tmp_path / "t.parquet", row_group_size=150)
    schema = check_pieces(path).schema
    frame.write_parquet(path)
    with pytest.raises(ValueError, match="row 400, column 's'"):
        list(read_pieces(path, schema, ["s"]))


def test_small_data_is_one_piece_and_its_own_sample(tmp_path):
    path = saved(tmp_path / "t.csv", text())
    table = read_table(path)
    assert not is_large(path)
    assert [piece.rows for piece in read_pieces(path, table.schema, ["x"])] == [ROWS]
    assert contents(sample_table(path)) == contents(table)


def test_only_text_and_parquet_are_large(tiny, tmp_path):
    assert is_large(saved(tmp_path / "t.csv", text()))
    assert not is_large(saved(tmp_path / "svm", "1 1:2\n0 2:3\n"))
    assert not is_large(saved(tmp_path / "t.xlsx", b"PK\x03\x04"))
    assert not is_large(tmp_path / "absent.csv")


LONG = 20_000
SORTED = {
    "plain": lambda: text(lambda i: f"{i},x,{i * 10 // LONG}", "id,note,y", LONG) + "Total,,5\n",
    "gzip": lambda: gzip.compress(SORTED["plain"]().encode()),
    "utf-16": lambda: ("\ufeff" + SORTED["plain"]()).encode("utf-16-be"),
    "quoted": lambda: text(lambda i: f'{i},"x\n-1,z,-1\n""\n",{i * 10 // LONG}', "id,note,y", LONG),
}


@pytest.mark.parametrize("name", [*SORTED, "parquet", "folder"])
def test_a_sample_is_true_rows_from_all_over(name, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 1000)
    ids, path = np.arange(LONG), tmp_path / "t"
    frame = pl.DataFrame({"id": ids, "note": "x", "y": ids * 10 // LONG})
    if name == "parquet":
        frame.write_parquet(path)
    elif name == "folder":
        for start in range(0, LONG, 5000):
            saved(path / f"{start}.csv", frame.slice(start, 5000).write_csv())
    else:
        saved(path, SORTED[name]())
    sample = contents(sample_table(path))
    assert sample == contents(sample_table(path))
    assert 600 < len(set(sample["id"])) == len(sample["id"]) < 1100
    assert sample["y"] == [each * 10 // LONG for each in sample["id"]]
    assert len(set(sample["note"])) == 1
    assert np.bincount(np.array(sample["y"], int), minlength=10).min() > 40


def test_a_fault_in_a_sample_has_its_true_line(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 1000)
    path = saved(tmp_path / "t.csv", text(lambda i: f"{i},{f'no{i + 2}' if 0 < i - 15_000 < 400 else 1}", "a,b", LONG))
    with pytest.raises(ValueError, match=r"line (\d+), column 'b': 'no\1'"):
        sample_table(path)


def test_a_folder_is_one_table(tiny, tmp_path):
    saved(tmp_path / "part-2.csv", "a,B\n1,x\n\n2,y\n")
    saved(tmp_path / "part-10.csv.gz", gzip.compress(b"b;a\nz;3.5\n"))
    pl.DataFrame({"a": [4], "B": ["x"]}).write_parquet(tmp_path / "part-11.parquet")
    for name in ("_SUCCESS", ".hidden.csv", "_temporary/t.csv", "README.txt", "part-3.csv.crc"):
        saved(tmp_path / name, "junk")
    saved(tmp_path / "part-4.csv", "a,B\n")
    saved(tmp_path / "part-5.csv", "")
    whole = check_pieces(tmp_path)
    assert contents(whole) == {"a": [1, 2, 3.5, 4], "B": ["x", "y", "z", "x"]}
    assert whole.positions.tolist() == [0, 2, 3, 4]


def test_subfolders_named_key_equals_value_give_a_column(tmp_path):
    saved(tmp_path / "town=New%20York" / "0.csv", "a,b\n1,2\n")
    saved(tmp_path / "town=Oslo" / "0.csv", "a,b\n3,4\n")
    assert contents(read_table(tmp_path)) == {"a": [1, 3], "b": [2, 4], "town": ["New York", "Oslo"]}


def test_a_folder_names_the_file_at_fault(tmp_path):
    with pytest.raises(ValueError, match="holds no rows"):
        read_table(tmp_path)
    saved(tmp_path / "a.csv", "x,y\n1,2\n3,4\n")
    saved(tmp_path / "b.csv", "x,y,z\n5,6,7\nsix,7,8\n")
    with pytest.raises(ValueError, match=r"b\.csv: .* only one of them has 'z'"):
        read_table(tmp_path)
    with pytest.raises(ValueError, match=r"line 3 of b\.csv, column 'x'"):
        read_table(tmp_path, ignore=["z"])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", ""])
def test_the_options_reach_every_piece(name, tiny, tmp_path):
    path = saved(tmp_path / "a.csv", text(lambda i: f"{'tbc' if i % 3 else '1.200'};01/02/2024", "x;day"))
    pl.read_csv(path, separator=";", infer_schema=False).write_parquet(tmp_path / "a.parquet")
    options = ReadOptions(decimal="comma", dates="mdy", missing=["tbc"])
    schema = sample_table(tmp_path / name, options).schema
    pieces = list(map(contents, read_pieces(tmp_path / name, schema, ["x", "day"], options)))
    assert len(pieces) > 2
    assert {row for each in pieces for row in zip(*each.values(), strict=True)} == {(1200, 19724), (None, 19724)}
