"""One and two one-thread Dask workers on loopback, and a simulation of more."""

import os
from contextlib import contextmanager
from functools import partial

import numpy as np
from distributed import Client, LocalCluster

import fastmlp
from benchmarks.images import parts
from benchmarks.timing import DATA, header, row, seconds
from fastmlp.cluster import connection
from fastmlp.training import rounds, sources

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0, "dashboard_address": None}
SIZES, BATCH, EPOCHS = [784, 512, 512, 10], 128, int(os.environ.get("EPOCHS", 60))


@contextmanager
def workers(count):
    options = LOOPBACK | {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with LocalCluster(n_workers=count, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        client.run(lambda: fastmlp.Network([1, 1])([0]))  # loads the kernels
        yield client


def fit(client, X, y, test, epochs=EPOCHS):
    """Accuracy and seconds. The rows are a Dask array, so that a single worker does the work too."""
    import dask.array

    net = fastmlp.Network(SIZES, loss="cross_entropy", seed=0, input_scale=1 / 255)
    options = {"optimizer": fastmlp.AdamW(2e-3, beta2=0.95), "schedule": "one_cycle", "batch_size": BATCH}
    options |= {"distortion": 0.7, "image_shape": (28, 28), "epochs": epochs, "client": client}
    time = seconds(partial(fastmlp.train, net, dask.array.from_array(X, (10_000, -1)), y, **options))
    return np.mean(net(test[0].reshape(-1, 784)).argmax(axis=1) == test[1]), time


def simulate(client, X, y, test):
    """Each partition is trained as a worker would train it, but two workers take turns at them."""
    header("Simulated workers", "Accuracy at equal rows seen", "Steps in sequence")
    for count in (8, 64):
        sources.useful_workers = lambda *_, count=count: count
        row(count, f"{fit(client, X, y, test)[0]:.2%}", f"1/{count}")
    sources.useful_workers = rounds.useful_workers


def round_cost(client, X, y, test):
    """Rounds of a single step are all exchange."""
    usual = (rounds.ROUND_WORK, rounds.MIN_STEPS, connection.SMALL_JOB)
    rows = 20 * BATCH
    epochs = 4
    rounds.ROUND_WORK, rounds.MIN_STEPS, connection.SMALL_JOB = 1, 1, 1
    time = fit(client, X[:rows], y[:rows], test, epochs)[1]
    rounds.ROUND_WORK, rounds.MIN_STEPS, connection.SMALL_JOB = usual
    print(f"\nA round's exchange between two workers takes {time / (epochs * rows / BATCH / 2) * 1e3:.0f} ms\n")


def main():
    (images, y), test = parts(DATA / "mnist")
    X, by_class = images.reshape(-1, 784), np.argsort(y, kind="stable")
    header("Workers", "Rows", "Accuracy", "Seconds", "Gain")
    with workers(1) as client:
        accuracy, alone = fit(client, X, y, test)
        row(1, "shuffled", f"{accuracy:.2%}", f"{alone:.0f}", "")
    with workers(2) as client:
        for name, order in (("shuffled", slice(None)), ("sorted by class", by_class)):
            accuracy, time = fit(client, X[order], y[order], test)
            row(2, name, f"{accuracy:.2%}", f"{time:.0f}", f"{alone / time:.2f}×")
        round_cost(client, X, y, test)
        simulate(client, X, y, test)
