"""A user's own frame sets, from any iterable, as a live device."""

import queue
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame
from kinectviz.sources.unpacking import Unpacker

_WAIT_SECONDS = 0.05
_LONGEST_STEP_NS = 5 * SECOND
_MOST_BEHIND_NS = SECOND // 2


class IterableSource(Device):
    """The iterable may block, so it runs on a thread of its own, no faster than its sets' times say."""

    silence_advice = "The iterable has given no new set."

    def __init__(self, sets: Iterable[FrameSet]) -> None:
        """Waits for the first set, which says what streams there are."""
        super().__init__("frame sets")
        self._queue: queue.SimpleQueue[tuple[FrameSet, list[Frame]] | BaseException | None] = queue.SimpleQueue()
        self._wanted, self._closing = threading.Semaphore(0), threading.Event()
        threading.Thread(target=self._run, args=(iter(sets),), name="kinectviz-own-sets", daemon=True).start()
        self.streams = frozenset()
        self._first: list[Frame] = []
        while not (self._first or self.ended):
            self._first = self._next(_WAIT_SECONDS)
        if not self._first:
            raise KinectVizError("There is nothing to show: the iterable gave no frame set.")

    def poll(self) -> list[Frame]:
        frames, self._first = self._first or self._next(0), []
        if frames:
            self._wanted.release()
        arrival_ns = now_ns()
        return [replace(frame, arrival_ns=arrival_ns) for frame in frames]

    def close(self) -> None:
        """An iterable that is blocked cannot be interrupted; its thread ends when it next gives a set."""
        self._closing.set()
        self._wanted.release()

    def _next(self, timeout: float) -> list[Frame]:
        try:
            item = self._queue.get(timeout=timeout)
        except queue.Empty:
            return []
        if isinstance(item, BaseException):
            raise item
        if item is None:
            self.ended, self.status = True, DeviceStatus(False, "ended")
            return []
        frame_set, frames = item
        self.calibration = frame_set.calibration
        self.provenance = replace(frame_set.provenance, sensors={})  # a rig's sets come fused, as one sensor's
        self.streams, self.status = self.streams.union(frame_set.parts), DeviceStatus(True, "")
        return frames

    def _run(self, sets: Iterator[FrameSet]) -> None:
        unpacker, due_ns = Unpacker("kinectviz.view"), now_ns()
        try:
            for frame_set in sets:
                last_ns, frames = unpacker.time_ns, unpacker.unpack(frame_set)
                if last_ns is None:
                    due_ns = now_ns()
                elif unpacker.time_ns is not None:
                    step_ns = min(unpacker.time_ns - last_ns, _LONGEST_STEP_NS)
                    due_ns = max(due_ns + step_ns, now_ns() - _MOST_BEHIND_NS)
                self._closing.wait(max(due_ns - now_ns(), 0) / SECOND)
                if frames:
                    self._queue.put((frame_set, frames))
                    self._wanted.acquire()
                if self._closing.is_set():
                    return
            self._queue.put(None)
        except BaseException as error:  # noqa: BLE001 - raised again by `poll`
            self._queue.put(error)
