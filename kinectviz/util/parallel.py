"""Spreads work over several cores, with the results in order and a limit on the memory in use."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

MAX_WORKERS = 32
"""The most threads in one pool. The one thread that feeds them cannot keep more busy."""
MAX_BYTES_IN_WORK = 2**30
"""The most memory that the threads of one pool hold together, unless a single item needs more."""

_SPARE_ITEMS = 2
"""How many items may wait for a thread, so that no thread is idle while the consumer is busy."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def usable_cores() -> int:
    """Returns the number of processor cores that this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count(bytes_each: int, most: int = MAX_WORKERS) -> int:
    """Returns how many threads to use for work in which each thread holds `bytes_each` of memory.

    That is one for each core, but no more than `most`, and no more than fit in `MAX_BYTES_IN_WORK`.
    """
    return max(1, min(usable_cores(), most, MAX_BYTES_IN_WORK // max(bytes_each, 1)))


def in_parallel(
    function: Callable[[_Item], _Result], items: Iterable[_Item], workers: int, name: str
) -> Generator[_Result, None, None]:
    """Yields `function(item)` for each item, in order, while `workers` threads called `name` work on the next ones.

    The items are taken on the caller's thread, only a few more than there are threads. The function's exception
    is raised in place of its result. Close the generator before removing anything that the function uses: that
    drops the waiting items, and waits for those that have begun.
    """
    pool = ThreadPoolExecutor(workers, f"kinectviz-{name}")
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (pending[0].done() or len(pending) >= workers + _SPARE_ITEMS):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
