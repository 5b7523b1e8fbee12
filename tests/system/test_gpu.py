"""The array engine on PyTorch against the compiled one: by plain calls, by mock graphs, and on any real GPU."""

import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse
import torch
from conv_problems import random_conv_problem
from helpers import random_options, random_problem, run_python
from mock_cuda import Capturable, Cuda

import fastmlp
from fastmlp.core.arrays import padded_zeros
from fastmlp.engines import check_device, choose_engine
from fastmlp.engines.contract import Method, Steps
from fastmlp.engines.gpu import data, stepper
from fastmlp.engines.gpu.devices import Device, Gpu
from fastmlp.engines.gradient import FullGradient
from fastmlp.training.pictures import distortion_tables

TOLERANCES = {np.float32: 2e-4, np.float64: 1e-10}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Tiny operations crawl on several threads of a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def cuda(monkeypatch):
    """`engine="torch"` then captures and replays."""
    gc.collect()
    mock = Cuda(monkeypatch)
    monkeypatch.setattr(stepper, "open_device", lambda name: Gpu(torch.device("cuda")))
    yield mock
    assert not mock.destroyed_in_capture


@pytest.fixture(params=["calls", "mock graphs", pytest.param("gpu", marks=pytest.mark.hardware)])
def launches(request, monkeypatch):
    if request.param == "mock graphs":
        request.getfixturevalue("cuda")
    elif request.param == "gpu":
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
        monkeypatch.setattr(stepper, "open_device", lambda name: Gpu(torch.device("cuda")))
    return request.param


def assert_close(found, expected, dtype=np.float64):
    tolerance = TOLERANCES[dtype]
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * max(1e-3, np.abs(expected).max()))


def assert_trains_alike(net, X, Y, oracle_engine=None, **options):
    oracle, start, dtype = copy.deepcopy(net), net.parameters.copy(), net.dtype.type
    found = fastmlp.train(net, X, Y, **options, engine="torch")
    expected = fastmlp.train(oracle, X, Y, **options, engine=oracle_engine)
    assert_close(found.loss + found.validation_loss, expected.loss + expected.validation_loss, dtype)
    assert_close(net.variables, oracle.variables, dtype)
    moved = np.linalg.norm(oracle.parameters - start)
    assert np.linalg.norm(net.parameters - oracle.parameters) <= 50 * TOLERANCES[dtype] * moved


def classifier(sizes=(6, 5, 3), rows=50, dtype=np.float64, seed=0, **options):
    rng = np.random.default_rng(seed)
    net = fastmlp.Network(sizes, loss="cross_entropy", seed=seed, dtype=dtype, **options)
    return net, rng.standard_normal((rows, sizes[0])), rng.integers(0, sizes[-1], rows)


def adam_method(net, batch, **options):
    state = padded_zeros(2 * net.n_parameters, net.dtype).reshape(2, -1)
    return Method(fastmlp.Adam().rule, state, batch, options.pop("dropout", ()), **options)


def adam_steps(rows, batch, first=0, l2=0.0):
    bounds = np.append(np.arange(0, rows, batch), rows)
    numbers = first + np.arange(1, len(bounds))
    settings = fastmlp.Adam().settings(0.01, numbers)._replace(l2=l2)
    table = np.column_stack(np.broadcast_arrays(*settings, 1 / np.diff(bounds), 1.0))
    return Steps(np.random.default_rng(first).permutation(rows), bounds, table, first)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_random_networks_train_as_on_the_compiled_engine(launches, dtype, monkeypatch):
    monkeypatch.setattr(stepper, "MAX_STEPS", 2 if launches == "mock graphs" else 8)  # so that graphs are replayed
    for seed in range(18 if launches == "mock graphs" else 90):
        net, X, Y = random_problem(seed, dtype)
        options = random_options(seed, net, len(X))
        assert_trains_alike(net, scipy.sparse.csr_array(X) if seed % 7 == 0 else X, Y, **options)


