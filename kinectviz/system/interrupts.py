"""Requests to stop: Ctrl-C, a service manager's, or a terminal that was closed."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def stop_requests(on_request: Callable[[], object]) -> Iterator[list[int]]:
    """Inside, a request's signal joins the list, and `on_request` runs. What nohup ignores stays ignored."""
    requests: list[int] = []

    def note(number: int, _: object) -> None:
        requests.append(number)
        on_request()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _NAMES if is_main and hasattr(signal, name)]
    heeded = [each for each in numbers if each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, note) for number in heeded}
    try:
        yield requests
    finally:
        for number, own in earlier.items():
            signal.signal(number, own)


@contextmanager
def stopping_as_by_ctrl_c() -> Iterator[list[int]]:
    """Every request raises KeyboardInterrupt, so that files are closed. A closing terminal may ask twice."""

    def interrupt() -> None:
        if len(requests) == 1 or requests[-1] == signal.SIGINT:
            raise KeyboardInterrupt

    with stop_requests(interrupt) as requests:
        yield requests


@contextmanager
def until_stopped() -> Iterator[None]:
    """For work that a request is the usual way to end."""
    with suppress(KeyboardInterrupt):
        yield
