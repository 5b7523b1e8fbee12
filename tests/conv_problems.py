"""Seeded random convolutional networks, with rows and targets that suit them."""

import numpy as np
from helpers import HIDDEN_ACTIVATIONS, log_uniform, pick

import fastmlp
from fastmlp import Conv


def random_conv(rng, signal, widest):
    def sides(options):
        return pick(rng, options) if signal or rng.random() < 0.6 else (pick(rng, options), pick(rng, options))

    size, padding = sides([1, 2, 3, 3, 3, 4, 5]), sides(["same", "valid"])
    channels, normalize = log_uniform(rng, 1, widest), bool(rng.random() < 0.5)
    return Conv(channels, size, padding, sides([1, 1, 2, 2, 3]), normalize, sides([1, 1, 1, 2, 3]))


def random_conv_problem(seed, dtype=np.float64, widest=20, most_rows=24, longest=18):
    """Every fifth network is for signals. No scale, mean or variance has its starting value."""
    rng, signal, net = np.random.default_rng(seed), seed % 5 == 4, None
    while net is None:
        shape = (*rng.integers(3, longest, 1 if signal else 2).tolist(), pick(rng, [1, 1, 3, log_uniform(rng, 1, 9)]))
        convs = [random_conv(rng, signal, widest) for _ in range(rng.integers(1, 4))]
        dense = [log_uniform(rng, 2, 30) for _ in range(rng.integers(1, 3))]
        hidden = [pick(rng, ["relu", "relu", *HIDDEN_ACTIVATIONS]) for _ in [*convs, *dense[1:]]]
        loss, output = pick(rng, [("cross_entropy", "softmax"), ("quadratic", "identity")])
        try:
            sizes = [shape, *convs, *dense]
            net = fastmlp.Network(sizes, [*hidden, output], loss=loss, seed=seed, dtype=dtype, input_scale=0.5)
        except ValueError as error:
            assert "is impossible" in str(error)
    for name, middle in (("biases", 0), ("means", 0), ("scales", 1), ("variances", 1)):
        setattr(net, name, [middle + rng.uniform(-0.3, 0.3, each.shape) for each in getattr(net, name)])
    rows = 2 + log_uniform(rng, 1, most_rows)
    Y = rng.integers(dense[-1], size=rows) if output == "softmax" else rng.random((rows, dense[-1]))
    return net, rng.standard_normal((rows, *shape)), Y
