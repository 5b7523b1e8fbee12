"""Deal rows to the workers like cards. Partitions that each held one class would pull the network apart."""

from typing import Any

import numpy as np

from fastmlp.cluster import Cluster, result, row_blocks
from fastmlp.engines.contract import Examples
from fastmlp.layers import Architecture
from fastmlp.network import Network
from fastmlp.network.examples import checked_examples
from fastmlp.training.batches import rows_of
from fastmlp.training.divergence import require_finite_inputs


class LocalRows:
    """Checked examples in this machine's memory. Dealt here, they need not pass from one worker to another."""

    def __init__(self, cluster: Cluster, net: Network, X: Any, Y: Any, weights: Any) -> None:
        self.cluster = cluster
        self.examples = net.examples(X, Y, weights)
        require_finite_inputs(net.architecture, net.dtype, self.examples)
        self.rows = len(self.examples.Y)

    def deal(self, hands: int, seed: int) -> list[Any]:
        """A future of shuffled examples for each worker."""
        order = np.random.default_rng(seed).permutation(self.rows)
        shares = (rows_of(self.examples, order[hand::hands]) for hand in range(hands))
        return [self.cluster.submit(Examples, *share, worker=hand) for hand, share in enumerate(shares)]


class Blocks:
    """Checked examples on the cluster, in the blocks in which they came."""

    def __init__(self, cluster: Cluster, net: Network, X: Any, Y: Any, weights: Any = None) -> None:
        self.cluster = cluster
        blocks = enumerate(row_blocks(X, Y, weights))
        self.futures = [cluster.submit(_checked, net.architecture, net.dtype, *block, n) for n, block in blocks]
        sizes = [cluster.submit(_size, block) for block in self.futures]
        self.rows, weight = np.sum([result(size) for size in sizes], axis=0).tolist()
        if not weight:
            raise ValueError("sample_weight must not be all zero" if self.rows else "X has no rows")

    def deal(self, hands: int, seed: int) -> list[Any]:
        """A future of shuffled examples for each worker."""
        submit = self.cluster.submit
        blocks = list(enumerate(self.futures))
        shares = [[submit(_share, block, seed, n, hand, hands) for n, block in blocks] for hand in range(hands)]
        return [submit(_joined, seed, *own, worker=hand) for hand, own in enumerate(shares)]

    def mean_loss(self, net: Network) -> float:
        sums = [self.cluster.submit(_loss_sum, net, block) for block in self.futures]
        loss, weight = np.sum([result(each) for each in sums], axis=0)
        return float(loss / weight)


def _checked(architecture: Architecture, dtype: Any, X: Any, Y: Any, weights: Any, number: int) -> Examples | None:
    if not X.shape[0]:
        return None
    try:
        examples = checked_examples(architecture, dtype, X, Y, weights, is_part=True)
        require_finite_inputs(architecture, dtype, examples)
        return examples
    except ValueError as error:
        raise ValueError(f"in block {number} of the rows, {error}") from None


def _size(block: Examples | None) -> tuple[int, int]:
    """How many rows there are, and how many of them count."""
    rows = 0 if block is None else len(block.Y)
    return rows, rows if block is None or block.weights is None else int(np.count_nonzero(block.weights))


def _loss_sum(net: Network, block: Examples | None) -> tuple[float, float]:
    if block is None:
        return 0, 0
    weights = np.ones(len(block.Y)) if block.weights is None else block.weights
    return float(net.row_losses(block) @ weights), float(weights.sum())


def _share(block: Examples | None, seed: int, number: int, hand: int, hands: int) -> Examples | None:
    if block is None:
        return None
    order = np.random.default_rng([seed, number]).permutation(len(block.Y))
    return rows_of(block, np.sort(order[(hand + number) % hands :: hands]))


def _joined(seed: int, *shares: Examples | None) -> Examples:
    import scipy.sparse

    Xs, Ys, weights = zip(*(share for share in shares if share is not None), strict=True)
    X = np.concatenate(Xs) if isinstance(Xs[0], np.ndarray) else scipy.sparse.vstack(Xs, format="csr")
    whole = Examples(X, np.concatenate(Ys), None if weights[0] is None else np.concatenate(weights))
    return rows_of(whole, np.random.default_rng(seed).permutation(len(whole.Y)))
