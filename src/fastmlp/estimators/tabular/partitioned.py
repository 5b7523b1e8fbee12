"""Prepare a Dask data frame or array where it lies. Only medians, levels and class labels come back."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmlp.cluster.connection import Cluster, digest_on, result
from fastmlp.cluster.partitions import row_blocks
from fastmlp.data.tables import table_from_frame, table_from_frame_like
from fastmlp.estimators.tabular.rows import Prepared, Reading, Rows, joined
from fastmlp.evaluation.scores import class_columns

if TYPE_CHECKING:
    from fastmlp.estimators.tabular.base import TabularBase

SAMPLED = 100_000  # rows, from which the columns are learned


def prepare_partitions(model: "TabularBase", cluster: Cluster, X: Any, y: Any, weights: Any) -> Prepared:
    if y is None:
        model._target_rows(y, 0)
    blocks = [cluster.submit(Block, model, *block) for block in row_blocks(X, y, weights)]
    samples = [cluster.submit(Block.sample, block, SAMPLED // len(blocks) + 1) for block in blocks]
    reading = cluster.submit(_read, model, *samples)
    parts = [cluster.submit(Block.encode, block, reading) for block in blocks]
    counts = [cluster.submit(Block.counts, block) for block in blocks]
    size, without_target = np.sum([result(each) for each in counts], axis=0).tolist()
    rows = cluster.submit(_joined, *parts)
    return Prepared(result(reading), rows, size, without_target, lambda: digest_on(cluster, X, y, weights))


class Block:
    """The usable rows of one partition."""

    def __init__(self, model: "TabularBase", X: Any, y: Any, weights: Any) -> None:
        self.classifies, self.kept, self.without_target = model.CLASSIFIES, np.empty(0, int), 0
        if len(X):
            self.kept, self.y, self.weights, self.without_target = model._usable(y, weights, len(X), may_be_zero=True)
            self.X = _take(X, self.kept)

    def counts(self) -> tuple[int, int]:
        return len(self.kept), self.without_target

    def sample(self, most: int) -> tuple[Any, Any] | None:
        """With a row of every class."""
        if not len(self.kept):
            return None
        chosen = [np.random.default_rng(0).permutation(len(self.y))[:most]]
        chosen += [np.unique(column, return_index=True)[1] for column in (self.y.T if self.classifies else ())]
        rows = np.unique(np.concatenate(chosen))
        return _take(self.X, rows), self.y[rows]

    def encode(self, reading: Reading) -> Rows | None:
        if not len(self.kept):
            return None
        encoded = reading.encoder.encode(table_from_frame_like(self.X, reading.schema, reading.encoder.used))
        targets = list(map(class_columns, reading.classes, self.y.T)) if self.classifies else [self.y]
        return Rows(encoded, targets, self.weights)


def _take(X: Any, rows: Any) -> Any:
    return getattr(X, "iloc", X)[rows]


def _read(model: "TabularBase", *samples: tuple[Any, Any] | None) -> Reading:
    import pandas

    if not any(samples):
        raise ValueError("no row has both a target and a weight above 0")
    Xs, ys = zip(*filter(None, samples), strict=True)
    X = np.concatenate(Xs) if isinstance(Xs[0], np.ndarray) else pandas.concat(Xs)
    return model._read(table_from_frame(X), np.concatenate(ys))[0]


def _joined(*parts: Rows | None) -> Rows:
    return joined(*filter(None, parts))
