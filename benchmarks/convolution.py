"""Convolutional networks: training on four shapes and on random ones, each saving of work, prediction, and memory.

Set SEED for shapes that nobody has tuned to. Set PEERS=eager to leave out JAX and torch.compile, which take minutes
to compile. Name sections after `python -m benchmarks.convolution` to run only those.
"""

import io
import os
import statistics
import sys
import tracemalloc
import warnings
from functools import partial
from unittest import mock

import numpy as np

import fastmlp
from benchmarks.conv_peers import CLASSES, SHAPES, ConvShape, fastmlp_epoch, peer_epochs, torch_model
from benchmarks.timing import figure, header, lead, race, row
from fastmlp import Conv
from fastmlp.engines.cpu.plans import conv_products

TARGETS = {"lenet": 3, "three": 2.5, "stacked": 2, "colour": 1.5}
EVERY_PEER = os.environ.get("PEERS") != "eager"
RANDOM_SHAPES = 12
EPOCH_WORK = 1.5e10  # multiply-adds
MAX_STEP_WORK = 1e10
MAX_STEPS = 100
PICTURES = 2000
SINGLE_PICTURES = 300


def step_times(shape, rounds):
    """For each precision: the fastest peer's name, its microseconds a step, and ours."""
    X, y = shape.data()
    in_float32, in_bfloat16 = peer_epochs(shape, X, y, EVERY_PEER)
    ours = {precision: fastmlp_epoch(shape, X, y, precision) for precision in ("float32", "bfloat16")}
    times = race(in_float32 | in_bfloat16 | ours, rounds)
    for precision, peers in (("float32", in_float32), ("bfloat16", in_float32 | in_bfloat16)):
        peer = min(peers, key=times.get)
        yield precision, peer, times[peer] / shape.steps * 1e6, times[precision] / shape.steps * 1e6


def training():
    header("Shape", "Precision", "Fastest peer", "Its µs", "fastmlp µs", "Lead", "Target")
    for name, shape in SHAPES.items():
        for precision, peer, theirs, ours in step_times(shape, rounds=5):
            row(name, precision, peer, figure(theirs), figure(ours), f"{theirs / ours:.2f}×", f"{TARGETS[name]}×")


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def random_conv(rng):
    size = int(rng.choice([1, 3, 3, 3, 3, 5, 5, 7]))
    padding = str(rng.choice(["same", "same", "valid"]))
    stride = int(rng.choice([1, 1, 1, 1, 1, 2]))
    return Conv(log_uniform(rng, 4, 160), size, padding, int(rng.choice([1, 2, 2, 3])), rng.random() < 0.5, stride)


def random_shape(rng):
    """Pictures of 8 to 96 pixels a side, one to five convolutions of 4 to 160 channels, and batches of 8 to 256."""
    while True:
        picture = (log_uniform(rng, 8, 96), log_uniform(rng, 8, 96), int(rng.choice([1, 3])))
        convs = [random_conv(rng) for _ in range(rng.integers(1, 6))]
        hidden = [log_uniform(rng, 16, 256) for _ in range(rng.integers(2))]
        shape = ConvShape((picture, *convs, *hidden, CLASSES), log_uniform(rng, 8, 256), 1)
        try:
            work = 3 * shape.batch * shape.network().architecture.work
        except ValueError:  # the picture has shrunk to nothing
            continue
        if work < MAX_STEP_WORK:
            return shape._replace(steps=int(np.clip(EPOCH_WORK / work, 3, MAX_STEPS)))


def random_shapes():
    rng = np.random.default_rng(int(os.environ.get("SEED", 0)))
    leads = {"float32": [], "bfloat16": []}
    header("Layers", "Batch", "Lead in float32", "Lead in bfloat16")
    for _ in range(RANDOM_SHAPES):
        shape = random_shape(rng)
        for precision, _, theirs, ours in step_times(shape, rounds=3):
            leads[precision].append(theirs / ours)
        row(", ".join(map(str, shape.sizes)), shape.batch, *(f"{each[-1]:.2f}×" for each in leads.values()))
    print()
    for precision, each in leads.items():
        mean = statistics.geometric_mean(each)
        print(f"{precision}: geometric mean {mean:.2f}× (target 2×), least {min(each):.2f}× (target 1×)")


