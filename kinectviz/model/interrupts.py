"""Ctrl-C as a request to stop, for work that must not be cut short at a random place."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests(on_request: Callable[[], object] = lambda: None) -> Iterator[list[int]]:
    """Inside, Ctrl-C and a request to terminate raise nothing. They join the list, and `on_request` runs."""
    requests: list[int] = []

    def note(number: int, _: object) -> None:
        requests.append(number)
        on_request()

    handlers = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requests
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
