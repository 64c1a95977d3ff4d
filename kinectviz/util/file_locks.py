"""File locks between processes, which the operating system releases however their holder ends."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

_RETRY_SECONDS = 0.005
_LOCKED_BYTE = 2**43
"""Windows lets nobody else read or write a locked byte, so it lies past the end of any real file."""


class Lock(Enum):
    """The outcome of an attempt to lock a file."""

    HELD = auto()
    BUSY = auto()
    """Someone else holds it."""
    UNSUPPORTED = auto()
    """The file system has no locks, as on some network shares."""


@contextmanager
def locking(path: Path, mode: str = "rb", timeout: float = 0.0) -> Iterator[Lock]:
    """Opens the file, and tries for `timeout` seconds to lock it.

    Yields the outcome, and holds the lock until the block ends.
    """
    deadline = time.perf_counter() + timeout
    with path.open(mode, buffering=0) as file:
        while (lock := _try_to_lock(file.fileno())) is Lock.BUSY and time.perf_counter() < deadline:
            time.sleep(_RETRY_SECONDS)
        yield lock


def _try_to_lock(descriptor: int) -> Lock:
    """Tries once to lock an open file, without waiting."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return Lock.BUSY
    except OSError:
        return Lock.UNSUPPORTED
    return Lock.HELD
