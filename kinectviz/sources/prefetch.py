"""Runs a generator on another thread, a few items ahead of its consumer."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_ITEMS_AHEAD = 3
_Item = TypeVar("_Item")


def ahead(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """Yields the items of a generator, and raises its exceptions, while a worker thread makes the next few.

    However the loop ends, the worker is joined and the generator is closed. An item of None ends the loop.
    """
    worker = ThreadPoolExecutor(1, "kinectviz-decoder")
    try:
        coming = deque(worker.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
        items.close()
