"""Networks of one recipe, while they are trained."""

from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.features.bins import Bins
from fastmlp.formulas.namespace import Numbers
from fastmlp.network import Network


class Group(NamedTuple):
    """Networks of one recipe. A target is output·scale + offset; for probabilities those are 1 and 0."""

    bins: Bins
    networks: list[Network]
    scale: Array
    offset: Array
    share: float = 1.0

    def answer(self, net: Network, X: Inputs, threads: int | None) -> Array:
        return np.asarray(self.in_target_units(net(X, threads=threads)))

    def in_target_units(self, outputs: Numbers) -> Numbers:
        return outputs * self.scale + self.offset
