"""The rows that `train` learns from, first for a score and then for the model that it saves."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastmlp.cli.jobs import Job, Labelled, hold_out
from fastmlp.data.tables import Table
from fastmlp.estimators.tabular.spool import spool
from fastmlp.training.checkpoints import digest

WORTH_A_REFIT = 0.05  # of large data, held out


class Side(NamedTuple):
    arguments: tuple[Any, ...]  # of `fit`
    rows: int


class Sides(NamedTuple):
    first: Side
    second: Side | None  # all rows, if some were held out of the first
    learned: Labelled  # the first, or a sample of it
    scored_on: Callable[[], Iterable[Labelled]] | None
    digest: str


def sides_of(job: Job, seed: int) -> Sides:
    learned, held = (None if job.test else hold_out(job, seed)) or (job.data, None)
    scored_on = (lambda: [held]) if held else job.test
    if not job.large:
        second = _side(job, job.data) if held else None
        return Sides(_side(job, learned), second, learned, scored_on, _digest(job.data))
    others, whole = spool(learned.X, job.large(), job.classifies, held.X if held else None)
    second = Side((whole, None), whole.size) if others.size < (1 - WORTH_A_REFIT) * whole.size else None
    return Sides(Side((others, None), others.size), second, learned, scored_on, whole.digest())


def _side(job: Job, data: Labelled) -> Side:
    y = data.y[0] if len(data.y) == 1 else np.array(data.y, object if job.classifies else float).T
    return Side((data.X, y) if data.weights is None else (data.X, y, data.weights), data.rows)


def _digest(data: Labelled) -> str:
    columns = data.X.columns if isinstance(data.X, Table) else None
    X = [data.X] if columns is None else [[each.name, each.values, each.levels] for each in columns]
    return digest(*X, *data.y, data.weights)
