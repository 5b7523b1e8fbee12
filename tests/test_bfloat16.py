import copy
from dataclasses import replace

import numpy as np
import pytest
from helpers import random_options, random_problem

import fastmlp
from fastmlp.engines.cpu import engine
from fastmlp.engines.cpu.jit.machine_code import object_code
from fastmlp.engines.cpu.kernels.entries import write_program
from fastmlp.engines.cpu.targets import SHAPES, Target, host
from fastmlp.formulas.bfloat16 import nearest_bfloat16
from fastmlp.training import precision


@pytest.fixture(params=["avx2", "avx512", pytest.param("instruction", marks=pytest.mark.hardware)])
def tile(request, monkeypatch):
    instruction = request.param == "instruction"
    if instruction and not host().has("avx512bf16"):
        pytest.skip("needs a CPU with AVX512-BF16")
    target = replace(host(), shapes=SHAPES["avx512" if instruction else request.param], multiplies_pairs=instruction)
    monkeypatch.setattr(engine, "host", lambda: target)


def test_rounding_goes_to_the_nearest_and_ties_to_even():
    values = np.array([1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, -np.pi, 0], np.float32)
    assert nearest_bfloat16(values.view(np.int32)).view(np.float32).tolist() == [1, 1 + 2**-6, 1 + 2**-7, -3.140625, 0]


@pytest.mark.usefixtures("tile")
def test_products_round_their_operands_and_nothing_else():
    net = fastmlp.Network([1, 1], init="zeros")
    net.weights[0] = [[1 + 2**-10]]
    history = fastmlp.train(net, [3 + 2**-9], [0], optimizer=fastmlp.SGD(2**-20), epochs=1, precision="bfloat16")
    assert history.loss == [9]
    assert net.weights[0] == 1 + 2**-10 - 18 * 2**-20


@pytest.mark.usefixtures("tile")
def test_the_engines_agree_and_threads_change_no_bit():
    gaps = []
    for seed in range(60):
        net, X, Y = random_problem(seed, np.float32, widest=700, most_rows=900)
        options = random_options(seed, net, len(X)) | {"optimizer": fastmlp.SGD(1e-3), "epochs": 1, "l2": 0}
        oracle, threaded, start = copy.deepcopy(net), copy.deepcopy(net), net.parameters.copy()
        for each, more in ((net, {"threads": 1}), (threaded, {"threads": 3}), (oracle, {"engine": "arrays"})):
            fastmlp.train(each, X, Y, **options, **more, precision="bfloat16")
        np.testing.assert_array_equal(net.parameters, threaded.parameters)
        gaps.append(
            np.linalg.norm(net.parameters - oracle.parameters) / (np.linalg.norm(oracle.parameters - start) + 1e-9)
        )
    # A sum that differs in its last bit can round to the next bfloat16, so a few runs drift a little.
    assert np.median(gaps) < 1e-4
    assert max(gaps) < 2e-2


@pytest.mark.usefixtures("tile")
def test_skipping_zeros_keeps_a_pair_with_one_term(rng):
    """Whole numbers this small are exact in bfloat16, so NumPy gives the very answer."""
    X, W = rng.integers(-2, 3, (128, 301)) * (rng.random((128, 301)) < 0.05), rng.integers(-1, 2, (250, 301))
    net = fastmlp.Network([301, 250], init="zeros")
    net.weights[0] = W
    fastmlp.train(net, X, np.zeros((128, 250)), optimizer=fastmlp.SGD(1), epochs=1, precision="bfloat16")
    np.testing.assert_array_equal(net.weights[0], W - W @ X.T @ X / 64)


def test_the_instruction_assembles():
    target = Target(host().triple, "znver4", "", SHAPES["avx512"], multiplies_pairs=True)
    if not target.is_x86:
        pytest.skip("needs the x86 assembler")
    assert object_code(write_program(target, np.dtype(np.float32), bfloat16=True))


@pytest.mark.parametrize(
    ("hardware", "width", "batch", "expected"),
    [(True, 512, 256, True), (False, 512, 256, False), (True, 16, 256, False), (True, 512, 8, False)],
)
def test_auto_picks_bfloat16_only_where_it_gains(hardware, width, batch, expected, monkeypatch):
    monkeypatch.setattr(precision, "gains_from_bfloat16", lambda: hardware)
    assert precision.apply_precision(fastmlp.Network([width] * 3), "auto", batch) is expected
