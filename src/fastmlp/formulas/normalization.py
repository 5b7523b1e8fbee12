"""Batch normalisation (Ioffe and Szegedy, 2015): y = scale · (x − mean) / √(variance + ε), for each channel."""

from fastmlp.formulas.namespace import Namespace, Numbers

EPSILON = 1e-5
MOMENTUM = 0.1  # the share of each batch in the averaged statistics


def inverse_deviation(xp: Namespace, variance: Numbers) -> Numbers:
    return 1 / xp.sqrt(variance + EPSILON)


def averaged(average: Numbers, of_batch: Numbers) -> Numbers:
    return average + MOMENTUM * (of_batch - average)


def unbiased(xp: Namespace, variance: Numbers, count: Numbers) -> Numbers:
    """The variance of `count` values, as an estimate of that of all values."""
    return variance * (count / xp.maximum(count - 1, 1))


def through_statistics(delta: Numbers, standardised: Numbers, mean_delta: Numbers, mean_product: Numbers) -> Numbers:
    """δ, less what reaches x through the batch's own mean and variance. The means are of δ and of δ · standardised."""
    return delta - mean_delta - standardised * mean_product
