"""Cleans a depth image with NumPy, as the shaders in shaders/filters do for the picture.

Each function takes and returns (H, W) whole millimeters, with 0 for no reading. `focal` is the depth lens's focal
length in pixels. tests/model/test_geometry.py holds each function equal to the shader of the same name.
"""

from itertools import product
from math import hypot

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import CACHED_PIXELS, F32Array, U16Array, strips

LONGEST_MEMORY_NS = 250_000_000
"""The longest time between two depth images for which the earlier one still steadies the later."""

_STEEPEST_SLOPE = 6.0
"""The largest step in depth between neighbors on one surface, in widths of a pixel."""
_NOISE_SHARE = 0.004
_NOISE_MILLIMETERS = 4.0
_LEAST_COMPANY = 3
"""How many of its eight neighbors must lie on a pixel's surface, or else it is flying."""
_WIDEST_HOLE = 4
_SMOOTHING_REACH = 2
_SMOOTHING_TOLERANCE = 1.5
"""The difference in depth at which a neighbor stops counting, as a multiple of the largest step on a surface."""
_CENTER_WEIGHT = 10
_OUT_OF_REACH_MILLIMETERS = 1e20
"""The depth that stands for a missing neighbor in smoothing, which is too far away to get any weight."""
_STILL_SHARE = 0.01
_STILL_MILLIMETERS = 8.0


def remove_flying(millimeters: U16Array, focal: float) -> U16Array:
    """Returns the depth image without flying pixels, whose depth lies between two surfaces."""
    image = _Neighbors(millimeters, 1)
    z = image.beside(0, 0)
    step = _largest_step(z, focal)
    company = np.zeros(z.shape, np.uint8)
    kept = np.ones(z.shape, bool)
    for x, y in ((1, 0), (0, 1), (1, 1), (1, -1)):
        limit = step * hypot(x, y)
        ahead, behind = (np.abs(image.beside(way * x, way * y) - z) < limit for way in (1, -1))
        company += ahead
        company += behind
        if not (x and y):
            kept &= ahead | behind
    return millimeters * (kept & (company >= _LEAST_COMPANY))


def fill_holes(millimeters: U16Array, focal: float) -> U16Array:
    """Returns the depth image with short runs of missing pixels bridged, where both ends lie on one surface."""
    padded = np.pad(millimeters, _WIDEST_HOLE, mode="edge")
    filled = millimeters.copy()
    for stride in (1, padded.shape[1]):  # along rows, and then what is left along columns
        rows, columns = np.nonzero(filled == 0)
        holes = (rows + _WIDEST_HOLE) * padded.shape[1] + columns + _WIDEST_HOLE
        ahead, to_ahead = _first_readings(padded.ravel(), holes, stride)
        behind, to_behind = _first_readings(padded.ravel(), holes, -stride)
        span = to_ahead + to_behind
        fits = (span <= _WIDEST_HOLE + 1) & (np.abs(ahead - behind) < 2 * _largest_step(ahead, focal))
        filled[rows, columns] = (behind + (ahead - behind) * (to_behind / span) + 0.5) * fits
    return filled


def smooth_surface(millimeters: U16Array, focal: float) -> U16Array:
    """Returns the depth image after a bilateral filter, which smooths surfaces and keeps their edges."""
    reach = _SMOOTHING_REACH
    padded = np.ascontiguousarray(np.pad(millimeters, reach, mode="edge"))
    # In the flattened image each neighbor is a fixed step away, so that NumPy works on unbroken runs of memory.
    depths = padded.astype(np.float32).ravel()
    others = np.where(depths > 0, depths, np.float32(_OUT_OF_REACH_MILLIMETERS))
    margin = reach * padded.shape[1] + reach
    centers, smoothed = depths[margin:-margin], padded.ravel()[margin:-margin]
    for strip in strips(len(centers), pixels=CACHED_PIXELS):
        z = centers[strip]
        tolerance = _SMOOTHING_TOLERANCE * _largest_step(z, focal)
        offset, weight, offsets, weights = np.zeros((4, len(z)), np.float32)
        for x, y in product(range(-reach, reach + 1), repeat=2):
            np.subtract(others[margin + y * padded.shape[1] + x :][strip][: len(z)], z, out=offset)
            np.minimum(np.abs(offset, out=weight), tolerance, out=weight)
            np.subtract(tolerance, weight, out=weight)
            weight *= _CENTER_WEIGHT - x * x - y * y
            weights += weight
            weight *= offset
            offsets += weight
        smoothed[strip] = z + np.divide(offsets, weights, out=np.zeros_like(z), where=z > 0) + 0.5
    return padded[reach:-reach, reach:-reach].copy()


def smooth_time(millimeters: U16Array, earlier: U16Array, memory: float) -> U16Array:
    """Returns the depth image averaged with an `earlier` one, which has the weight `memory`, wherever it is
    still.
    """
    z = millimeters.astype(np.float32)
    lag = earlier - z
    is_still = (z > 0) & (np.abs(lag) < _STILL_SHARE * z + _STILL_MILLIMETERS)
    return np.asarray(z + np.trunc(lag * np.float32(memory)) * is_still).astype(np.uint16)


SPATIAL_FILTERS = {"remove_flying": remove_flying, "fill_holes": fill_holes, "smooth_surface": smooth_surface}
"""The filters of one image, in their running order. Each name is a setting and a file in
shaders/filters.
"""


class _Neighbors:
    """A depth image whose edge pixels repeat for `reach` pixels, so that each pixel has all its neighbors."""

    def __init__(self, millimeters: U16Array, reach: int) -> None:
        self._padded = np.pad(millimeters, reach, mode="edge").astype(np.float32)
        self._reach = reach
        self._height, self._width = millimeters.shape

    def beside(self, x: int, y: int) -> F32Array:
        """Returns the (H, W) depth of the pixel that lies `x` columns and `y` rows from each pixel."""
        top, left = self._reach + y, self._reach + x
        return self._padded[top : top + self._height, left : left + self._width]


def _largest_step(z: F32Array, focal: float) -> F32Array:
    """Returns the most millimeters by which neighbors on one surface differ at depth `z`: a slope, plus noise."""
    return z * np.float32(_STEEPEST_SLOPE / focal + _NOISE_SHARE) + np.float32(_NOISE_MILLIMETERS)


def _first_readings(flat: U16Array, holes: NDArray[np.intp], stride: int) -> tuple[F32Array, F32Array]:
    """Returns (the first reading, how many pixels away it is) from each of the `holes` of a flattened depth image,
    in steps of `stride`. Where there is none within reach, the distance is more than the widest hole.
    """
    readings = np.zeros(len(holes), np.float32)
    distances = np.ones(len(holes), np.float32)
    for away in range(1, _WIDEST_HOLE + 1):
        readings += flat[holes + away * stride] * (readings == 0)
        distances += readings == 0
    return readings, distances
