"""Ways through the compiled engine that change no result. Each test shows that its way was really taken."""

from dataclasses import replace

import numpy as np
import pytest

import fastmlp
from fastmlp.engines.cpu import engine, stepper
from fastmlp.engines.cpu.kernels.entries import write_program
from fastmlp.engines.cpu.layout import CELL, Shared
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.plans import step
from fastmlp.engines.cpu.targets import SHAPES, host


@pytest.fixture(params=SHAPES)
def shapes(request, monkeypatch):
    """LLVM splits vectors that are wider than this CPU's, so every width runs anywhere."""
    pairs = host().multiplies_pairs and request.param == "avx512"
    target = replace(host(), shapes=SHAPES[request.param], multiplies_pairs=pairs)
    monkeypatch.setattr(engine, "host", lambda: target if request.param != host().shapes.name else host())


@pytest.fixture
def calls(monkeypatch):
    """For each call of the training kernel: its threads, its steps, and the tasks that they finished."""
    made = []
    take = stepper.CompiledStepper._take

    def noted(self, start, stop, threads):
        take(self, start, stop, threads)
        made.append((threads, stop - start, int(self.layout.shared[Shared.FINISHED * CELL])))

    monkeypatch.setattr(stepper.CompiledStepper, "_take", noted)
    return made


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_sharing_units_gives_the_bits_of_sharing_rows(precision, rng, calls, monkeypatch):
    X = rng.standard_normal((88, 70))
    y = rng.integers(0, 33, 88)

    def trained(threads, ratio):
        monkeypatch.setattr(step, "WEIGHTS_TO_ACTIVATIONS", ratio)
        calls.clear()
        net = fastmlp.Network([70, 17, 200, 1, 49, 33], "tanh", loss="cross_entropy", seed=0)
        history = fastmlp.train(net, X, y, batch_size=11, epochs=2, dropout=0.1, precision=precision, threads=threads)
        _, steps, tasks = np.sum(calls, axis=0)
        return (net.parameters.tobytes(), history.loss), tasks / steps

    alone, _ = trained(1, ratio=0)
    for threads in (2, 3, 7):
        by_units, unit_tasks = trained(threads, ratio=0)
        by_rows, row_tasks = trained(threads, ratio=1000)
        assert by_units == by_rows == alone
        assert unit_tasks - row_tasks == threads * (5 + 1 + 4), "a phase for each layer up, the loss, and back down"


@pytest.mark.parametrize("rows", [2000, 30_000])
def test_trying_both_thread_counts_takes_each_step_once(rows, rng, calls, monkeypatch):
    """The trial spans three short epochs, or the start of a long one."""
    monkeypatch.setattr(stepper, "allowed_threads", lambda: 2)
    X = rng.standard_normal((rows, 80))
    y = rng.standard_normal(rows)
    nets = [fastmlp.Network([80, 100, 1], seed=0) for _ in range(2)]
    for net, threads in zip(nets, (1, None), strict=True):
        calls.clear()
        fastmlp.train(net, X, y, batch_size=150, epochs=5, callbacks=lambda epoch: None, threads=threads)
    np.testing.assert_array_equal(nets[0].parameters, nets[1].parameters)
    assert [threads for threads, _, _ in calls[:3]] == [2, 1, 2]
    assert sum(steps for _, steps, _ in calls) == 5 * -(-rows // 150)


@pytest.mark.usefixtures("shapes")
def test_the_skipping_tile_never_reads_the_weights_of_a_zero(rng):
    """0 · NaN would spoil every sum."""
    X = rng.integers(1, 4, (128, 300)) * (rng.random((128, 300)) < 0.05)
    X[:, 100:102] = 0
    W = rng.integers(-1, 2, (250, 300))
    net = fastmlp.Network([300, 250], init="zeros")
    net.weights[0] = W
    net.weights[0][:, 100:102] = np.nan
    np.testing.assert_array_equal(net(X), X @ W.T)
    with pytest.raises(ValueError, match="weights hold NaN"):
        net(np.where(X == 0, X + (np.arange(300) // 2 != 50), X))


def test_the_skipping_tile_skips_pairs_and_keeps_a_pair_with_one_term(rng):
    """Whole numbers this small are exact in bfloat16, so NumPy gives the very answer."""
    X = rng.integers(1, 3, (128, 301)) * (rng.random((128, 301)) < 0.05)
    X[:, 100:102] = 0
    W = rng.integers(-1, 2, (250, 301))
    net = fastmlp.Network([301, 250], init="zeros")
    net.weights[0] = W
    net.weights[0][:, 100:102] = np.finfo(np.float32).max  # which rounds to infinity
    options = {"optimizer": fastmlp.SGD(0), "epochs": 1, "batch_size": 128, "precision": "bfloat16"}
    history = fastmlp.train(net, X, np.zeros((128, 250)), **options)
    assert history.loss == [pytest.approx(((X @ W.T) ** 2).sum() / 128)]


@pytest.mark.hardware
@pytest.mark.parametrize("layers", [[], [fastmlp.Conv(32), fastmlp.Conv(32)]])
def test_bfloat16_runs_the_instruction_where_the_cpu_has_it(layers, monkeypatch):
    if not (host().has("avx512bf16") and host().shapes.name == "avx512"):
        pytest.skip("needs a CPU with AVX512-BF16")
    loaded = []
    plans = []
    fill_plan = step.fill_plan
    monkeypatch.setattr(stepper, "library", lambda *key: loaded.append(key) or library(*key))
    monkeypatch.setattr(step, "fill_plan", lambda plan, request: plans.append(plan) or fill_plan(plan, request))
    net = fastmlp.Network([(8, 8, 1), *layers, 1], seed=0)
    fastmlp.train(net, np.ones((4, 8, 8)), np.ones(4), epochs=1, precision="bfloat16")
    target, precision, convolutions = loaded[-1]
    assert (precision, convolutions) == ("bfloat16", bool(layers))
    if layers:
        second = plans[-1].convs[1]
        assert second.forward.paired and second.backward.paired and second.gradient.paired
    else:
        functions = write_program(target, np.dtype(np.float32), bfloat16=True).module.functions
        tiles = [str(each) for each in functions if each.name.startswith(("dense_tiles", "skipping_tiles"))]
        assert tiles
        assert all("vdpbf16ps" in tile and "fmuladd" not in tile for tile in tiles)
