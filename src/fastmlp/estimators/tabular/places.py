"""Where the networks of an ensemble are trained: on threads here, or on a cluster's workers."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from fastmlp.cluster import connection
from fastmlp.cluster.connection import Cluster, result
from fastmlp.core.threads import wait_interruptibly
from fastmlp.estimators.tabular.folds import folds_of
from fastmlp.estimators.tabular.member_training import Task, Trained, fit_network
from fastmlp.estimators.tabular.presets import Preset
from fastmlp.estimators.tabular.rows import Prepared, Rows
from fastmlp.training.checkpoints import Checkpoint

Pending = Callable[[], Any]  # waits for a result
WORK_FOR_A_ROW = 3e6  # multiply-adds in a usual network's whole training


class Threads:
    """`arguments` are those of `folds_of`."""

    def __init__(self, threads: int, *arguments: Any) -> None:
        self.folds, self.pool, self.stop = folds_of(*arguments), ThreadPoolExecutor(threads), threading.Event()
        self.networks: dict[Task, Future[Trained]] = {}

    def ask(self, method: str, *arguments: Any) -> Pending:
        """Call a method of the folds."""
        return self.pool.submit(_call, self.folds, method, *arguments).result

    def train(self, task: Task, checkpoint: Checkpoint) -> Pending:
        future = self.networks[task] = self.pool.submit(fit_network, self.folds, task, self.stop, checkpoint)
        return partial(_result, future)

    def close(self) -> None:
        self.stop.set()
        self.pool.shutdown(cancel_futures=True)

    def left_over(self, task: Task) -> Trained | None:
        """After `close`, how far a task had got."""
        future = self.networks.get(task)
        return None if future is None or future.cancelled() or future.exception() else future.result()


class Workers:
    """Each worker fetches the encoded rows once. A checkpoint gets only the networks that are finished."""

    def __init__(self, cluster: Cluster, *arguments: Any) -> None:
        self.cluster, self.folds = cluster, cluster.submit(folds_of, *arguments)
        self.networks: list[Any] = []

    def ask(self, method: str, *arguments: Any) -> Pending:
        future = self.cluster.submit(_call, self.folds, method, *arguments)
        return lambda: result(future)

    def train(self, task: Task, checkpoint: Checkpoint) -> Pending:
        self.networks.append(future := self.cluster.submit(fit_network, self.folds, task, worker=len(self.networks)))
        return lambda: result(future)

    def close(self) -> None:
        for future in self.networks:
            future.release()

    def left_over(self, task: Task) -> None:
        return None


def place_for(
    cluster: Cluster | None, threads: int, data: Prepared, target: int, classes: int, preset: Preset, seed: int
) -> Threads | Workers:
    """Rows that are here stay here, unless there is enough to do. The result is the same either way."""
    networks = len(preset.members) + preset.finalists * (preset.trained_folds - 1)
    small = networks * min(preset.most_work, data.size * WORK_FOR_A_ROW) < connection.SMALL_JOB
    arguments = data.rows, target, classes, preset, seed
    if cluster is None or (small and isinstance(data.rows, Rows)):
        return Threads(threads, *arguments)
    return Workers(cluster, *arguments)


def _result(future: Future[Trained]) -> Trained:
    wait_interruptibly([future])
    return future.result()


def _call(folds: Any, method: str, *arguments: Any) -> Any:
    return getattr(folds, method)(*arguments)
