"""`Cadence`, which learns the timing of one live stream from its recent frames."""

from collections import deque
from statistics import median_low

from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND
from kinectviz.model.frames import Frame
from kinectviz.model.stamps import frames_missing

_STEPS_KEPT = 7
_ARRIVALS_KEPT = 61
_RATE_WINDOW_NS = 2 * SECOND


class Cadence:
    """The timing of one live stream: its frame period, its rate, its losses, and when its next frame is due."""

    def __init__(self) -> None:
        self.period_ns = NOMINAL_PERIOD_NS
        self.newest_ns: int | None = None
        self.missed = 0
        """How many frames were lost, going by the gaps in the stamps."""
        self._steps: deque[int] = deque(maxlen=_STEPS_KEPT)
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_ARRIVALS_KEPT)
        """The stamp and the arrival time of each recent frame."""
        self._doubtful_step = 0
        """The last step between stamps if it was long enough to be a loss, or else 0."""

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
        """Predicts the timestamps of the stream's future frames, and returns the one nearest to `time_ns`. Before
        the first frame, it returns `time_ns` itself.
        """
        if self.newest_ns is None:
            return time_ns
        # The shortest step, so that lost frames do not pass for a slower rate.
        step_ns = min(self.period_ns, *self._steps) if self._steps else self.period_ns
        return self.newest_ns + step_ns * max(1, round((time_ns - self.newest_ns) / step_ns))

    def arrival_of(self, time_ns: int, reach_ns: int) -> int | None:
        """Returns when a recent frame stamped within `reach_ns` of `time_ns` arrived, or None if none did."""
        return next((came for stamp, came in reversed(self._arrivals) if abs(stamp - time_ns) <= reach_ns), None)

    def rate(self, now_ns: int) -> float:
        """Returns the recent number of frames a second, or 0 for a stream that has gone quiet."""
        recent = [arrival for _, arrival in tuple(self._arrivals) if arrival > now_ns - _RATE_WINDOW_NS]
        if len(recent) < 2 or recent[-1] <= recent[0] or now_ns - recent[-1] > SECOND:
            return 0.0
        return (len(recent) - 1) * SECOND / (recent[-1] - recent[0])

    def _add_step(self, step_ns: int) -> None:
        """Updates the period and the count of lost frames with the step from one timestamp to the next."""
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
