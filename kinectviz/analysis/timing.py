"""Finds where a source lost frames, so that they get rows too and a motion's rows are evenly spaced."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.stamps import period_of

_BURST_FRAMES = 8


def rows_of(stamps: Timestamps) -> Timestamps:
    """Returns each frame's row, from 0, leaving a row free for each lost frame.

    Frames that were held up, and then stamped all at once, do not count as lost.
    """
    steps, period = np.diff(stamps), float(period_of(stamps))
    if len(usual := steps[np.abs(steps - period) < 0.6 * period]):
        period = float(usual.mean())  # a clock that counts whole milliseconds has no step of 33.3
    lateness = np.append(0, np.cumsum(steps / period - 1))
    least = sliding_window_view(np.pad(lateness, (0, _BURST_FRAMES), "edge"), _BURST_FRAMES + 1).min(axis=1)
    lost = np.minimum(np.rint(np.diff(least)), np.rint(steps / period - 1.1)).clip(0)
    return np.append(0, np.cumsum(lost + 1)).astype(np.int64)


def is_even(time: F64Array) -> bool:
    """Returns whether nearly all the times are evenly spaced, apart from a clock's jitter."""
    steps = np.diff(time)
    return len(steps) < 2 or bool(np.mean(np.abs(steps / steps.mean() - 1) > 0.25) <= 0.05)
