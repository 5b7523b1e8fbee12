"""Working on the next items while the caller is busy with this one."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 8
FRUGAL_THREADS = 2


def mapped_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], frugal: bool
) -> Generator[tuple[Item, Result], None, None]:
    """Each item with its result, in order. DuckDB frees the interpreter, so threads gain cores."""
    threads = min(os.cpu_count() or 1, FRUGAL_THREADS if frugal else MAX_THREADS)
    coming = deque[tuple[Item, Future[Result]]]()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append((item, pool.submit(function, item)))
            if len(coming) > threads:
                item, future = coming.popleft()
                yield item, future.result()
        for item, future in coming:
            yield item, future.result()
