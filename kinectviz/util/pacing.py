"""Gives out stamped items at the pace of their stamps. Every source that plays by the clock uses this module."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from math import inf
from typing import TypeVar

from kinectviz.model.clock import SECOND, now_ns

_Item = TypeVar("_Item")


class PlaybackClock:
    """A position in a recording, in nanoseconds, that advances with real time at a chosen rate.

    Every reading is computed from the position and time at which the rate was last set, so rounding errors cannot
    build up. The clock starts stopped, at 0.
    """

    def __init__(self) -> None:
        self._rate = 0.0
        self._anchor_position_ns = 0
        self._anchor_now_ns = 0

    @property
    def running(self) -> bool:
        return self._rate > 0

    def position(self, now_ns: int) -> int:
        """Returns the position that the clock shows at the real time `now_ns`."""
        return self._anchor_position_ns + round((now_ns - self._anchor_now_ns) * self._rate)

    def seconds_until(self, position_ns: int, now_ns: int) -> float | None:
        """Returns the real seconds until the clock reaches a position, or None while the clock is stopped."""
        return (position_ns - self.position(now_ns)) / self._rate / SECOND if self.running else None

    def hold_at(self, position_ns: int) -> None:
        """Stops the clock, and sets it to a position."""
        self._anchor_position_ns, self._rate = position_ns, 0.0

    def run(self, rate: float, now_ns: int) -> None:
        """Lets the clock go on from its present position at a new rate. 1 is real time, and 0 stops it."""
        self._anchor_position_ns = self.position(now_ns)
        self._anchor_now_ns = now_ns
        self._rate = rate


def paced(
    items: Iterable[_Item | None],
    stamp_of: Callable[[_Item], int],
    *,
    sleep_seconds: float = 0.05,
    longest_step_ns: float = inf,
    most_behind_ns: float = inf,
    timeline_of: Callable[[_Item], Hashable] = lambda _: None,
    first_due_ns: int | None = None,
    now: Callable[[], int] = now_ns,
) -> Iterator[_Item | None]:
    """Yields each item when its stamp falls due, and None after each sleep until then, so that the caller can stop.

    A None among `items` is passed on at once. A stamp that is earlier than the one before it is due at once.

    Args:
        stamp_of: Returns an item's stamp in nanoseconds.
        sleep_seconds: The longest single sleep. With 0 the generator never blocks, and can be polled.
        longest_step_ns: A longer gap between two stamps is shortened to this.
        most_behind_ns: How much of a stall is made up for by hurrying. The rest of it delays all later items.
        timeline_of: Returns a key for an item. Items with different keys are paced apart, as are streams whose
            stamps may be on different clocks.
        first_due_ns: When the first item is due, on the clock of `now`. By default it is due as soon as it comes.
    """
    timelines: dict[Hashable, tuple[PlaybackClock, int, int]] = {}
    for item in items:
        if item is not None:
            key, stamp_ns = timeline_of(item), stamp_of(item)
            if key not in timelines:
                timelines[key] = _clock_from(0, now() if first_due_ns is None else first_due_ns), stamp_ns, 0
            clock, last_stamp_ns, position_ns = timelines[key]
            position_ns += int(min(max(stamp_ns - last_stamp_ns, 0), longest_step_ns))
            while (seconds := clock.seconds_until(position_ns, now()) or 0) > 0:
                if sleep_seconds:
                    time.sleep(min(seconds, sleep_seconds))
                yield None
            if clock.position(time_ns := now()) - position_ns > most_behind_ns:
                clock = _clock_from(position_ns + int(most_behind_ns), time_ns)
            timelines[key] = clock, stamp_ns, position_ns
        yield item


def _clock_from(position_ns: int, time_ns: int) -> PlaybackClock:
    """Returns a clock that runs in real time, and shows `position_ns` at the real time `time_ns`."""
    clock = PlaybackClock()
    clock.hold_at(position_ns)
    clock.run(1.0, time_ns)
    return clock
