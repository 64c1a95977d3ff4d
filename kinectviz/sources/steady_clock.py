"""`SteadyClock`, which keeps a sensor's stamps running forward when its clock restarts or leaps."""

from dataclasses import dataclass, replace

from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND
from kinectviz.model.frames import Frame, Stream

_BACKWARD_JUMP_NS = SECOND // 4
"""A smaller step back than this is taken for frames that came out of order, not for a jump."""
_FORWARD_JUMP_NS = 2 * SECOND


@dataclass(frozen=True)
class _Newest:
    """The timing of one stream's newest frame: its corrected timestamp, its arrival time, and the clock correction
    that was added.
    """

    time_ns: int
    arrival_ns: int
    offset_ns: int


class SteadyClock:
    """Corrects the timestamps of live frames after a jump of the sensor's clock. Until one, they pass unchanged.
    Streams that jump together are shifted by one offset, so their frames still pair. Each stream is judged by its
    own past alone, because it may run late, or on a clock of its own.
    """

    def __init__(self) -> None:
        self._newest: dict[Stream, _Newest] = {}

    def mend(self, frame: Frame) -> Frame:
        """Returns the frame with its timestamp corrected for every jump of the sensor's clock so far."""
        newest = self._newest.get(frame.stream)
        offset_ns = self._latest_offset() if newest is None else self._offset_after(newest, frame)
        time_ns = frame.time_ns + offset_ns
        if newest is None or time_ns >= newest.time_ns:
            self._newest[frame.stream] = _Newest(time_ns, frame.arrival_ns, offset_ns)
        return replace(frame, time_ns=time_ns) if offset_ns else frame

    def _latest_offset(self) -> int:
        """Returns the clock correction of the last frame to arrive. A new stream starts with the same one."""
        return max(self._newest.values(), key=lambda each: each.arrival_ns).offset_ns if self._newest else 0

    def _offset_after(self, newest: _Newest, frame: Frame) -> int:
        """Returns the correction to add to the timestamp of `frame`, so that it follows its stream's `newest`
        frame.

        A correction that some stream already uses is chosen if it fits. Otherwise the clock has jumped, and a new
        one is computed.
        """
        expected_ns = newest.time_ns + max(NOMINAL_PERIOD_NS, frame.arrival_ns - newest.arrival_ns)
        in_use = (each.offset_ns for each in self._newest.values())
        offset_ns = min(in_use, key=lambda each: abs(frame.time_ns + each - expected_ns))
        if not newest.time_ns - _BACKWARD_JUMP_NS <= frame.time_ns + offset_ns <= expected_ns + _FORWARD_JUMP_NS:
            offset_ns = expected_ns - frame.time_ns
        return offset_ns
