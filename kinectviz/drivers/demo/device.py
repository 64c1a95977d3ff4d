"""The demo as a live device, and as a take whose frames can be had at will."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.shot import RATE, Shot, stamp_ns, tick_ns
from kinectviz.drivers.device import DeviceStatus
from kinectviz.drivers.simulated import EndlessTake, SimulatedDevice
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.poses import NO_POSE, Pose

NAME = "demo"
_INDEXED_SECONDS = 60
_FLOWING = DeviceStatus(True, "simulated")
_MOST_SHOTS_BEHIND = 3
"""A hiccup is made up for, and leaves no gap in a recording."""


class DemoDevice(SimulatedDevice):
    """Makes each shot ahead of its time, and hands its frames over as a sensor would. When late, it skips shots."""

    def __init__(
        self, seed: int, streams: frozenset[Stream], clock: Callable[[], int] = now_ns, pose: Pose = NO_POSE
    ) -> None:
        super().__init__(NAME, simulated=True)
        self.streams = streams
        self.optional_streams = frozenset(Stream) - streams
        self.calibration = CALIBRATION
        self.recording = self.take = DemoTake(seed, streams, Mounting(pose))
        self._now = clock
        self._number = -1
        self._ready: list[Frame] = []

    def poll(self) -> list[Frame]:
        if not self._ready:
            current = 0 if self.began_ns is None else (self._now() - self.began_ns) * RATE // SECOND
            self._number = current if current - self._number > _MOST_SHOTS_BEHIND else self._number + 1
            self._ready = [self.take.load(stream, self._number) for stream in Stream if stream in self.streams]
        now = self._now()
        self.began_ns, self.status = now if self.began_ns is None else self.began_ns, _FLOWING
        due = [frame for frame in self._ready if self.began_ns + frame.arrival_ns <= now]
        self._ready = [frame for frame in self._ready if frame not in due]
        return [replace(frame, arrival_ns=now) for frame in due]


class DemoTake(EndlessTake):
    """The demo as an endless recording, which makes any frame on request."""

    is_endless = True

    def __init__(self, seed: int, streams: frozenset[Stream], mounting: Mounting) -> None:
        super().__init__(NAME, simulated=True)
        self.calibration = CALIBRATION
        ticks = np.fromiter(map(tick_ns, range(_INDEXED_SECONDS * RATE)), np.int64)
        self.stamps = {stream: ticks + stamp_ns(stream, 0) for stream in streams}
        self._seed, self._mounting = seed, mounting
        self._shot = Shot(seed, 0, mounting)

    def stamp(self, stream: Stream, position: int) -> int:
        return stamp_ns(stream, position)

    def load(self, stream: Stream, position: int) -> Frame:
        if (shot := self._shot).number != position:
            shot = self._shot = Shot(self._seed, position, self._mounting)
        return shot.frame(stream)
