"""The one loop: a state that is advanced in any cuts, against the clock, and under careless use."""

import copy
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

from fastmlp import SGD, Adam, DivergenceError, Network, train
from fastmlp.formulas.schedules import cosine
from fastmlp.training import (
    InMemory,
    Monitor,
    RandomOrder,
    RunConfig,
    Stream,
    TrainingState,
    advance,
    clock,
    stepping,
    stream,
)
from fastmlp.training.one_batch import OneBatch


def start(seed, streamed=False, **changes):
    rng = np.random.default_rng(seed)
    net = Network([5, 7, 3], loss="cross_entropy", seed=seed, dtype=np.float64)
    rows = net.examples(rng.standard_normal((90, 5)), rng.integers(3, size=90), rng.random(90))
    config = RunConfig(Adam(0.01), batch_size=8, epochs=6, schedule=cosine, dropout=(0.2,), l2=0.01)
    state = TrainingState(net, replace(config, **changes))
    if streamed:
        return state, Stream(lambda chosen: rows._make(each[chosen] for each in rows), 90, 48, 48, 8, seed)
    return state, InMemory(rows, RandomOrder(seed))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_any_cut_into_calls_reaches_the_same_bits_even_through_a_pickle(seed, streamed, monkeypatch):
    monkeypatch.setattr(stream, "PIECE_BYTES", 2000)
    whole, batches = start(seed, streamed)
    advance(whole, batches)
    assert batches.pieces == (4 if streamed else 1)
    state, batches = start(seed, streamed)
    for steps in np.random.default_rng(seed).integers(0, 30, size=20).tolist():
        due = min(state.steps + steps, 72)
        advance(state, batches, steps)
        assert state.steps == due
        state = pickle.loads(pickle.dumps(state))
    assert state.finished
    assert (state.net.variables.tobytes(), state.history) == (whole.net.variables.tobytes(), whole.history)


def test_a_run_of_one_batch_takes_the_step_that_any_other_would(rng):
    X = rng.standard_normal((20, 5))
    quick, _ = start(0, epochs=1, batch_size=20)
    usual, _ = start(0, epochs=1, batch_size=20)
    examples = quick.net.examples(X, X.argmax(axis=1) % 3)
    advance(quick, OneBatch(examples, np.arange(20)))
    advance(usual, InMemory(examples))
    assert (quick.net.variables.tobytes(), quick.history) == (usual.net.variables.tobytes(), usual.history)


def test_a_stop_loses_no_step():
    whole, batches = start(0)
    advance(whole, batches)
    state, batches = start(0)
    stop = threading.Event()
    advance(state, batches, monitor=Monitor(stop=stop, callbacks=[lambda epoch: epoch.number == 2 and stop.set()]))
    assert (state.epoch, state.finished) == (2, False)
    advance(state, batches)
    np.testing.assert_array_equal(state.net.variables, whole.net.variables)


def test_after_divergence_the_state_starts_again_from_the_weights_before_the_call():
    state, batches = start(0)
    advance(state, batches, 20)
    before = state.net.variables.copy()
    calm = state.config
    state.config = replace(calm, optimizer=Adam(1e12))
    with pytest.raises(DivergenceError):
        advance(state, batches)
    np.testing.assert_array_equal(state.net.variables, before)
    state.config = calm
    advance(state, batches)
    assert state.steps == 72


def test_a_state_refuses_what_does_not_fit_it():
    state, batches = start(0)
    with pytest.raises(ValueError, match="the network takes"):
        advance(state, InMemory(Network([4, 1], dtype=np.float64).examples(np.ones((9, 4)), np.ones(9))))
    with pytest.raises(ValueError, match="inside its own callback"):
        advance(state, batches, monitor=Monitor(callbacks=[lambda epoch: advance(state, batches, 1)]))
    state.config = replace(state.config, optimizer=SGD(0.1, 0.9))
    with pytest.raises(ValueError, match="another kind of optimizer"):
        advance(state, batches)


@pytest.fixture
def fake_time(monkeypatch):
    """A clock that moves only when told to. `schedule` takes a millisecond a step, and notes the progress."""
    time = SimpleNamespace(now=0.0, seen=[])
    time.monotonic = time.perf_counter = lambda: time.now

    def schedule(progress):
        time.now += 0.001
        time.seen.append(progress)
        return 1 - progress

    time.schedule = schedule
    monkeypatch.setattr(clock, "time", time)
    monkeypatch.setattr(stepping, "time", time)
    return time


