"""How a step's work is cut up, so that threads pass each other few numbers.

Some of these choices order a sum, so none depends on the number of threads.
"""

from typing import NamedTuple

from fastmlp.engines.cpu.layout import UNIT_GROUP
from fastmlp.engines.cpu.plans.arena import ceil_divide, round_up
from fastmlp.layers import Architecture

TASK_ROWS = 256  # more would push a task's activations out of the L2 cache
LONG_TASK = 3e9  # multiply-adds: Ctrl-C is answered between tasks
MIN_PART = 256  # inputs
MAX_PARTS = 16
MIN_CHUNK = 32  # rows
# Measured: each way repays its extra work once it has this many times fewer numbers to pass.
SAVING_OF_PARTS = 4
SAVING_OF_UNITS = 3
SAVING_OF_CHUNKS = 2


class Sharing(NamedTuple):
    """Without any of these, threads share out the rows, each reads all weights, and the update reads all rows."""

    min_row_tasks: int
    input_parts: int  # layer 1 sums over so many parts of its inputs apart, or 0
    by_units: bool  # whether threads share out each layer's units
    row_chunks: int  # the `chunked_layers` sum their gradient over so many chunks of the batch apart
    chunked_layers: frozenset[int]


def choose_sharing(architecture: Architecture, batch: int, sparse: bool, distorted: bool) -> Sharing:
    sizes = architecture.sizes
    dense_work = sum(layer.work for layer in architecture.layers[architecture.convolutions :])
    row_tasks = max(ceil_divide(batch, TASK_ROWS), int(3 * batch * dense_work // LONG_TASK))
    parts = 0 if sparse or distorted or architecture.convolutions else _input_parts(sizes[0], sizes[1], batch)
    below = 1 if parts or sparse else architecture.convolutions  # of the layers that are left to decide
    by_units = not sparse and _suits_units(architecture, below, batch)
    chunks = max(2, 1 << (row_tasks - 1).bit_length())
    layers = range(below + 1, 0 if by_units else len(sizes))
    chunked = frozenset(layer for layer in layers if _suits_chunks(sizes[layer - 1], sizes[layer], batch // chunks))
    return Sharing(row_tasks, parts, by_units, chunks if chunked else 0, chunked)


def _input_parts(inputs: int, units: int, batch: int) -> int:
    """A thread that gathers, multiplies and updates one part passes on neither inputs nor weights, but only sums."""
    sums = batch * round_up(units, UNIT_GROUP)
    most = min(MAX_PARTS, inputs // MIN_PART, inputs * (batch + units) // (SAVING_OF_PARTS * sums))
    return 1 << (most.bit_length() - 1) if most > 1 and units > 1 else 0


def _suits_units(architecture: Architecture, below: int, batch: int) -> bool:
    """Threads that share the rows each read all weights; those that share the units, all the activations."""
    works = [layer.work for layer in architecture.layers[below:]]
    activations = batch * sum(architecture.sizes[below:])
    return bool(works) and batch * max(works) < LONG_TASK and sum(works) >= SAVING_OF_UNITS * activations


def _suits_chunks(inputs: int, units: int, rows: int) -> bool:
    """A thread that takes the gradient of its own rows passes that on, and not their values and δ."""
    return rows >= MIN_CHUNK and SAVING_OF_CHUNKS * inputs * units <= rows * (inputs + units)
