"""Keeps a long show's memory level on Linux."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each keeps the most that it ever held.

    It holds for the whole process, so it is for our commands, and not for programs that import us.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
