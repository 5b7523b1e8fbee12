"""The next batch's rows are fetched from memory while the tiles multiply this one.

Prefetching them all at once stalls as long as reading them would. So their cache lines go on a stack,
and the tiles pop one every few cycles. This changes the time and never a result.
"""

from typing import NamedTuple

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.jit.flow import span, vectors_over
from fastmlp.engines.cpu.jit.program import INT
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, ceil_divide, lane_numbers, maximum, minimum
from fastmlp.engines.cpu.layout import LOOKAHEAD_LINES, LOOKAHEAD_MARGIN


class Lookahead(NamedTuple):
    """`memory` holds the stack's height, a margin that tiles may pop from an empty stack, then the stack."""

    memory: Pointer

    @property
    def top(self) -> Pointer:
        return self.memory + (self.memory[0] + LOOKAHEAD_MARGIN)

    def fill_margin(self) -> None:
        # An address that is not mapped would cost a walk of the page tables.
        for slot in span(1, LOOKAHEAD_MARGIN + 1):
            self.memory[slot] = self.memory.address()

    def clear(self) -> None:
        self.memory[0] = 0

    def push(self, start: Pointer, length: Value) -> None:
        first = start.address()
        height = self.memory[0]
        slots = self.top + 1
        lines = minimum(ceil_divide(first % CACHE_LINE + length * start.itemsize, CACHE_LINE), LOOKAHEAD_LINES - height)
        for line in vectors_over(lines):
            slots[line] = (lane_numbers().to(INT) + line) * CACHE_LINE + first
        self.memory[0] = height + lines

    def push_rows(self, start: Pointer, row_step: Index, rows: Value, length: Value) -> None:
        """Last row first, so that the first is fetched first."""
        for row in span(0, rows):
            self.push(start + (rows - 1 - row) * row_step, length)

    def popped(self, count: Index) -> None:
        self.memory[0] = maximum(self.memory[0] - count, 0)


def fetch(top: Pointer, below: Index) -> None:
    Pointer.at_address(top[0 - below]).prefetch(level=2)
