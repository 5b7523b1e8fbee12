"""Rows that are too many for memory, read a piece at a time.

A disk is quick only for neighbouring rows, and a sorted file must still be well mixed. So an epoch shuffles short
runs of rows, and then the rows within each block of thousands of runs. The page cache holds a block while it is used.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, pins
from fastmlp.engines.contract import Examples
from fastmlp.network import Network
from fastmlp.network.examples import CheckedExamples
from fastmlp.network.sequences import padded_labels
from fastmlp.training.batches import Piece, spaced_rows
from fastmlp.training.config import RunConfig

STREAMED_FROM = 2**28  # bytes
BLOCK_BYTES = 2**26
PIECE_BYTES = 2**24
RUNS_IN_A_BLOCK = 4096
ORDER_BYTES = 32  # for each row, while its place is worked out


class Stream:
    """Batches of rows that are read a piece at a time.

    Parameters
    ----------
    read : gives the `Examples` with these numbers.
    rows : how many there are.
    stored_bytes : of a row on disk.
    input_bytes : of a row that has been read.
    batch_size : the run's. A piece holds whole batches.
    seed : of the order. With None, the rows are used as they are stored.

    Examples
    --------
    >>> net = Network([1, 1])
    >>> stream = Stream(lambda rows: net.examples(rows, 2 * rows), 10**7, 8, 8, batch_size=128, seed=0)
    >>> stream.pieces
    24
    """

    def __init__(
        self,
        read: Callable[[Array], Examples],
        rows: int,
        stored_bytes: int,
        input_bytes: int,
        batch_size: int,
        seed: int | None,
    ) -> None:
        self.read = read
        self.rows = rows
        self.seed = seed
        self.piece_steps = max(1, PIECE_BYTES // (input_bytes + ORDER_BYTES) // batch_size)
        self.piece_rows = self.piece_steps * batch_size
        self.pieces = -(-rows // self.piece_rows)
        self.epoch_steps = -(-rows // batch_size)
        self.blocks = min(self.pieces, -(-rows * (stored_bytes + ORDER_BYTES) // BLOCK_BYTES))
        self.run_rows = max(1, rows // (self.blocks * RUNS_IN_A_BLOCK))
        self._block: tuple[tuple[int, int], Array] | None = None
        self._latest: tuple[tuple[int, int], CheckedExamples] | None = None

    def piece(self, net: Network, config: RunConfig, epoch: int, number: int, epochs: int) -> Piece:
        if self._latest is None or self._latest[0] != (epoch, number):
            self._latest = (epoch, number), CheckedExamples(self._fetch(epoch, number))
        examples = self._latest[1].checked_for(net.architecture, net.dtype)
        low = (epoch + self._share(number)) / config.epochs
        high = (epoch + self._share(number + 1)) / config.epochs
        return Piece(examples, np.arange(len(examples.Y)), (low, high), first=0, passes=1)

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        if self._latest is None:
            return otherwise
        return net.explain_not_finite(self._latest[1].checked_for(net.architecture, net.dtype).X, otherwise)

    def sample(self, rows: int) -> Examples:
        return spaced_rows(self._latest[1].given if self._latest else self.read(self.order(0, 0)), rows)

    def order(self, epoch: int, piece: int) -> Array:
        """The numbers of a piece's rows."""
        block = piece * self.blocks // self.pieces
        first = -(-self.pieces * block // self.blocks)
        after = -(-self.pieces * (block + 1) // self.blocks)
        if self._block is None or self._block[0] != (epoch, block):
            places = np.arange(first * self.piece_rows, min(after * self.piece_rows, self.rows))
            self._block = (epoch, block), places if self.seed is None else self._mixed(places, self.seed, epoch, block)
        return self._block[1][(piece - first) * self.piece_rows :][: self.piece_rows]

    def _fetch(self, epoch: int, piece: int) -> Examples:
        return self.read(self.order(epoch, piece))

    def _share(self, pieces: int) -> float:
        """Of an epoch's steps, in its first pieces."""
        return min(1, pieces * self.piece_steps / self.epoch_steps)

    def _mixed(self, places: Array, seed: int, epoch: int, block: int) -> Array:
        whole_runs = self.rows // self.run_rows
        runs = np.append(np.random.default_rng([seed, epoch]).permutation(whole_runs), whole_runs)  # the short one last
        run, within = np.divmod(places, self.run_rows)
        rows = runs[run] * self.run_rows + within
        np.random.default_rng([seed, epoch, block + 1]).shuffle(rows)
        return np.asarray(rows)


class MappedStream(Stream):
    """A user's memory-mapped array. Its rows are checked as they are read, one piece ahead of the steps."""

    def __init__(self, net: Network, X: Any, Y: Any, sample_weight: Any, batch_size: int, seed: int | None) -> None:
        self.net = net
        self.X = checks.numbers("X", X)  # still in its own shape: to flatten an array of another order would copy it
        self.Y = padded_labels(Y) if net.architecture.loss.name == "ctc" else checks.numbers("Y", Y)
        if self.Y.shape[:1] != self.X.shape[:1]:
            net.examples(self.X, self.Y)  # which says so
        self.weights = None if sample_weight is None else checks.row_weights(sample_weight, len(self.Y))
        row_bytes = self.X[:1].nbytes + self.Y[:1].nbytes
        super().__init__(self._gather, len(self.Y), row_bytes, row_bytes, batch_size, seed)
        self._pins = pins(self.X, self.Y, self.weights)
        self.reader = ThreadPoolExecutor(1)
        self._ahead: dict[tuple[int, int], Future[Examples]] = {}

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        """A bad row is named by its place in the whole."""
        if super().explain_not_finite(net, otherwise) is otherwise:
            return otherwise
        return net.explain_not_finite(self.X, otherwise)

    def close(self) -> None:
        self.reader.shutdown(cancel_futures=True)

    def _fetch(self, epoch: int, piece: int) -> Examples:
        due = self._ahead.pop((epoch, piece), None) or self.reader.submit(super()._fetch, epoch, piece)
        following = divmod(epoch * self.pieces + piece + 1, self.pieces)
        try:
            examples = due.result()
        except ValueError:
            self.net.examples(self.X, self.Y)  # names the row by its place in the whole
            raise
        self._ahead = {following: self.reader.submit(super()._fetch, *following)}
        return examples

    def _gather(self, rows: Array) -> Examples:
        examples = self.net.examples(_take(self.X, rows), _take(self.Y, rows))
        return examples._replace(weights=None if self.weights is None else self.weights[rows])


def _take(values: Array, rows: Array) -> Array:
    """`take` is the quicker, but would first copy all of an array that is not in row order."""
    return np.asarray(values.take(rows, axis=0) if values.flags.c_contiguous else values[rows])


def should_stream(X: Any) -> bool:
    return isinstance(X, np.memmap) and X.nbytes >= STREAMED_FROM
