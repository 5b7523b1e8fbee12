"""How many threads to use, and the pool that they come from."""

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

MAX_THREADS = 256
WAKE_EVERY = 0.05  # seconds; Windows delivers Ctrl-C only between waits


def allowed_threads() -> int:
    """The cores of this process, within any limit set through threadpoolctl, joblib or OMP_NUM_THREADS."""
    limits = [_cores(), *(native.num_threads for native in _controller().lib_controllers)]
    with contextlib.suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return max(1, min(limit for limit in limits if limit is not None))


class SingleThreadedBlas:
    """For BLAS calls between ours: its idle threads spin, and take the cores from under the kernels.

    The limit is the whole process's, so it is lifted only when the last of its users leaves.
    """

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = _controller().limit(limits=1, user_api="blas")
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


single_threaded_blas = SingleThreadedBlas()


@cache
def _cores() -> int:
    import joblib  # knows about CPU affinity and container quotas

    return int(joblib.cpu_count())


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="fastmlp")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # the threads do not survive a fork


def start_helpers(work: Callable[[int], object], threads: range) -> list[Future[object]]:
    """Fewer than asked for, or none, once the main thread has ended or the system has no more threads."""
    helpers = []
    with contextlib.suppress(RuntimeError):
        for thread in threads:
            helpers.append(_pool().submit(work, thread))
    return helpers


def wait_interruptibly(futures: list[Future[Any]]) -> None:
    while wait(futures, WAKE_EVERY).not_done:
        pass


def run_together(work: Callable[[int], object], threads: int, stop: Callable[[], None], watch: bool = False) -> None:
    """Call `work(thread)` on each thread. Any one call must be able to finish the whole job.

    With `watch`, the calling thread only waits, so that it can answer Ctrl-C by calling `stop`.
    """
    helpers: list[Future[object]] = []
    try:
        helpers = start_helpers(work, range(0 if watch else 1, threads))
        if watch and helpers:
            wait_interruptibly(helpers)
        else:
            work(0)
    except BaseException:
        stop()
        raise
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


def share_out(work: Callable[[int], object], starts: range, threads: int) -> None:
    """Call `work(start)` for each start. Threads take the next one as they come free."""
    waiting = list(reversed(starts))

    def take_turns(thread: int) -> None:
        while True:
            try:
                start = waiting.pop()  # atomic
            except IndexError:
                return
            work(start)

    run_together(take_turns, min(threads, len(starts)), waiting.clear)
