"""A table's rows, encoded for training."""

from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.features.encoder import Encoded


class TrainingRows(NamedTuple):
    """`targets` holds, for each ensemble, class indices or one row of numbers for each row."""

    encoded: Encoded
    targets: list[Array]
    weights: Array | None
    ranks: Array | None = None  # where the folds are settled: see `ranks.py`
    learned: Array | None = None  # (rows, folds, quantities): the rest of z, as each fold's networks read it

    @property
    def size(self) -> int:
        return len(self.encoded.z)

    @property
    def arrays(self) -> list[Array]:
        extras = [each for each in (self.weights, self.ranks, self.learned) if each is not None]
        return [self.encoded.z, self.encoded.flags, self.encoded.places, *self.targets, *extras]

    def with_arrays(self, arrays: list[Array]) -> "TrainingRows":
        """Other rows of the same table, given as `arrays` lists them."""
        z, flags, places, *rest = arrays
        encoded = self.encoded._replace(z=z, flags=flags, places=places, beyond=z[:, :0])
        targets = [rest.pop(0) for _ in self.targets]
        extras = [None if each is None else rest.pop(0) for each in (self.weights, self.ranks, self.learned)]
        return TrainingRows(encoded, targets, *extras)

    def take(self, chosen: Any) -> "TrainingRows":
        return self.with_arrays([each[chosen] for each in self.arrays])

    def only_fold(self, fold: int) -> "TrainingRows":
        """Without the other folds' learned quantities. Nothing is copied."""
        return self if self.learned is None else self._replace(learned=self.learned[:, fold : fold + 1])

    def for_fold(self, fold: int) -> "TrainingRows":
        """With learned quantities that owe nothing to this fold's targets. The last stand for no fold."""
        if self.learned is None:
            return self
        z = np.hstack([self.encoded.z, self.learned[:, fold]])
        return self._replace(encoded=self.encoded._replace(z=z), learned=None)


def joined(*parts: TrainingRows) -> TrainingRows:
    return parts[0].with_arrays([np.concatenate(same) for same in zip(*(part.arrays for part in parts), strict=True)])
