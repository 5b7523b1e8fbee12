"""What only a whole process shows: compiling, starting, sharing cores, memory and Ctrl-C."""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import DATA, header, row, seconds
from fastmlp.engines.cpu.targets import host

TINY = "import fastmlp; fastmlp.train(fastmlp.Network([2, 3, 1], dtype='{}'), [[0, 1]], [1])"
TIMED = """
import signal, sys, time, numpy as np, fastmlp
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
X = np.random.default_rng(0).standard_normal(({batch} * 20, {sizes}[0]), dtype="f4")
net = fastmlp.Network({sizes}, "{activation}", loss="cross_entropy", seed=0)
net(X[0])
print(flush=True), sys.stdin.readline()
start = time.perf_counter()
try:
    fastmlp.train(net, X, X[:, :{sizes}[-1]].argmax(1), batch_size={batch}, epochs={epochs})
    print(time.perf_counter() - start)
except KeyboardInterrupt:
    print(flush=True)
"""
MEMORY = """
import re, sys
from fastmlp.cli import main
from fastmlp.workflow import fit_and_score
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = peak()
main.app(["train", sys.argv[1], "-o", sys.argv[2]], standalone_mode=False)
print(peak() - before)
"""
TABLE = {"sizes": [54, 256, 256, 256, 7], "batch": 256, "epochs": 100, "activation": "relu"}
CLASSIC = {"sizes": [784, 16, 16, 10], "batch": 12, "epochs": 5000, "activation": "relu"}
HUGE = {"sizes": [2000] * 8, "batch": 4096, "epochs": 100, "activation": "tanh"}


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, check=True, capture_output=True, text=True).stdout


def start_together(job, count, **environment):
    command, pipes = [sys.executable, "-c", TIMED.format(**job)], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [subprocess.Popen(command, env=os.environ | environment, **pipes) for _ in range(count)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    return children


def training_seconds(job, count=1, **environment):
    return max(float(child.stdout.read()) for child in start_together(job, count, **environment))


def seconds_to_interrupt(job):
    (child,) = start_together(job | {"epochs": 10**9}, 1)
    time.sleep(2)
    child.send_signal(signal.SIGINT)
    return seconds(child.stdout.readline)


def main():
    header("What", "Measured", "Target")
    with tempfile.TemporaryDirectory() as folder:
        for dtype in ("float32", "float64"):
            first = seconds(lambda dtype=dtype: python("-c", TINY.format(dtype), FASTMLP_CACHE=folder))
            row(f"First use of {dtype}, whole process", f"{first:.1f} s", "15 s")
        later = [seconds(lambda: python("-c", TINY.format("float32"), FASTMLP_CACHE=folder)) for _ in range(5)]
        row("A later process imports and trains", f"{statistics.median(later):.2f} s", "1.5 s")
        row("`fastmlp --help`", f"{seconds(lambda: python('-m', 'fastmlp', '--help')):.2f} s", "0.3 s")
        growth = float(python("-c", MEMORY, DATA / "mnist", f"{folder}/model").split()[-1])
        row("Peak memory of `train` on MNIST, above the import", f"{growth:.0f} MB", "300 MB")
    for name, job in (("classic", CLASSIC), ("table", TABLE)):
        ratio = statistics.median(training_seconds(job, 2) / training_seconds(job) for _ in range(3))
        row(f"Two processes at once against one, {name}", f"{ratio:.2f}×", "2.5×")
    for name, job in (("classic", CLASSIC), ("2,000 wide, 6 deep, batch 4,096", HUGE)):
        row(f"Ctrl-C, {name}", f"{max(seconds_to_interrupt(job) for _ in range(3)):.2f} s", "0.3 s")
    narrow = "needs an AVX-512 CPU"
    if host().shapes.name == "avx512":
        narrow = f"{training_seconds(TABLE) / training_seconds(TABLE, FASTMLP_TARGET='avx2'):.0%}"
    row("AVX2's share of the AVX-512 speed, table", narrow, "40%")
