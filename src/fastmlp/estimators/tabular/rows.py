"""A table made ready for training."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables.table import Schema, Table
from fastmlp.features.encoder import Encoded, Encoder

MAX_CLASSES = 10_000


class Rows(NamedTuple):
    """`targets` holds, for each ensemble, class indices or one row of numbers for each row."""

    encoded: Encoded
    targets: list[Array]
    weights: Array | None

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.encoded.z)

    @property
    def arrays(self) -> list[Array]:
        return [*self.encoded[:3], *self.targets, *([] if self.weights is None else [self.weights])]

    def with_arrays(self, arrays: list[Array]) -> "Rows":
        """Other rows of the same table, given as `arrays` lists them."""
        z, flags, places, *rest = arrays
        weights = None if self.weights is None else rest.pop()
        return Rows(Encoded(z, flags, places, z[:, :0], self.encoded.levels), rest, weights)

    def take(self, chosen: Any) -> "Rows":
        return self.with_arrays([each[chosen] for each in self.arrays])


def joined(*parts: Rows) -> Rows:
    return parts[0].with_arrays([np.concatenate(same) for same in zip(*(part.arrays for part in parts), strict=True)])


class Reading(NamedTuple):
    """What has been learned of a table before any network is trained."""

    encoder: Encoder
    schema: Schema
    names: list[str]
    classes: list[Array]  # of each target; none for regression

    @classmethod
    def of(cls, table: Table, encoder: Encoder, classes: list[Array]) -> "Reading":
        return cls(encoder, table.schema, [column.name for column in table.columns], classes)


class Prepared(NamedTuple):
    reading: Reading
    rows: Any  # `Rows`, in memory or mapped from disk, or a future of them on a cluster
    size: int
    without_target: int
    digest: Callable[[], str]
