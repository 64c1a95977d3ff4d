"""Finds the points that the color camera cannot see, as something nearer is in its way.

Every point is drawn into a depth buffer as the depth lens would show it from the color camera's place. A point that
finds a much nearer one there is hidden. shaders/lib/occlusion.glsl does the same on the GPU.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import Doubles, Floats, Words
from kinectviz.model.calibration import Calibration, cached_with_calibration

Places = NDArray[np.int32]

_SAME_SURFACE = 0.95
_LEAST_SHADOW_PIXELS = 0.5
_ACROSS = 0.35
"""A point also covers the cell that lies this near across the baseline, so that no row of a surface stays empty."""
_LEAST_BASELINE_METERS = 0.001
_EMPTY = 2**16 - 1
_STRIP_PIXELS = 2**13


@dataclass(frozen=True)
class Baseline:
    """Where the color camera stands beside the depth camera, and the depth buffer for its point of view."""

    center: tuple[float, float, float]
    """The color camera's place in camera space."""
    direction: tuple[float, float]
    """The unit vector in the depth image along which things shift between the two views."""
    parallax: float
    """The pixels by which a point at one meter shifts."""
    margin: tuple[int, int]
    """The buffer's columns and rows before the depth image's own, for the points that shift off it."""
    size: tuple[int, int]


@cached_with_calibration
def baseline_of(calibration: Calibration) -> Baseline | None:
    """Returns None if both cameras are in one place, as with registered images. Nothing is hidden then."""
    pose, lens = calibration.color_from_depth, calibration.depth
    x, y, z = (-pose[:3, :3].T @ pose[:3, 3]).tolist()
    if (length := float(np.hypot(x, y))) < _LEAST_BASELINE_METERS:
        return None
    direction = lens.column_sign * x / length, -y / length
    across, down = (round((0.03 + 0.25 * abs(part)) * lens.width) + 2 for part in direction)
    size = lens.width + 2 * across, lens.height + 2 * down
    return Baseline((x, y, z), direction, lens.fx * length, (across, down), size)


def hidden_from_color(millimeters: Words, calibration: Calibration) -> NDArray[np.bool_]:
    """Returns (H, W): true for each reading that lies behind another, as the color camera sees them."""
    hidden = np.zeros(millimeters.size, bool)
    if (baseline := baseline_of(calibration)) is None:
        return hidden.reshape(millimeters.shape)
    readings, along = millimeters.ravel(), np.array(baseline.direction)[:, None]
    nearest = np.full(baseline.size[0] * baseline.size[1] + 1, _EMPTY, np.uint16)
    strips = list(_shifted(readings, calibration, baseline))
    for pixels, places in strips:
        for side in (-_ACROSS, _ACROSS):
            np.minimum.at(nearest, _cells(places + side * along[::-1] * [[-1], [1]], baseline), readings[pixels])
    nearest[-1] = _EMPTY
    for pixels, places in strips:
        # A cell to either side is looked at too, since the shift skips cells where a surface slopes.
        before = np.minimum.reduce([nearest[_cells(places + step * along, baseline)] for step in (-1, 0, 1)])
        own = readings[pixels].astype(np.float32)
        shadow = baseline.parallax * (1000 / before - 1000 / own)
        hidden[pixels] = (before < _SAME_SURFACE * own) & (shadow > _LEAST_SHADOW_PIXELS)
    return hidden.reshape(millimeters.shape)


def _shifted(readings: Words, calibration: Calibration, baseline: Baseline) -> Iterator[tuple[Places, Floats]]:
    """Yields strips of the pixels that have a reading, with (2, N): their columns and rows in the buffer."""
    rays, (x, y, z) = calibration.rays.reshape(-1, 2), baseline.center
    for first in range(0, len(readings), _STRIP_PIXELS):
        pixels = first + np.flatnonzero(readings[first : first + _STRIP_PIXELS]).astype(np.int32)
        meters, own = readings[pixels] / np.float32(1000), rays[pixels]
        points = np.stack([own[:, 0] * meters - x, own[:, 1] * meters - y, meters - z]).T
        yield pixels, (calibration.depth.project(points).T + np.array(baseline.margin)[:, None]).astype(np.float32)


def _cells(places: Doubles, baseline: Baseline) -> Places:
    """Returns each place's flat index in the buffer, or that of its spare last cell for a place outside."""
    (width, height), (columns, rows) = baseline.size, np.floor(places + 0.5)
    is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    return np.where(is_inside, rows * width + columns, width * height).astype(np.int32)