SAVINGS = {
    "skipping zeros": lambda product: product.skipping,
    "Winograd": lambda product: product.winograd.places,
    "pixels abreast": lambda product: product.abreast.halvings,
}


def planned_without(savings, run):
    def cheapest(candidates):
        allowed = [each for each in candidates if not any(SAVINGS[name](each.product) for name in savings)]
        return min(allowed, key=lambda each: each.cycles)

    with mock.patch.object(conv_products, "_cheapest", cheapest):
        run()


def savings():
    """What each way of doing less work gains, as the time without it over the time with all."""
    choices = {name: [name] for name in SAVINGS} | {"any": list(SAVINGS)}
    header("Shape", "Job", *(f"Without {name}" for name in choices))
    for name, shape in SHAPES.items():
        X, y = shape._replace(steps=shape.steps // 2).data()
        for job in ("training", "prediction"):
            runners = {}
            for choice, left_out in ({"all": []} | choices).items():
                run = fastmlp_epoch(shape, X, y) if job == "training" else partial(shape.network(), X)
                runners[choice] = partial(planned_without, left_out, run)
            times = race(runners, rounds=3)
            row(name, job, *(f"{times[choice] / times['all']:.2f}×" for choice in choices))


def onnx_session(shape, threads):
    """PyTorch's own export, which takes its pictures with the channels first."""
    import onnxruntime
    import torch

    model = torch_model(shape).append(torch.nn.Softmax(1)).eval()
    height, width, channels = shape.sizes[0]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(1, channels, height, width),)
        torch.onnx.export(model, example, file, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda X: session.run(None, {"x": X})[0]


def in_batches(predict, X, size):
    for start in range(0, len(X), size):
        predict(X[start : start + size])


def prediction():
    header("Shape", "One picture: ONNX Runtime µs", "fastmlp µs", "Lead", "Many: ONNX Runtime µs", "fastmlp µs", "Lead")
    for name, shape in SHAPES.items():
        X = shape._replace(batch=PICTURES, steps=1).data()[0]
        channels_first = np.ascontiguousarray(X.transpose(0, 3, 1, 2))
        sessions = [onnx_session(shape, threads) for threads in (0, 1)]
        net = shape.network()
        cells = []
        # ONNX Runtime gets its best of each setting. Batches of 50 stay in its cache.
        for count, sizes in ((SINGLE_PICTURES, [1]), (PICTURES, [50, PICTURES])):
            runners = {"fastmlp": partial(in_batches, net, X[:count], sizes[-1])}
            for session in sessions[: 2 if count == SINGLE_PICTURES else 1]:
                runners |= {
                    (session, size): partial(in_batches, session, channels_first[:count], size) for size in sizes
                }
            times = race(runners, rounds=3)
            ours = times["fastmlp"] / count * 1e6
            cells += [figure(ours * lead(times)), figure(ours), f"{lead(times):.2f}×"]
        row(name, *cells)
    print("\nTargets: 2× for one picture, and 1.3× for many.")


def peak_megabytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 2**20:.0f}"


def memory():
    header("Shape", "Training, MB beyond the data", "Predicting 1,000", "Predicting 10,000")
    for name, shape in SHAPES.items():
        X, y = shape._replace(batch=10_000, steps=1).data()
        rows = 4 * shape.batch
        train = partial(fastmlp.train, shape.network(), X[:rows], y[:rows], batch_size=shape.batch, epochs=1)
        row(name, *map(peak_megabytes, (train, partial(shape.network(), X[:1000]), partial(shape.network(), X))))


SECTIONS = {section.__name__: section for section in (training, random_shapes, savings, prediction, memory)}


def main(names=SECTIONS):
    for name in names:
        SECTIONS[name]()
        print()


if __name__ == "__main__":
    main(sys.argv[1:] or SECTIONS)
