"""Where the networks of an ensemble are trained: on threads here, or on a cluster's workers."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from operator import methodcaller
from typing import Any

from fastmlp.cluster import Cluster, connection, result
from fastmlp.core.threads import wait_interruptibly
from fastmlp.estimators.tabular.folds import EnsembleGoal, folds_of
from fastmlp.estimators.tabular.member_training import NetworkTask, Trained, fit_network
from fastmlp.estimators.tabular.preparation import Prepared
from fastmlp.estimators.tabular.rows import TrainingRows
from fastmlp.training import Checkpoint

Pending = Callable[[], Any]  # waits for a result


class ThreadExecutor:
    def __init__(self, threads: int, rows: TrainingRows, goal: EnsembleGoal) -> None:
        self.slots = threads  # networks at a time
        self.folds = folds_of(rows, goal)
        self.pool = ThreadPoolExecutor(threads)
        self.stop = threading.Event()
        self.networks: dict[NetworkTask, Future[Trained | None]] = {}

    def ask(self, method: str, *arguments: Any) -> Pending:
        """Call a method of the folds."""
        return partial(getattr(self.folds, method), *arguments)

    def train(self, task: NetworkTask, checkpoint: Checkpoint) -> Pending:
        self.networks[task] = self.pool.submit(fit_network, self.folds, task, self.stop, checkpoint)
        return partial(self._result, task)

    def _result(self, task: NetworkTask) -> Trained | None:
        wait_interruptibly([self.networks[task]])
        return self.networks[task].result()

    def forget(self) -> None:
        """The tasks so far, which have all ended."""
        self.networks.clear()

    def close(self) -> None:
        self.stop.set()
        self.pool.shutdown(cancel_futures=True)

    def left_over(self, task: NetworkTask) -> Trained | None:
        """After `close`, how far a task had got."""
        future = self.networks.get(task)
        return None if future is None or future.cancelled() or future.exception() else future.result()


class ClusterExecutor:
    """Each worker fetches the encoded rows once. A checkpoint gets only the networks that are finished."""

    def __init__(self, cluster: Cluster, rows: Any, goal: EnsembleGoal) -> None:
        self.slots = max(1, len(cluster.workers))
        self.cluster = cluster
        self.folds = cluster.submit(folds_of, rows, goal)
        self.networks: list[Any] = []

    def ask(self, method: str, *arguments: Any) -> Pending:
        return partial(result, self.cluster.submit(methodcaller(method, *arguments), self.folds))

    def train(self, task: NetworkTask, checkpoint: Checkpoint) -> Pending:
        future = self.cluster.submit(fit_network, self.folds, task, worker=len(self.networks))
        self.networks.append(future)
        return partial(result, future)

    def forget(self) -> None:
        while self.networks:
            self.networks.pop().release()

    close = forget

    def left_over(self, task: NetworkTask) -> None:
        return None


Executor = ThreadExecutor | ClusterExecutor


def executor_for(cluster: Cluster | None, threads: int, data: Prepared, goal: EnsembleGoal) -> Executor:
    """Rows that are here stay here, unless there is enough to do. The result is the same either way."""
    is_small = goal.preset.work(data.description.size) < connection.SMALL_JOB
    if cluster is None or (is_small and isinstance(data.rows, TrainingRows)):
        return ThreadExecutor(threads, data.rows, goal)
    return ClusterExecutor(cluster, data.rows, goal)
