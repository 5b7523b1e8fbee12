"""The whole `train` command with one thread, alone and on two one-thread Dask workers on loopback."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

from benchmarks.timing import DATA, header, row

WORKERS = 2
EPOCHS = int(os.environ.get("EPOCHS", 80))
TURNS = int(os.environ.get("TURNS", 3))
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    with subprocess.Popen(command, env=ONE_THREAD, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def new_cluster(folder):
    """The address of one that is started as the docs say, and that has not yet imported fastmlp."""
    contact = folder / "scheduler.json"
    contact.unlink(missing_ok=True)
    with ExitStack() as running:
        running.enter_context(dask("scheduler", "--port", 0, "--scheduler-file", contact))
        with Client(scheduler_file=str(contact)) as client:
            address = client.scheduler.address
            for _ in range(WORKERS):
                running.enter_context(dask("worker", address, "--nthreads", 1))
            client.wait_for_workers(WORKERS, 60)
        yield address


def train(folder, *options):
    """Seconds from the start of the process to its end, and the accuracy on the test rows."""
    job = ["train", DATA / "mnist", "--hidden", "384,256,256", "-o", folder / "model.safetensors", "--json", *options]
    command = [sys.executable, "-m", "fastmlp", *map(str, job)]
    start = time.perf_counter()
    finished = subprocess.run(command, env=ONE_THREAD, capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(finished.stdout)["test"]["accuracy"]


def main():
    alone = []
    shared = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train(folder, "--epochs", 1)  # compiles the kernels
        for seed in range(TURNS):
            options = ["--epochs", EPOCHS, "--seed", seed]
            alone.append(train(folder, *options))
            with new_cluster(folder) as address:
                shared.append(train(folder, *options, "--scheduler", address))
    header("Trained on", "Seconds for each seed", "Accuracy for each seed", "Median gain")
    for place, runs in {"One thread": alone, f"{WORKERS} workers": shared}.items():
        gain = statistics.median(one / ours for (one, _), (ours, _) in zip(alone, runs, strict=True))
        times = ", ".join(f"{seconds:.1f}" for seconds, _ in runs)
        accuracies = ", ".join(f"{accuracy:.2%}" for _, accuracy in runs)
        row(place, times, accuracies, f"{gain:.2f}×")
