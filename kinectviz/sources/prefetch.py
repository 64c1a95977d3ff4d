"""Runs an iterator on another thread, a few items ahead of its consumer."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident
from typing import TypeVar

_ITEMS_AHEAD = 3
_Item = TypeVar("_Item")


def ahead(items: Iterator[_Item]) -> Generator[_Item, None, None]:
    """Yields the items of an iterator, and raises its exceptions, while a worker thread makes the next few.

    The worker stops when the loop ends, and is joined if that happens on the thread that began the loop. An item of
    None ends the loop.
    """
    worker, consumer = ThreadPoolExecutor(1, "kinectviz-decoder"), get_ident()
    try:
        coming = deque(worker.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        # The garbage collector may end an abandoned loop on any thread, even one that the worker is waiting for.
        worker.shutdown(wait=get_ident() == consumer, cancel_futures=True)
