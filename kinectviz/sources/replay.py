"""A stored source that behaves as a sensor, to stand in a live rig or be served."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns
from kinectviz.model.frames import Frame
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.unpacking import Unpacker

_FRAMES_AT_ONCE = 8


class ReplayDevice(Device):
    """Gives every frame, by the clock, or later where decoding cannot keep up."""

    def __init__(self, index: RecordingIndex, loop: bool, delay_ns: int = 0) -> None:
        super().__init__(index.take.name)
        self.provenance, self.notes = replace(index.take.provenance, sensors={}), index.take.notes
        self.streams, self.calibration = frozenset(index.stamps), index.take.calibration
        self._index, self._frames = index, _laps(index, loop)
        self._delay_ns = delay_ns
        self._due_ns: int | None = None
        """When the stamp 0 is due."""
        self._next: tuple[Frame, Calibration] | None = None

    def poll(self) -> list[Frame]:
        due: list[Frame] = []
        while len(due) < _FRAMES_AT_ONCE:
            self._next = self._next or next(self._frames, None)
            if self._next is None:
                self.ended, self.status = True, DeviceStatus(False, "ended")
                break
            frame, calibration = self._next
            if self._due_ns is None:
                self._due_ns, self.status = now_ns() + self._delay_ns - frame.time_ns, DeviceStatus(True, "playing")
            if self._due_ns + frame.time_ns > now_ns() or (due and calibration is not self.calibration):
                break
            self._next, self.calibration = None, calibration
            due.append(replace(frame, arrival_ns=now_ns()))
        return due

    def close(self) -> None:
        self._index.close()


def _laps(index: RecordingIndex, loop: bool) -> Iterator[tuple[Frame, Calibration]]:
    unpacker = Unpacker(index.take.name)
    for lap in count() if loop else range(1):
        for frames in index.readable(index.numbers):
            for frame in unpacker.unpack(
                replace(frames, time_ns=frames.time_ns + lap * index.duration_ns, views={})
            ):
                yield frame, frames.calibration
