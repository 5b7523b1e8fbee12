"""Training and prediction on kinds of network and input that the five usual shapes leave out."""

from functools import partial

import jax
import numpy as np
import torch

from benchmarks import limit
from benchmarks.peers import Shape, epochs
from benchmarks.prediction import one_by_one, predictors
from benchmarks.timing import figure, header, lead, race, row

CASES = {
    "odd widths": Shape((37, 101, 53, 11), 50, 1000),
    "deep and narrow": Shape((10, *[24] * 20, 3), 64, 300, "tanh"),
    "1,000 classes": Shape((64, 128, 1000), 200, 100),
    "20,000 columns": Shape((20_000, 100, 5), 200, 10),
    "batch 1": Shape((64, 100, 10), 1, 2000),
    "no hidden layer": Shape((500, 1), 256, 200),
    "float64": Shape((100, 200, 100, 5), 128, 200, dtype="float64"),
    "600,000 rows": Shape((54, 100, 7), 200, 3000),
}
SINGLE_ROWS = 300


def outcome(runners, count, flops=None):
    """Microseconds for one of `count`, the lead over the fastest peer, and the share of the limit."""
    times = race(runners, rounds=3)
    peer = min(set(times) - {"fastmlp"}, key=times.get)
    share = [f"{flops / times['fastmlp']:.0%}"] if flops else []
    return figure(times["fastmlp"] / count * 1e6), f"{lead(times):.2f}× {peer}", *share


def predictions(shape, peak):
    X, contenders = shape.data()[0], predictors(shape)
    rows = list(X[:SINGLE_ROWS, None].copy())
    with torch.inference_mode():
        one = outcome({peer: partial(one_by_one, each, rows) for peer, each in contenders.items()}, len(rows))
        many = {peer: partial(each, X) for peer, each in contenders.items()}
        return *one, *outcome(many, len(X) / 1000, 2 * shape.weights * len(X) / peak)


def main():
    float32_peak, predicted = limit.flops(), []
    header("Training", "Sizes", "Batch", "µs a step", "Lead", "Of the limit")
    for name, shape in CASES.items():
        peak = float32_peak * 4 / np.dtype(shape.dtype).itemsize
        sizes = (
            "-".join(map(str, shape.sizes)) if len(shape.sizes) < 9 else f"{len(shape.sizes) - 2} × {shape.sizes[1]}"
        )
        with jax.enable_x64(shape.dtype == "float64"):
            row(name, sizes, shape.batch, *outcome(epochs(shape), shape.steps, shape.step_flops * shape.steps / peak))
            predicted.append((name, *predictions(shape, peak)))
    print()
    header("Prediction", "µs for one row", "Lead", "µs for each 1,000 of many", "Lead", "Of the limit")
    for line in predicted:
        row(*line)
