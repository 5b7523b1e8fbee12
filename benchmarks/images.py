"""The picture presets, against T: the time of scikit-learn's default MLP on MNIST.

For chosen cases: python -m benchmarks.images [DATA:PRESET[:SEEDS]...], such as mnist:fast:3 cifar-3000:default.
FASTMLP_T gives T in seconds instead of measuring it, and FASTMLP_FASHION names a folder that holds Fashion-MNIST.
"""

import os
import sys
import tarfile
import tempfile
from functools import cache, partial

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.timing import DATA, header, row, seconds
from fastmlp import ImageClassifier
from fastmlp.data.pictures import PictureSet

FASHION = os.environ.get("FASTMLP_FASHION", "fashion-mnist")
CONFIDENCE_BINS = 15
TARGETS = {
    ("mnist", "classic"): "94.5% in T/20",
    ("mnist", "fast"): "99.0% in T/20",
    ("mnist", "default"): "99.6% in T/4",
    ("mnist", "best"): "99.75% in 10 T",
    ("fashion", "fast"): "91% in T/10",
    ("fashion", "default"): "93% in T",
    ("fashion", "best"): "94.5% in 20 T",
    ("cifar", "default"): "86% in 3 T",
    ("cifar", "best"): "90% in 30 T",
    ("cifar-3000", "default"): "68%",
}
USUAL = "mnist:classic:3 mnist:fast:3 mnist:default:3 fashion:fast:3 fashion:default:3 cifar-3000:default cifar:default"


def read(source):
    pictures = PictureSet(source)
    return [pictures.read_labelled(part) for part in ("train", "test")]


@cache
def parts(name):
    """The training and the test pictures, each with their labels."""
    if name == "cifar":
        with tempfile.TemporaryDirectory() as folder, tarfile.open(DATA / "cifar10.tar.xz") as archive:
            archive.extractall(folder, filter="data")
            return read(folder)
    if name == "cifar-3000":
        (images, labels), test = parts("cifar")
        chosen = np.concatenate([np.flatnonzero(labels == label)[:300] for label in np.unique(labels)])
        return (images[chosen], labels[chosen]), test
    return read({"mnist": DATA / "mnist", "fashion": FASHION}.get(name, name))


@cache
def peer_seconds():
    if "FASTMLP_T" in os.environ:
        return float(os.environ["FASTMLP_T"])
    images, labels = parts("mnist")[0]
    return seconds(partial(MLPClassifier(random_state=0).fit, images.reshape(-1, 784) / 255, labels))


def calibration_error(confidences, are_right):
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum(confidences * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidences - are_right)).sum() / len(bins)


def measure(name, preset, seed, **options):
    """Accuracy, calibration error and seconds."""
    training, (images, labels) = parts(name)
    model = ImageClassifier(preset, random_state=seed, progress=False, **options)
    time = seconds(partial(model.fit, *training))
    probabilities = model.predict_proba(images)
    are_right = model.classes_[probabilities.argmax(axis=1)] == labels
    return are_right.mean(), calibration_error(probabilities.max(axis=1), are_right), time


def report(cases):
    limit = peer_seconds()
    print(f"T = {limit:.1f} s\n")
    header("Data", "Preset", "Accuracy", "Calibration error", "Seconds", "Time", "Target")
    images, labels = parts("mnist")[0]
    for precision_of in ("fast", "default"):  # loads the kernels
        ImageClassifier(precision_of, epochs=1, progress=False).fit(images[:2000], labels[:2000])
    for case in cases:
        name, preset, seeds = [*case.split(":"), 1][:3]
        accuracy, error, time = np.mean([measure(name, preset, seed) for seed in range(int(seeds))], axis=0)
        share = f"{time / limit:.2f} T" if time > limit else f"T/{limit / time:.1f}"
        row(name, preset, f"{accuracy:.2%}", f"{error:.1%}", f"{time:.2f}", share, TARGETS.get((name, preset), ""))


def main():
    report(USUAL.split())
    for limit in (3, 10):
        accuracy, _, time = measure("mnist", "default", 0, time_limit=limit)
        print(f"\nWith a time limit of {limit} s: {accuracy:.2%} in {time:.2f} s (target: within a tenth)")


if __name__ == "__main__":
    report(sys.argv[1:] or USUAL.split())
