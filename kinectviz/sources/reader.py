"""`Reader`, the thread that polls a live input. No other thread opens, polls or closes that input's device."""

import logging
import threading
import time
from collections import deque

from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.feed import Feed
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.tracking.stage import Stage

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.002
_CLOSING_SECONDS = 10.0
_SILENCE_NS = 700 * MILLISECOND


class Reader(Feed):
    """The thread that reads a live source. It polls the input, processes each frame set with `stage`, and passes
    the result to the listeners (sinks).
    """

    def __init__(self, source: LiveInput, stage: Stage) -> None:
        super().__init__("kinectviz-reader")
        self.source = source
        self._stage = stage
        self._delivered_ns: deque[int] = deque(maxlen=3)
        """When the last few sets were delivered."""
        self._progressed_ns = 0
        """When the thread last called into the input, or finished with a frame set."""

    @property
    def stuck_ns(self) -> int:
        own_ns = now_ns() - self._progressed_ns if self._progressed_ns and not self._finished else 0
        return max(own_ns, self.source.stuck_ns)

    def stats(self) -> dict[Stream, StreamStats]:
        return self.source.stats()

    def wait_for_first_set(self, seconds: float) -> None:
        """Blocks until the source's first frame set has arrived, without consuming it. Raises KinectVizError if
        none arrives within `seconds`.
        """
        give_up_ns = now_ns() + to_ns(seconds)
        while not self._delivered_ns:
            finished = self.has_finished(_POLL_SECONDS)
            if (finished or now_ns() > give_up_ns) and not self._delivered_ns:
                raise KinectVizError(
                    f"No frame came from {self.source.name} within {seconds:g} s ({self.source.status.message}). "
                    f"{self.source.silence_advice} To wait longer, use --wait SECONDS."
                )

    def _run(self) -> None:
        try:
            self._progressed_ns = now_ns()
            self.source.open()
            while not self._closing and not self.source.ended:
                self._poll()
                # Unlike a wait on a lock, sleep is finer than 16 ms on Windows.
                time.sleep(_POLL_SECONDS)
        finally:
            self.source.close()

    def _join(self, thread: threading.Thread) -> None:
        """Waits for the thread for a limited time, since a vendor's library may never return from a call."""
        thread.join(_CLOSING_SECONDS)
        if thread.is_alive():
            log.warning("The driver of %s does not answer, and was left open. Plug it in again.", self.source.name)

    def _poll(self) -> None:
        polled_at_ns = self._progressed_ns = now_ns()
        sets = self.source.poll(self._publish_frame)
        if self._finished:  # `close` gave up on this thread, and the sinks are closed or belong to another feed
            return
        for frames in sets:
            self._deliver(self._stage(frames))
            self._progressed_ns = now_ns()  # a thread that works through a backlog has not hung
        if not self.is_silent and self._is_overdue(polled_at_ns):
            self.is_silent = True
            for sink in self.sinks:
                sink.on_silence()

    def _deliver(self, frames: FrameSet) -> None:
        self.is_silent = False
        self._count_people(frames)
        self._publish(frames)
        self._offer(frames)
        self._delivered_ns.append(now_ns())

    def _is_overdue(self, time_ns: int) -> bool:
        """Returns whether the next frame set should have come by now. A source that is steadily slow is given
        longer.
        """
        times = self._delivered_ns
        usual_step_ns = min(times[2] - times[1], times[1] - times[0]) if len(times) == 3 else 0
        return bool(times) and time_ns - times[-1] > max(_SILENCE_NS, 2 * usual_step_ns)

    def _publish_frame(self, frame: Frame, calibration: Calibration) -> None:
        if not self._finished:
            for sink in self.sinks:
                sink.on_frame(frame, calibration)
