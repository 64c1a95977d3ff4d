"""The reader thread: the only one that touches a device."""

import logging
import time
from collections import deque
from dataclasses import replace

from kinectviz.drivers.device import Device
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.feed import Feed
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.synchronizer import FrameSynchronizer
from kinectviz.tracking.stage import Stage

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.002
_CLOSING_SECONDS = 10.0
_SILENCE_NS = 700 * MILLISECOND


class Reader(Feed):
    def __init__(self, device: Device, stage: Stage, sync: str = "paired") -> None:
        super().__init__("kinectviz-reader")
        self.device = device
        self._assembly = FrameSynchronizer(device.streams, stage, sync)
        self._assembly.frame_listeners = (self._publish_frame,)
        self._delivered_ns: deque[int] = deque(maxlen=3)
        self._called_ns = 0

    @property
    def stuck_ns(self) -> int:
        return now_ns() - self._called_ns if self._called_ns and not self._finished else 0

    def stats(self) -> dict[Stream, StreamStats]:
        return self._assembly.pairing.stats(now_ns())

    def wait_for_first_set(self, seconds: float) -> None:
        """Leaves that set to be taken. Raises KinectVizError if none comes in time."""
        give_up_ns = now_ns() + to_ns(seconds)
        while not self._delivered_ns:
            finished = self.has_finished(_POLL_SECONDS)
            if (finished or now_ns() > give_up_ns) and not self._delivered_ns:
                raise KinectVizError(
                    f"No frame came from {self.device.name} within {seconds:g} s ({self.device.status.message}). "
                    f"{self.device.silence_advice} To wait longer, use --wait SECONDS."
                )

    def _run(self) -> None:
        try:
            self._called_ns = now_ns()
            self.device.open()
            while not self._closing and not self.device.ended:
                self._poll()
                # Unlike a wait on a lock, sleep is finer than 16 ms on Windows.
                time.sleep(_POLL_SECONDS)
            if self.device.ended:
                self._assemble([], now_ns() + _SILENCE_NS)  # nothing more is worth waiting for
        finally:
            self.device.close()

    def _join(self) -> None:
        """A maker's library may never return, and must not keep the program from ending."""
        self._thread.join(_CLOSING_SECONDS)
        if self._thread.is_alive():
            log.warning("The driver of %s does not answer, and was left open. Plug it in again.", self.device.name)

    def _poll(self) -> None:
        # Read first, so that a stall of this thread cannot run out a deadline for frames that are already there.
        polled_at_ns = self._called_ns = now_ns()
        frames = self.device.poll()
        if self._finished:  # it was given up on, and its sinks are closed or another's
            return
        self._assemble(frames, polled_at_ns)
        if not self.is_silent and self._is_overdue(polled_at_ns):
            self.is_silent = True
            for sink in self.sinks:
                sink.on_silence()

    def _assemble(self, frames: list[Frame], time_ns: int) -> None:
        if self.device.calibration is None:
            return
        self._assembly.expect(self.device.streams)
        for assembled in self._assembly.advance(frames, self.device.calibration, time_ns - self.device.transit_ns):
            self._deliver(replace(assembled, provenance=self.device.provenance))

    def _deliver(self, frames: FrameSet) -> None:
        self.is_silent = False
        self._publish(frames)
        self._offer(frames)
        self._delivered_ns.append(now_ns())

    def _is_overdue(self, time_ns: int) -> bool:
        """A source that is steadily slow is given longer."""
        times = self._delivered_ns
        usual_step_ns = min(times[2] - times[1], times[1] - times[0]) if len(times) == 3 else 0
        return bool(times) and time_ns - times[-1] > max(_SILENCE_NS, 2 * usual_step_ns)

    def _publish_frame(self, frame: Frame, calibration: Calibration) -> None:
        for sink in self.sinks:
            sink.on_frame(frame, calibration)
