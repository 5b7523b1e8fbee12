import math
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import run_python
from threadpoolctl import threadpool_limits

import fastmlp
from fastmlp.core.threads import allowed_threads, run_together, single_threaded_blas
from fastmlp.engines.cpu import predictor_pool


def trained(seed):
    rng = np.random.default_rng(seed)
    net = fastmlp.Network([30, 64, 3], seed=seed)
    fastmlp.train(net, rng.standard_normal((500, 30)), rng.standard_normal((500, 3)), batch_size=32, threads=3)
    return net.parameters.tobytes()


def test_several_python_threads_can_train_at_once():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(trained, range(12))) == list(map(trained, range(12)))


def test_many_threads_can_predict_with_one_network(rng):
    net = fastmlp.Network([40, 100, 100, 5], loss="cross_entropy", seed=0)
    batches = [rng.standard_normal((rows, 40), np.float32) for rows in [1, 1, 1, 7, 300, 2000] * 60]
    with ThreadPoolExecutor(8) as pool:
        for found, X in zip(pool.map(net, batches), batches, strict=True):
            np.testing.assert_array_equal(found, net(X))


@pytest.mark.parametrize("callers", [1, 4])
def test_a_large_network_shares_a_few_rows_among_threads_and_changes_no_bit(callers, rng, monkeypatch):
    answered, stand_by = [], predictor_pool.PredictorPool._stand_by
    monkeypatch.setattr(predictor_pool.PredictorPool, "_stand_by", lambda *given: answered.append(stand_by(*given)))
    monkeypatch.setattr(predictor_pool, "BUSY_SECONDS", math.inf)
    monkeypatch.setattr(predictor_pool, "allowed_threads", lambda: 3)
    net = fastmlp.Network([300, 1001, 700, 5], loss="cross_entropy", seed=0)
    X = rng.standard_normal((3000, 300), np.float32)
    parts = np.split(X, np.unique(rng.integers(1, len(X), 1500)))
    with ThreadPoolExecutor(callers) as pool:
        np.testing.assert_array_equal(np.vstack(list(pool.map(net, parts))), net(X))
    with pytest.raises(ValueError, match="NaN"):
        net(X[0] * np.nan)
    np.testing.assert_array_equal(net(X[0]), net(X)[0])
    for helper in net.engine.pool.helpers:
        helper.wait()
    assert max(answered) > 0


def test_spare_threads_end_by_themselves():
    done = run_python(
        """
        import _thread, time, numpy as np, fastmlp
        from fastmlp.engines.cpu import predictor_pool
        predictor_pool.BUSY_SECONDS, predictor_pool.allowed_threads = 1e9, lambda: 4
        for net in [fastmlp.Network([800, 800], init="zeros") for _ in range(10)]:
            net(np.ones(800, "f4"))
            assert len(net.engine.pool.helpers) == 3
        while _thread._count():
            time.sleep(0.01)
        print("gone")
        """
    )
    assert done.stdout == "gone\n"


@pytest.mark.parametrize("watch", [False, True])
def test_an_error_on_another_thread_reaches_the_caller(watch):
    begun = threading.Event()

    def work(thread):
        if thread:
            begun.set()
            raise LookupError
        assert begun.wait(60)

    with pytest.raises(LookupError):
        run_together(work, 2, lambda: None, watch)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_a_storm_of_ctrl_c_leaves_the_threads_working():
    done = run_python(
        """
        import random, signal
        from test_concurrency import trained
        expected, interrupted, draw = trained(0), 0, random.Random(0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        while interrupted < 600:
            try:
                signal.setitimer(signal.ITIMER_REAL, draw.uniform(1e-4, 3e-3))
                for _ in range(10**6):
                    trained(0)
            except KeyboardInterrupt:
                interrupted += 1
        print(trained(0) == expected)
        """
    )
    assert done.stdout == "True\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_trains_while_its_parent_does():
    done = run_python(
        """
        import multiprocessing, threading
        from test_concurrency import trained
        expected = [trained(seed) for seed in range(4)]
        threading.Thread(target=lambda: [trained(0) for _ in range(20)]).start()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(trained, range(4)) == expected)
        """
    )
    assert done.stdout == "True\n"


@pytest.mark.parametrize(("width", "batch"), [(8, 1), (1000, 2000)])
def test_ctrl_c_ends_an_endless_run_and_leaves_a_usable_network(width, batch):
    done = run_python(
        f"""
        import signal, threading, numpy as np, fastmlp
        net, X = fastmlp.Network([{width}] * 4, "tanh", seed=0), np.ones(({batch}, {width}), "f4")
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        fastmlp.train(net, X, X, batch_size={batch}, epochs=1)  # so that it comes amid steps, and not amid imports
        try:
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            fastmlp.train(net, X, X, batch_size={batch}, epochs=10**12)
        except KeyboardInterrupt:
            print(np.isfinite(fastmlp.train(net, X[:2], X[:2], epochs=1).loss[0]))
        """
    )
    assert done.stdout == "True\n"


def test_thread_limits_are_kept(monkeypatch):
    with threadpool_limits(1):
        assert allowed_threads() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert allowed_threads() == 1


def test_a_thread_that_outlives_the_main_one_still_trains():
    done = run_python(
        """
        import threading
        from test_concurrency import trained
        expected = trained(0)
        threading.Thread(target=lambda: (threading.main_thread().join(), print(trained(0) == expected))).start()
        """
    )
    assert done.stdout == "True\n"


def test_overlapping_blas_limits_are_lifted_by_the_last_to_leave():
    before = allowed_threads()
    with single_threaded_blas:
        with single_threaded_blas:
            pass
        assert allowed_threads() == 1
    assert allowed_threads() == before


@pytest.mark.parametrize("rows", [1, 50])
def test_rows_cannot_be_freed_or_reshaped_while_a_network_reads_them(rows):
    X, refusals = np.ones((rows, 4)), []

    def meddle(xp, z):
        if z.shape[0] == rows:
            X.shape = (-1,)
            with pytest.raises(ValueError, match="cannot resize") as refusal:
                X.resize(0, refcheck=False)
            refusals.append(refusal)
        return z

    net = fastmlp.Network([4, 2], output_activation=fastmlp.Activation("meddle", meddle, lambda xp, z, a: 1.0))
    assert net(X).shape == (rows, 2)
    assert refusals
