"""Live inputs that play finished sets by the clock: those of a recording, or of a user's own iterable."""

import queue
import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from kinectviz.drivers.device import DeviceStatus
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame, Stream
from kinectviz.sources.cadence import Cadence
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.synchronizer import FrameListener
from kinectviz.sources.unpacking import Unpacker
from kinectviz.util.pacing import paced

_WAIT_SECONDS = 0.05
_LONGEST_STEP_NS = 5 * SECOND
_MOST_BEHIND_NS = SECOND // 2


class _Placed(NamedTuple):
    """A frame set with its timestamp adjusted, if need be, so that time always moves forward.

    `new_frames` are those of its frames that no earlier frame set had, with their timestamps adjusted likewise.
    """

    frames: FrameSet
    time_ns: int
    new_frames: list[Frame]


class _PacedSets(LiveInput):
    """The base class of live inputs that play existing frame sets in real time. The frames are not regrouped, but
    the people in them are tracked again. Frame sets from a multi-sensor rig already have their bodies merged, so
    they are passed on as if from one sensor.
    """

    def __init__(self, name: str) -> None:
        super().__init__(Described(name))
        self._streams: frozenset[Stream] = frozenset()
        self._calibration: Calibration | None = None
        self._count = 0
        self._newest: dict[Stream, Frame] = {}
        self._cadences = {stream: Cadence() for stream in Stream}
        self._skews_ns: dict[Stream, int] = {}

    @property
    def streams(self) -> frozenset[Stream]:
        return self._streams

    @property
    def calibration(self) -> Calibration | None:
        return self._calibration

    @property
    def status(self) -> DeviceStatus:
        if self.ended:
            return DeviceStatus(False, "ended")
        return DeviceStatus(True, "playing") if self._count else DeviceStatus(False, "starting")

    def poll(self, on_frame: FrameListener) -> list[FrameSet]:
        if (placed := self._next_due()) is None:
            return []
        calibration = self._calibration = placed.frames.calibration
        arrived = [replace(frame, arrival_ns=now_ns()) for frame in placed.new_frames]
        for frame in arrived:
            self._newest[frame.stream] = frame
            self._cadences[frame.stream].add(frame)
            on_frame(frame, calibration)
        parts = {stream: self._newest[stream] for stream in placed.frames.parts}
        unpaired = tuple(
            frame for frame in arrived if isinstance(frame, BodyFrame) and frame is not parts.get(Stream.BODIES)
        )
        self._skews_ns = {stream: frame.time_ns - placed.time_ns for stream, frame in parts.items()}
        frames = FrameSet(
            self._count, placed.time_ns, calibration, parts, unpaired_bodies=unpaired, provenance=self.provenance
        )
        self._count += 1
        return [frames]

    def stats(self) -> dict[Stream, StreamStats]:
        return {
            stream: StreamStats(cadence.rate(now_ns()), cadence.missed, self._skews_ns.get(stream), lag_ns=0)
            for stream, cadence in self._cadences.items()
            if stream in self._streams
        }

    @abstractmethod
    def _next_due(self) -> _Placed | None:
        """Returns the next frame set if it is due, without waiting. Sets `ended` when there are no more."""


class ReplayedSets(_PacedSets):
    """A recording that plays as a live sensor would, so that it can be served over the network or join live sensors
    in a rig. No frame set is skipped: each comes on time, or late if decoding cannot keep up. The first comes
    `delay_ns` after the start.
    """

    def __init__(self, index: RecordingIndex, loop: bool, delay_ns: int = 0) -> None:
        super().__init__(index.take.name)
        self.origin.provenance = replace(index.take.provenance, sensors={})
        self.origin.notes = index.take.notes
        self._streams = frozenset(index.stamps)
        self._calibration = index.take.calibration
        self._index = index
        self._sets = self._play(loop, delay_ns)

    def close(self) -> None:
        self._index.close()

    def _next_due(self) -> _Placed | None:
        return next(self._sets, None)

    def _play(self, loop: bool, delay_ns: int) -> Iterator[_Placed | None]:
        index = self._index
        lap_numbers = count() if loop else range(1)
        laps = (
            replace(frames, time_ns=frames.time_ns + lap * index.duration_ns)
            for lap in lap_numbers
            for frames in index.readable(index.numbers)
        )
        first_due_ns = now_ns() + delay_ns if delay_ns else None
        yield from paced(_placed(laps, self.name), _time_of, sleep_seconds=0, first_due_ns=first_due_ns)
        self.ended = True


class IteratedSets(_PacedSets):
    """A live input that plays a user's own frame sets, from any iterable, no faster than their timestamps say. The
    iterable may block, so it runs on a thread of its own. The constructor waits for the first frame set, to learn
    which streams there are.
    """

    def __init__(self, sets: Iterable[FrameSet]) -> None:
        super().__init__("frame sets")
        self._queue: queue.SimpleQueue[_Placed | BaseException | None] = queue.SimpleQueue()
        """Holds one item at most, since the thread waits for `_wanted` after each. None marks the end."""
        self._wanted = threading.Semaphore(0)
        self._is_closing = False
        threading.Thread(target=self._run, args=(iter(sets),), name="kinectviz-own-sets", daemon=True).start()
        self._first: _Placed | None = None
        while not (self._first or self.ended):
            self._first = self._receive(_WAIT_SECONDS)
        if not self._first:
            raise KinectVizError("There is nothing to show: the iterable gave no frame set.")

    @property
    def silence_advice(self) -> str:
        return "The iterable has given no new set."

    def close(self) -> None:
        """Tells the thread to end. A blocked iterable cannot be interrupted, so it ends at its next frame set."""
        self._is_closing = True
        self._wanted.release()

    def _next_due(self) -> _Placed | None:
        placed = self._first or self._receive(0)
        self._first = None
        if placed:
            self._wanted.release()
        return placed

    def _receive(self, timeout: float) -> _Placed | None:
        """Returns the frame set that the thread has ready, if any, and raises what the iterable raised."""
        try:
            item = self._queue.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        if item is None:
            self.ended = True
            return None
        self._calibration = item.frames.calibration
        self._streams = self._streams.union(item.frames.parts)
        self.origin.provenance = replace(item.frames.provenance, sensors={})
        return item

    def _run(self, sets: Iterator[FrameSet]) -> None:
        placed = _placed(sets, "kinectviz.view")
        try:
            for item in paced(placed, _time_of, longest_step_ns=_LONGEST_STEP_NS, most_behind_ns=_MOST_BEHIND_NS):
                if item is not None:
                    self._queue.put(item)
                    self._wanted.acquire()
                if self._is_closing:
                    return
            self._queue.put(None)
        except BaseException as error:  # noqa: BLE001 - raised again by `poll`
            self._queue.put(error)


def _placed(sets: Iterable[FrameSet], destination: str) -> Iterator[_Placed | None]:
    """Yields each frame set with its new frames and a timestamp that is adjusted so that time always moves forward.

    It yields None for a frame set that only repeats earlier frames. `destination` names the receiver in messages.
    """
    unpacker = Unpacker(destination)
    for frames in sets:
        new_frames = unpacker.unpack(frames)
        assert unpacker.time_ns is not None
        yield _Placed(frames, unpacker.time_ns, new_frames) if new_frames else None


def _time_of(placed: _Placed) -> int:
    return placed.time_ns
