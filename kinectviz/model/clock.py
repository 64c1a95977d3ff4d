"""Defines the units of time, and the clock. Times are whole nanoseconds inside, and seconds in the public API."""

import time

SECOND = 1_000_000_000
MILLISECOND = 1_000_000
NOMINAL_RATE = 30
NOMINAL_PERIOD_NS = SECOND // NOMINAL_RATE
ROUNDING_SECONDS = 1e-4
"""A stamp this close to a time counts as being at it, whatever unit it was rounded to."""


def now_ns() -> int:
    """Returns the time on the clock that all arrival times use.

    It is not `time.monotonic`, which before Python 3.13 ticks only every 16 ms on Windows.
    """
    return time.perf_counter_ns()


def to_ns(seconds: float) -> int:
    """Returns seconds as whole nanoseconds."""
    return round(seconds * SECOND)
