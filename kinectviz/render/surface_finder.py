"""Finds a surface to draw on, for frame sets that come without one."""

import numpy as np

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.surface import UNIT_SQUARE, Surface
from kinectviz.tracking.depth_floor import coarse_points
from kinectviz.tracking.ground import Ground, GroundFinder

_LEAST_RAISED = 0.3
"""The meters above the ground from which a thing may be a table or a sandbox."""
_MOST_UNEVEN = 0.25
"""The meters by which a point of such a top may be above or below its level."""
_LEAST_SHARE_OF_MIDDLE = 0.7
_SHORTEST_SIDE = 0.5
_LEAST_FACING = 0.85
"""The cosine of the largest angle by which a sensor over such a top may be tilted."""
_STRAY_PERCENT = 1


class SurfaceFinder:
    """Gives a frame set's own surface, or else the table, sandbox or ground that its sensor looks at."""

    def __init__(self) -> None:
        self._grounds = GroundFinder()
        self._ground: Ground | None = None
        self._found: Surface | None = None

    def surface(self, frames: FrameSet) -> Surface | None:
        """Returns the surface, or None if none has been seen. A found one stays the same until the ground moves."""
        if frames.surface is not None:
            return frames.surface
        if (ground := self._grounds.ground(frames)) is not self._ground:
            self._ground = ground
            self._found = None if ground is None else _raised_top(frames, ground.surface) or ground.surface
        return self._found


def _raised_top(frames: FrameSet, ground: Surface) -> Surface | None:
    """Returns the level rectangle of a table or sandbox that fills the middle of a view from above, or None."""
    normal = ground.plane[:3]
    if frames.depth is None or frames.views or -normal[2] < _LEAST_FACING:
        return None
    grid = coarse_points(frames.depth, frames.calibration)
    heights = np.where(grid[..., 2] > 0, ground.height_of(grid), 0)
    rows, columns = heights.shape
    middle = np.s_[rows // 3 : rows - rows // 3, columns // 3 : columns - columns // 3]
    level = np.median(heights[middle])
    is_top = np.abs(heights - level) < _MOST_UNEVEN
    if level < _LEAST_RAISED or is_top[middle].mean() < _LEAST_SHARE_OF_MIDDLE:
        return None
    low, high = np.percentile(ground.place_of(grid[is_top]), [_STRAY_PERCENT, 100 - _STRAY_PERCENT], axis=0)
    if ((high - low) * ground.size).min() < _SHORTEST_SIDE:
        return None
    return Surface(ground.point_at(low + UNIT_SQUARE * (high - low)) + level * normal, is_found=True)
