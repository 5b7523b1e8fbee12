"""Whether further inputs help a network, found by training a small one with them and without.

An additive model cannot tell: where columns act together, each value of one seems to have an effect of its own.
"""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.features.bins import Binning, fit_bins
from fastmlp.features.encoder import Encoded
from fastmlp.features.signals import lead, level_guesses
from fastmlp.network import Network
from fastmlp.training import named_optimizer
from fastmlp.training.train import train

MAX_ROWS = 30_000
HIDDEN = (32, 64)
BINNING = Binning("ramps", 48, 2, 0.7)
MAX_BINS = 300
BATCH = 128
STEPS = 1000
MIN_EPOCHS = 6
VALIDATION_ROWS = 1000
MAX_FOLDS = 2
MIN_GAIN = 0.02  # of the squared error
MIN_LEAD = 3.0  # standard errors


def levels_help(z: Array, others: Array, known: list[Array], doubted: list[Array], Y: Array, folds: Array) -> bool:
    """Whether the means of the `doubted` levels add to the quantities `z`, `others` inputs and the `known` means."""
    no_levels = np.empty((len(z), 0), np.int64)
    plain = Encoded(z, others, no_levels, z[:, :0], 0).inputs(fit_bins(z, [BINNING], MAX_BINS))
    without = []
    with_them = []
    for fold in np.unique(folds)[: MAX_FOLDS if len(Y) < 5 * VALIDATION_ROWS else 1]:
        is_held = folds == fold
        means = [level_guesses(levels, Y, folds, is_held) for levels in [*known, *doubted]]
        without.append(_errors(np.hstack([plain, *means[: len(known)]]), Y, is_held))
        with_them.append(_errors(np.hstack([plain, *means]), Y, is_held))
    errors = np.concatenate(with_them)
    rival = np.concatenate(without)
    return bool(errors @ errors < (1 - MIN_GAIN) * (rival @ rival) and lead(errors, rival) > MIN_LEAD)


def _errors(X: Array, Y: Array, is_held: Array) -> Array:
    """The length of each held row's error."""
    net = Network([X.shape[1], *HIDDEN, Y.shape[1]], seed=0)
    rows = int(np.count_nonzero(~is_held))
    batch = min(BATCH, rows // 16 + 1)
    train(
        net,
        X[~is_held],
        Y[~is_held],
        optimizer=named_optimizer("adamw", 0.01, 0.2),
        batch_size=batch,
        epochs=max(MIN_EPOCHS, STEPS * batch // rows),
        schedule="one_cycle",
        threads=1,
        progress=False,
    )
    return np.asarray(np.linalg.norm(net(X[is_held], threads=1) - Y[is_held], axis=1))
