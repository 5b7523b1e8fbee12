"""Seeded random problems, and small files."""

import gzip
import os
import struct
import subprocess
import sys
import textwrap

import numpy as np

import fastmlp
from fastmlp.data.tables import write_pieces
from fastmlp.formulas.activations import ACTIVATIONS

HIDDEN_ACTIVATIONS = [name for name in ACTIVATIONS if name != "exp"]
HEADS = [
    ("quadratic", "identity"),
    ("quadratic", "sigmoid"),
    ("quadratic", "softmax"),
    ("cross_entropy", "softmax"),
    ("cross_entropy", "sigmoid"),
    ("absolute", "tanh"),
    (fastmlp.huber(0.7), "identity"),
    (fastmlp.quantile(0.2), "identity"),
    ("poisson", "exp"),
]
OPTIMIZERS = [
    fastmlp.SGD(0.01),
    fastmlp.SGD(0.005, 0.9),
    fastmlp.SGD(0.005, 0.8, nesterov=True),
    fastmlp.Adam(1e-3, epsilon=1e-4),
    fastmlp.AdamW(1e-3, 0.8, 0.95, 1e-4, weight_decay=0.5),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def random_problem(seed, dtype=np.float64, widest=150, most_rows=300):
    """A network of random shape and formulas, with rows (often partly zero) and targets that suit it."""
    rng = np.random.default_rng(seed)
    loss, output = HEADS[seed % len(HEADS)]
    sizes = [log_uniform(rng, 1, widest) for _ in range(rng.integers(2, 6))]
    sizes[-1] = max(sizes[-1], 2 if output == "softmax" else 1)
    hidden = [pick(rng, ["relu", "relu", *HIDDEN_ACTIVATIONS]) for _ in sizes[2:]]
    net = fastmlp.Network(sizes, [*hidden, output], loss=loss, seed=seed, dtype=dtype, input_scale=0.5)
    net.biases = [rng.normal(0, 0.1, b.shape) for b in net.biases]
    rows = log_uniform(rng, 1, most_rows)
    X = rng.standard_normal((rows, sizes[0])) * (rng.random((rows, sizes[0])) < pick(rng, [0.1, 0.5, 1]))
    Y = rng.random((rows, sizes[-1]))
    if output == "softmax":
        Y = pick(rng, [Y.argmax(axis=1), Y / Y.sum(axis=1, keepdims=True)])
    return net, X, Y


def random_options(seed, net, rows):
    rng = np.random.default_rng([seed, 1])
    layers = len(net.sizes) - 1
    if layers > 1 and rng.random() < 0.3:
        net.frozen = {int(rng.integers(layers))}
    if rng.random() < 0.3:
        net.masks = [rng.random(W.shape) < 0.7 for W in net.weights]
    return {
        "optimizer": pick(rng, OPTIMIZERS),
        "batch_size": max(log_uniform(rng, 1, 2 * rows), rows // 12),
        "epochs": 2,
        "schedule": pick(rng, ["constant", "cosine", "one_cycle"]),
        "sample_weight": pick(rng, [None, rng.random(rows) + 0.1]),
        "dropout": pick(rng, [0, 0, 0.3]),
        "l2": pick(rng, [0, 0.01]),
    }


def idx_bytes(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


def bars(count, seed=0):
    """Noisy 6×6 pictures whose class is the row that is bright."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    images = rng.integers(0, 60, (count, 6, 6), dtype=np.uint8)
    images[np.arange(count), 2 * labels] += 190
    return images, labels


def write_idx_folder(folder):
    folder.mkdir()
    for part, (images, labels) in (("train", bars(90)), ("t10k", bars(30, seed=1))):
        (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx_bytes(images)))
        (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx_bytes(labels)))
    return folder


def write_table(columns, path):
    write_pieces([columns], path)


def run_python(source, **environment):
    """Run a script in a new process, which must succeed."""
    tests = {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, env=os.environ | tests | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done
