"""How many threads to use, and how work is shared among them."""

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from typing import Any

from fastmlp.core.thread_pool import WAKE_EVERY, PoolTask

MAX_THREADS = 256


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
        self.lock = threading.Lock()
        self.users = 0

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


def wait_interruptibly(futures: list[Future[Any]]) -> None:
    while wait(futures, WAKE_EVERY).not_done:
        pass


def run_together(work: Callable[[int], object], threads: int, stop: Callable[[], None], watch: bool = False) -> None:
    """Call `work(thread)` on each thread. Any one call must be able to finish the whole job.

    With `watch`, the calling thread only waits, so that it can answer Ctrl-C by calling `stop`.
    """
    tasks = [PoolTask(partial(work, thread)) for thread in range(0 if watch else 1, threads)]
    try:
        started = [task for task in tasks if task.start()]
        if watch and started:
            started[0].wait()
        else:
            work(0)
        for task in tasks:
            task.withdraw_or_wait()
    except BaseException:
        _wind_up(tasks, stop)
        raise
    for task in tasks:
        if task.error:
            raise task.error


def _wind_up(tasks: list[PoolTask], stop: Callable[[], None]) -> None:
    """The threads still write to the caller's memory, so another Ctrl-C must not cut this wait short."""
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            stop()
            for task in tasks:
                task.withdraw_or_wait()
            return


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