@pytest.mark.usefixtures("launches")
@pytest.mark.parametrize(("shape", "dtype"), [((12, 12), np.float32), ((5, 9, 3), np.float64), ((6, 1), np.float64)])
def test_pictures_are_distorted_alike(shape, dtype, rng):
    net, _, y = classifier((int(np.prod(shape)), 4, 2), dtype=dtype, input_scale=1 / 255)
    X = rng.integers(0, 256, (len(y), net.sizes[0]), dtype=np.uint8)
    options = {"distortion": lambda progress: 2 - progress, "image_shape": shape, "dropout": 0.2}
    assert_trains_alike(net, X, y, **options, batch_size=16, epochs=3, validation=(X, y))


@pytest.mark.usefixtures("launches")
@pytest.mark.parametrize("seed", range(5))
def test_convolutions_train_alike_with_short_batches_and_augmentation(seed, monkeypatch):
    monkeypatch.setattr(stepper, "MAX_STEPS", 2)
    net, X, Y = random_conv_problem(seed, longest=9)
    options = random_options(seed, net, len(X)) | {"batch_size": len(X) // 2 + 1, "epochs": 3}
    changes = fastmlp.Augmentation(mirror=True, shift=2, cutout=3) if X.ndim == 4 else fastmlp.Augmentation()
    assert_trains_alike(net, X, Y, **options, augmentation=changes)


@pytest.mark.usefixtures("launches")
def test_ctc_trains_alike(rng):
    net = fastmlp.Network([(9, 2), fastmlp.Conv(4)], loss="ctc", seed=0, dtype=np.float64)
    assert_trains_alike(net, rng.random((5, 7, 2)), [[1, 1], [], [3, 2, 1], [2], [3]], batch_size=3, epochs=3)


def test_bfloat16_rounds_as_the_compiled_engine_does(launches):
    gaps = []
    for seed in range(6 if launches == "mock graphs" else 40):
        net, X, Y = random_problem(seed, np.float32)
        options = random_options(seed, net, len(X)) | {"optimizer": fastmlp.SGD(1e-2), "l2": 0}
        oracle, start = copy.deepcopy(net), net.parameters.copy()
        fastmlp.train(net, X, Y, **options, precision="bfloat16", engine="torch")
        fastmlp.train(oracle, X, Y, **options, precision="bfloat16")
        gaps.append(np.linalg.norm(net.parameters - oracle.parameters) / np.linalg.norm(oracle.parameters - start))
    # A sum that differs in its last bit can round to the next bfloat16, so a few runs drift a little.
    assert np.median(gaps) < 1e-4
    assert max(gaps) < 2e-2


@pytest.mark.usefixtures("launches")
def test_a_users_own_formulas_train():
    softsign = fastmlp.Activation("s", lambda xp, z: z / (1 + xp.abs(z)), lambda xp, z, a: (1 - xp.abs(a)) ** 2)
    step = fastmlp.Activation("r", lambda xp, z: xp.maximum(0, z), lambda xp, z, a: z > 0)
    quartic = fastmlp.Loss("quartic", lambda xp, a, y: (a - y) ** 4, lambda xp, a, y: 4 * (a - y) ** 3)
    net = fastmlp.Network([6, 5, 4, 1], [softsign, step, "identity"], loss=quartic, seed=0, dtype=np.float64)
    X = classifier()[1]
    assert_trains_alike(net, X, X[:, 0], batch_size=25, epochs=3, validation=(X, X[:, 0]))


@pytest.mark.usefixtures("launches")
def test_a_callback_sees_the_weights_and_its_changes_are_followed():
    def meddle(epoch):
        epoch.network.weights[0] *= 0.5
        epoch.network.frozen = {1} if epoch.number > 2 else set()

    assert_trains_alike(*classifier(), batch_size=25, epochs=5, callbacks=meddle)


@pytest.mark.usefixtures("launches")
def test_examples_and_state_may_change_between_runs(rng):
    """As they do when blocks are streamed, and when several machines average their state."""
    net, X, y = classifier(rows=90)
    blocks = [
        (X[:5], y[:5]),
        (X[:30], y[:30]),
        (X[30:], y[30:], rng.random(60)),
        (X[:3], y[:3]),
        (scipy.sparse.csr_array(X[:29]), y[:29]),
        ((X[:30] > 0).astype(np.uint8), y[:30]),
        (X[:30], np.eye(3)[y[:30]]),
        (X[60:], np.eye(3)[y[60:]]),
    ]
    results = []
    for each, name in ((copy.deepcopy(net), "torch"), (net, "compiled")):
        method, reports = adam_method(each, 8, dropout=(0.3,), loss_cap=1.0), []
        taker = choose_engine(each.architecture, each.parameters, name).stepper(method, 1)
        for index, block in enumerate(blocks):
            taker.attach(each.examples(*block), 10)
            for first in (2**32 - 2 + 20 * index, 20 * index):  # the draws' step number wraps around
                reports += taker.run(adam_steps(len(block[1]), 8, first, l2=0.1 * (index % 2)))
                each.parameters[:] *= 0.9
                method.state[:] *= 0.5
        results.append(np.concatenate([each.parameters, *method.state, *reports]))
    assert_close(*results)


@pytest.mark.usefixtures("launches")
def test_how_steps_are_cut_into_runs_changes_no_bit():
    results = []
    for cuts in ([0, 23], [0, 1, 4, 15, 23]):
        net, X, y = classifier((49, 7, 3), rows=67, dtype=np.float32)
        method = adam_method(net, 3, dropout=(0.3,), distortion=distortion_tables((7, 7), 0, np.float32))
        taker = choose_engine(net.architecture, net.parameters, "torch").stepper(method, None)
        taker.attach(net.examples(X, y), 23)
        order, bounds, table, _ = adam_steps(67, 3)
        for start, stop in pairwise(cuts):
            taker.run(Steps(order, bounds[start : stop + 1], table[start:stop], start))
        results.append(net.parameters.tobytes())
    assert results[0] == results[1]


@pytest.mark.usefixtures("launches")
def test_the_full_gradient_agrees():
    net, X, y = classifier(rows=2500)
    engines = net.engine, choose_engine(net.architecture, net.parameters, "torch")
    expected, found = (np.append(*FullGradient(engine, net.examples(X, y), 1)()) for engine in engines)
    assert_close(found, expected)


@pytest.mark.usefixtures("launches")
def test_threads_that_train_at_once_get_what_they_get_alone():
    def trained(seed):
        net, X, y = classifier(seed=seed)
        fastmlp.train(net, X, y, batch_size=25, epochs=4, validation=(X, y), engine="torch")
        return net.parameters.tobytes()

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(trained, range(8)))
    assert together == [trained(seed) for seed in range(8)]


