"""Take turns, and print tables."""

import os
import statistics
import time
from pathlib import Path

DATA = Path(os.environ.get("FASTMLP_DATA", Path(__file__).parents[2] / "shared" / "data"))


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def race(runners, rounds=5):
    """Each runner's median seconds, over rounds taken in turns after one of warm-up."""
    times = {name: [] for name in runners}
    for _ in range(rounds + 1):
        for name, run in runners.items():
            time.sleep(0.2)  # the last library's threads spin for a while
            times[name].append(seconds(run))
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def lead(times):
    """The fastest peer's time over ours."""
    return min(time for name, time in times.items() if name != "fastmlp") / times["fastmlp"]


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
