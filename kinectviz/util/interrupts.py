"""Handles requests to stop: Ctrl-C, a service manager's signal, or the closing of the terminal."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_REPEAT_SECONDS = 0.05


@contextmanager
def stop_requests(on_request: Callable[[], object]) -> Iterator[list[int]]:
    """Handles stop signals inside the block: each is appended to the yielded list, and `on_request` is called.

    SIGINT is always handled. Another signal that was being ignored, as under nohup, stays ignored. Off the main
    thread, nothing is handled.
    """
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


class _Stop(KeyboardInterrupt):
    """A KeyboardInterrupt that calls `on_drop` when it is destroyed, which reveals that it was swallowed."""

    def __init__(self, on_drop: Callable[[], object]) -> None:
        self.on_drop: Callable[[], object] | None = on_drop

    def __del__(self) -> None:
        if self.on_drop is not None:
            self.on_drop()


@contextmanager
def stopping_as_by_ctrl_c() -> Iterator[list[int]]:
    """Turns every stop signal in the block into KeyboardInterrupt, so that open files are closed properly.

    Yields the list of signals received. After the first signal, only Ctrl-C interrupts again, since a closing
    terminal may signal twice. An interrupt that gets swallowed is raised again. That happens when it arrives while
    NumPy inspects an enum, or while Python runs a `__del__` or a callback.
    """
    is_stopping = False
    is_over = False
    repeats: list[threading.Timer] = []

    def interrupt() -> None:
        nonlocal is_stopping
        if not is_over and (not is_stopping or requests[-1] == signal.SIGINT):
            is_stopping = True
            raise _Stop(ask_again)

    def ask_again() -> None:
        nonlocal is_stopping
        if not is_over:
            repeats.append(threading.Timer(_REPEAT_SECONDS, _thread.interrupt_main, requests[-1:]))
            repeats[-1].start()
            is_stopping = False

    def report(dropped: "sys.UnraisableHookArgs") -> None:
        if not isinstance(dropped.exc_value, _Stop):
            own_hook(dropped)

    with stop_requests(interrupt) as requests:
        own_hook, sys.unraisablehook = sys.unraisablehook, report
        try:
            yield requests
        finally:
            is_over = True
            sys.unraisablehook = own_hook
            for repeat in repeats:
                repeat.cancel()
                repeat.join()
    if requests and not is_stopping:
        raise KeyboardInterrupt


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ends the `with` block without an error when a stop signal interrupts it, for work that normally ends with
    Ctrl-C.

    It catches only the interrupts that `stopping_as_by_ctrl_c` raises.
    """
    try:
        yield
    except _Stop as stop:
        stop.on_drop = None
