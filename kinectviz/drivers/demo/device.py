"""Offers the demo as a live device, and as an endless recording."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.shot import RATE, Shot, stamp_ns, tick_ns
from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.formats.recording import Recording
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.poses import NO_POSE, Pose
from kinectviz.util.pacing import paced

NAME = "demo"
_INDEXED_SECONDS = 60
_FLOWING = DeviceStatus(True, "simulated")
_MOST_SHOTS_BEHIND = 3
"""A shorter stall is made up for, and so leaves no gap in a recording."""


class DemoDevice(Device):
    """A simulated live depth camera, which delivers each frame of the demo when a real sensor would. The frames of
    each instant are rendered ahead of their time. If the device falls behind, it skips those instants.
    """

    def __init__(
        self, seed: int, streams: frozenset[Stream], clock: Callable[[], int] = now_ns, pose: Pose = NO_POSE
    ) -> None:
        super().__init__(NAME, simulated=True)
        self.streams = streams
        self.optional_streams = frozenset(Stream) - streams
        self.calibration = CALIBRATION
        self.recording: Recording = DemoRecording(seed, streams, Mounting(pose))
        self._now = clock
        self._paced: Iterator[Frame | None] | None = None

    def poll(self) -> list[Frame]:
        if self._paced is None:
            self._paced = self._start()
        due = {frame.stream: frame for frame in iter(self._paced.__next__, None)}
        now = self._now()
        return [replace(due[stream], arrival_ns=now) for stream in Stream if stream in due]

    def _start(self) -> Iterator[Frame | None]:
        """Returns an iterator that gives each frame when it is due, and None meanwhile. Its clock starts only after
        the first frames are rendered, since those are slow to make.
        """
        frames = self._frames()
        first = next(frames)
        assert first is not None
        if self.began_ns is None:
            self.began_ns = self._now()
        self.status = _FLOWING
        return paced(
            chain([first], frames),
            lambda frame: frame.arrival_ns,
            sleep_seconds=0,
            first_due_ns=self.began_ns + first.arrival_ns,
            now=self._now,
        )

    def _frames(self) -> Iterator[Frame | None]:
        """Renders the demo endlessly, one frame of every stream at a time. It yields each such group of frames in
        their order of arrival and then None, so that one poll renders only one group.
        """
        number = -1
        while True:
            current = 0 if self.began_ns is None else (self._now() - self.began_ns) * RATE // SECOND
            number = current if current - number > _MOST_SHOTS_BEHIND else number + 1
            shot = [self.recording.load(stream, number) for stream in Stream if stream in self.streams]
            yield from sorted(shot, key=lambda frame: frame.arrival_ns)
            yield None


class DemoRecording(Recording):
    """The demo as an endless recording, which makes any frame on request."""

    is_endless = True

    def __init__(self, seed: int, streams: frozenset[Stream], mounting: Mounting) -> None:
        super().__init__(NAME, simulated=True)
        self.calibration = CALIBRATION
        ticks = np.fromiter(map(tick_ns, range(_INDEXED_SECONDS * RATE)), np.int64)
        self.stamps = {stream: ticks + stamp_ns(stream, 0) for stream in streams}
        self._seed = seed
        self._mounting = mounting
        self._shot = Shot(seed, 0, mounting)

    def stamp(self, stream: Stream, position: int) -> int:
        return stamp_ns(stream, position)

    def load(self, stream: Stream, position: int) -> Frame:
        if (shot := self._shot).number != position:
            shot = self._shot = Shot(self._seed, position, self._mounting)
        return shot.frame(stream)
