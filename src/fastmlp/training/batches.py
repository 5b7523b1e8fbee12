"""What supplies a run with rows. An epoch comes in pieces that fit in memory, and rows in memory are one piece."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from fastmlp.core.arrays import Array, pin
from fastmlp.engines.contract import Examples
from fastmlp.network import Network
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
    rows: int
    pieces: int  # in an epoch

    def piece(self, config: RunConfig, epoch: int, number: int, epochs: int) -> Piece:
        """If an epoch is one piece, the answer may run on through as many as `epochs`."""

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        """The error that names a number in the rows or the weights that is not finite."""

    def sample(self, rows: int) -> Examples:
        """At most this many rows, once the run has begun."""


def rows_of(examples: Examples, rows: Array | slice) -> Examples:
    return Examples._make(None if each is None else each[rows] for each in examples)


def spaced_rows(examples: Examples, rows: int) -> Examples:
    return rows_of(examples, slice(None, None, -(-len(examples.Y) // rows)))


def pins(examples: Examples) -> list[object]:
    """While the result lives, no callback or other thread can free their memory."""
    return [pin(each) for each in examples if each is not None]


def in_order(rows: int, first: int, epochs: int) -> Array:
    return np.tile(np.arange(rows), epochs)


class RandomOrder:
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
    examples : from `Network.examples`.
    shuffler : such as a `RandomOrder`. By default the rows are used in order.
    span : the part of the schedules that the run covers, if it is a part of a longer one.

    Examples
    --------
    >>> from fastmlp import Network
    >>> InMemory(Network([1, 1]).examples([1, 2, 3], [2, 4, 6]), RandomOrder(0)).rows
    3
    """

    pieces = 1

    def __init__(self, examples: Examples, shuffler: Shuffler = in_order, span: Span = WHOLE_RUN) -> None:
        self.examples = examples
        self.rows = len(examples.Y)
        self.shuffler = shuffler
        self.span = span
        self._pins = pins(examples)
        self._drawn: tuple[int, int, Array] | None = None

    def order(self, first: int, epochs: int = 1) -> Array:
        """The numbers of the rows in these epochs, end to end."""
        if self._drawn is None or self._drawn[:2] != (first, epochs):
            self._drawn = (first, epochs, self.shuffler(self.rows, first, epochs))
        return self._drawn[2]

    def piece(self, config: RunConfig, epoch: int, number: int, epochs: int) -> Piece:
        return Piece(self.examples, self.order(epoch, epochs), self.span, epoch, config.epochs)

    def explain_not_finite(self, net: Network, otherwise: ValueError) -> ValueError:
        return net.explain_not_finite(self.examples.X, otherwise)

    def sample(self, rows: int) -> Examples:
        return spaced_rows(self.examples, rows)
