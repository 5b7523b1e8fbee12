"""python -m benchmarks.chart: draw the training table of docs/performance.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = "#bbbbbb", "#999999", "#777777", "#555555", "#0072b2"

lines = (DOCS / "performance.md").read_text(encoding="utf-8").split("| Shape | scikit-learn")[1].split("\n\n")[0]
rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines.splitlines()[2:]]
times = np.array([[float(cell.replace(",", "")) for cell in row[1:6]] for row in rows])
speeds = times[:, :-1].min(axis=1, keepdims=True) / times

figure = Figure((7.5, 3), layout="constrained")
axes = figure.subplots()
for place, name in enumerate(["scikit-learn", "PyTorch", "torch.compile", "JAX", "fastmlp"]):
    bars = axes.bar(np.arange(len(rows)) + (place - 2) * 0.17, speeds[:, place], 0.16, label=name, color=COLOURS[place])
axes.bar_label(bars, fmt="{:.1f}×")
axes.set(xticks=range(len(rows)), xticklabels=[row[0] for row in rows], ylabel="training speed; fastest peer = 1")
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, ncols=3)
figure.savefig(DOCS / "images" / "training.png", dpi=100)
