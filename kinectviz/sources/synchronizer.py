"""`FrameSynchronizer`, which turns a device's frames into frame sets."""

from collections.abc import Callable, Iterable

from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.live_pairing import LivePairing
from kinectviz.sources.steady_clock import SteadyClock
from kinectviz.tracking.stage import Stage

FrameListener = Callable[[Frame, Calibration], None]


class FrameSynchronizer:
    """Turns live frames into numbered frame sets: it corrects their timestamps for clock jumps, and groups them by
    time. Each frame set is then passed through the function `stage`. It has no thread or clock of its own.
    """

    def __init__(self, streams: Iterable[Stream], stage: Stage, sync: str = "paired") -> None:
        self._streams, self._sync = frozenset(streams), sync
        self.pairing = LivePairing(self._streams, sync)
        self._clock = SteadyClock()
        self._stage = stage
        self._count = 0

    def expect(self, streams: frozenset[Stream]) -> None:
        """Sets which streams are grouped into frame sets, and discards the waiting frames if the streams have
        changed. A remote sensor's streams are known only once it connects.
        """
        if streams != self._streams:
            self._streams, self.pairing = streams, LivePairing(streams, self._sync)

    def advance(
        self, frames: Iterable[Frame], calibration: Calibration, time_ns: int, on_frame: FrameListener | None = None
    ) -> list[FrameSet]:
        """Queues new frames for pairing, and returns the frame sets that are due at `time_ns`.

        Pass a time far in the future to flush all the frame sets that are still waiting. `on_frame` is called with
        every frame before pairing, and must return at once.
        """
        for frame in map(self._clock.mend, frames):
            if on_frame is not None:
                on_frame(frame, calibration)
            self.pairing.push(frame)
        sets = []
        for parts in self.pairing.pop(time_ns):
            stamp_ns, unpaired = parts[self.pairing.anchor].time_ns, self.pairing.take_unpaired()
            sets.append(self._stage(FrameSet(self._count, stamp_ns, calibration, parts, unpaired_bodies=unpaired)))
            self._count += 1
        return sets
