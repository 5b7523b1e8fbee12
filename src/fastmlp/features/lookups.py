"""Numbers that training learned for each level of a category, or for each pair of levels of two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.features.categories import Categories


def pair_keys(first: Array, second: Array, second_codes: int) -> Array:
    return np.asarray(first.astype(np.int64) * second_codes + second)


@dataclass(eq=False)
class Lookup:
    """Adds a row of `table` to the learned `outputs`. `categories` holds one or two places among the encoder's.

    One category has a row for each code. Two have a row for each of the sorted `keys`, and one for all other pairs.
    """

    categories: tuple[int, ...]
    keys: Array
    table: Array
    outputs: Array

    def rows(self, codes: Sequence[Array], categories: Sequence[Categories]) -> Array:
        """The row of `table` for each row of data, given the codes of all the encoder's categories."""
        if len(self.categories) == 1:
            return codes[self.categories[0]]
        first, second = self.categories
        keys = pair_keys(codes[first], codes[second], categories[second].n_codes)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, len(self.keys))
