"""Passes pictures to a subprocess that encodes and sends them, so that no receiver can hold up the show."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from kinectviz.model.arrays import U8Array
from kinectviz.outputs.video.output import Output
from kinectviz.util.subprocesses import Subprocess

if TYPE_CHECKING:
    from kinectviz.settings.show import ShowOptions

_Prepared = TypeVar("_Prepared")
_NEW = b"n"
"""The byte that tells the child process that a new picture follows."""
_AGAIN = b"a"
"""The byte that tells the child process to send the last picture again."""


class Relay(Output):
    """A video output that pipes rendered pictures to a subprocess at a steady frame rate. When there is no new
    picture, it repeats the last one.
    """

    def __init__(self, route: str, size: tuple[int, int], options: "ShowOptions", helper: Subprocess) -> None:
        super().__init__(route, size, options)
        self.helper = helper
        self._period = 1 / options.send_fps
        self._picture: U8Array | None = None
        self._is_new = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kinectviz-send", daemon=True)
        self._thread.start()

    def send(self, picture: U8Array) -> None:
        self._picture = picture
        self._is_new.set()

    def update(self) -> None:
        self.helper.report()

    def status(self) -> tuple[str, bool]:
        return self.helper.status, self.helper.is_ready

    def close(self) -> None:
        self._closing.set()
        self._is_new.set()
        self.helper.close()
        self._thread.join()

    def _run(self) -> None:
        turn = time.perf_counter()
        sent = object(), object()
        # Each turn sends one picture, as soon as there is a new one, and else at its end.
        while not self._closing.wait(turn - time.perf_counter()):
            turn = max(turn, time.perf_counter() - self._period) + self._period
            self._is_new.wait(turn - time.perf_counter())
            self._is_new.clear()
            picture = self._picture
            process = self.helper.process
            if picture is not None and process is not None and process.stdin is not None:
                with suppress(OSError, ValueError):  # it has ended, which the helper reports and mends
                    is_again = sent[0] is picture and sent[1] is process
                    process.stdin.writelines([_AGAIN] if is_again else [_NEW, picture.data.cast("B")])
                    process.stdin.flush()
                sent = picture, process


def incoming(size: int, prepare: Callable[[bytes], _Prepared]) -> Iterator[_Prepared]:
    """Yields `prepare(pixels)` for each video frame that the parent process pipes to standard input, until the pipe
    closes.

    `size` is a frame's length in bytes. A repeated frame is yielded again without another call of `prepare`.
    """
    pipe = sys.stdin.buffer
    while kind := pipe.read(1):
        if kind == _NEW:
            if len(picture := pipe.read(size)) < size:
                return
            prepared = prepare(picture)
        yield prepared
