"""Say so when a run has learned nothing from inputs that are far from unit size."""

import warnings

import numpy as np

from fastmlp.engines.contract import Examples
from fastmlp.network import Network

SAMPLED_ROWS = 256
MIN_STEPS = 10  # fewer are not expected to learn
MAX_SIZE = 30  # root mean square of a column
MIN_SIZE = 0.01  # of the largest column
LEARNED = 0.95  # of a constant answer's cost


def warn_if_nothing_was_learned(net: Network, sample: Examples) -> None:
    """The cost may well have fallen from a wild start. What counts is whether it beats an answer that ignores X."""
    X = sample.X
    if not isinstance(X, np.ndarray) or (sample.weights is not None and not sample.weights.any()):
        return
    sizes = np.sqrt(np.einsum("ij,ij->j", X, X, dtype=np.float64) / len(X)) * abs(net.architecture.input_scale)
    column = sizes.argmax()
    if MIN_SIZE <= sizes[column] <= MAX_SIZE or not sizes[column]:
        return
    mean_row = sample._replace(X=np.tile(X.mean(axis=0, dtype=np.float64), (len(X), 1)))
    if net.mean_loss(sample) > LEARNED * net.mean_loss(mean_row):
        warnings.warn(
            "the cost never fell below that of a constant answer, so the network has learned nothing. The inputs need "
            f"scaling: column {column} is about {sizes[column]:.3g} in size. Subtract each column's mean and divide by "
            "its standard deviation, or use TabularRegressor or TabularClassifier, which do.",
            stacklevel=3,
        )
