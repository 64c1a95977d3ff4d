"""Keeps the memory of a long-running process from creeping up on Linux."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Makes all threads allocate from one glibc heap.

    By default glibc gives threads heaps of their own, and each keeps the most memory that it ever held. The setting
    affects the whole process, so only our commands call this, and never a program that imports kinectviz.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
