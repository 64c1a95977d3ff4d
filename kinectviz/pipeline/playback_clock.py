"""Where in a take it is now. Every reading comes from one anchor, so error cannot build up."""

MIN_SPEED, MAX_SPEED = 0.1, 8.0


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
