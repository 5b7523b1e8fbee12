"""bfloat16 training: its speed where the CPU has an instruction for it, and its accuracy on MNIST."""

import numpy as np

import fastmlp
from benchmarks.peers import SHAPES, epochs, fastmlp_epoch, torch_epoch
from benchmarks.timing import DATA, figure, header, lead, race, row
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.engines.cpu.targets import host

TARGETS = {"digits": 3, "table": 3, "wide": 1.6}


def speed():
    header("Shape", "Fastest peer", "Its µs", "fastmlp µs", "Lead", "Target")
    for name, target in TARGETS.items():
        shape = SHAPES[name]
        job = (shape, *shape.data())
        runners = {
            "PyTorch bf16": torch_epoch(*job, bfloat16=True),
            "fastmlp": fastmlp_epoch(*job, precision="bfloat16"),
        }
        times = race(epochs(shape) | {"torch.compile bf16": torch_epoch(*job, True, True)} | runners)
        peer = min(set(times) - {"fastmlp"}, key=times.get)
        steps = (figure(times[each] / shape.steps * 1e6) for each in (peer, "fastmlp"))
        row(name, peer, *steps, f"{lead(times):.2f}×", f"{target}×")


def accuracy(precision, seed, training, test):
    net = fastmlp.Network([784, 256, 10], loss="cross_entropy", seed=seed, input_scale=1 / 255)
    X, options = training.images.reshape(-1, 784), {"schedule": "one_cycle", "epochs": 3, "precision": precision}
    fastmlp.train(net, X, training.labels, optimizer=fastmlp.Adam(8e-3), **options)
    return np.mean(net(test.images.reshape(-1, 784)).argmax(axis=1) == test.labels)


def main():
    if host().multiplies_pairs:
        speed()
    else:
        print("No bfloat16 instruction is in use here, so only the accuracy is measured.")
    parts = [PictureSet(DATA / "mnist").read(part) for part in ("train", "test")]
    for precision in ("float32", "bfloat16"):
        print(
            f"MNIST, mean of five seeds, {precision}: {np.mean([accuracy(precision, s, *parts) for s in range(5)]):.2%}"
        )
