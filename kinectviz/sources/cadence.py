"""What a stream's recent frames say about its next ones."""

from collections import deque
from statistics import median_low

from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND
from kinectviz.model.frames import Frame
from kinectviz.model.stamps import frames_missing

_STEPS_KEPT = 7
_ARRIVALS_KEPT = 61
_RATE_WINDOW_NS = 2 * SECOND


class Cadence:
    def __init__(self) -> None:
        self.period_ns = NOMINAL_PERIOD_NS
        self.newest_ns: int | None = None
        self.missed = 0
        """Frames that gaps in the stamps show to be lost."""
        self._steps: deque[int] = deque(maxlen=_STEPS_KEPT)
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_ARRIVALS_KEPT)
        """Each frame's stamp, and when it came."""
        self._doubtful_step = 0

    def add(self, frame: Frame) -> None:
        self._arrivals.append((frame.time_ns, frame.arrival_ns))
        if self.newest_ns is None:
            self.newest_ns = frame.time_ns
        elif frame.time_ns > self.newest_ns:
            self._add_step(frame.time_ns - self.newest_ns)
            self.newest_ns = frame.time_ns
        elif frame.time_ns < self.newest_ns:
            self.missed = max(0, self.missed - 1)  # out of order, not lost

    def next_near(self, time_ns: int) -> int:
        """The stamp nearest to this time among those still to come."""
        if self.newest_ns is None:
            return time_ns
        # The shortest step, so that lost frames do not pass for a slower rate.
        step_ns = min(self.period_ns, *self._steps) if self._steps else self.period_ns
        return self.newest_ns + step_ns * max(1, round((time_ns - self.newest_ns) / step_ns))

    def arrival_of(self, time_ns: int, reach_ns: int) -> int | None:
        """When a recent frame with about this stamp came, if one did."""
        return next((came for stamp, came in reversed(self._arrivals) if abs(stamp - time_ns) <= reach_ns), None)

    def rate(self, now_ns: int) -> float:
        """Frames a second lately; 0 for a stream that has gone quiet."""
        recent = [arrival for _, arrival in tuple(self._arrivals) if arrival > now_ns - _RATE_WINDOW_NS]
        if len(recent) < 2 or recent[-1] <= recent[0] or now_ns - recent[-1] > SECOND:
            return 0.0
        return (len(recent) - 1) * SECOND / (recent[-1] - recent[0])

    def _add_step(self, step_ns: int) -> None:
        # A long step that repeats is a slower rate, as when color halves in dim light, and no loss.
        repeats = abs(step_ns - self._doubtful_step) < step_ns // 8
        missing = frames_missing(step_ns, self.period_ns)
        if self._steps and not repeats:
            self.missed += missing
        self._doubtful_step = step_ns if missing else 0
        self._steps.append(step_ns)
        # The first few steps may span the pause that follows a sensor's start.
        settled = len(self._steps) >= 3
        self.period_ns = median_low(self._steps) if settled else min(NOMINAL_PERIOD_NS, *self._steps)
