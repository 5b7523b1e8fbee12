"""How many threads to use, and the pool that they come from."""

import contextlib
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

MOST_THREADS = 256
WAKE_EVERY = 0.05  # seconds; Windows delivers Ctrl-C only between waits


def allowed_threads() -> int:
    """The cores of this process, within any limit set through threadpoolctl, joblib or OMP_NUM_THREADS."""
    limits = [_cores(), *(native.num_threads for native in _controller().lib_controllers)]
    with contextlib.suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return max(1, min(limit for limit in limits if limit is not None))


def single_threaded_blas() -> contextlib.AbstractContextManager[object]:
    """For BLAS calls between ours: its idle threads spin, and take the cores from under the kernels."""
    return _controller().limit(limits=1, user_api="blas")  # type: ignore[no-any-return]


@cache
def _cores() -> int:
    import joblib  # knows about CPU affinity and container quotas

    return int(joblib.cpu_count())


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="fastmlp")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)  # the threads do not survive a fork


def run_together(work: Callable[[int], object], threads: int, stop: Callable[[], None], watch: bool = False) -> None:
    """Call `work(thread)` on each thread. Any one call must be able to finish the whole job.

    With `watch`, the calling thread only waits, so that it can answer Ctrl-C by calling `stop`.
    """
    helpers: list[Future[object]] = []
    try:
        helpers.extend(pool().submit(work, thread) for thread in range(0 if watch else 1, threads))
        if watch:
            while wait(helpers, WAKE_EVERY).not_done:
                pass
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