def test_rows_of_any_type_and_layout_arrive(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "SENT_AT_ONCE", 42)  # seven rows at a time, and then one
    net, X, y = classifier()
    whole = np.abs(3 * X).astype(int)
    np.save(tmp_path / "X.npy", X)
    doubled = scipy.sparse.csr_array((np.ones(100), np.zeros(100, int), 2 * np.arange(51)), X.shape)
    forms = [np.asfortranarray(X), X[::-1, ::-1], X.astype(">f4"), np.load(tmp_path / "X.npy", mmap_mode="r"), X > 0]
    forms += [whole.astype(dtype) for dtype in (np.uint16, np.int8, np.uint64, np.float16, np.longdouble)]
    for rows in (*forms, np.broadcast_to(X[0], X.shape), doubled, scipy.sparse.csr_array(X.shape)):
        assert_trains_alike(copy.deepcopy(net), rows, y[::-1], "arrays", batch_size=16, epochs=1)
    assert_trains_alike(fastmlp.Network([1, 2], dtype=np.float64), np.ones((1, 1))[::-1, ::-1], np.ones(1, int)[::-1])


def test_bytes_stay_bytes_and_leave_the_device_with_the_run():
    net, X, y = classifier()
    taker = choose_engine(net.architecture, net.parameters, "torch").stepper(adam_method(net, 8), None)
    taker.attach(net.examples((X > 0).astype(np.uint8), y), 7)
    taker.run(adam_steps(50, 8))
    held = weakref.ref(taker.examples.X.values)
    assert held().dtype == torch.uint8
    taker.detach()
    assert held() is None


