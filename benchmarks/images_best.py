"""The `best` picture preset, with one seed. It takes over half an hour."""

from benchmarks.images import report


def main():
    report(["mnist:best", "fashion:best", "cifar:best"])
