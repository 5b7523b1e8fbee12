"""Several threads for one row of a large network, while requests keep coming."""

import ctypes
import threading
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from fastmlp.core.arrays import Array, padded_zeros
from fastmlp.core.thread_pool import PoolTask
from fastmlp.core.threads import allowed_threads
from fastmlp.engines.cpu.layout import CELL, DENSE_KINDS, MemoryPlan, PoolRecord, Shared
from fastmlp.engines.cpu.library import Library

MAX_WORKERS = 4
BUSY_SECONDS = 3e-4  # helpers are woken only if requests follow each other this closely


class PredictorPool:
    def __init__(self, kernels: Library) -> None:
        self.kernels = kernels
        self.lock = threading.Lock()
        self.last_answer = 0.0
        self.record: PoolRecord | None = None
        self.helpers: list[PoolTask] = []

    def predict(self, X: Array, out: Array, lay_out: Callable[[MemoryPlan, int], object]) -> bool:
        """False if the caller must do it alone: another one has the pool, or an input is not finite."""
        if not self.lock.acquire(blocking=False):
            return False
        try:
            threads = min(allowed_threads(), MAX_WORKERS)
            if self.record is None or self.record.threads != threads:
                self.record = _new_record(threads, lay_out)
                self.helpers = []
            if time.perf_counter() - self.last_answer < BUSY_SECONDS and all(each.done for each in self.helpers):
                tasks = [PoolTask(partial(self._stand_by, self.record, thread)) for thread in range(1, threads)]
                self.helpers = [task for task in tasks if task.start()]
            self.record.plan.kind = DENSE_KINDS.index(X.dtype)
            return not self.kernels.predict_with_pool(ctypes.addressof(self.record), X, out)
        finally:
            self.last_answer = time.perf_counter()
            self.lock.release()

    def _stand_by(self, record: PoolRecord, thread: int) -> int:
        return int(self.kernels.stand_by(ctypes.addressof(record), thread))


def _new_record(threads: int, lay_out: Callable[[MemoryPlan, int], object]) -> PoolRecord:
    record = PoolRecord()
    lay_out(record.plan, threads)
    record.threads = threads
    record.shared = padded_zeros((Shared.CLAIMS + threads) * CELL, np.int64)
    return record
