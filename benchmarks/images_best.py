"""The `best` picture preset on MNIST, with one seed. It takes minutes."""

from benchmarks.images import measure, parts
from benchmarks.timing import DATA


def main():
    accuracy, time = measure(*parts(DATA / "mnist"), 1, "best")
    print(f"best: {accuracy:.2%} in {time:.0f} s (target: 99.55% in 900 s)")