@pytest.mark.usefixtures("launches")
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e300, "too large")])
def test_a_bad_input_is_named_even_if_the_loss_hides_it(value, cause):
    net, X, y = classifier(dtype=np.float32, activation="sigmoid")
    net.frozen, X[17, 2], start = {0}, value, net.parameters.copy()
    with pytest.raises(ValueError, match=f"{cause}.* in row 17, column 2"):
        fastmlp.train(net, X, y, engine="torch")
    np.testing.assert_array_equal(net.parameters, start)


@pytest.mark.usefixtures("launches")
def test_divergence_is_reported_and_undone():
    net, X = fastmlp.Network([6, 5, 1], seed=0), classifier()[1]
    start = net.parameters.copy()
    with pytest.raises(fastmlp.DivergenceError):
        fastmlp.train(net, X, X[:, 0], optimizer=fastmlp.SGD(1e12), batch_size=25, engine="torch")
    np.testing.assert_array_equal(net.parameters, start)


def test_the_callers_pytorch_modes_change_nothing():
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16), torch.device("meta"):
        assert_trains_alike(*classifier(dtype=np.float32), batch_size=16, epochs=2)


def test_many_steps_go_in_one_graph_and_other_examples_need_no_new_one(cuda):
    net, X, y = classifier(rows=131)
    taker = choose_engine(net.architecture, net.parameters, device="cuda").stepper(adam_method(net, 2), None)
    for rows in (127, 128, 131):
        taker.attach(net.examples(X[:rows], y[:rows]), 64)
        taker.run(adam_steps(rows, 2))
    assert (cuda.captures, cuda.replays) == (2, 5)  # six loads of 32 steps, and one of 2


@pytest.mark.hardware
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_real_gpu_holds_the_rows_and_replays_graphs():
    net, X, y = classifier((784, 256, 10), rows=6400, dtype=np.float32)
    last = f"cuda:{torch.cuda.device_count() - 1}"
    taker = choose_engine(net.architecture, net.parameters, device=last).stepper(adam_method(net, 64), None)
    taker.attach(net.examples(X, y), 500)
    before = net.cost(X, y)
    for epoch in range(5):
        taker.run(adam_steps(6400, 64, 100 * epoch))
    assert str(taker.examples.X.values.device) == last
    assert len(taker.device.graphs) == 2
    assert net.cost(X, y) < before / 2


def test_steppers_that_share_a_stream_survive_each_other(cuda):
    net, X, y = classifier(rows=8)
    takers = [choose_engine(net.architecture, net.parameters, "torch").stepper(adam_method(net, 8), 1) for _ in "abc"]
    for taker in (*takers, takers[0]):
        taker.attach(net.examples(X, y), 1)
        taker.run(adam_steps(8, 8))
    del takers[2]
    assert taker.run(adam_steps(8, 8)).losses > 0
    assert cuda.replays == 1


def test_graphs_are_freed_with_their_stepper_but_never_during_a_capture(cuda):
    devices, total = [Gpu(torch.device("cuda")) for _ in range(2)], torch.zeros(1)
    with devices[0].turn():
        devices[0].launch("add", lambda: total.add_(1))
    graph = weakref.ref(devices[0].graphs["add"])
    with devices[1].turn():
        devices[1].launch("drop", lambda: cuda.capturing and devices.pop(0))
    assert graph() is not None
    devices.clear()
    assert graph() is None


