"""A convolutional layer's sums, and their derivatives. Each position's patch is a row for a dense product."""

from collections.abc import Iterator
from itertools import product

from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.dense import Matrices
from fastmlp.engines.arrays.normalization import Normalization
from fastmlp.formulas.namespace import Numbers
from fastmlp.layers import ConvLayer


class ConvPass:
    """One batch's way through a convolutional layer, and back. `counted` is as in `Normalization`."""

    def __init__(self, xp: Backend, layer: ConvLayer, own: Matrices, a: Numbers, counted: Numbers | None) -> None:
        self.xp = xp
        self.layer = layer
        self.own = own
        self.rows = len(a)
        self.patches = self._patches(a)
        sums = xp.times(self.patches, own["weights"])
        pooled = self._pool(sums.reshape(self.rows, layer.height.used, layer.width.used, layer.channels))
        maps = self._by_position(pooled)
        self.normalization = Normalization(xp, own, maps, counted) if layer.spec.normalize else None
        if self.normalization:
            maps = self.normalization.outputs
        self.z = (maps + own["biases"]).reshape(self.rows, -1)
        self._spread: Numbers | None = None

    def write_gradient(self, delta: Numbers, gradient: Matrices) -> None:
        """Given δ = ∂C/∂z."""
        self.xp.times_into(gradient["weights"], self.patches.T, self._delta_of_sums(delta))
        gradient["biases"][:] = self._by_position(delta).sum((0, 1))
        if self.normalization:
            gradient["scales"][:] = self.normalization.scale_gradient(self._by_position(delta))

    def pull_back(self, delta: Numbers) -> Numbers:
        """∂C/∂a of the layer's input."""
        layer = self.layer
        of_patches = self.xp.times(self._delta_of_sums(delta), self.own["weights"].T)
        of_patches = of_patches.reshape(self.rows, layer.height.used, layer.width.used, -1, layer.input_channels)
        padded, inside = self._padded_zeros()
        for tap, window in enumerate(self._windows(padded)):
            window += of_patches[:, :, :, tap]
        return inside.reshape(self.rows, -1)

    def _by_position(self, values: Numbers) -> Numbers:
        return values.reshape(self.rows, -1, self.layer.channels)

    def _padded_zeros(self) -> tuple[Numbers, Numbers]:
        """Pictures with their border, and the view of what lies inside it."""
        height, width = self.layer.height, self.layer.width
        sides = [axis.before + axis.length + axis.after for axis in (height, width)]
        padded = self.xp.zeros((self.rows, *sides, self.layer.input_channels))
        inside = padded[:, height.before : height.before + height.length, width.before : width.before + width.length]
        return padded, inside

    def _windows(self, padded: Numbers) -> Iterator[Numbers]:
        """For each place in the filter, the values that it meets at all of the filter's positions."""
        height, width = self.layer.height, self.layer.width
        for y, x in product(range(height.size), range(width.size)):
            yield padded[:, y :: height.stride, x :: width.stride][:, : height.used, : width.used]

    def _patches(self, a: Numbers) -> Numbers:
        padded, inside = self._padded_zeros()
        inside[...] = a.reshape(inside.shape)
        patches = self.xp.concatenate(list(self._windows(padded)), axis=-1)
        return patches.reshape(-1, patches.shape[-1])

    def _candidates(self, sums: Numbers) -> list[Numbers]:
        """For each place in a pool, its value in all of the pools."""
        down, across = self.layer.height.pool, self.layer.width.pool
        return [sums[:, y::down, x::across] for y, x in product(range(down), range(across))]

    def _pool(self, sums: Numbers) -> Numbers:
        """Of equal values, the first wins."""
        best, *others = self._candidates(sums)
        self.winners = self.xp.zeros(best.shape)
        for place, candidate in enumerate(others, 1):
            self.winners = self.xp.where(candidate > best, place, self.winners)
            best = self.xp.maximum(best, candidate)
        return best

    def _delta_of_sums(self, delta: Numbers) -> Numbers:
        """∂C/∂(W ∗ a), which is zero where a sum lost in its pool. Both backward products need it."""
        if self._spread is None:
            layer = self.layer
            delta = self._by_position(delta)
            if self.normalization:
                delta = self.normalization.pull_back(delta)
            spread = self.xp.zeros((self.rows, layer.height.used, layer.width.used, layer.channels))
            for place, candidate in enumerate(self._candidates(spread)):
                candidate[...] = self.xp.where(self.winners == place, delta.reshape(candidate.shape), 0.0)
            self._spread = spread.reshape(-1, layer.channels)
        return self._spread
