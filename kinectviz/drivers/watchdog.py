"""Judges a camera's silence: what to tell the user, and when to open the camera afresh."""

from kinectviz.model.clock import SECOND, to_ns

STALE_NS = SECOND // 2

_START_NS = 5 * SECOND
"""A sensor takes up to 3 s to start, and often pauses for 2 s after its first frames."""
_WARM_NS = SECOND
_COLD_PATIENCE_NS = to_ns(3.5)
_WARM_PATIENCE_NS = 2 * SECOND
_ABSENT_PATIENCE_NS = 15 * SECOND
"""A sensor that is plugged in again should be found anyway, but not if its maker's service has restarted."""
_LONG_ABSENT_PATIENCE_NS = 60 * SECOND
"""The wait of every fourth try, so that a sensor that is slow to show itself gets the time that it needs."""
_ADDED_PATIENCE_NS = to_ns(1.5)
"""The time added for each restart that did not help, so that a slow sensor is not restarted forever."""
_MAX_STRIKES = 20
_RECOVERED_NS = 10 * SECOND


class Watchdog:
    """Follows when a camera's frames come, and decides when to restart it. The caller says what time it is."""

    def __init__(self, title: str, now_ns: int) -> None:
        self._title = title
        self._opened_ns = now_ns
        self._flow_began_ns = now_ns
        self._heard_ns: int | None = None
        self._available = False
        self._changed_ns = now_ns
        self._restarting = False
        self._strikes = 0
        self._tries = 0
        """Which opening this is, of those since the sensor was last seen."""

    def heard(self, now_ns: int) -> None:
        """Records that a frame has come."""
        if not self.is_flowing(now_ns):
            self._flow_began_ns = now_ns
        self._heard_ns = self._changed_ns = now_ns
        self._available = True
        self._restarting = False
        self._tries = 1
        if now_ns - self._flow_began_ns > _RECOVERED_NS:
            self._strikes = 0

    def is_flowing(self, now_ns: int) -> bool:
        """Returns whether a frame has come within the last STALE_NS."""
        return self._heard_ns is not None and now_ns - self._heard_ns < STALE_NS

    def flowing_for(self, now_ns: int) -> int:
        """Returns for how many nanoseconds frames have come without a break, or 0 during one."""
        return now_ns - self._flow_began_ns if self.is_flowing(now_ns) else 0

    def silent(self, available: bool, now_ns: int) -> None:
        """Records that no frames are flowing, and whether the library still sees the camera."""
        if available != self._available:
            self._available = available
            self._changed_ns = now_ns

    def wants_restart(self, now_ns: int) -> bool:
        """Returns whether the silence has lasted so long that the camera should be opened afresh.

        Call `silent` first.
        """
        if not self._available:
            patience_ns = _LONG_ABSENT_PATIENCE_NS if self._tries % 4 == 3 else _ABSENT_PATIENCE_NS
            return now_ns - self._changed_ns > patience_ns
        was_warm = self._changed_ns == self._heard_ns and self._changed_ns - self._flow_began_ns > _WARM_NS
        patience_ns = (_WARM_PATIENCE_NS if was_warm else _COLD_PATIENCE_NS) + self._strikes * _ADDED_PATIENCE_NS
        return now_ns - self._changed_ns > patience_ns and now_ns - self._opened_ns > _START_NS

    def restarted(self, now_ns: int) -> None:
        """Records a try to open the camera. Each restart that does not help makes the next one wait longer."""
        self._restarting = self._available
        if self._available:
            self._strikes = min(self._strikes + 1, _MAX_STRIKES)
        self._tries = 1 if self._available else self._tries + 1
        self._opened_ns = self._changed_ns = now_ns
        self._available = False

    def explanation(self, now_ns: int) -> str:
        """Returns why no frames are flowing, for the status line."""
        if self._restarting and now_ns - self._opened_ns < _START_NS:
            return f"restarting the {self._title}, which sent no frames"
        if self._available:
            return f"the {self._title} is connected, but sends no frames"
        if self._heard_ns is None:
            return f"no {self._title} found yet"
        return f"the {self._title} is disconnected; waiting for it"
