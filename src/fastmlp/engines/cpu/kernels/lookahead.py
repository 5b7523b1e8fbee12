"""What will be needed next is fetched into the L2 cache while the tiles multiply.

Prefetching it all at once stalls as long as reading it would. So its cache lines go on a stack, the most urgent on top,
and the tiles pop a few every few cycles. This changes the time and never a result.
"""

from typing import NamedTuple

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.jit.flow import span
from fastmlp.engines.cpu.jit.program import INT, program
from fastmlp.engines.cpu.jit.values import (
    Index,
    Pointer,
    Value,
    Variable,
    as_value,
    ceil_divide,
    lane_numbers,
    maximum,
    minimum,
    where,
)
from fastmlp.engines.cpu.layout import LOOKAHEAD_LINES, LOOKAHEAD_MARGIN

HEIGHT, PACE, STACK = range(3)
PACE_UNIT = 1024  # the pace counts lines for so many multiply-adds of vectors
MAX_FETCHED = 16  # at once
BUSY_LOOP = 48  # multiply-adds in a turn; a shorter loop has no time for more than one line
PUSHED_AT_ONCE = 8


class Lookahead(NamedTuple):
    """`memory` holds the stack's height, the pace, and then the stack."""

    memory: Pointer

    def start(self) -> None:
        # Tiles pop an empty stack too, and an address that is not mapped would cost a walk of the page tables.
        for slot in span(STACK, STACK + MAX_FETCHED):
            self.memory[slot] = self.memory.address()

    def clear(self) -> None:
        self.memory[HEIGHT] = 0

    def push_rows(self, start: Pointer, row_step: Index, rows: Index, length: Value) -> None:
        """The last line goes in first, so that the first is fetched first. Rows that do not fit are left out."""
        first = start.address()
        step = as_value(row_step) * start.itemsize
        offset = where(step % CACHE_LINE == 0, first % CACHE_LINE, CACHE_LINE // 2)
        height = self.memory[HEIGHT]
        room = LOOKAHEAD_LINES - LOOKAHEAD_MARGIN - height
        lines = minimum(ceil_divide(offset + length * start.itemsize, CACHE_LINE), room)
        if isinstance(rows, Value):
            rows = minimum(rows, room // maximum(lines, 1))
        downwards = (lane_numbers(PUSHED_AT_ONCE).to(INT) + 1) * -CACHE_LINE
        for row in span(0, rows):
            addresses = Variable(downwards + (first + (rows - 1 - row) * step + lines * CACHE_LINE))
            for line in span(0, lines, PUSHED_AT_ONCE):
                self.memory[STACK + height + row * lines + line] = addresses.value
                addresses.value -= PUSHED_AT_ONCE * CACHE_LINE
        self.memory[HEIGHT] = height + rows * lines

    def push(self, start: Pointer, length: Value) -> None:
        self.push_rows(start, 0, 1, length)

    def set_pace(self, elements: Value, work: Value) -> None:
        """Spread the fetching of so many elements over `work` multiply-adds."""
        lines = elements * program().dtype.itemsize // CACHE_LINE
        self.memory[PACE] = lines * PACE_UNIT // maximum(work, 1)


class Fetcher:
    """Pops lines for a loop whose every turn does `work` multiply-adds."""

    def __init__(self, lookahead: Lookahead, work: Index) -> None:
        self.memory = lookahead.memory
        self.height = Variable(self.memory[HEIGHT])
        is_short = isinstance(work, int) and work < BUSY_LOOP
        self.lines = as_value(1) if is_short else minimum(self.memory[PACE] * work // PACE_UNIT + 1, MAX_FETCHED)

    def fetch(self) -> None:
        self.height.value = maximum(self.height.value - self.lines, 0)
        for line in span(0, self.lines):
            Pointer.at_address(self.memory[STACK + self.height.value + line]).prefetch(level=2)

    def close(self) -> None:
        self.memory[HEIGHT] = self.height.value
