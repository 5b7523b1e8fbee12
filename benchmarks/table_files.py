"""Reading CSV files into typed columns, against DuckDB's own reading into arrays."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import header, race, row
from fastmlp.data.tables import read_table
from fastmlp.data.tables.database import connect

NUMBER = "round(random() * 200 - 100, 4)"
MIXED = [NUMBER] * 6 + ["(random() * 1000)::int"] * 4 + [f"'level ' || (random() * {5 * i + 3})::int" for i in range(6)]
# (rows, columns)
CASES = {
    "numbers": (600_000, [NUMBER] * 20),
    "numbers, categories and a date": (700_000, [*MIXED, "date '2020-01-01' + (random() * 1500)::int"]),
    "those, with an id and a time to the second": (
        500_000,
        [*MIXED, "'C' || range", "timestamp '2020-01-01' + to_seconds((random() * 1e8)::int)"],
    ),
    "20,000 columns": (300, [NUMBER] * 20_000),
}


def by_duckdb(path):
    with connect() as connection:
        connection.execute(f"from read_csv('{path}')").fetchnumpy()


def main():
    header("Columns", "MB", "Seconds", "DuckDB's seconds", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (rows, values) in CASES.items():
            selected = ", ".join(f"{value} as x{index}" for index, value in enumerate(values))
            connect().execute(f"copy (select {selected}, (random() * 2)::int as y from range({rows})) to '{path}'")
            runners = {"fastmlp": partial(read_table, path, target="y"), "DuckDB": partial(by_duckdb, path)}
            ours, theirs = race(runners, rounds=1 if len(values) > 1000 else 3).values()
            row(name, path.stat().st_size // 10**6, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}")
