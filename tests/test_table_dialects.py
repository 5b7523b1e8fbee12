"""A random table, written in a random dialect, reads back the same."""

import csv
import datetime
import gzip
import io

import numpy as np
import pytest

from fastmlp.data.tables import read_table, read_table_like

WORDS = ["red", "Cañete", "a, b", "x;y", 'the "best"', "two\nlines", "it's", "5 €uro", "a|b", "None"]
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%m/%d/%y"]
DAY_25 = 19747  # 25 January 2024, which can only be read one way


def random_column(rng, kind, rows, mark):
    """The values and how they are typed."""
    if kind == "text":
        values = rng.choice(WORDS, rows).tolist()
        return values, list(values)
    if kind == "date":
        values, spelling = [DAY_25, *rng.integers(0, 22_000, rows - 1).tolist()], rng.choice(DATE_FORMATS)
        return values, [(datetime.date(1970, 1, 1) + datetime.timedelta(day)).strftime(spelling) for day in values]
    values, spelling = rng.normal(0, 3000, rows).round(2).tolist(), rng.choice([".2f", ",.2f"])
    swap = str.maketrans(".,", ",." if mark == "," else ".,")
    typed = [format(value, spelling).translate(swap) for value in values]
    for row in rng.integers(1, rows, 2):
        values[row], typed[row] = np.nan, rng.choice(["", "?", "NA", " "])
    return values, typed


def written(rng, rows):
    text = io.StringIO(newline="")
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][rng.integers(2)]
    writer = csv.writer(
        text, delimiter=rng.choice(list(",;\t|")), lineterminator=rng.choice(["\n", "\r\n"]), quoting=quoting
    )
    trailing = [""] * rng.integers(2)
    writer.writerows([["A title"], []] * rng.integers(2) + [[*row, *trailing] for row in rows] + [[]] * rng.integers(3))
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.integers(2) else content


@pytest.mark.parametrize("seed", range(150))
def test_a_random_table_reads_back(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 10 == 0:
        monkeypatch.setattr("fastmlp.data.tables.formats.bulk.MIN_CELLS", 1)
    kinds = rng.permutation(["text", *rng.choice(["number", "number", "date", "text"], rng.integers(1, 6))]).tolist()
    rows, mark = rng.integers(4, 40), rng.choice([".", ","])
    names = [f"column {letter}" for letter in "abcdef"[: len(kinds)]]
    values, typed = zip(*(random_column(rng, kind, rows, mark) for kind in kinds), strict=True)
    path = tmp_path / "table"
    path.write_bytes(written(rng, [names, *zip(*typed, strict=True)]))
    first = read_table(path)
    path.write_bytes(written(rng, [names[::-1], *zip(*typed[::-1], strict=True)]))
    for table in (first, read_table_like(path, first.schema, names)):
        assert [(column.name, column.kind) for column in table.columns] == list(zip(names, kinds, strict=True))
        for column, expected in zip(table.columns, values, strict=True):
            found = np.array(column.levels)[column.values] if column.kind == "text" else column.values
            np.testing.assert_array_equal(found, expected)
