"""Small problems with two inputs, on which all that a network does can be seen.

Examples
--------
>>> made("spiral").X.shape, highams().X.shape
((320, 2), (10, 2))
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fastmlp.core import Array, checks
from fastmlp.data.dataset import Labelled
from fastmlp.insight.datasets import TrainingData
from fastmlp.model import RawInputs

ROWS = 400
HELD_ROWS = 80
AXES = ("x1", "x2")
Maker = Callable[[np.random.Generator], tuple[Array, Array]]


def _on_circles(radius: Array, angle: Array) -> Array:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _circle(rng: np.random.Generator) -> tuple[Array, Array]:
    outer = np.arange(ROWS) % 2
    radius = np.where(outer, rng.uniform(0.62, 0.92, ROWS), 0.45 * np.sqrt(rng.random(ROWS)))
    return _on_circles(radius, rng.uniform(0, 2 * np.pi, ROWS)), outer


def _xor(rng: np.random.Generator) -> tuple[Array, Array]:
    X = rng.uniform(0.06, 0.92, (ROWS, 2)) * rng.choice([-1, 1], (ROWS, 2))
    return X, (X[:, 0] * X[:, 1] < 0).astype(int)


def _spiral(rng: np.random.Generator) -> tuple[Array, Array]:
    arm = np.arange(ROWS) % 2
    radius = 0.92 * np.linspace(0.02, 1, ROWS) ** 0.7
    return _on_circles(radius, 3.6 * np.pi * radius + np.pi * arm), arm


def _hills(rng: np.random.Generator) -> tuple[Array, Array]:
    X = rng.uniform(-0.95, 0.95, (ROWS, 2))
    return X, np.sin(np.pi * X[:, 0]) * np.cos(0.75 * np.pi * X[:, 1])


def _slope(rng: np.random.Generator) -> tuple[Array, Array]:
    X = rng.uniform(-0.95, 0.95, (ROWS, 2))
    return X, 0.65 * X[:, 0] + 0.35 * X[:, 1]


MAKERS: dict[str, Maker] = {"circle": _circle, "xor": _xor, "spiral": _spiral, "hills": _hills, "slope": _slope}


def made(name: str, noise: float = 0.0) -> TrainingData:
    """One of `MAKERS`, between −1 and 1. Each point is then moved at random, by about `noise` along each axis."""
    rng = np.random.default_rng(0)
    X, y = checks.choose("set of points", name, MAKERS)(rng)
    rows = Labelled(X + rng.normal(0, noise, X.shape), [y])
    held, learned = np.split(rng.permutation(ROWS), [HELD_ROWS])
    return replace(_all_learned(rows.take(learned)), held={"random": rows.take(held)})


def highams() -> TrainingData:
    """The ten points of Higham and Higham, "Deep Learning: An Introduction for Applied Mathematicians"."""
    x1 = [0.1, 0.3, 0.1, 0.6, 0.4, 0.6, 0.5, 0.9, 0.4, 0.7]
    x2 = [0.1, 0.4, 0.5, 0.9, 0.2, 0.3, 0.6, 0.2, 0.4, 0.6]
    return placed(list(zip(x1, x2, [0] * 5 + [1] * 5, strict=True)))


def placed(points: Sequence[Sequence[float]], classifies: bool = True) -> TrainingData:
    """Rows of (x, y, class or number), all of which are learned from."""
    rows = checks.numbers("the points", points).reshape(-1, 3).astype(np.float64)
    if len(np.unique(rows[:, 2])) < (2 if classifies else 1):
        raise ValueError("place points of two or more classes" if classifies else "place some points")
    checks.require_finite("the points", rows, np.dtype(np.float32))
    return _all_learned(Labelled(rows[:, :2], [rows[:, 2].astype(int if classifies else float)]))


def _all_learned(rows: Labelled) -> TrainingData:
    return TrainingData(RawInputs(AXES), rows, classifies=rows.y[0].dtype.kind == "i", targets=["y"])
