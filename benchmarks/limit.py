"""The CPU's limit: float32 multiply-adds that touch no memory, on every core."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.timing import seconds
from fastmlp.core.threads import allowed_threads
from fastmlp.engines.cpu.fields import Reals
from fastmlp.engines.cpu.jit.flow import export, span
from fastmlp.engines.cpu.jit.machine_code import object_code
from fastmlp.engines.cpu.jit.processor import multiply_add
from fastmlp.engines.cpu.jit.program import Program
from fastmlp.engines.cpu.jit.values import Variable
from fastmlp.engines.cpu.library import MachineCode
from fastmlp.engines.cpu.targets import host

REPEATS = 10_000_000
SUMS = 24 if host().shapes.name in ("avx512", "neon") else 12


def spin(memory):
    factor, sums = memory.vector(0), [Variable(memory.vector(number)) for number in range(SUMS)]
    for _ in span(0, REPEATS):
        for total in sums:
            total.value = multiply_add(factor, factor, total.value)
    memory[0] = sum(total.value for total in sums)
    return memory.address()


def flops():
    program, cores = Program(host(), np.dtype(np.float32)), allowed_threads()
    with program.active():
        export(spin, Reals)
    code = MachineCode(host(), object_code(program))
    kernel = code.function("spin", ctypes.py_object)
    with ThreadPoolExecutor(cores) as pool:
        best = min(seconds(lambda: list(pool.map(kernel, np.zeros((cores, 64), np.float32)))) for _ in range(20))
    return 2 * SUMS * program.lanes * REPEATS * cores / best
