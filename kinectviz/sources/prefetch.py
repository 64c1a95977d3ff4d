"""Runs an iterator on another thread, a few items ahead of its consumer."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_ITEMS_AHEAD = 3
_Item = TypeVar("_Item")


def ahead(items: Iterator[_Item]) -> Generator[_Item, None, None]:
    """Yields the items of an iterator, and raises its exceptions, while a worker thread makes the next few.

    The worker is joined when the loop ends, however it ends. An item of None ends the loop.
    """
    worker = ThreadPoolExecutor(1, "kinectviz-decoder")
    try:
        coming = deque(worker.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
