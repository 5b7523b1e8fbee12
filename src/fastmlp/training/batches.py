"""What supplies a run with rows. An epoch comes in pieces that fit in memory, and rows in memory are one piece."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.network import Network
from fastmlp.network.examples import CheckedExamples
from fastmlp.training.config import RunConfig

ORDERED_AT_ONCE = 2**20  # rows

# (rows, first epoch, epochs) -> the row order of those epochs, end to end
Shuffler: TypeAlias = Callable[[int, int, int], Array]
Span: TypeAlias = tuple[float, float]  # a part of a run, in progress from 0 to 1
WHOLE_RUN = (0.0, 1.0)


class Piece(NamedTuple):
    """Rows in memory, and the order of one or more passes over them.

    The schedules' `span` is spread over `passes`, and the order starts with the pass numbered `first`.
    """

    examples: Examples
    order: Array
    span: Span
    first: int
    passes: int


class Batches(Protocol):
    pieces: int  # in an epoch

    @property
    def rows(self) -> int: ...

    def piece(self, net: Network, config: RunConfig, epoch: int, number: int, epochs: int) -> Piece:
        """Checked for this network. If an epoch is one piece, the answer may run on through as many as `epochs`."""

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        """The error that names a number in the rows or the weights that is not finite."""

    def sample(self, rows: int) -> Examples:
        """At most this many rows, once the run has begun."""


def rows_of(examples: Examples, rows: Array | slice) -> Examples:
    return Examples._make(None if each is None else each[rows] for each in examples)


def spaced_rows(examples: Examples, rows: int) -> Examples:
    return rows_of(examples, slice(None, None, -(-len(examples.Y) // rows)))


def in_order(rows: int, first: int, epochs: int) -> Array:
    return np.tile(np.arange(rows), epochs)


class TrustedShuffler:
    """One of ours, whose order needs no check."""


class RandomOrder(TrustedShuffler):
    """A fresh permutation for each epoch, which depends only on the seed and the epoch's number.

    Parameters
    ----------
    seed : for NumPy's generator.

    Examples
    --------
    >>> both = RandomOrder(0)(rows=4, first=0, epochs=2)
    >>> both[4:].tolist() == RandomOrder(0)(rows=4, first=1, epochs=1).tolist()
    True
    """

    def __init__(self, seed: int | Sequence[int]) -> None:
        self.seed = seed
        self._rewind()

    def __call__(self, rows: int, first: int, epochs: int) -> Array:
        if first < self.drawn:
            self._rewind()
        while self.drawn < first:
            self._draw(rows, min(first - self.drawn, ORDERED_AT_ONCE // rows + 1))
        return self._draw(rows, epochs)

    def _rewind(self) -> None:
        self.rng = np.random.default_rng(self.seed)
        self.drawn = 0

    def _draw(self, rows: int, epochs: int) -> Array:
        self.drawn += epochs
        order = in_order(rows, 0, epochs).reshape(epochs, rows)
        return self.rng.permuted(order, axis=1, out=order).ravel()


class InMemory:
    """Batches of rows that are all in memory.

    Parameters
    ----------
    examples : as from `Network.examples`. They are checked for each network that they are used with.
    shuffler : such as a `RandomOrder`. By default the rows are used in order.
    span : the part of the schedules that the run covers, if it is a part of a longer one.

    Examples
    --------
    >>> from fastmlp import Network
    >>> InMemory(Network([1, 1]).examples([1, 2, 3], [2, 4, 6]), RandomOrder(0)).rows
    3
    """

    pieces = 1

    def __init__(
        self, examples: Examples | CheckedExamples, shuffler: Shuffler = in_order, span: Span = WHOLE_RUN
    ) -> None:
        self.shuffler = shuffler
        self.span = span
        self._examples = examples if isinstance(examples, CheckedExamples) else CheckedExamples(examples)
        self._rows = len(self.examples.Y)
        self._drawn: tuple[int, int, Array] | None = None

    @property
    def examples(self) -> Examples:
        return self._examples.given

    @property
    def rows(self) -> int:
        return self._rows

    def order(self, first: int, epochs: int = 1) -> Array:
        """The numbers of the rows in these epochs, end to end."""
        drawn = self._drawn
        if drawn is None or drawn[:2] != (first, epochs):
            drawn = (first, epochs, _checked_order(self.shuffler, self.rows, first, epochs))
            self._drawn = drawn
        return drawn[2].view()

    def piece(self, net: Network, config: RunConfig, epoch: int, number: int, epochs: int) -> Piece:
        order = self.order(epoch, epochs)
        examples = self._examples.checked_for(net.architecture, net.dtype)
        if len(examples.Y) != self.rows:
            raise ValueError(f"the examples had {self.rows} rows, and now have {len(examples.Y)}")
        return Piece(examples, order, self.span, epoch, config.epochs)

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        return net.explain_not_finite(self._examples.checked_for(net.architecture, net.dtype).X, otherwise)

    def sample(self, rows: int) -> Examples:
        return spaced_rows(self.examples, rows)


def _checked_order(shuffler: Shuffler, rows: int, first: int, epochs: int) -> Array:
    """The kernels trust it, so nobody may change it afterwards."""
    order = shuffler(rows, first, epochs)
    if shuffler is not in_order and not isinstance(shuffler, TrustedShuffler):
        order = np.array(order)
        is_whole = order.dtype.kind in "iu" and order.shape == (rows * epochs,)
        if not is_whole or order.astype(np.uint64).max() >= rows:  # where a negative number is huge
            raise ValueError(f"the shuffler must give {rows * epochs} whole numbers from 0 to {rows - 1}")
    order = order.astype(np.int64, copy=False).view()
    order.flags.writeable = False
    return order
