"""Put a page that faults before or after every array that a kernel is given, and every buffer of its arena.

It changes the engine for good, so it is for a process of its own. Each array keeps only its stated padding.
"""

import ctypes
import mmap
import sys

import numpy as np

from fastmlp.core import arrays
from fastmlp.engines.cpu import engine
from fastmlp.engines.cpu.plans import memory, step
from fastmlp.engines.cpu.plans.arena import Arena, round_up

PAGE = mmap.PAGESIZE


def protect(address):
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), PAGE, 0) == 0


class Guards:
    def __init__(self, side):
        self.after = side == "after"
        self.arenas = []
        self.buffers = 0

    def zeros(self, count, dtype, spare=arrays.CACHE_LINE):
        size = count * np.dtype(dtype).itemsize
        inner = round_up(size + spare, PAGE)
        raw = np.frombuffer(mmap.mmap(-1, inner + 2 * PAGE), np.uint8)
        protect(raw.ctypes.data)
        protect(raw.ctypes.data + PAGE + inner)
        start = PAGE + inner - size - spare if self.after else PAGE
        return raw[start : start + size].view(dtype)

    def copied(self, array):
        copy = self.zeros(array.size, array.dtype, spare=0).reshape(array.shape)
        copy[:] = array
        return copy

    def install(self):
        original = arrays.padded_zeros
        for module in list(sys.modules.values()):
            if module.__name__.startswith("fastmlp") and vars(module).get("padded_zeros") is original:
                module.padded_zeros = self.zeros
        memory.padded_zeros = lambda count, dtype: self.zeros(count, dtype, spare=0)
        memory.Arena = self._arena
        engine.fill_plan = step.fill_plan = self._fill_plan

    def _arena(self, dtype):
        self.arenas.append(GuardedArena(dtype, self.after))
        return self.arenas[-1]

    def _fill_plan(self, plan, request):
        self.arenas.clear()
        memory.fill_plan(plan, request)
        arena, scratch = self.arenas
        starts = [plan.scratch + thread * plan.scratch_size for thread in range(request.threads)]
        for offset in arena.guards + [start + guard for start in starts for guard in scratch.guards]:
            protect(plan.arena.value.ctypes.data + offset * arena.dtype.itemsize)
            self.buffers += 1


class GuardedArena:
    def __init__(self, dtype, after):
        self.dtype = dtype
        self.after = after
        self.size = 0
        self.guards = []

    def take(self, count):
        page = PAGE // self.dtype.itemsize
        usual = Arena(self.dtype)
        usual.take(count)
        whole_pages = count and count % page == 0  # as the threads' scratch memory is, which has guards of its own
        end = self.size + round_up(usual.size, page)
        start = end - usual.size if self.after and not whole_pages else self.size
        self.guards.append(end)
        self.size = end + page
        return start
