"""Runs one call of a driver's `frames`, from the opening of its device to the closing, on a thread of its own."""

import atexit
import queue
import threading
from collections import deque
from contextlib import closing, suppress
from typing import Generic, TypeVar

from kinectviz.drivers.driver import WAIT_MS, Driver, Frames
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import NOMINAL_PERIOD_NS, now_ns
from kinectviz.model.frames import Frame
from kinectviz.util.failures import Failure

_Item = TypeVar("_Item")

_CALLBACKS_QUEUED = 12


class CaptureThread:
    """The thread that runs a driver's generator, and the bounded queue of the frames that it has yielded.

    The constructor waits for the first yield, and raises whatever the driver raised while it opened the device.
    """

    def __init__(self, driver: Driver, frames: Frames) -> None:
        self.calibration: Calibration | None = None
        """The calibration of the frames that `read` returned last."""
        self.stalled_ns = 0
        """When the driver last came back from a step that took longer than a frame."""
        self._closing_seconds = driver.closing_seconds
        self._is_lossless = driver.waits_for_reader or driver.file is not None
        self._frames: deque[tuple[Frame, Calibration | None]] = deque(maxlen=driver.queue_length)
        self._failure = Failure()
        self._opened = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(frames,), name="kinectviz-driver", daemon=True)
        if self._closing_seconds is None:
            atexit.register(self._stop)
        self._thread.start()
        self._opened.wait()
        if not self._frames:
            self._failure.raise_once()

    @property
    def is_running(self) -> bool:
        """Whether the generator has neither returned nor raised."""
        return self._thread.is_alive()

    @property
    def is_over(self) -> bool:
        """Whether the generator has ended, and `read` has passed on all its frames and its exception."""
        return not self._thread.is_alive() and not self._frames and not self._failure

    @property
    def is_stuck(self) -> bool:
        """Whether the thread is still alive after `close`, which means that the camera's library has not let go of
        the device.
        """
        return self._closing.is_set() and self._thread.is_alive()

    def read(self) -> list[Frame]:
        """Removes and returns the queued frames that share one calibration, and stores that as `calibration`.
        Frames with a newer one wait for the next call. Once the queue is empty, it raises any exception that ended
        the driver's generator.
        """
        if not self._frames:
            self._failure.raise_once()
        frames: list[Frame] = []
        for _ in range(len(self._frames)):
            if frames and self._frames[0][1] is not self.calibration:
                break
            frame, self.calibration = self._frames.popleft()
            frames.append(frame)
        return frames

    def close(self) -> None:
        """Stops the generator. A library may hang on a camera that is gone; its thread is then left behind."""
        self._stop()
        self._failure.raise_once()

    def _stop(self) -> None:
        self._closing.set()
        self._thread.join(self._closing_seconds)

    def _run(self, frames: Frames) -> None:
        calibration = None
        with self._failure.caught(), closing(frames):
            resumed_ns = now_ns()
            for item in frames:
                self._opened.set()
                if now_ns() - resumed_ns > NOMINAL_PERIOD_NS:
                    self.stalled_ns = now_ns()
                if isinstance(item, Calibration):
                    calibration = item
                elif item is not None:
                    self._wait_for_room()
                    self._frames.append((item, calibration))
                if self._closing.is_set():
                    break
                resumed_ns = now_ns()
        self._opened.set()
        atexit.unregister(self._stop)

    def _wait_for_room(self) -> None:
        """Blocks while the frame queue is full, if the driver must lose no frame. For any other driver it returns
        at once, and a full queue drops its oldest frame.
        """
        while self._is_lossless and len(self._frames) == self._frames.maxlen and not self._closing.wait(0.005):
            pass


class CallbackQueue(Generic[_Item]):
    """Carries items from a library's own callback threads to a driver's generator. When full, it drops new ones."""

    def __init__(self) -> None:
        self._items: queue.Queue[_Item] = queue.Queue(_CALLBACKS_QUEUED)

    def put(self, item: _Item) -> None:
        with suppress(queue.Full):
            self._items.put_nowait(item)

    def get(self) -> _Item | None:
        """Returns the oldest item, or None if none comes within WAIT_MS."""
        try:
            return self._items.get(timeout=WAIT_MS / 1000)
        except queue.Empty:
            return None

    def clear(self) -> None:
        for _ in range(self._items.qsize()):
            self._items.get_nowait()
