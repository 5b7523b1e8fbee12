"""Steer the compiled engine through every way of taking a convolution's products, whatever they cost."""

from collections import Counter

import numpy as np
from conv_problems import random_conv_problem
from helpers import log_uniform, pick

import fastmlp
from fastmlp import Conv

FILTER_WAYS = {"plain", "skipping", "abreast", "winograd 0", "winograd 1", "winograd 2"}
GRADIENT_WAYS = {"gradient", "gradient skipping", "gradient skipping by filter"}


def way_of(candidate):
    product = candidate.product
    marks = {
        "gradient": product.sums_pictures,
        "skipping": product.skipping,
        "by filter": candidate.by_filter,
        f"winograd {product.winograd.form}": product.winograd.places,
        "abreast": product.abreast.halvings,
        "paired": product.paired,
    }
    return " ".join(name for name, present in marks.items() if present) or "plain"


class RareWays:
    """Stands in for the choice of the cheapest candidate, and prefers the ways that it has seldom taken."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.taken = Counter()

    def __call__(self, candidates):
        chosen = min(candidates, key=lambda each: self.taken[way_of(each)] + 3 * self.rng.random())
        self.taken[way_of(chosen)] += 1
        return chosen


def varied_problem(seed, dtype, most_rows=24):
    """Every third has the square filters at stride 1 that some ways need, and which random layers seldom have."""
    widest = 70 if seed % 4 == 0 else 20
    if seed % 3:
        return random_conv_problem(seed, dtype, widest, most_rows)
    rng = np.random.default_rng(seed)
    picture = (*rng.integers(13, 30, 2).tolist(), log_uniform(rng, 1, 20))
    options = ([3, 5], ["same", "valid"], [1, 1, 2], [False, True])
    convs = [Conv(log_uniform(rng, 1, widest), *(pick(rng, each) for each in options)) for _ in range(2)]
    try:
        net = fastmlp.Network([picture, *convs, 2], pick(rng, ["relu", "silu"]), seed=seed, dtype=dtype)
    except ValueError:  # the picture has shrunk to nothing
        return varied_problem(seed + 3, dtype, most_rows)
    # Otherwise masks would leave some z at exactly zero, where rounding decides the slope of a ReLU.
    net.biases = [rng.uniform(-0.3, 0.3, each.shape) for each in net.biases]
    rows = 2 + log_uniform(rng, 1, most_rows // 2)
    return net, rng.standard_normal((rows, *picture)), rng.random((rows, 2))
