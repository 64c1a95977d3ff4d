"""Finds the points that the color camera cannot see, as something nearer is in its way.

Every point is drawn into a depth buffer as the depth lens would show it from the color camera's place. A point that
finds a much nearer one there is hidden. shaders/lib/occlusion.glsl applies the same thresholds on the GPU.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array, U16Array, strips
from kinectviz.model.calibration import Calibration, cached_with_calibration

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
    return Baseline((x, y, z), direction, lens.fx * length, (across, down), size)


def hidden_from_color(millimeters: U16Array, calibration: Calibration) -> NDArray[np.bool_]:
    """Returns an (H, W) mask of the depth pixels that the color camera cannot see, because something nearer hides
    them.
    """
    if (baseline := baseline_of(calibration)) is None:
        return np.zeros(millimeters.shape, bool)
    readings, rays, (width, height) = millimeters.ravel(), calibration.rays.reshape(-1, 2), baseline.size
    across = _ACROSS * np.array([[-baseline.direction[1]], [baseline.direction[0]]])
    nearest, cells = np.full(width * height, _EMPTY, np.uint16), np.empty(len(readings), np.int32)
    for strip in strips(len(readings)):
        places = _places(readings[strip], rays[strip], calibration, baseline)
        cells[strip] = _cells(places, baseline)
        for side in (-across, across):
            np.minimum.at(nearest, _cells(places + side, baseline), readings[strip])
    nearest[0] = _EMPTY

    hidden, step = np.zeros(len(readings), bool), baseline.step[0] + baseline.step[1] * width
    for strip in strips(len(readings)):
        # A cell to either side is looked at too, since the shift skips cells where a surface slopes.
        before = np.minimum.reduce([nearest.take(cells[strip] + each, mode="clip") for each in (-step, 0, step)])
        own = readings[strip].astype(np.float32)
        is_shadow = 1000 * baseline.parallax * (own - before) > _LEAST_SHADOW_PIXELS * own * before
        hidden[strip] = (cells[strip] > 0) & (before < _SAME_SURFACE * own) & is_shadow
    return hidden.reshape(millimeters.shape)


def _places(readings: U16Array, rays: F32Array, calibration: Calibration, baseline: Baseline) -> F64Array:
    """Projects N depth readings into a depth buffer that is seen from the color camera's position.

    Returns their (2, N) columns and rows in it, with NaN where there is no reading.
    """
    (x, y, z), meters = baseline.center, np.where(readings, readings / np.float32(1000), np.nan)
    points = np.stack([rays[:, 0] * meters - x, rays[:, 1] * meters - y, meters - z]).T
    return np.asarray(calibration.depth.project(points).T + np.array(baseline.margin)[:, None])


def _cells(places: F64Array, baseline: Baseline) -> NDArray[np.int32]:
    """Returns the flat index in the depth buffer of each (column, row) in the (2, N) `places`.

    Anything outside the buffer gets index 0, a far corner that is set aside for this.
    """
    (width, height), (columns, rows) = baseline.size, np.floor(places + 0.5)
    is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    return np.where(is_inside, rows * width + columns, 0).astype(np.int32)