@pytest.mark.parametrize("rows", [10, 400, 20_000])
@pytest.mark.parametrize("pause", [0, 0.02])
def test_a_time_limit_spreads_the_whole_schedule_over_its_seconds(rows, pause, fake_time, rng):
    def dawdle(epoch):
        fake_time.now += pause

    X = rng.random((rows, 2))
    options = {"schedule": fake_time.schedule, "batch_size": 4, "callbacks": dawdle if pause else ()}
    history = train(Network([2, 1], seed=0), X, X[:, 0], time_limit=3, validation=(X, X[:, 0]), **options)
    assert fake_time.now == pytest.approx(3, rel=0.02)
    assert fake_time.seen[0] == 0
    assert fake_time.seen[-1] > 0.98
    assert 0 <= np.diff(fake_time.seen).min() <= np.diff(fake_time.seen).max() < 0.01
    assert len(history.loss) == len(history.validation_loss) == -(-len(fake_time.seen) // -(-rows // 4))


def test_the_epochs_or_the_time_limit_end_a_run_whichever_comes_first(fake_time, rng):
    def run(**options):
        net = Network([2, 1], seed=0)
        return len(train(net, X, X[:, 0], schedule=fake_time.schedule, batch_size=4, **options).loss), net.variables

    X = rng.random((400, 2))
    np.testing.assert_equal(run(epochs=5, time_limit=60), run(epochs=5))
    assert run(epochs=50, time_limit=1)[0] in (10, 11)


def test_under_a_time_limit_validations_are_spaced_by_the_clock(fake_time):
    state, batches = start(0, epochs=10**6, time_limit=2, schedule=np.vectorize(fake_time.schedule, [float]))
    advance(state, batches, monitor=Monitor(batches.examples, validations=4))
    assert np.array(state.history.validation_epochs) / state.epoch == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.03)


def test_a_resumed_run_has_only_the_rest_of_its_time(fake_time, interrupt_after, tmp_path, rng):
    X = rng.random((400, 2))
    options = {"schedule": fake_time.schedule, "time_limit": 0.5, "batch_size": 4, "checkpoint": tmp_path / "run"}
    interrupt_after(300)
    with pytest.raises(KeyboardInterrupt):
        train(Network([2, 1]), X, X[:, 0], **options)
    spent = fake_time.now
    fake_time.now = 1000
    train(Network([2, 1]), X, X[:, 0], **options)
    assert fake_time.now - 1000 == pytest.approx(0.5 - spent, abs=0.02)


def reshape(X, y):
    X.shape = (-1, 1)
    y.shape = (1, -1)


def retype(X, y):
    X.dtype = y.dtype = np.uint8


def relabel(X, y):
    y[:] = 2**40


def free(X, y):
    with pytest.raises(ValueError, match="cannot resize"):
        X.resize(0, refcheck=False)


@pytest.mark.filterwarnings("ignore:Setting the:DeprecationWarning")
@pytest.mark.parametrize("meddle", [reshape, retype, relabel, free])
def test_a_callback_that_meddles_with_the_arrays_changes_nothing(meddle):
    def run(callback):
        rng = np.random.default_rng(0)
        given = [(rng.random((200, 30)), rng.integers(3, size=200)) for _ in range(2)]
        net = Network([30, 3], loss="cross_entropy", seed=0)
        return train(net, *given[0], validation=given[1], callbacks=lambda _: any(callback(*each) for each in given))

    assert run(meddle) == run(lambda X, y: None)


def test_a_callback_that_rewrites_sparse_indices_changes_nothing(rng):
    def spoil(epoch):
        X.indices[:] = 2**30
        X.indptr[1:] = -(2**30)

    X = scipy.sparse.random_array((100, 50), density=0.2, format="csr", rng=0)
    expected = train(Network([50, 4, 1], seed=0), X, np.ones(100))
    assert train(Network([50, 4, 1], seed=0), X, np.ones(100), callbacks=spoil) == expected


def test_threads_that_train_one_network_take_turns(rng):
    def run(net):
        train(net, X, X[:, 0], seed=1, epochs=20, batch_size=8, callbacks=lambda epoch: None)

    X = rng.random((300, 20))
    shared = Network([20, 30, 1], seed=0)
    alone = copy.deepcopy(shared)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [shared] * 4))
    for _ in range(4):
        run(alone)
    np.testing.assert_array_equal(shared.variables, alone.variables)


@pytest.mark.parametrize("engine", ["compiled", "arrays"])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300])
def test_a_bad_corner_pixel_is_named_whatever_the_distortion_reads(engine, value, rng):
    X = rng.random((8, 400))
    X[5, 399] = value
    for seed in range(10):
        with pytest.raises(ValueError, match="row 5, column 399"):
            train(Network([400, 1]), X, X[:, 1], epochs=1, distortion=2, image_shape=(20, 20), seed=seed, engine=engine)


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize(("mean", "spread"), [([290, 101_000], [10, 1000]), ([0, 0], [1e-7, 1e-8])])
def test_a_run_that_learns_nothing_from_unscaled_inputs_says_so(activation, classes, mean, spread, rng):
    def run(X):
        net = Network([2, 16, 1], activation, loss="cross_entropy" if classes else "quadratic", seed=0)
        train(net, X, y > 0 if classes else y, epochs=30)

    unit = rng.standard_normal((1000, 2))
    y = unit.sum(axis=1)
    with pytest.warns(UserWarning, match="cost never fell.*inputs need scaling"):
        run(unit * spread + mean)
    with warnings.catch_warnings(action="error"):
        run(unit)


def test_large_inputs_that_are_learned_from_get_no_warning(rng):
    X = rng.normal(0, 100, (1000, 2))
    with warnings.catch_warnings(action="error"):
        history = train(Network([2, 16, 1], seed=0), X, X[:, 0], epochs=100)
    assert history.loss[-1] < 100
