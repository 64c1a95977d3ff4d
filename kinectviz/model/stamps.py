"""Works out a stream's frame rate, and the frames that it dropped, from its timestamps."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.clock import NOMINAL_PERIOD_NS

_SLOWER_RATE_STEPS = 5
_SAME_TIME = 1e-5


def period_of(stamps: Timestamps, quantile: float = 0.5) -> int:
    """Returns the typical interval between frame timestamps in nanoseconds, by default the median.

    If there are too few timestamps to tell, it returns the interval at 30 fps.
    """
    steps = np.diff(stamps)
    steps = steps[steps > 0]
    # The lower of two steps, so that one gap in a very short take does not pass for its rate.
    return int(np.quantile(steps, quantile, method="lower")) if len(steps) else NOMINAL_PERIOD_NS


def frames_missing(step_ns: int, period_ns: int) -> int:
    """Returns how many frames were dropped in a time gap of `step_ns`, if one is due every `period_ns`."""
    return max(0, round(step_ns / period_ns - 0.1) - 1)


def gaps_in(stamps: Timestamps) -> list[tuple[int, int]]:
    """Returns (index of the frame before the gap, number of frames dropped) for each gap in a stream's timestamps.

    Five or more double-length intervals in a row are not gaps. They mean that the frame rate has halved, as color's
    does in dim light.
    """
    period, steps = period_of(stamps), np.diff(stamps)
    long_steps = [(int(at), frames_missing(int(steps[at]), period)) for at in np.flatnonzero(steps > 1.5 * period)]
    gaps = []
    for (_, missing), run in groupby(enumerate(long_steps), lambda each: (each[1][0] - each[0], each[1][1])):
        alike = [gap for _, gap in run]
        if missing > 1 or (missing == 1 and len(alike) < _SLOWER_RATE_STEPS):
            gaps += alike
    return gaps


def count_dropped(stamps: Timestamps) -> int:
    """Returns how many frames the stream dropped in all its gaps."""
    return sum(missing for _, missing in gaps_in(stamps))


def neighbors(time: F64Array, wanted: F64Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Returns two arrays of indices into the rising `time`: the entries just before and just after each wanted
    time.

    Both indices are the same where a wanted time matches an entry.
    """
    before = np.searchsorted(time, wanted + _SAME_TIME).clip(1) - 1
    return before, np.searchsorted(time, wanted - _SAME_TIME).clip(before, len(time) - 1)
