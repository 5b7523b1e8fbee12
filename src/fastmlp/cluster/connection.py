"""A user's Dask cluster: reach it, check it, and run functions on it."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from fastmlp.cluster.partitions import is_dask
from fastmlp.core import extras

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
CHECK_SECONDS = 10
SMALL_JOB = 8e11  # multiply-adds, some 20 s of one core: less is over before a cluster has paid for itself


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Reach a Dask scheduler, for the length of a `with` block.

    Parameters
    ----------
    address : the scheduler's, or None.

    Returns
    -------
    A context that gives a Dask client, or None for None.

    Examples
    --------
    >>> with connected(None) as client:
    ...     client is None
    True
    """
    if address is None:
        yield None
        return
    extras.require("dask")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        # Sent by name, so the scheduler and the workers import it while this machine reads the data.
        module = import_module("fastmlp.training")
        _imports = [client.submit(id, module, workers=[worker], pure=False) for worker in client.nthreads()]
        yield client


def cluster_for(client: Any, *data: Any) -> "Cluster | None":
    """The cluster that a job is to use.

    Parameters
    ----------
    client : a Dask client, or None.
    data : the job's. Dask collections among it bring the current client with them.

    Returns
    -------
    A `Cluster`, or None if the job stays on this machine.

    Examples
    --------
    >>> cluster_for(None, [1, 2, 3]) is None
    True
    """
    if client is None and not any(map(is_dask, data)):
        return None
    extras.require("dask")
    from distributed import Client, get_client

    try:
        client = get_client() if client is None else client
    except ValueError:
        raise ValueError("training on a Dask collection needs client=, a distributed.Client") from None
    if not isinstance(client, Client):
        raise ValueError(f"client must be a distributed.Client, not {type(client).__name__}")
    return Cluster(client)


class Cluster:
    """A Dask cluster that has a worker, and this version of fastmlp on every machine.

    Every task's inputs come from other tasks or from the scheduler, so Dask can repeat what a lost worker held.

    Parameters
    ----------
    client : a Dask client.

    Examples
    --------
    >>> from distributed import Client
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0") as client:
    ...     Cluster(client).call(pow, 2, 10)
    1024
    """

    def __init__(self, client: Any) -> None:
        self.client = client
        _require_worker(client)
        self.workers = self._checked_workers()

    def _checked_workers(self) -> list[str]:
        def version() -> str:  # nested, so that it travels as code and runs where fastmlp is missing
            from importlib import import_module, util

            return f"fastmlp {import_module('fastmlp').__version__}" if util.find_spec("fastmlp") else "no fastmlp"

        found = self.client.run(version, on_error="ignore")  # one may be on its way out
        for place, theirs in {"the scheduler": self.client.run_on_scheduler(version), **found}.items():
            _require_version(place, theirs, version())
        return sorted(found)

    def submit(self, function: Callable[..., Any], *arguments: Any, worker: int | None = None) -> Any:
        """A future. Futures and Dask's delayed values among the arguments arrive as their results."""
        from dask.delayed import Delayed

        version = _own_version()
        where: dict[str, Any] = {}
        if self.workers and worker is not None:
            where = {"workers": [self.workers[worker % len(self.workers)]], "allow_other_workers": True}
            # Dask never starts a task for a lost worker that became ready while there was no other. So it waits for
            # an input that any worker may make.
            version = self.client.submit(str, version)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would be lost with its worker
            given = [self.client.compute(each) if isinstance(each, Delayed) else each for each in arguments]
            task = _checked_call, version, function, *given
            return self.client.submit(*task, pure=False, **where)

    def share(self, value: Any) -> Any:
        """A future of `value` as bytes, which `pickle.loads` turns into a copy that is the task's own."""
        import cloudpickle

        return self.submit(itself, cloudpickle.dumps(value), worker=0)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The function's result on a worker. Dask collections among the arguments arrive there computed."""
        given = [self.client.compute(each) if is_dask(each) else each for each in arguments]
        return result(self.submit(function, *given))

    def compute(self, collection: Any) -> Any:
        """The value of a small Dask array or delayed call, worked out on the workers."""
        return result(self.client.compute(collection))


def result(future: Any) -> Any:
    """Wait for a task, but not for ever on a cluster that can no longer finish it.

    Parameters
    ----------
    future : from `Cluster.submit`.

    Returns
    -------
    What the task returned. Its error is raised here.

    Examples
    --------
    >>> from distributed import Client
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0") as client:
    ...     result(Cluster(client).submit(abs, -3))
    3
    """
    from distributed import KilledWorker

    try:
        while not _ends_soon(future):
            if not future.client.nthreads():  # the last worker is gone, and Dask would wait for ever
                _require_worker(future.client)
        return future.result()
    except KilledWorker:
        raise ConnectionError("one task has ended several Dask workers; they may need more memory") from None
    except CancelledError:
        raise ConnectionError("the Dask scheduler is gone, or has cancelled the work") from None


def _ends_soon(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(CHECK_SECONDS)
    return bool(future.done())


def _require_worker(client: Any) -> None:
    if client.status != "running":
        raise ConnectionError("the Dask client has no connection to its scheduler")
    try:
        _wanted = client.submit(int, pure=False)  # an adaptive cluster starts a worker only when it has work
        client.wait_for_workers(1, WORKER_SECONDS)
    except TimeoutError:
        raise ConnectionError(f"the Dask cluster has had no worker for {WORKER_SECONDS} s; start one") from None


def worker_threads() -> int:
    """In a task: how many threads its worker was given."""
    from distributed import get_worker

    return int(get_worker().state.nthreads)


def _own_version() -> str:
    return f"fastmlp {import_module('fastmlp').__version__}"


def _checked_call(version: str, function: Callable[..., Any], *arguments: Any) -> Any:
    _require_version("a worker that joined later", _own_version(), version)
    return function(*arguments)


def _require_version(place: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise ValueError(f"{place} has {theirs}, but this machine has {ours}; install the same on all")


def itself(value: Any) -> Any:
    return value
