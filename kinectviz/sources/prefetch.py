"""Runs an iterator a few items ahead of its consumer."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_ITEMS_AHEAD = 3
_Item = TypeVar("_Item")


def ahead(items: Iterator[_Item]) -> Generator[_Item, None, None]:
    """The same items and exceptions, made on a worker that is joined when the loop ends, however it ends."""
    worker = ThreadPoolExecutor(1, "kinectviz-decoder")
    try:
        coming = deque(worker.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