def test_a_full_gpu_is_reported_and_frees_its_turn(cuda, monkeypatch):
    def full(*arguments):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate\n...")

    with monkeypatch.context() as patch:
        patch.setattr(data, "send", full)
        with pytest.raises(MemoryError, match="is full"):
            fastmlp.train(*classifier(), engine="torch")
    assert_trains_alike(*classifier(), epochs=1)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda x: x.add_(x.item()), "waits"),
        (lambda x: x[x > 0], "waits"),
        (lambda x: x.add_(torch.tensor([1.0])), "host's data"),
    ],
)
def test_the_mock_refuses_what_a_capture_refuses(work, message, cuda):
    device, x = Gpu(torch.device("cuda")), torch.ones(1)
    with pytest.raises(AssertionError, match=message), device.turn():
        device.launch("work", lambda: work(x))


class Meta(Device):
    """Tensors with no values: a step that looked at one, or mixed in a host's tensor, would fail."""

    multiplies_bfloat16 = True
    turn = nullcontext

    def launch(self, key, work):
        work()
        with Capturable(self.place) as mode:
            work()
        self.kernels = mode.kernels


def kernels(net, X, Y, method, count, l2=0.0):
    device = Meta(torch.device("meta"))
    taker = stepper.TorchStepper(net.architecture, net.parameters, method, device)
    taker.attach(net.examples(X, Y), count)
    taker._launch(adam_steps(count * method.batch_size, method.batch_size, l2=l2), taker.examples, taker.buffers)
    return device.kernels


@pytest.mark.parametrize("seed", range(9))
def test_a_step_needs_no_value_and_no_memory_of_the_host(seed):
    net, X, Y = random_problem(seed, np.float32)
    options = {"dropout": (0.1,) * (len(net.sizes) - 2), "mask": np.ones_like(net.parameters), "bfloat16": seed > 5}
    tables = distortion_tables((1, net.sizes[0]), 0, np.float32) if seed % 4 == 0 else None
    found = kernels(net, X, Y, adam_method(net, 1, **options, distortion=tables), 1, l2=0.1)
    assert (torch.ops.aten.mm.dtype_out if seed > 5 else torch.ops.aten.mm.out) in found


def test_a_step_takes_few_kernels_and_draws_add_hardly_any():
    net, X, y = classifier((16, 8, 8, 3), dtype=np.float32)

    def for_each_step(**options):
        one, two = (len(kernels(net, X, y, adam_method(net, 4, **options), count)) for count in (1, 2))
        return two - one

    assert for_each_step() <= 50
    assert for_each_step(dropout=(0.1, 0.1), distortion=distortion_tables((4, 4), 0, np.float32)) <= 54


@pytest.mark.parametrize(
    ("device", "built", "count", "message"),
    [
        ("cuda", False, 0, "built for the CPU only"),
        ("cuda", True, 0, "no GPU was found"),
        ("cuda:2", True, 2, "cuda:1"),
    ],
)
def test_a_missing_gpu_is_explained_in_one_line(device, built, count, message, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    net = classifier()[0]
    for ask in (check_device, lambda device: choose_engine(net.architecture, net.parameters, device=device)):
        with pytest.raises(ValueError, match=message) as error:
            ask(device)
        assert "\n" not in str(error.value)


def test_the_default_path_does_not_load_pytorch():
    run_python("""
        import sys, fastmlp, fastmlp.engines
        fastmlp.engines.check_device("cpu")
        for engine in (None, "arrays"):
            fastmlp.train(fastmlp.Network([1, 1]), [1.0], [1.0], engine=engine)
        assert "torch" not in sys.modules
    """)


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        ("torch.cuda.Stream", "Cannot re-initialize CUDA in forked subprocess. Use the 'spawn' start method"),
        ("torch.ones", "CUDA error: no kernel image is available for execution on the device"),
    ],
)
def test_a_gpu_that_cannot_run_anything_gets_one_line(failing, cause, monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError(f"{cause}\nCompile with `TORCH_USE_CUDA_DSA`")

    Cuda(monkeypatch)
    monkeypatch.setattr(failing, fail)
    with pytest.raises(ValueError) as refusal:
        fastmlp.train(*classifier(), device="cuda")
    assert str(refusal.value) == f"the GPU cuda cannot be used: {cause}"
