"""Tells from coarse depth images whether a sensor has been moved."""

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BACKGROUND

_MOVED_BY = 0.008
_SAMPLE_STEP = 16


def coarse_depth(frames: FrameSet) -> F32Array:
    """Returns a coarse grid of a frame set's depth readings, with 0 where its body index shows a person."""
    assert frames.depth is not None
    grid = np.s_[::_SAMPLE_STEP, ::_SAMPLE_STEP]
    sample = frames.depth.millimeters[grid].astype(np.float32)
    if frames.body_index is not None:
        sample[frames.body_index[grid] != BACKGROUND] = 0
    return sample


def has_moved(before: F32Array, now: F32Array) -> bool:
    """Returns whether the sensor itself has moved between two coarse depth images.

    It tests the median change in depth, since moving people change less than half of the image.
    """
    if before.shape != now.shape or not (known := (before > 0) & (now > 0)).any():
        return True
    return bool(np.median(np.abs(now[known] / before[known] - 1)) > _MOVED_BY)
