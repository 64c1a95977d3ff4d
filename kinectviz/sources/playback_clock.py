"""Where in a take it is now. Every reading comes from one anchor, so error cannot build up."""

from kinectviz.model.clock import MILLISECOND

_USUAL_LEAD_NS = 9 * MILLISECOND
_CLEARANCE_NS = 3 * MILLISECOND


class PlaybackClock:
    def __init__(self) -> None:
        self._rate = 0.0
        self._anchor_position_ns = 0
        self._anchor_now_ns = 0

    @property
    def running(self) -> bool:
        return self._rate > 0

    def position(self, now_ns: int) -> int:
        return self._anchor_position_ns + round((now_ns - self._anchor_now_ns) * self._rate)

    def seconds_until(self, position_ns: int, now_ns: int) -> float | None:
        """None while the clock stands."""
        return (position_ns - self.position(now_ns)) / self._rate / 1e9 if self.running else None

    def hold_at(self, position_ns: int) -> None:
        self._anchor_position_ns, self._rate = position_ns, 0.0

    def run(self, rate: float, now_ns: int) -> None:
        """Go on from where it is, at a new rate; 0 stands still."""
        self._anchor_position_ns, self._anchor_now_ns, self._rate = self.position(now_ns), now_ns, rate


class ScreenLead:
    """How early the screen takes a set.

    A set that falls due right at a refresh would be caught at one and missed at the next, and stutter. So the lead
    moves until due times lie clear of refreshes, and jumps back only when the display's rate has used up its range.
    """

    def __init__(self) -> None:
        self.lead_ns = _USUAL_LEAD_NS

    def keep_clear_of(self, until_due_ns: int) -> None:
        """`until_due_ns` is from a refresh, lead included, to a set's due time; negative if that was caught."""
        if abs(until_due_ns) < _CLEARANCE_NS:
            self.lead_ns += _CLEARANCE_NS if until_due_ns <= 0 else -_CLEARANCE_NS
            if abs(self.lead_ns - _USUAL_LEAD_NS) > 2 * _CLEARANCE_NS:
                self.lead_ns = _USUAL_LEAD_NS
