"""The compiled engine's convolutions against the array engine, for each set of tile shapes."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from conv_problems import random_conv_problem
from conv_ways import FILTER_WAYS, GRADIENT_WAYS, RareWays, varied_problem, way_of
from helpers import random_options, run_python

import fastmlp
from fastmlp import Conv
from fastmlp.engines.arrays import ArrayEngine
from fastmlp.engines.cpu import engine, predictor_pool
from fastmlp.engines.cpu.layout import CELL, Shared
from fastmlp.engines.cpu.plans import conv_layers, conv_products
from fastmlp.engines.cpu.targets import SHAPES, host

TOLERANCES = {np.float32: 5e-4, np.float64: 1e-9}
# Each library takes some seconds to compile, so each vector width is tried in one precision.
LIBRARIES = [
    (None, np.float32),
    (None, np.float64),
    ("avx2", np.float64),
    ("neon", np.float32),
    ("baseline", np.float64),
]


@pytest.fixture(params=LIBRARIES, ids=lambda each: f"{each[0] or 'host'}-{each[1].__name__}")
def dtype(request, monkeypatch):
    shapes, dtype = request.param
    if shapes:
        monkeypatch.setattr(engine, "host", lambda: replace(host(), shapes=SHAPES[shapes]))
    return dtype


@pytest.fixture
def ways(monkeypatch):
    """The ways that have been taken so far."""
    chooser = RareWays()
    monkeypatch.setattr(conv_products, "_cheapest", chooser)
    return chooser.taken.keys()


def assert_close(found, expected, dtype):
    tolerance = TOLERANCES[dtype]
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * max(1e-3, np.abs(expected).max()))


def assert_train_alike(net, X, Y, threads=None, **options):
    oracle = copy.deepcopy(net)
    start = net.variables.copy()
    history = fastmlp.train(net, X, Y, **options, threads=threads, engine="compiled")
    assert_close(history.loss, fastmlp.train(oracle, X, Y, **options, engine="arrays").loss, net.dtype.type)
    assert_close(net.variables - start, oracle.variables - start, net.dtype.type)


def test_the_engines_train_alike(dtype, ways):
    for seed in range(40):
        net, X, Y = varied_problem(seed, dtype)
        options = random_options(seed, net, len(X))
        if dtype is np.float32:  # longer runs magnify the rounding
            options |= {"optimizer": fastmlp.SGD(0.01), "epochs": 1, "batch_size": len(X)}
        assert_train_alike(net, X, Y, **options, threads=1 + seed % 3)
    assert ways == FILTER_WAYS | GRADIENT_WAYS


def test_the_engines_predict_alike(dtype, ways):
    for seed in range(30):
        net, X, _ = varied_problem(seed, dtype, most_rows=60)
        X = X.reshape(len(X), -1)
        oracle = ArrayEngine(net.architecture, net.variables)
        for method in ("predict", "activations", "scored_outputs"):
            assert_close(getattr(net.engine, method)(X), getattr(oracle, method)(X), dtype)
        output = seed % net.sizes[-1]
        assert_close(net.engine.input_gradient(X, output), oracle.input_gradient(X, output), dtype)
    assert ways == FILTER_WAYS


@pytest.mark.parametrize("seed", range(12))
def test_a_seed_gives_the_same_bits_on_any_number_of_threads(seed):
    results = []
    for threads in (1, 2, 5, None):
        net, X, Y = random_conv_problem(seed, np.float32, widest=40, most_rows=100)
        history = fastmlp.train(net, X, Y, **random_options(seed, net, len(X)), threads=threads)
        results.append((net.variables.tobytes(), history.loss, net(X, threads=threads).tobytes()))
    assert results[1:] == results[:1] * 3


@pytest.mark.parametrize("seed", range(8))
def test_a_picture_gets_the_same_bits_alone_and_among_others(seed):
    net, X, _ = random_conv_problem(seed, np.float32, widest=70, most_rows=300)
    np.testing.assert_array_equal(net(X), np.vstack([net(row[None]) for row in X]))


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_every_kind_of_row_is_read_distorted_and_augmented(kind, rng):
    sizes = [(9, 11, 3), Conv(5, pool=2, normalize=True), Conv(7), 4]
    net = fastmlp.Network(sizes, loss="cross_entropy", seed=0, dtype=np.float64, input_scale=1 / 255)
    X = kind(rng.integers(0, 256, (21, 297)) * (rng.random((21, 297)) < 0.8))
    changes = {"distortion": 1.0, "augmentation": fastmlp.Augmentation(mirror=True, shift=2, cutout=3)}
    assert_train_alike(net, X, rng.integers(4, size=21), optimizer=fastmlp.SGD(0.05), batch_size=8, epochs=2, **changes)


@pytest.mark.parametrize("distortion", [0.0, 1.0])
@pytest.mark.parametrize("layers", [[Conv(2, 1, pool=2, stride=2)], []])
def test_a_nan_that_no_sum_reads_is_named(layers, distortion):
    X = np.zeros((6, 9, 9, 1))
    X[4, 8, 8] = np.nan
    for seed in range(10):
        net = fastmlp.Network([(9, 9, 1), *layers, 1], seed=seed)
        with pytest.raises(ValueError, match="NaN"):
            fastmlp.train(net, X, np.zeros(6), epochs=1, distortion=distortion)
    with pytest.raises(ValueError, match="NaN"):
        net(X)


@pytest.mark.parametrize("tile", ["emulated", pytest.param("instruction", marks=pytest.mark.hardware)])
def test_bfloat16_rounds_the_operands_that_the_array_engine_rounds(tile, ways, monkeypatch):
    if tile == "instruction" and not host().multiplies_pairs:
        pytest.skip("needs a CPU with AVX512-BF16")
    if tile == "emulated":
        monkeypatch.setattr(engine, "host", lambda: replace(host(), shapes=SHAPES["avx2"], multiplies_pairs=False))
        monkeypatch.setattr(conv_layers, "_may_pair", lambda request: True)
    # Winograd's way rounds transformed operands, so it has a test of its own.
    monkeypatch.setattr(conv_layers.ConvPlanner, "_winograd_forms", lambda self, exact: [])
    gaps = []
    for seed in range(60):
        net, X, Y = random_conv_problem(seed, np.float32, widest=50)
        oracle = copy.deepcopy(net)
        start = net.parameters.copy()
        options = {"optimizer": fastmlp.SGD(0.1), "epochs": 1, "batch_size": len(X), "precision": "bfloat16"}
        fastmlp.train(net, X, Y, **options)
        fastmlp.train(oracle, X, Y, **options, engine="arrays")
        gaps.append(np.linalg.norm(net.parameters - oracle.parameters) / np.linalg.norm(oracle.parameters - start))
    assert len(ways) == 2 * 6, "each but Winograd's, paired and not"
    # A sum that differs in its last bit can round to the next bfloat16, so a few runs drift a little.
    assert np.median(gaps) < 1e-4
    assert max(gaps) < 2e-2


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_wide_layers_take_winograds_way_and_agree_with_float64(precision, rng, monkeypatch):
    ways = set()
    cheapest = conv_products._cheapest

    def noted(candidates):
        ways.add(way_of(cheapest(candidates)).removesuffix(" paired"))
        return cheapest(candidates)

    monkeypatch.setattr(conv_products, "_cheapest", noted)
    sizes = [(19, 22, 3), Conv(48, normalize=True), Conv(70, padding="valid"), Conv(64, 5, normalize=True), 3]
    net = fastmlp.Network(sizes, "tanh", seed=0)
    oracle = copy.deepcopy(net)
    oracle.dtype = np.float64
    start = oracle.parameters.copy()
    X = rng.standard_normal((5, 19, 22, 3))
    assert np.abs(net(X) - oracle(X)).max() < 2e-5
    options = {"optimizer": fastmlp.SGD(1e-3), "epochs": 1}
    fastmlp.train(net, X, np.ones((5, 3)), **options, precision=precision)
    fastmlp.train(oracle, X, np.ones((5, 3)), **options, engine="arrays")
    gap = np.linalg.norm(net.parameters - oracle.parameters) / np.linalg.norm(oracle.parameters - start)
    assert gap < (1e-4 if precision == "float32" else 3e-2)
    assert ways >= {"winograd 0", "winograd 1", "winograd 2"}


def test_a_blank_window_gives_a_relu_no_slope_in_any_way(ways, rng):
    """With biases of zero, the least rounding error in its sum would turn the unit on."""
    X = np.zeros((3, 14, 14, 1))
    X[:, 5:8, 6:8] = rng.random((3, 3, 2, 1))
    for seed in range(12):
        net = fastmlp.Network([(14, 14, 1), Conv(16), Conv(16, pool=2), 1], seed=seed, dtype=np.float64)
        assert_train_alike(net, X, np.ones(3), optimizer=fastmlp.SGD(0.1), epochs=1)
    assert "winograd 0" in ways


def test_large_dense_layers_after_convolutions_are_shared_by_the_pool(rng, monkeypatch):
    monkeypatch.setattr(predictor_pool, "allowed_threads", lambda: 3)
    monkeypatch.setattr(predictor_pool, "BUSY_SECONDS", 10)
    net = fastmlp.Network([(12, 12, 1), Conv(16), 250, 3], loss="cross_entropy", seed=0)
    X = rng.standard_normal((40, 12, 12))
    np.testing.assert_array_equal([net(picture) for picture in X], net(X, threads=1))
    assert net.engine.pool.record.shared.value[Shared.REQUESTS * CELL] == len(X)
    X[0, 11, 11] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        net(X[0])


def test_prediction_follows_each_change_of_a_weight(rng):
    net = fastmlp.Network([(8, 8, 1), Conv(17), Conv(33), 2], "tanh", seed=0, dtype=np.float64)
    X = rng.standard_normal((1, 8, 8, 1))
    for layer, place in ((1, (-1, -1, -1, -1)), (0, (0, 0, 0, 0)), (1, (5, 1, 1, 5))):
        before = net(X)
        net.weights[layer][place] += 1
        assert (net(X) != before).all()
        assert_close(net(X), ArrayEngine(net.architecture, net.variables).predict(X.reshape(1, -1)), np.float64)


@pytest.mark.parametrize("picture", [(5, 6, 1), (5, 5, 3), (1, 5, 1), (5, 1, 1), (2, 2, 1), (6, 1), (4, 2), (1, 1, 1)])
def test_the_quick_path_reads_every_form_of_a_few_pictures_as_the_checked_one_does(picture, rng):
    net = fastmlp.Network([picture, Conv(3), 2], seed=0)
    forms = [picture, picture[:-1]] if picture[-1] == 1 else [picture]
    for shape in ((*rows, *form) for rows in ((), (1,), (2,), (5,), (6,)) for form in forms):
        X = rng.standard_normal(shape)
        np.testing.assert_array_equal(net(X), net(X.tolist()), strict=True)


def test_ctrl_c_is_answered_amid_a_long_step():
    """The step takes a quarter of a minute, and is given up before it has changed a weight."""
    done = run_python(
        """
        import signal, threading, time, numpy as np, fastmlp
        net = fastmlp.Network([(40, 40, 1), *[fastmlp.Conv(96, 9)] * 2, fastmlp.Conv(1, pool=40), 1], "tanh", seed=0)
        X = np.ones((400, 40, 40), np.uint8)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fastmlp.train(net, X[:1], [0], epochs=1)
        before = net.parameters.copy()
        try:
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            fastmlp.train(net, X, np.zeros(400), batch_size=400, epochs=1, threads=1)
        except KeyboardInterrupt:
            print((net.parameters == before).all(), np.isfinite(fastmlp.train(net, X[:1], [0], epochs=1).loss[0]))
        """
    )
    assert done.stdout == "True True\n"
