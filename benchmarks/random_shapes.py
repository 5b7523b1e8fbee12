"""Training on shapes drawn at random. Set SEED for shapes that nobody has tuned to."""

import os
import statistics

import numpy as np

from benchmarks import limit
from benchmarks.peers import TORCH_LAYERS, Shape, epochs
from benchmarks.timing import figure, header, lead, race, row

COUNT = 21
EPOCH_FLOPS, MAX_STEPS, MAX_VALUES = 2e10, 2000, 3e7


def draw(rng, activation):
    """Widths from 3 to 2,000 and batches from 1 to 4,096, both log-uniform, and 0 to 6 hidden layers."""
    sizes = tuple(np.exp(rng.uniform(np.log(3), np.log(2001), rng.integers(0, 7) + 2)).astype(int).tolist())
    shape = Shape(sizes, int(np.exp(rng.uniform(0, np.log(4097)))), 1, activation)
    affordable = min(EPOCH_FLOPS / (shape.step_flops + 200 * shape.weights), MAX_VALUES / (shape.batch * sum(sizes)))
    return shape._replace(steps=int(np.clip(affordable, 3, MAX_STEPS)))


def main():
    rng, peak, leads = np.random.default_rng(int(os.environ.get("SEED", 0))), limit.flops(), []
    header("Sizes", "Batch", "Activation", "Fastest peer", "Its µs", "fastmlp µs", "Lead", "Of the limit")
    for number in range(COUNT):
        shape = draw(rng, list(TORCH_LAYERS)[number % len(TORCH_LAYERS)])
        times = race(epochs(shape), rounds=3)
        leads.append(lead(times))
        ours = times.pop("fastmlp") / shape.steps
        peer = min(times, key=times.get)
        steps = figure(times[peer] / shape.steps * 1e6), figure(ours * 1e6)
        sizes, share = "-".join(map(str, shape.sizes)), shape.step_flops / ours / peak
        row(sizes, shape.batch, shape.activation, peer, *steps, f"{leads[-1]:.2f}×", f"{share:.0%}")
    mean = statistics.geometric_mean(leads)
    print(f"\nGeometric mean {mean:.2f}× (target 2.5×), least {min(leads):.2f}× (target 1.4×)")
