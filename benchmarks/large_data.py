"""Whole commands on generated tables of 30 columns, and streaming against training in memory. It needs 8 GB of disk."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import fastmlp
from benchmarks.timing import header, race, row
from fastmlp.data.tables.database import connect

COLUMNS = 30
MAX_ROWS = int(os.environ.get("ROWS", 10_000_000))
# The first is just small enough to be read whole.
TABLES = [(MAX_ROWS * 24 // 1000, "row"), (MAX_ROWS // 10, "row"), (MAX_ROWS // 10, "y"), (MAX_ROWS, "row")]
SIGNAL = "sin(3 * x0) + 4 * (x1 - 0.5) * (x2 - 0.5) + abs(x3 - x4) + (x5 > 0.7)::int * x6"
NOISE = 0.5  # the width of uniform noise, whose RMSE is 0.1443


def write_table(path, rows, order="row"):
    def uniform(salt):
        return f"(hash(row * {COLUMNS + 1} + {salt}) % 100000000000) / 1e11"

    columns = ", ".join(f"{uniform(number)} as x{number}" for number in range(COLUMNS))
    target = f"round({SIGNAL} + {NOISE} * {uniform(COLUMNS)}, 6) as y"
    table = f"select row, {columns}, {target} from range({rows}) numbers(row)"
    ordering = "" if order == "row" else f"order by {order}"
    connect().execute(f"copy (select * exclude (row) from ({table}) {ordering}) to '{path}'")
    return path


def command(*arguments):
    """Its output, its seconds, and its peak memory in MB apart from the pages of mapped files."""
    began = time.perf_counter()
    peak = 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        child = psutil.Popen([sys.executable, "-m", "fastmlp", *map(str, arguments)], stdout=out, stderr=errors)
        while child.poll() is None:
            memory = child.memory_info()
            peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.02)
        out.seek(0)
        errors.seek(0)
        assert child.returncode == 0, errors.read()
        return out.read(), time.perf_counter() - began, peak / 1e6


def commands(folder):
    header("Command", "Rows", "File", "Seconds", "Peak MB", "RMSE")
    model = folder / "model"
    for rows, order in TABLES:
        path = write_table(folder / "table.csv", rows, order)
        size = f"{path.stat().st_size / 1e9:.1f} GB CSV" + ", sorted by target" * (order == "y")
        out, seconds, peak = command("train", path, "--target", "y", "-o", model, "--json")
        row("`train`", f"{rows:,}", size, f"{seconds:.0f}", f"{peak:.0f}", f"{json.loads(out)['test']['rmse']:.4f}")
    for name, *options in (["evaluate"], ["predict", "-o", folder / "answers.parquet"]):
        _, seconds, peak = command(name, model, path, *options)
        row(f"`{name}`", f"{MAX_ROWS:,}", size, f"{seconds:.0f}", f"{peak:.0f}", "")


def streaming(folder):
    X = np.random.default_rng(0).standard_normal((3_000_000, COLUMNS), dtype=np.float32)
    np.save(folder / "X.npy", X)
    arrays = {"memory": X, "mapped": np.load(folder / "X.npy", mmap_mode="r")}
    y = X[:, 0].copy()
    for hidden in ([64, 64], [128, 128, 128]):
        net = fastmlp.Network([COLUMNS, *hidden, 1], seed=0)
        runners = {
            name: lambda X=X, net=net: fastmlp.train(net, X, y, batch_size=256, epochs=1) for name, X in arrays.items()
        }
        times = race(runners, rounds=2)
        print(f"Streaming keeps {times['memory'] / times['mapped']:.0%} of the speed of {net.sizes}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        streaming(Path(folder))
        print()
        commands(Path(folder))
