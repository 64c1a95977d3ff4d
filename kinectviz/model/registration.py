"""Registers depth to color: computes the depth image that the color camera would see."""

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, U16Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.poses import IDENTITY

Places = NDArray[np.intp]
"""For each pixel of a new image, the flat index of the old image's pixel that it shows, or NOWHERE."""
NOWHERE = -1

_SAME_SURFACE = 1.05
"""The greatest ratio between the depths of neighbors that are drawn without a gap between them."""
_MOST_STRETCH = 8
"""A patch this many times the usual size is all but inside the color camera, and would hide everything."""
_EMPTY = np.iinfo(np.int64).max
_CORNERS = [np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]]


def pixels_in_color(points: F32Array, calibration: Calibration, size: tuple[int, int]) -> F32Array:
    """Returns each point's column and row in a color image of this width and height; NaN off the image."""
    lens, sides = calibration.color, np.array(size)
    scale = sides / (lens.width, lens.height)
    pixels: F32Array = ((calibration.project_to_color(points) + 0.5) * scale - 0.5).astype(np.float32)
    pixels[~((pixels > -0.5) & (pixels < sides - 0.5)).all(axis=-1)] = np.nan
    return pixels


def seen_by_color(
    millimeters: U16Array, calibration: Calibration, size: tuple[int, int]
) -> tuple[U16Array, Places]:
    """Reprojects a depth image into the color camera's view, at the width and height in `size`.

    Returns (the new depth image, the flat index of the old pixel that each new pixel shows, or NOWHERE). Each
    reading fills the area that its pixel covers in the color image, and the nearest wins where they overlap. No
    depth is interpolated, so what the depth camera cannot see stays 0.
    """
    pose, lens = calibration.color_from_depth, calibration.color.resized(*size)
    if lens == calibration.depth and np.array_equal(pose, IDENTITY) and calibration.color_correction is None:
        return millimeters.copy(), np.arange(millimeters.size).reshape(millimeters.shape)
    sources = np.flatnonzero(millimeters)
    along_z = calibration.rays.reshape(-1, 2)[sources] @ pose[2, :2] + pose[2, 2]
    depths = np.rint(millimeters.flat[sources] * along_z + 1000 * pose[2, 3])
    scale = np.divide(size, (calibration.color.width, calibration.color.height))
    low, high = ((edge + 0.5) * scale - 0.5 for edge in _patches(millimeters, calibration, sources))
    usual = (lens.fx / calibration.depth.fx + 1, lens.fy / calibration.depth.fy + 1)
    kept = (depths > 0) & (depths < 2**16) & (high - low < np.multiply(usual, _MOST_STRETCH)).all(axis=1)
    first, end = (np.ceil(edge[kept]).clip(0, size).astype(np.intp) for edge in (low, high))
    nearest = _filled(size, first, end, depths[kept].astype(np.int64) << 32 | sources[kept])
    is_seen = nearest != _EMPTY
    places = np.where(is_seen, nearest & 2**32 - 1, NOWHERE)
    return np.where(is_seen, nearest >> 32, 0).astype(np.uint16), places


def _patches(millimeters: U16Array, calibration: Calibration, sources: Places) -> tuple[F32Array, F32Array]:
    """Returns (top left corners, bottom right corners) of the boxes that depth pixels cover in the color image.

    `sources` has the flat indices of those depth pixels. Neighbors on one surface share their corners, so that no
    gap opens between them.
    """
    rays = np.pad(calibration.rays, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    corner_rays = np.dstack([sum(rays[part] for part in _CORNERS) / 4, np.ones_like(rays[1:, 1:, 0])])
    padded = np.pad(np.where(millimeters, millimeters / np.float32(1000), np.nan), 1, "edge")
    around = [padded[part] for part in _CORNERS]
    near, far = np.fmin.reduce(around), np.fmax.reduce(around)
    shared = calibration.project_to_color(corner_rays * ((near + far) / 2)[..., None])
    is_edge, meters = far > near * _SAME_SURFACE, padded[1:-1, 1:-1].ravel()[sources]
    corners = []
    for part in _CORNERS:
        pixels, own = shared[part].reshape(-1, 2)[sources], is_edge[part].ravel()[sources]
        pixels[own] = calibration.project_to_color(
            corner_rays[part].reshape(-1, 3)[sources[own]] * meters[own, None]
        )
        corners.append(pixels)
    return np.minimum.reduce(corners), np.maximum.reduce(corners)


def _filled(size: tuple[int, int], first: Places, end: Places, values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Paints boxes, each with its own value, into an image of this size, and returns the image.

    Box i spans from the pixel `first[i]` up to `end[i]`. The smallest value wins where boxes overlap, and uncovered
    pixels are `_EMPTY`. Each pass paints one row of every box.
    """
    width, height = size
    image = np.full(width * height, _EMPTY)
    widths, heights = (end - first).T
    for row in range(heights.max(initial=0)):
        own = np.flatnonzero(heights > row)
        counts = widths[own]
        starts = (first[own, 1] + row) * width + first[own, 0] - (counts.cumsum() - counts)
        np.minimum.at(image, starts.repeat(counts) + np.arange(counts.sum()), values[own].repeat(counts))
    return image.reshape(height, width)
