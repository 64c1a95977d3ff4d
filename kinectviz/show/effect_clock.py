"""Gives effects a smooth time while frame sets arrive unevenly."""

from kinectviz.model.clock import MILLISECOND

_RUN_ON_NS = 250 * MILLISECOND
"""After this long without a set, effects go on by themselves, so that they fade and do not freeze."""
_STEERING_NS = 150 * MILLISECOND
"""How long the clock takes to make up for a set that came early or late."""


class EffectClock:
    """The clock that animates effects. It follows the frame sets' times, and advances smoothly between them."""

    def __init__(self) -> None:
        self._set_ns = self._taken_ns = self._asked_ns = 0
        self._time_ns: int | None = None

    def take(self, set_ns: int, now_ns: int) -> None:
        """Notes that the show received the frame set stamped `set_ns` at the wall-clock time `now_ns`."""
        if set_ns < self._set_ns:
            self._time_ns = None
        self._set_ns, self._taken_ns = set_ns, now_ns

    def time_ns(self, now_ns: int, period_ns: int, speed: float, between_sets: bool) -> int:
        """Returns the time, on the source's clock, at which to draw effects now. `speed` is 0 while paused.

        With `between_sets`, the time advances smoothly between frame sets. It then lags one frame period behind the
        newest, so that the path of the tracked hands is already known.
        """
        if not speed:
            self._taken_ns = now_ns
        elapsed_ns, step_ns = (round((now_ns - then) * speed) for then in (self._taken_ns, self._asked_ns))
        is_even = between_sets and speed > 0
        wanted_ns = self._set_ns + max(elapsed_ns - max(_RUN_ON_NS, period_ns), 0)
        wanted_ns += min(elapsed_ns - period_ns, 0) if is_even else 0
        last_ns, self._asked_ns = self._time_ns, now_ns
        if last_ns is not None and abs(wanted_ns - last_ns) < _RUN_ON_NS:
            if is_even:  # sets come unevenly against the display, and following each would show as a stutter
                off_ns = wanted_ns - (last_ns + step_ns)
                wanted_ns -= round(off_ns * max(1 - step_ns / _STEERING_NS, 0))
            wanted_ns = max(wanted_ns, last_ns)
        self._time_ns = wanted_ns
        return wanted_ns
