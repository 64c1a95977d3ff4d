"""Finds the points that the color camera cannot see, as something nearer is in its way.

Every point is drawn into a depth buffer as the depth lens would show it from the color camera's place. A point that
finds a much nearer one there is hidden. shaders/lib/occlusion.glsl applies the same thresholds on the GPU.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import CACHED_PIXELS, U16Array, strips
from kinectviz.model.calibration import Calibration, cached_with_calibration, in_meters
from kinectviz.model.lens import Floats, columns_and_rows

_SAME_SURFACE = 0.95
_LEAST_SHADOW_PIXELS = 0.5
_ACROSS = 0.35
"""A point also covers the cell that lies this near across the baseline, so that no row of a surface stays empty."""
_LEAST_BASELINE_METERS = 0.001
_EMPTY = 2**16 - 1


@dataclass(frozen=True)
class Baseline:
    """The color camera's offset from the depth camera, used to find the points that the color camera cannot see.

    It also gives the size and margins of the depth buffer that is drawn from the color camera's position.
    """

    center: tuple[float, float, float]
    """The color camera's place in camera space."""
    direction: tuple[float, float]
    """The unit vector in the depth image along which things shift between the two views."""
    parallax: float
    """The pixels by which a point at one meter shifts."""
    margin: tuple[int, int]
    """The buffer's columns and rows before the depth image's own, for the points that shift off it."""
    size: tuple[int, int]

    @property
    def step(self) -> tuple[int, int]:
        """The (columns, rows) from a depth buffer cell to its neighbor, in the direction of the two cameras'
        parallax.
        """
        return round(self.direction[0]), round(self.direction[1])


@cached_with_calibration
def baseline_of(calibration: Calibration) -> Baseline | None:
    """Returns the color camera's offset from the depth camera, or None if both cameras are in one place.

    They are in one place for registered images, where no point is hidden from the color camera.
    """
    pose, lens = calibration.color_from_depth, calibration.depth
    x, y, z = (-pose[:3, :3].T @ pose[:3, 3]).tolist()
    if (length := float(np.hypot(x, y))) < _LEAST_BASELINE_METERS:
        return None
    direction = lens.column_sign * x / length, -y / length
    across, down = (round((0.03 + 0.25 * abs(part)) * lens.width) + 2 for part in direction)
    size = lens.width + 2 * across, lens.height + 2 * down
    return Baseline((x, y, z), direction, float(lens.fx) * length, (across, down), size)


def hidden_from_color(millimeters: U16Array, calibration: Calibration) -> NDArray[np.bool_]:
    """Returns an (H, W) mask of the depth pixels that the color camera cannot see, because something nearer hides
    them.
    """
    if (baseline := baseline_of(calibration)) is None:
        return np.zeros(millimeters.shape, bool)
    readings = millimeters.ravel()
    nearest, cells = _drawn(readings, calibration, baseline)
    nearest, hidden = _nearest_along_baseline(nearest, baseline), np.empty(len(readings), bool)
    for strip in strips(len(readings), pixels=CACHED_PIXELS):
        own, before = readings[strip].astype(np.float32), nearest.take(cells[strip]).astype(np.float32)
        is_shadow = 1000 * baseline.parallax / _LEAST_SHADOW_PIXELS * (own - before) > own * before
        hidden[strip] = (before < _SAME_SURFACE * own) & is_shadow
    return hidden.reshape(millimeters.shape)


def _drawn(readings: U16Array, calibration: Calibration, baseline: Baseline) -> tuple[U16Array, NDArray[np.int32]]:
    """Draws a flattened depth image into a depth buffer that is seen from the color camera's position.

    Returns (the buffer, the flat index of each reading's cell in it).
    """
    (ray_x, ray_y), (x, y, z) = calibration.rays.reshape(-1, 2).T, baseline.center
    # A frame of one cell around the buffer takes the points that fall outside it.
    width, height = (side + 2 for side in baseline.size)
    left, top = (margin + 1 for margin in baseline.margin)
    across, down = -_ACROSS * baseline.direction[1], _ACROSS * baseline.direction[0]
    nearest, cells = np.full((height, width), _EMPTY, np.uint16), np.empty(len(readings), np.int32)
    for strip in strips(len(readings), pixels=CACHED_PIXELS):
        meters = in_meters(readings[strip])
        ahead = meters - z
        ahead[ahead <= 0] = np.nan
        columns, rows = columns_and_rows(
            calibration.depth, ray_x[strip] * meters - x, ray_y[strip] * meters - y, ahead
        )
        nowhere = np.isnan(columns + rows)
        columns[nowhere] = rows[nowhere] = -np.inf
        cells[strip] = _cells(columns + left, rows + top, width, height)
        for side in (-1, 1):
            covered = _cells(columns + (left + side * across), rows + (top + side * down), width, height)
            np.minimum.at(nearest.ravel(), covered, readings[strip])
    return nearest, cells


def _cells(columns: Floats, rows: Floats, width: int, height: int) -> NDArray[np.int32]:
    """Returns the flat index of the nearest cell to each place, in a depth buffer of this width and height."""
    column, row = (
        np.rint(each.clip(0, side - 1)).astype(np.int32) for each, side in ((columns, width), (rows, height))
    )
    return np.asarray(row * width + column)


def _nearest_along_baseline(framed: U16Array, baseline: Baseline) -> U16Array:
    """Returns a depth buffer in which each cell has the least of its own depth and that of its two neighbors along
    the baseline, since the shift between the cameras skips cells where a surface slopes.

    The outermost cells of `framed` are emptied first, and are empty in the result.
    """
    (height, width), (across, down) = framed.shape, baseline.step
    framed[[0, -1]] = framed[:, [0, -1]] = _EMPTY
    least = framed.copy()
    inner = least[1:-1, 1:-1]
    for side in (-1, 1):
        top, left = 1 + side * down, 1 + side * across
        np.minimum(inner, framed[top : top + height - 2, left : left + width - 2], out=inner)
    return least
