"""Keeps a forked process, such as a DataLoader's worker, from waiting for threads that the fork left behind."""

import gc
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable


def after_fork(action: Callable[[], object]) -> None:
    """Has every process that is forked from now on call `action` first. Windows has no fork."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=action)


class ForkSafeLock:
    """A reentrant lock that is free in a forked process, even if a thread of the parent held it at the fork."""

    def __init__(self) -> None:
        self._by_process: dict[int, threading.RLock] = defaultdict(threading.RLock)

    def acquire(self) -> None:
        self._by_process[os.getpid()].acquire()

    def release(self) -> None:
        self._by_process[os.getpid()].release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


# The parent's uncollected garbage may hold a codec, a converter or a model that has threads, and freeing one waits
# for them. So the child's collector leaves alone all that it inherited.
after_fork(gc.freeze)
