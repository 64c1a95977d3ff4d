"""Time: integer nanoseconds inside, seconds in the API."""

import time

SECOND = 1_000_000_000
MILLISECOND = 1_000_000
NOMINAL_PERIOD_NS = SECOND // 30


def now_ns() -> int:
    """The clock of all arrival times. Before Python 3.13, `time.monotonic` ticks only every 16 ms on Windows."""
    return time.perf_counter_ns()


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND)
