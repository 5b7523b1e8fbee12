"""Ways through the compiled engine that change no result. Each test shows that its way was really taken."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import fastmlp
from fastmlp.engines.cpu import engine, stepper
from fastmlp.engines.cpu.kernels.entries import write_program
from fastmlp.engines.cpu.layout import CELL, Shared
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.plans import sharing, step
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
        monkeypatch.setattr(sharing, "SAVING_OF_UNITS", ratio)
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


@pytest.fixture
def jobs(monkeypatch):
    """For each call of the training kernel: its parts of the inputs, its chunks, and whether row tasks took those."""
    made = []
    prepare = step.StepLayout.prepare

    def noted(self, *arguments):
        prepare(self, *arguments)
        made.append((self.job.plan.input_parts, self.job.plan.row_chunks, self.job.by_chunks))

    monkeypatch.setattr(step.StepLayout, "prepare", noted)
    return made


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-10), ("float32", 1e-4), ("bfloat16", 2e-2)])
@pytest.mark.parametrize(
    ("sizes", "batch", "rows", "ways"),
    [
        ([523, 21, 5], 13, 40, {(2, 0, 0)}),
        ([4500, 300, 400, 3], 3, 7, {(16, 0, 0)}),
        ([19, 40, 1, 33], 131, 263, {(0, 2, 0), (0, 2, 1)}),
        ([1100, 7, 50, 1], 777, 780, {(4, 4, 0), (4, 4, 1)}),
    ],
)
def test_sums_in_parts_and_chunks_are_right_on_any_threads(sizes, batch, rows, ways, precision, tolerance, rng, jobs):
    X = rng.standard_normal((rows, sizes[0]))
    Y = rng.standard_normal((rows, sizes[-1]))
    start = fastmlp.Network(sizes, "tanh", seed=0, dtype=np.float64 if precision == "float64" else np.float32)

    def moves(**more):
        net = copy.deepcopy(start)
        options = {"batch_size": batch, "epochs": 2, "dropout": 0.1, "precision": precision, "seed": 0}
        fastmlp.train(net, X, Y, optimizer=fastmlp.SGD(1e-3), **options, **more)
        return net.parameters - start.parameters

    alone = moves(threads=1)
    for threads in (2, 3, 5):
        np.testing.assert_array_equal(moves(threads=threads), alone)
    assert set(jobs) == ways
    assert np.linalg.norm(alone - moves(engine="arrays")) < tolerance * np.linalg.norm(alone)


@pytest.mark.parametrize("column", [0, 300, 599])
def test_a_bad_number_is_noticed_in_any_part_of_the_inputs(column, rng, jobs):
    X = rng.standard_normal((24, 600))
    X[17, column] = np.inf
    with pytest.raises(ValueError, match=f"row 17, column {column}"):
        fastmlp.train(fastmlp.Network([600, 16, 1], seed=0), X, X[:, 1], batch_size=12)
    assert jobs[0] == (2, 0, 0)


def test_bfloat16_sees_weights_that_a_callback_has_changed(rng):
    X = rng.integers(1, 4, (8, 40))
    net = fastmlp.Network([40, 3], init="zeros")

    def set_to_one(epoch):
        net.weights[0][:] = 1

    options = {"optimizer": fastmlp.SGD(0), "epochs": 2, "precision": "bfloat16", "callbacks": set_to_one}
    history = fastmlp.train(net, X, np.zeros((8, 3)), **options)
    assert history.loss == [0, pytest.approx(3 * np.mean(X.sum(axis=1) ** 2))]


@pytest.mark.usefixtures("shapes")
@pytest.mark.parametrize("shapes", ["avx512", "avx2"], indirect=True)
@pytest.mark.parametrize("units", [17, 49, 97])
def test_turning_the_odd_columns_changes_no_bit(units, rng):
    """One row is never turned."""
    X = rng.standard_normal((95, 700), np.float32)
    net = fastmlp.Network([700, units], seed=0)
    together = net(X, threads=1)
    plans = [*net.engine.idle_plain[X.dtype], *(plan for idle in net.engine.idle.values() for plan in idle)]
    assert any(plan.arena.value[plan.scratch + plan.turned] != 0 for plan in plans)
    np.testing.assert_array_equal(together, np.vstack([net(row[None]) for row in X]))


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
