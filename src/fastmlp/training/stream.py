"""Rows that are too many for memory, read a piece at a time.

A disk is quick only for neighbouring rows, and a sorted file must still be well mixed. So an epoch shuffles short
runs of rows, and then the rows within each block of thousands of runs. The page cache holds a block while it is used.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples
from fastmlp.network import Network
from fastmlp.training.piecewise import Stretch
from fastmlp.training.trainer import Trainer, in_order

STREAMED_FROM, BLOCK_BYTES, PIECE_BYTES = 2**28, 2**26, 2**24
RUNS_IN_A_BLOCK, ORDER_BYTES = 4096, 32  # the latter for each row, while its place is worked out


@dataclass
class Stream:
    """`read` gives the rows with these numbers. With no `seed` they are used in order."""

    read: Callable[[Array], Examples]
    rows: int
    stored_bytes: int  # of a row on disk
    input_bytes: int  # of a row that has been read
    batch_size: int
    seed: int | None
    reads_ahead: bool = False
    epochs_at_once: int = 1

    def __post_init__(self) -> None:
        self.piece_rows = max(1, PIECE_BYTES // (self.input_bytes + ORDER_BYTES) // self.batch_size) * self.batch_size
        self.pieces = -(-self.rows // self.piece_rows)
        self.blocks = min(self.pieces, -(-self.rows * (self.stored_bytes + ORDER_BYTES) // BLOCK_BYTES))
        self.run_rows = max(1, self.rows // (self.blocks * RUNS_IN_A_BLOCK))
        self.reader = ThreadPoolExecutor(1)
        self._ahead: dict[tuple[int, int], Future[Examples]] = {}
        self._block: tuple[Any, Array] = None, np.empty(0)

    def share(self, pieces: int) -> float:
        return min(1, pieces * self.piece_rows // self.batch_size / -(-self.rows // self.batch_size))

    def take(self, trainer: Trainer, stretch: Stretch) -> list[float]:
        examples = self._piece(stretch.epoch, stretch.piece)
        if examples.weights is not None and not examples.weights.any():
            return [0.0]
        trainer.shuffler = in_order
        (loss,) = trainer.run(examples, 1, stretch.schedule, span=stretch.span).loss
        return [loss * len(examples.Y) / self.rows]

    def close(self) -> None:
        self.reader.shutdown(cancel_futures=True)

    def _piece(self, epoch: int, piece: int) -> Examples:
        due = self._ahead.pop((epoch, piece), None)
        examples = due.result() if due else self.read(self.order(epoch, piece))
        if self.reads_ahead:
            following = divmod(epoch * self.pieces + piece + 1, self.pieces)
            self._ahead[following] = self.reader.submit(lambda: self.read(self.order(*following)))
        return examples

    def order(self, epoch: int, piece: int) -> Array:
        block = piece * self.blocks // self.pieces
        first, after = (-(-self.pieces * number // self.blocks) for number in (block, block + 1))
        if self._block[0] != (epoch, block):
            places = np.arange(first * self.piece_rows, min(after * self.piece_rows, self.rows))
            self._block = (epoch, block), places if self.seed is None else self._mixed(places, self.seed, epoch, block)
        return self._block[1][(piece - first) * self.piece_rows :][: self.piece_rows]

    def _mixed(self, places: Array, seed: int, epoch: int, block: int) -> Array:
        whole_runs = self.rows // self.run_rows
        runs = np.append(np.random.default_rng([seed, epoch]).permutation(whole_runs), whole_runs)  # the short one last
        run, within = np.divmod(places, self.run_rows)
        rows = runs[run] * self.run_rows + within
        np.random.default_rng([seed, epoch, block + 1]).shuffle(rows)
        return np.asarray(rows)


class MappedStream(Stream):
    """A user's memory-mapped array, whose rows are checked as they are read."""

    def __init__(self, net: Network, X: Any, Y: Any, sample_weight: Any, batch_size: int, seed: int | None) -> None:
        self.net, self.X, self.Y = net, checks.inputs(X, net.sizes[0]), checks.numbers("Y", Y)
        if self.Y.shape[:1] != self.X.shape[:1]:
            net.examples(self.X, self.Y)
        self.weights = None if sample_weight is None else checks.row_weights(sample_weight, len(self.Y))
        size = self.X[:1].nbytes + self.Y[:1].nbytes
        super().__init__(self._gather, len(self.Y), size, size, batch_size, seed, reads_ahead=True)

    def _gather(self, rows: Array) -> Examples:
        # `take` is the quicker, but would first copy all of an array that is not in row order.
        X, Y = (each.take(rows, axis=0) if each.flags.c_contiguous else each[rows] for each in (self.X, self.Y))
        return self.net.examples(X, Y)._replace(weights=None if self.weights is None else self.weights[rows])

    def take(self, trainer: Trainer, stretch: Stretch) -> list[float]:
        try:
            return super().take(trainer, stretch)
        except ValueError as error:
            if not isinstance(error, DivergenceError):  # then name the row by its place in the whole
                self.net.examples(self.X, self.Y)
                checks.require_finite("X", self.X, self.net.dtype, self.net.architecture.input_scale)
            raise


def should_stream(X: Any) -> bool:
    return isinstance(X, np.memmap) and X.nbytes >= STREAMED_FROM
