"""The rows and the numbers of each step, as an engine takes them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.formulas.namespace import Numbers
from fastmlp.training.config import RunConfig

L2 = STEP_COLUMNS.index("l2")
MAX_REMEMBERED_STEPS = 1000
MAX_STRENGTH = 1000  # of a distortion; far beyond, the places that it reads would overflow


class Cuts(NamedTuple):
    """Where consecutive batches lie in the order of some passes over the rows."""

    bounds: Array
    inverse_sizes: Array
    shares: Array  # of each batch in the rows


def cut_into_batches(rows: int, batch_size: int, start: int, stop: int) -> Cuts:
    """For the steps from `start` to `stop`. The last batch of a pass may be short."""
    cut = _remembered_cuts if stop - start <= MAX_REMEMBERED_STEPS else _cuts
    return cut(rows, min(batch_size, rows), start, stop)


def _cuts(rows: int, batch_size: int, start: int, stop: int) -> Cuts:
    passes, batches = np.divmod(np.arange(start, stop + 1), -(-rows // batch_size))
    bounds = passes * rows + batches * batch_size
    sizes = np.diff(bounds)
    return Cuts(bounds, 1 / sizes, sizes / rows)


_remembered_cuts = lru_cache(16)(_cuts)  # small calls would spend most of their time on it


def inverse_batch_weights(weights: Array, order: Array, bounds: Array) -> Array:
    """One over the sum of each batch's row weights, or 0 where it has none."""
    sums = np.add.reduceat(weights[order[bounds[0] : bounds[-1]]], bounds[:-1] - bounds[0])
    return np.asarray(np.divide(1, sums, out=np.zeros_like(sums), where=sums > 0))


def step_table(config: RunConfig, steps: Numbers, progress: Numbers, inverses: Numbers) -> Array:
    """A row of `STEP_COLUMNS` for each of the `steps`, which count from 1. Plain numbers stand for a single step.

    `inverses` is one over what the weighted losses of a step's rows are divided by.
    """
    optimizer = config.optimizer
    conventions = config.conventions
    settings = optimizer.settings(optimizer.rate * config.schedule(progress), steps)
    strengths = config.distortion(progress) if config.image_shape else 0.0
    if config.image_shape and not np.all(np.abs(strengths) <= MAX_STRENGTH):
        raise ValueError(f"distortion must give strengths of at most {MAX_STRENGTH}, not {np.max(np.abs(strengths))}")
    columns = [*settings, inverses * conventions.loss_scale, strengths]
    columns[L2] = config.l2 * inverses if conventions.by_batch else config.l2
    if isinstance(inverses, float):
        return np.array([columns], float)
    table = np.empty((len(inverses), len(columns)))
    for column, values in enumerate(columns):
        table[:, column] = values
    return table


def reported_loss(config: RunConfig, capped_loss: Numbers, l2: Numbers, squares: Numbers) -> Numbers:
    """A step's loss as the history counts it."""
    return capped_loss * config.conventions.report_scale + 0.5 * l2 * squares
