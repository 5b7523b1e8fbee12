"""The picture presets, against T: the time of scikit-learn's default MLP on MNIST."""

import os
import statistics
from functools import partial

from sklearn.neural_network import MLPClassifier

from benchmarks.timing import DATA, header, row, seconds
from fastmlp import ImageClassifier
from fastmlp.data.pictures.sets import PictureSet

FASHION = os.environ.get("FASTMLP_FASHION", "fashion-mnist")
TARGETS = {"classic": (0.945, 20), "fast": (0.98, 50), "default": (0.993, 2)}


def parts(source):
    return [PictureSet(source).read_labelled(part) for part in ("train", "test")]


def measure(training, test, seeds, preset="default", **options):
    """Mean accuracy and seconds."""
    models = [ImageClassifier(preset, random_state=seed, **options) for seed in range(seeds)]
    times = [seconds(partial(model.fit, *training)) for model in models]
    return statistics.mean(model.score(*test) for model in models), statistics.mean(times)


def main():
    training, test = parts(DATA / "mnist")
    peer, pixels = MLPClassifier(random_state=0), training[0].reshape(-1, 784) / 255
    limit = seconds(partial(peer.fit, pixels, training[1]))
    print(f"T = {limit:.1f} s, for {peer.score(test[0].reshape(-1, 784) / 255, test[1]):.2%}\n")
    header("Preset", "Accuracy", "Seconds", "Time", "Target")
    measure(training, test, 1, "fast", epochs=1)  # loads the kernels
    for preset, (least, divisor) in TARGETS.items():
        accuracy, time = measure(training, test, 3, preset)
        row(preset, f"{accuracy:.2%}", f"{time:.2f}", f"T/{limit / time:.1f}", f"{least:.1%} in T/{divisor}")
    accuracy, time = measure(*parts(FASHION), 1)
    row("default, Fashion-MNIST", f"{accuracy:.2%}", f"{time:.2f}", "", "90%")
    plain, distorted = (measure(training, test, 2, epochs=3, distortion=strength)[1] for strength in (0, 1))
    print(f"\nDistortion takes {1 - plain / distorted:.0%} of the default network's training time (target: a third)")
