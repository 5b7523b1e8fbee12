"""Normalisation of a layer's maps, and its derivatives."""

from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.dense import Matrices
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.normalization import averaged, inverse_deviation, through_statistics, unbiased


class Normalization:
    """Of `x`, which is (rows, positions, channels).

    `counted` is 1 for each row of the batch, and 0 for one that only fills it up. The batch's own statistics are then
    used, and join the averages. Without it the averages are used, as constants.
    """

    def __init__(self, xp: Backend, own: Matrices, x: Numbers, counted: Numbers | None) -> None:
        self.scales = own["scales"]
        self.shares: Numbers | None = None
        mean, variance = own["means"], own["variances"]
        if counted is not None:
            count = counted.sum() * x.shape[1]
            self.counted = counted[:, None, None]
            self.shares = self.counted / count
            mean = self._mean(x)
            variance = self._mean((x - mean) ** 2)
            own["means"][:] = averaged(own["means"], mean)
            own["variances"][:] = averaged(own["variances"], unbiased(xp, variance, count))
        self.factor = inverse_deviation(xp, variance)
        self.standardised = (x - mean) * self.factor
        self.outputs = self.standardised * self.scales

    def scale_gradient(self, delta: Numbers) -> Numbers:
        return (delta * self.standardised).sum((0, 1))

    def pull_back(self, delta: Numbers) -> Numbers:
        """∂C/∂x, given ∂C/∂outputs."""
        if self.shares is not None:
            means = self._mean(delta), self._mean(delta * self.standardised)
            delta = through_statistics(delta, self.standardised, *means) * self.counted
        return delta * (self.scales * self.factor)

    def _mean(self, values: Numbers) -> Numbers:
        return (values * self.shares).sum(1).sum(0)  # in two stages, as one long sum would lose digits
