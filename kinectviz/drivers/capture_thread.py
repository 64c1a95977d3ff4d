"""Runs a driver, from the opening of its camera to the closing, on one thread of its own."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Generic, TypeVar

from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frames import Frame
from kinectviz.util.failures import Failure

Flow = Generator[Frame | Calibration | None, None, None]
"""A driver: it opens the camera, yields its calibration and then frames, and closes it however it is ended.

Its first yield says that the camera is open. While no frame comes it yields None, at least every WAIT_MS. It
returns when the camera is lost, or the file is over.
"""

WAIT_MS = 50

_Item = TypeVar("_Item")

_FRAMES_QUEUED = 48
_CLOSING_SECONDS = 5.0
"""A library may hang on a camera that is gone. Its thread is then left to end by itself."""


class CaptureThread:
    """A `Connection`. Making one raises what the driver raised while it opened the camera."""

    def __init__(self, flow: Flow, is_listed: Callable[[], bool], is_file: bool = False) -> None:
        self.calibration: Calibration | None = None
        """That of the frames that `read` gave last."""
        self._is_listed = is_listed
        self._is_file = is_file
        self._frames: deque[tuple[Frame, Calibration | None]] = deque(maxlen=_FRAMES_QUEUED)
        self._failure = Failure()
        self._next_look_ns = now_ns() + SECOND
        self._opened, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(flow,), name="kinectviz-driver", daemon=True)
        self._thread.start()
        self._opened.wait()
        if not self._frames:
            self._failure.raise_once()

    @property
    def is_over(self) -> bool:
        return not self._thread.is_alive() and not self._frames and not self._failure

    def read(self) -> Iterator[Frame]:
        if not self._frames:
            self._failure.raise_once()
        for _ in range(len(self._frames)):
            frame, self.calibration = self._frames.popleft()
            yield frame

    def is_available(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_stuck(self) -> bool:
        """Whether it was closed, and its library has still not let go of the camera."""
        return self._closing.is_set() and self._thread.is_alive()

    def is_lost(self) -> bool:
        """Most libraries only fall silent at an unplug, so their list is asked; seldom, as that may be slow."""
        if self.is_over or now_ns() < self._next_look_ns:
            return self.is_over
        self._next_look_ns = now_ns() + SECOND // 2
        return not self._is_listed()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSING_SECONDS)
        self._failure.raise_once()

    def _run(self, flow: Flow) -> None:
        calibration = None
        with self._failure.caught(), closing(flow):
            for item in flow:
                self._opened.set()
                if isinstance(item, Calibration):
                    calibration = item
                elif item is not None:
                    self._wait_for_room()
                    self._frames.append((item, calibration))
                if self._closing.is_set():
                    break
        self._opened.set()

    def _wait_for_room(self) -> None:
        """A file loses no frame. A camera's oldest gives way."""
        while self._is_file and len(self._frames) == _FRAMES_QUEUED and not self._closing.wait(0.005):
            pass


class Inbox(Generic[_Item]):
    """For libraries that call back on their own threads. What comes while it is full is dropped."""

    def __init__(self) -> None:
        self._items: queue.Queue[_Item] = queue.Queue(_FRAMES_QUEUED // 4)

    def put(self, item: _Item) -> None:
        with suppress(queue.Full):
            self._items.put_nowait(item)

    def take(self) -> _Item | None:
        try:
            return self._items.get(timeout=WAIT_MS / 1000)
        except queue.Empty:
            return None

    def clear(self) -> None:
        for _ in range(self._items.qsize()):
            self._items.get_nowait()
