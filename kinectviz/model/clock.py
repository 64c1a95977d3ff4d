"""Time: integer nanoseconds inside, seconds in the API."""

import time

SECOND = 1_000_000_000
MILLISECOND = 1_000_000
NOMINAL_RATE = 30
NOMINAL_PERIOD_NS = SECOND // NOMINAL_RATE


def now_ns() -> int:
    """The clock of all arrival times. Before Python 3.13, `time.monotonic` ticks only every 16 ms on Windows."""
    return time.perf_counter_ns()


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND)
