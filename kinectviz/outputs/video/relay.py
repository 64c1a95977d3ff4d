"""Routes that take pixels. A helper encodes and sends them, so no receiver can hold up the show."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from kinectviz.util.subprocesses import Subprocess

_Prepared = TypeVar("_Prepared")
_NEW, _AGAIN = b"n", b"a"


class Relay:
    """Hands on pictures at a steady rate, and repeats the last when no new one comes."""

    def __init__(self, helper: Subprocess, rate: int) -> None:
        self.helper, self._period = helper, 1 / rate
        self._picture: bytes | None = None
        self._is_new, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="kinectviz-send", daemon=True)
        self._thread.start()

    def offer(self, picture: bytes) -> None:
        """Premultiplied RGBA, top row first."""
        self._picture = picture
        self._is_new.set()

    def close(self) -> None:
        self._closing.set()
        self._is_new.set()
        self.helper.close()
        self._thread.join()

    def _run(self) -> None:
        turn, sent = time.perf_counter(), (object(), object())
        # Each turn sends one picture, as soon as there is a new one, and else at its end.
        while not self._closing.wait(turn - time.perf_counter()):
            turn = max(turn, time.perf_counter() - self._period) + self._period
            self._is_new.wait(turn - time.perf_counter())
            self._is_new.clear()
            picture, process = self._picture, self.helper.process
            if picture is not None and process is not None and process.stdin is not None:
                with suppress(OSError, ValueError):  # it has ended, which the helper reports and mends
                    is_again = sent[0] is picture and sent[1] is process
                    process.stdin.writelines([_AGAIN] if is_again else [_NEW, picture])
                    process.stdin.flush()
                sent = picture, process


def incoming(size: int, prepare: Callable[[bytes], _Prepared]) -> Iterator[_Prepared]:
    """For the helper: each turn's picture, until the show is over. One that is repeated is prepared once."""
    pipe = sys.stdin.buffer
    while kind := pipe.read(1):
        if kind == _NEW:
            if len(picture := pipe.read(size)) < size:
                return
            prepared = prepare(picture)
        yield prepared
