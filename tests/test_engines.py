"""The compiled engine against its oracle, for each set of tile shapes."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from helpers import random_options, random_problem

import fastmlp
from fastmlp.core import extras
from fastmlp.engines import check_device, choose_engine
from fastmlp.engines.arrays import ArrayEngine
from fastmlp.engines.cpu import engine
from fastmlp.engines.cpu.targets import SHAPES, host

TOLERANCES = {np.float32: 2e-4, np.float64: 1e-10}


@pytest.fixture(params=SHAPES)
def shapes(request, monkeypatch):
    """LLVM splits vectors that are wider than this CPU's, so every width runs anywhere."""
    monkeypatch.setattr(engine, "host", lambda: replace(host(), shapes=SHAPES[request.param]))


def assert_close(found, expected, dtype):
    tolerance = TOLERANCES[dtype]
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * max(1e-3, np.abs(expected).max()))


@pytest.mark.usefixtures("shapes")
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_the_engines_train_alike(dtype):
    for seed in range(90):
        net, X, Y = random_problem(seed, dtype)
        options = random_options(seed, net, len(X))
        X = scipy.sparse.csr_array(X) if seed % 7 == 0 else X
        oracle, start = copy.deepcopy(net), net.parameters.copy()
        history = fastmlp.train(net, X, Y, **options, threads=1 + seed % 3)
        assert_close(history.loss, fastmlp.train(oracle, X, Y, **options, engine="arrays").loss, dtype)
        assert_close(net.parameters, oracle.parameters, dtype)
        moved = oracle.parameters - start
        assert np.linalg.norm(net.parameters - oracle.parameters) <= 50 * TOLERANCES[dtype] * np.linalg.norm(moved)


@pytest.mark.usefixtures("shapes")
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_the_engines_predict_alike(dtype):
    for seed in range(60):
        net, X, _ = random_problem(seed, dtype, widest=500, most_rows=600)
        oracle = ArrayEngine(net.architecture, net.parameters)
        assert_close(net(X), oracle.predict(X), dtype)
        assert_close(net(scipy.sparse.csr_array(X)), oracle.predict(X), dtype)
        for method in ("activations", "scored_outputs"):
            assert_close(getattr(net.engine, method)(X), getattr(oracle, method)(X), dtype)
        output = seed % net.sizes[-1]
        assert_close(net.engine.input_gradient(X, output), oracle.input_gradient(X, output), dtype)


@pytest.mark.usefixtures("shapes")
@pytest.mark.parametrize(
    ("sizes", "batch"), [([900, 512, 33, 3], 700), ([5, 1030, 260], 70), ([2000, 3], 1), ([1301, 1, 603, 1], 130)]
)
def test_the_engines_agree_across_every_kind_of_block(sizes, batch, rng):
    net = fastmlp.Network(sizes, seed=0, dtype=np.float64)
    X, Y = rng.standard_normal((batch + 5, sizes[0])), rng.standard_normal((batch + 5, sizes[-1]))
    oracle, options = copy.deepcopy(net), {"optimizer": fastmlp.SGD(1e-4, 0.5), "batch_size": batch, "epochs": 1}
    fastmlp.train(net, X, Y, **options)
    fastmlp.train(oracle, X, Y, **options, engine="arrays")
    assert_close(net.parameters, oracle.parameters, np.float64)


@pytest.mark.parametrize("seed", range(30))
def test_a_seed_gives_the_same_bits_on_any_number_of_threads(seed):
    results = []
    for threads in (1, 2, 5, None):
        net, X, Y = random_problem(seed, np.float32, widest=300)
        history = fastmlp.train(net, X, Y, **random_options(seed, net, len(X)), threads=threads)
        results.append((net.parameters.tobytes(), history.loss, net(X, threads=threads).tobytes()))
    assert results[1:] == results[:1] * 3


def test_very_wide_sparse_rows_have_the_gradient_of_dense_ones(rng):
    X, net = scipy.sparse.csr_array(rng.random((40, 9000)) > 0.99), fastmlp.Network([9000, 20, 1], dtype=np.float64)
    oracle, y = copy.deepcopy(net), rng.standard_normal(40)
    fastmlp.train(net, X, y, optimizer=fastmlp.SGD(0.1), epochs=1, shuffle=False)
    fastmlp.train(oracle, X.toarray(), y, optimizer=fastmlp.SGD(0.1), epochs=1, shuffle=False, engine="arrays")
    assert_close(net.parameters, oracle.parameters, np.float64)


@pytest.mark.parametrize("seed", range(9))
def test_a_row_gets_the_same_bits_alone_and_among_others(seed):
    net, X, _ = random_problem(seed, np.float32, widest=400)
    np.testing.assert_array_equal(net(X), np.vstack([net(row[None]) for row in X]))


def test_uint8_rows_train_like_their_values(rng):
    X, y = rng.integers(0, 256, (70, 37), dtype=np.uint8), rng.integers(0, 3, 70)
    nets = [fastmlp.Network([37, 8, 3], loss="cross_entropy", seed=0, input_scale=1 / 255) for _ in range(2)]
    for net, rows in zip(nets, (X, X.astype(np.float32)), strict=True):
        fastmlp.train(net, rows, y, batch_size=16)
    np.testing.assert_array_equal(nets[0].parameters, nets[1].parameters)


@pytest.mark.parametrize("device", ["gpu", "CUDA", "cuda:", "cuda:-1", "cuda:01", "cuda:0\n", "mps", "", None, 0])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(ValueError, match=r"^unknown device .* Choose from: cpu, cuda"):
        check_device(device)


def test_a_gpu_needs_pytorch_and_the_array_engine(monkeypatch):
    net = fastmlp.Network([2, 1])
    with pytest.raises(ValueError, match="only on the CPU"):
        choose_engine(net.architecture, net.parameters, "compiled", "cuda")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    for choice in ({"device": "cuda"}, {"name": "torch"}):
        with pytest.raises(ModuleNotFoundError, match="pip install torch"):
            choose_engine(net.architecture, net.parameters, **choice)
