"""The language of the kernels: small functions are compiled and run, and compared with Python and NumPy."""

import ctypes
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from fastmlp.engines.cpu.fields import Double, Int, Integers, Reals, Record, Untyped, array_of, record
from fastmlp.engines.cpu.jit import processor
from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, export, repeat_while, routine, span, switch, when
from fastmlp.engines.cpu.jit.machine_code import object_code
from fastmlp.engines.cpu.jit.program import BYTE, FLOAT32, INT, INT32, Program, program
from fastmlp.engines.cpu.jit.values import Value, Variable, as_value, ceil_divide, maximum, minimum, where
from fastmlp.engines.cpu.library import MachineCode
from fastmlp.engines.cpu.targets import SHAPES, host
from fastmlp.formulas.bfloat16 import nearest_bfloat16


def compiled(body, *kinds, shapes=None, dtype=np.float32, pairs=False):
    target = replace(host(), shapes=SHAPES[shapes] if shapes else host().shapes, multiplies_pairs=pairs)
    written = Program(target, np.dtype(dtype))
    with written.active():
        export(body, *kinds)
    code = MachineCode(target, object_code(written))
    types = [
        ctypes.c_void_p if issubclass(kind, Record) else Int if kind is Int else ctypes.py_object for kind in kinds
    ]

    def call(*arguments):
        return code.function(body.__name__, *types)(*arguments)

    call.program = written
    return call


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: (a + b) * (3 - a) - -b,
        lambda a, b: (a * a) // (b * b + 1) + (a * a) % 7 + 100 // (b * b + 1),
        lambda a, b: (a & b) ^ (a | 5) ^ ~b ^ (a << 3) ^ (1 << (b & 7)),
        lambda a, b: a**3,
    ],
)
def test_integer_arithmetic_is_pythons(formula, rng):
    def kernel(a, b):
        return formula(a, b)

    run = compiled(kernel, Int, Int)
    for a, b in rng.integers(-1000, 1000, (30, 2)).tolist():
        assert run(a, b) == formula(a, b)


def test_comparisons_have_a_sign_and_shifts_and_widening_have_none():
    def kernel(a, case):
        results = [where(a < 0, 1, 0), minimum(a, 2), maximum(a, 2), a >> 60, a.to(BYTE).to(INT), ceil_divide(-a, 2)]
        chosen = Variable(-99)
        for result in switch(case, results):
            chosen.value = result
        return chosen.value

    run = compiled(kernel, Int, Int)
    assert [run(-3, case) for case in range(7)] == [1, -3, 2, 15, 253, 2, -99]


def test_loops_and_branches():
    def collatz(start, stop, step):
        total = Variable(0)
        for number in span(start, stop, step):
            now = Variable(number)
            for _ in repeat_while(lambda: now.value != 1):  # noqa: B023
                for odd in either(now.value % 2 == 1):
                    now.value = 3 * now.value + 1 if odd else now.value // 2
                with when(now.value > 4):
                    total.value += 1
        return total.value

    run = compiled(collatz, Int, Int, Int)
    assert (run(3, 4, 1), run(3, 8, 3), run(5, 5, 1), run(9, 2, 1)) == (4, 4 + 4, 0, 0)


def test_a_routine_is_written_once_for_each_set_of_constants():
    class Pair(NamedTuple):
        first: Value
        second: Value

    @routine
    def mixed(pair, *, factor):
        return pair.first * factor + pair.second

    def kernel(a):
        return mixed(Pair(a, 1), factor=10) + mixed(Pair(2, a), factor=10) + mixed(Pair(a, a), factor=100)

    run = compiled(kernel, Int)
    assert run(3) == 31 + 23 + 303
    assert len(run.program.routines) == 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shapes", SHAPES)
def test_masked_vectors_touch_exactly_their_elements(shapes, dtype, rng):
    def kernel(source, out, count):
        for index, mask in exact_vectors_over(count):
            x = source.vector(index, mask)
            out.store_lanes(index, where(x > 0, x / 2, abs(x) + 1), mask)
        return count

    run = compiled(kernel, Reals, Reals, Int, shapes=shapes, dtype=dtype)
    x = rng.standard_normal(40).astype(dtype)
    for count in range(36):
        out = np.full(40, 7, dtype)
        run(x, out, count)
        np.testing.assert_array_equal(out, np.where(np.arange(40) < count, np.where(x > 0, x / 2, abs(x) + 1), 7))


