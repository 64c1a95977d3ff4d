"""The reader thread: the only one that touches a device."""

import time
from collections.abc import Callable, Iterable

from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.steady_clock import SteadyClock
from kinectviz.model.takes import Device
from kinectviz.pipeline.feed import Feed
from kinectviz.pipeline.live_pairing import LivePairing, StreamStats
from kinectviz.pipeline.tracking import Tracker

FrameListener = Callable[[Frame, Calibration], None]

_POLL_SECONDS = 0.002


class Assembly:
    """The road from raw frames to tracked sets, apart from any thread or clock."""

    def __init__(self, streams: Iterable[Stream], tracker: Tracker) -> None:
        self.pairing = LivePairing(frozenset(streams))
        self.frame_listeners: tuple[FrameListener, ...] = ()
        """Called with every frame before pairing, so they must return at once. Replace the tuple to change it."""
        self._clock = SteadyClock()
        self._tracker = tracker
        self._count = 0

    def advance(self, frames: Iterable[Frame], calibration: Calibration, time_ns: int) -> list[FrameSet]:
        for frame in map(self._clock.mend, frames):
            for listener in self.frame_listeners:
                listener(frame, calibration)
            self.pairing.push(frame)
        sets = []
        for parts in self.pairing.pop(time_ns):
            anchor = parts[self.pairing.anchor]
            sets.append(self._tracker.track(FrameSet(self._count, anchor.time_ns, calibration, parts)))
            self._count += 1
        return sets


class Reader(Feed):
    def __init__(self, device: Device, tracker: Tracker) -> None:
        super().__init__("kinectviz-reader")
        self.device = device
        self.assembly = Assembly(device.streams, tracker)
        self._has_delivered = False

    def stats(self) -> dict[Stream, StreamStats]:
        return self.assembly.pairing.stats(now_ns())

    def stop(self) -> None:
        """Let the frames end, without waiting for that. Safe in a signal handler."""
        self._closing = True

    def wait_for_first_set(self, seconds: float) -> None:
        """Leaves that set to be taken. Raises KinectVizError if none comes in time."""
        give_up_ns = now_ns() + to_ns(seconds)
        while not self._has_delivered:
            finished = self._finished
            self.raise_failure()
            if (finished or now_ns() > give_up_ns) and not self._has_delivered:
                raise KinectVizError(
                    f"No frame came from {self.device.name} within {seconds:g} s ({self.device.status.message}). "
                    f"{self.device.silence_advice} To wait longer, use --wait SECONDS."
                )
            time.sleep(_POLL_SECONDS)

    def _run(self) -> None:
        try:
            self.device.open()
            while not self._closing and not self.device.ended:
                self._poll()
                # Unlike a wait on a lock, sleep is finer than 16 ms on Windows.
                time.sleep(_POLL_SECONDS)
        finally:
            self.device.close()

    def _poll(self) -> None:
        # Read first, so that a stall of this thread cannot run out a deadline for frames that are already there.
        polled_at_ns = now_ns()
        frames = self.device.poll()
        if self.device.calibration is not None:
            for frame_set in self.assembly.advance(frames, self.device.calibration, polled_at_ns):
                self._publish(frame_set)
                self._has_delivered = True
