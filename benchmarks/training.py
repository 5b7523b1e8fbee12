"""Microseconds per float32 training step on five shapes."""

from benchmarks import limit
from benchmarks.peers import SHAPES, epochs
from benchmarks.timing import figure, header, lead, race, row

TARGETS = {"classic": 7, "small": 3, "digits": 2, "table": 2.5, "wide": 1.5}


def main():
    peak = limit.flops()
    print(f"Limit: {peak / 1e9:.0f} GFLOPS\n")
    header("Shape", "scikit-learn", "PyTorch", "torch.compile", "JAX", "fastmlp", "Lead", "Of the limit", "Target")
    for name, shape in SHAPES.items():
        times = race(epochs(shape))
        share = shape.step_flops * shape.steps / times["fastmlp"] / peak
        verdict = "met" if lead(times) >= TARGETS[name] else "missed"
        steps = (figure(time / shape.steps * 1e6) for time in times.values())
        row(name, *steps, f"{lead(times):.2f}×", f"{share:.0%}", f"{TARGETS[name]}×: {verdict}")