def test_lanes_are_folded_gathered_and_counted():
    def kernel(source, out):
        x = source.vector()
        out[0] = x.fold(Value.__add__).first_lane()
        out[1] = x.fold(maximum).first_lane()
        out[2] = source.gather(x.to(INT32))
        bits = (x > 4).lane_bits()
        return bits * 100 + processor.count_set_bits(bits) * 10 + processor.lowest_set_bit(bits)

    x = np.array([3, 0, 7, 1, 5, 2, 6, 4], np.float32)
    out = np.zeros(10, np.float32)
    assert compiled(kernel, Reals, Reals, shapes="avx2")(x, out) == 0b01010100 * 100 + 32
    assert out.tolist() == [28, 7, *x[x.astype(int)]]


def test_nan_is_unequal_to_everything_and_survives_a_maximum():
    def kernel(x):
        x[1] = maximum(x[0], 1.0)
        x[2] = minimum(x[0], 1.0)
        return where(x[0] != x[0], 1, 0) + where(x[0] >= 0, 10, 0) + where(x[0] * 0 != 0, 100, 0)

    x = np.array([np.nan, 0, 0], np.float32)
    assert compiled(kernel, Reals)(x) == 101
    assert np.isnan(x).all()


def test_records_and_arrays_are_read_where_python_put_them():
    @record
    class Inner(Record):
        number: Int
        table: Integers

    @record
    class Outer(Record):
        half: Double
        own: Inner
        others: array_of(Inner)

    def kernel(outer, X):
        corner = X.row(X.rows - 1, FLOAT32)[1].to(INT)
        return outer.own.table[outer.others[1].number] + (outer.half * 8).to(INT) + corner * 100 + X.rows * 10_000

    outer = Outer(0.5, Inner(0, np.array([10, 20, 30])), (Inner * 2)(Inner(0), Inner(2)))
    run = compiled(kernel, Outer, Untyped)
    X = np.arange(24, dtype=np.float32).reshape(6, 4)
    assert run(ctypes.addressof(outer), X[::-2]) == 34 + 500 + 30_000
    assert run(ctypes.addressof(outer), X[2]) == 34 + 900 + 10_000


def test_atomics_return_what_was_there():
    def kernel(cells):
        before = processor.atomic("add", cells, 5) * 100 + processor.atomic("max", cells + 1, 4) * 10
        return before + processor.atomic_read(cells + 1)

    cells = np.array([1, 2])
    assert compiled(kernel, Integers)(cells) == 124
    assert cells.tolist() == [6, 4]


def test_subnormals_are_flushed_only_inside_the_block():
    @routine
    def halve(x):
        x[0] = x[0] * 0.5

    def kernel(x):
        with processor.denormals_flushed():
            halve(x)
        halve(x + 1)
        return as_value(0)

    x = np.full(2, np.finfo(np.float32).tiny)
    compiled(kernel, Reals)(x)
    assert x[0] == 0 < x[1]


@pytest.mark.parametrize("instruction", [False, pytest.param(True, marks=pytest.mark.hardware)])
def test_pairs_are_rounded_and_multiplied_as_numpy_does(instruction, rng):
    if instruction and not host().has("avx512bf16"):
        pytest.skip("needs a CPU with AVX512-BF16")

    def kernel(a, b, total):
        left, right = (processor.rounded_halves(x.vector(), x.vector(16)).reinterpret(program().vector) for x in (a, b))
        total[0] = processor.add_pair_products(left, right, total.vector())
        return as_value(0)

    a, b = rng.standard_normal((2, 32), np.float32)
    total = np.ones(16, np.float32)
    run = compiled(kernel, Reals, Reals, Reals, shapes="avx512", pairs=instruction)
    run(a, b, total)
    assert ("vdpbf16ps" in str(run.program.module)) is instruction
    products = np.prod([nearest_bfloat16(x.view(np.int32)).view(np.float32) for x in (a, b)], axis=0)
    np.testing.assert_allclose(total, 1 + products.reshape(16, 2).sum(axis=1), atol=1e-6)


def test_a_value_cannot_steer_python():
    with pytest.raises(TypeError, match="known only when the kernel runs"):
        compiled(lambda a: a if a > 0 else -a, Int)
    with pytest.raises(TypeError, match="whole powers"):
        compiled(lambda a: a**0.5, Int)
