"""Prepare a Dask data frame or array where it lies. Only its description comes back."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fastmlp.cluster import Cluster, result, row_blocks
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Table, table_from_frame, table_from_frame_like
from fastmlp.data.targets import class_indices
from fastmlp.estimators.tabular.preparation import (
    MAX_LEARNED_CELLS,
    MAX_LEARNED_ROWS,
    Prepared,
    RowEncoding,
    TableSettings,
    prepare_in_memory,
    prepared,
    usable_rows,
)
from fastmlp.estimators.tabular.rows import TrainingRows, joined
from fastmlp.estimators.tabular.targets import target_columns

MIN_SAMPLED = 100_000  # rows, from which the columns are learned


class Partition(NamedTuple):
    """Rows as the user gave them. `groups` and `time` may be the names of columns."""

    X: Any
    y: Any
    weights: Any
    groups: Any
    time: Any

    def take(self, rows: Array) -> "Partition":
        return Partition(*(each if _is_shared(each) else getattr(each, "iloc", each)[rows] for each in self))

    def labelled(self, table: Table, settings: TableSettings, is_part: bool) -> Labelled:
        return usable_rows(table, self.y, self.weights, self.groups, self.time, settings.classifies, is_part)[0]


def prepare_partitions(cluster: Cluster, whole: Partition, settings: TableSettings) -> tuple[Prepared, int]:
    """Also how many rows have no target. Data that is no larger than its sample is prepared as it is in memory."""
    if whole.y is None:
        target_columns(None, 0, settings.classifies)
    by_row = [None if _is_shared(each) else each for each in whole]
    names = [each if isinstance(each, str) else None for each in whole]
    parts = [cluster.submit(_partition, names, *block) for block in row_blocks(*by_row)]
    affordable = min(MAX_LEARNED_ROWS, MAX_LEARNED_CELLS // max(1, whole.X.shape[1])) * settings.preset.supervised
    wanted = max(MIN_SAMPLED, affordable) // len(parts) + 1
    counts = [cluster.submit(_counts, part, settings) for part in parts]
    samples = [cluster.submit(_sample, part, wanted, settings) for part in parts]
    sizes, without_target = np.transpose([result(each) for each in counts])
    if not sizes.any():
        raise ValueError("no row has both a target and a weight above 0")
    if sizes.max() <= wanted:
        outcome = cluster.submit(_prepare_whole, settings, *samples)
    else:
        encoding = cluster.submit(_row_encoding, settings, *samples)
        encoded = [cluster.submit(_encode, part, encoding, settings, seed) for seed, part in enumerate(parts)]
        outcome = cluster.submit(_prepare_encoded, encoding, settings, *encoded)
    description = result(cluster.submit(attrgetter("description"), outcome))
    return Prepared(description, cluster.submit(attrgetter("rows"), outcome)), int(without_target.sum())


def _is_shared(value: Any) -> bool:
    return value is None or isinstance(value, str)


def _partition(names: list[str | None], *blocks: Any) -> Partition:
    return Partition(*(name or block for name, block in zip(names, blocks, strict=True)))


def _usable(part: Partition, settings: TableSettings) -> tuple[list[Array], Array, Array]:
    """The targets, the rows that count, and which rows have a target."""
    columns, has_target = target_columns(part.y, len(part.X), settings.classifies)
    weights = 1 if part.weights is None else checks.row_weights(part.weights, len(part.X), True)
    return columns, np.flatnonzero(has_target & (weights > 0)), has_target


def _counts(part: Partition, settings: TableSettings) -> tuple[int, int]:
    if not len(part.X):
        return 0, 0
    _, kept, has_target = _usable(part, settings)
    return len(kept), int(np.count_nonzero(~has_target))


def _sample(part: Partition, most: int, settings: TableSettings) -> Partition | None:
    """With a row of every class."""
    if not len(part.X):
        return None
    columns, kept, _ = _usable(part, settings)
    chosen = [np.random.default_rng(0).permutation(len(kept))[:most]]
    chosen += [np.unique(column[kept], return_index=True)[1] for column in columns if settings.classifies]
    return part.take(kept[np.unique(np.concatenate(chosen))]) if len(kept) else None


def _sampled_rows(settings: TableSettings, samples: tuple[Partition | None, ...]) -> Labelled:
    whole = Partition(*map(_concatenated, zip(*filter(None, samples), strict=True)))
    return whole.labelled(table_from_frame(whole.X), settings, is_part=False)


def _concatenated(parts: tuple[Any, ...]) -> Any:
    if _is_shared(parts[0]):
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    import pandas

    return pandas.concat(parts)


def _prepare_whole(settings: TableSettings, *samples: Partition | None) -> Prepared:
    return prepare_in_memory(_sampled_rows(settings, samples), settings)


def _row_encoding(settings: TableSettings, *samples: Partition | None) -> RowEncoding:
    return RowEncoding(_sampled_rows(settings, samples), settings)


def _encode(part: Partition, encoding: RowEncoding, settings: TableSettings, seed: int) -> TrainingRows | None:
    if not _counts(part, settings)[0]:
        return None
    description = encoding.description
    needed = [*description.encoder.used, *(each for each in part if isinstance(each, str))]
    rows = part.labelled(table_from_frame_like(part.X, description.schema, needed), settings, is_part=True)
    if settings.classifies:
        return encoding.encode(rows, list(map(class_indices, description.classes, rows.y)), seed)
    return encoding.encode(rows, [np.column_stack(rows.y)], seed)


def _prepare_encoded(encoding: RowEncoding, settings: TableSettings, *parts: TrainingRows | None) -> Prepared:
    return prepared(encoding.description, joined(*filter(None, parts)), settings)
