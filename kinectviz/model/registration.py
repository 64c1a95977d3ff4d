"""Relates depth to color: the color of each depth pixel, and the depth image that the color camera would see."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import CACHED_PIXELS, F32Array, U8Array, U16Array, strips
from kinectviz.model.calibration import Calibration, ColorProjection, cached_with_calibration, in_meters
from kinectviz.model.frames import ColorFrame, colors_at
from kinectviz.model.lens import Floats
from kinectviz.model.poses import IDENTITY

Places = NDArray[np.signedinteger[Any]]
"""For each pixel of a new image, the flat index of the old image's pixel that it shows, or NOWHERE."""
NOWHERE = -1
UNSEEN_SHADE = 128
"""The gray of a point that the color camera does not see."""

_Boxes = NDArray[np.int32]
"""Boxes of pixels, as a (3, N) array: the flat index of each one's top left pixel, its width and its height."""

_SAME_SURFACE = 1.05
"""The greatest ratio between the depths of neighbors that are drawn without a gap between them."""
_MOST_STRETCH = 8
"""A patch this many times the usual size is all but inside the color camera, and would hide everything."""
_CORNERS = [np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]]
_SOURCE_BITS = 32


def pixels_in_color(points: F32Array, calibration: Calibration, size: tuple[int, int]) -> F32Array:
    """Returns each point's column and row in a color image of this width and height; NaN off the image."""
    lens, sides = calibration.color, np.array(size)
    scale = sides / (lens.width, lens.height)
    pixels: F32Array = ((calibration.project_to_color(points) + 0.5) * scale - 0.5).astype(np.float32)
    pixels[~((pixels > -0.5) & (pixels < sides - 0.5)).all(axis=-1)] = np.nan
    return pixels


def color_pixels_of(
    millimeters: U16Array, calibration: Calibration, size: tuple[int, int], hidden: NDArray[np.bool_]
) -> F32Array:
    """Returns the (H, W, 2) column and row of each depth pixel in a color image of this width and height.

    A pixel gets NaN if it has no reading, is off that image, or is in the mask `hidden`.
    """
    columns, rows, is_seen = _sightings(millimeters, calibration, size)
    is_unseen = ~is_seen | hidden
    columns[is_unseen] = rows[is_unseen] = np.nan
    return np.stack([columns, rows], axis=-1)


def point_colors_of(
    millimeters: U16Array, calibration: Calibration, color: ColorFrame, hidden: NDArray[np.bool_]
) -> U8Array:
    """Returns the (H, W, 3) RGB color of each depth pixel.

    A pixel gets UNSEEN_SHADE if it has no reading, is off the color image, or is in the mask `hidden`.
    """
    columns, rows, is_seen = _sightings(millimeters, calibration, (color.width, color.height))
    is_unseen = ~is_seen | hidden
    columns[is_unseen] = rows[is_unseen] = 0
    whole_columns, whole_rows = (np.rint(each, out=each).astype(np.int32) for each in (columns, rows))
    colors = colors_at(color, whole_columns, whole_rows)
    for component in range(3):
        colors[..., component][is_unseen] = UNSEEN_SHADE
    return colors


def depth_seen_by_color(millimeters: U16Array, calibration: Calibration, size: tuple[int, int]) -> U16Array:
    """Returns a depth image reprojected into the color camera's view, at the width and height in `size`.

    Each reading fills the area that its pixel covers in the color image, and the nearest wins where they overlap.
    No depth is interpolated, so what the depth camera cannot see stays 0.
    """
    if _is_registered(calibration, size):
        return millimeters.copy()
    patches = _patches(millimeters, calibration, size)
    nearest = _painted(size, np.uint16, ((boxes, depths - 1) for boxes, depths, _ in patches))
    nearest += 1  # which turns the empty pixels to 0
    return nearest


def seen_by_color(
    millimeters: U16Array, calibration: Calibration, size: tuple[int, int]
) -> tuple[U16Array, Places]:
    """Returns (the depth image reprojected into the color camera's view at the width and height in `size`, the flat
    index of the old pixel that each new pixel shows, or NOWHERE).

    It is slower than `depth_seen_by_color`, which gives the same image alone.
    """
    if _is_registered(calibration, size):
        return millimeters.copy(), np.arange(millimeters.size).reshape(millimeters.shape)
    tagged = (
        (boxes, (depths - 1).astype(np.uint64) << np.uint64(_SOURCE_BITS) | sources.astype(np.uint64))
        for boxes, depths, sources in _patches(millimeters, calibration, size)
    )
    # An empty pixel has all its bits set, which reads as NOWHERE in one half and becomes a depth of 0 in the other.
    halves = _painted(size, np.dtype("<u8"), tagged).view("<i4")
    return halves[:, 1::2].astype(np.uint16) + np.uint16(1), halves[:, 0::2]


def _is_registered(calibration: Calibration, size: tuple[int, int]) -> bool:
    """Returns whether the depth image already lines up, pixel for pixel, with a color image of this size."""
    has_one_lens = calibration.color.resized(*size) == calibration.depth and calibration.color_correction is None
    return has_one_lens and np.array_equal(calibration.color_from_depth, IDENTITY)


def _sightings(
    millimeters: U16Array, calibration: Calibration, size: tuple[int, int]
) -> tuple[F32Array, F32Array, NDArray[np.bool_]]:
    """Returns three (H, W) arrays: each depth pixel's column and its row in a color image of this width and height,
    and whether that place is on the image.
    """
    (width, height), readings, projection = size, millimeters.ravel(), _through_centers(calibration)
    places, is_seen = np.empty((2, readings.size), np.float32), np.empty(readings.size, bool)
    for strip in strips(readings.size, pixels=CACHED_PIXELS):
        columns, rows = _scaled(projection.pixels(in_meters(readings[strip]), strip), calibration, size)
        places[0, strip], places[1, strip] = columns, rows
        is_seen[strip] = (columns > -0.5) & (columns < width - 0.5) & (rows > -0.5) & (rows < height - 0.5)
    all_columns, all_rows = places.reshape(2, *millimeters.shape)
    return all_columns, all_rows, is_seen.reshape(millimeters.shape)


def _scaled(
    pixels: tuple[Floats, Floats], calibration: Calibration, size: tuple[int, int]
) -> tuple[Floats, Floats]:
    """Returns the color lens's (columns, rows) as those of a color image of this width and height."""
    across, down = size[0] / calibration.color.width, size[1] / calibration.color.height
    if across == down == 1:
        return pixels
    return (pixels[0] + 0.5) * across - 0.5, (pixels[1] + 0.5) * down - 0.5


@cached_with_calibration
def _through_centers(calibration: Calibration) -> ColorProjection:
    """Returns the projection of the rays through the centers of the depth pixels, row by row."""
    return ColorProjection(calibration, _with_unit_z(calibration.rays))


@cached_with_calibration
def _through_corners(calibration: Calibration) -> ColorProjection:
    """Returns a `ColorProjection` that, given a depth at each corner of the depth pixels, finds that corner in the
    color image. The (H + 1) by (W + 1) corners are numbered row by row.
    """
    rays = np.pad(calibration.rays, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    return ColorProjection(calibration, _with_unit_z(reduce(np.add, (rays[part] for part in _CORNERS)) / 4))


@cached_with_calibration
def _along_color_axis(calibration: Calibration) -> NDArray[np.float64]:
    """Returns how far each of the (H, W) depth pixels' rays advances along the color camera's axis in a meter."""
    axis = calibration.color_from_depth[2]
    return np.asarray(calibration.rays @ axis[:2] + axis[2])


def _with_unit_z(rays: Floats) -> Floats:
    """Returns (..., 2) rays as (N, 3) points at a depth of 1."""
    return np.insert(rays.reshape(-1, 2), 2, 1, axis=1)


def _patches(
    millimeters: U16Array, calibration: Calibration, size: tuple[int, int]
) -> Iterator[tuple[_Boxes, U16Array, Places]]:
    """Yields the boxes that depth pixels cover in a color image of this width and height, a strip at a time.

    Each item is (the boxes, their depths along the color camera's axis, the flat indices of their depth pixels).
    """
    lens, (height, width) = calibration.color.resized(*size), millimeters.shape
    usual = (lens.fx / calibration.depth.fx + 1, lens.fy / calibration.depth.fy + 1)
    padded, along_axis = np.pad(in_meters(millimeters), 1, "edge"), _along_color_axis(calibration)
    for strip in strips(height, width, CACHED_PIXELS):
        depths = np.rint(millimeters[strip] * along_axis[strip] + 1000 * calibration.color_from_depth[2, 3])
        is_kept = (millimeters[strip] > 0) & (depths > 0) & (depths < 2**16)
        spans = []
        corners = _corners(padded[strip.start : strip.stop + 2], strip.start, calibration, size)
        for places, side, length in zip(corners, size, usual, strict=True):
            low, high = places.min(axis=0), places.max(axis=0)
            first, end = (np.ceil(edge).clip(0, side) for edge in (low, high))
            with np.errstate(invalid="ignore"):
                is_kept &= (high - low < length * _MOST_STRETCH) & (end > first)
            spans += [first, end - first]
        kept = np.flatnonzero(is_kept)
        left, widths, top, heights = (each.take(kept).astype(np.int32) for each in spans)
        boxes = np.stack([top * size[0] + left, widths, heights])
        yield boxes, depths.take(kept).astype(np.uint16), kept + strip.start * width


def _corners(padded: F32Array, top: int, calibration: Calibration, size: tuple[int, int]) -> list[F32Array]:
    """Returns [the columns, the rows] in the color image of the four corners of some depth pixels, each (4, H, W).

    `padded` has their depths in meters, from row `top` on, with one more pixel on each side. Neighbors on one
    surface share their corners, so that no gap opens between them.
    """
    projection, around = _through_corners(calibration), [padded[part] for part in _CORNERS]
    near, far = reduce(np.fmin, around), reduce(np.fmax, around)
    first = top * near.shape[1]
    shared = projection.pixels(((near + far) / 2).ravel(), slice(first, first + near.size))
    # At an edge between surfaces, each pixel has the corner at its own depth.
    is_edge = far > near * _SAME_SURFACE
    at_edge = np.flatnonzero(np.stack([is_edge[part] for part in _CORNERS]))
    meters = padded[1:-1, 1:-1]
    corner, pixel = np.divmod(at_edge, meters.size)
    rays = first + pixel + pixel // meters.shape[1] + corner // 2 * near.shape[1] + corner % 2
    own = projection.pixels(meters.take(pixel), rays)
    corners = []
    for on_surfaces, on_edges in zip(
        _scaled(shared, calibration, size), _scaled(own, calibration, size), strict=True
    ):
        places = np.stack([on_surfaces.reshape(near.shape)[part] for part in _CORNERS])
        places.put(at_edge, on_edges)
        corners.append(places)
    return corners


def _painted(size: tuple[int, int], dtype: Any, batches: Iterator[tuple[_Boxes, NDArray[Any]]]) -> NDArray[Any]:
    """Paints batches of (boxes, their values) into an image of this width and height, and returns the image.

    The smallest value wins where boxes overlap, and uncovered pixels have the largest value of the `dtype`.
    """
    image = np.full(size[::-1], np.iinfo(dtype).max, dtype)
    rests = [_paint_usual_part(image, *batch) for batch in batches]
    boxes, values = (np.concatenate(each, axis=-1) for each in zip(*rests, strict=True))
    while len(values):
        boxes, values = _paint_usual_part(image, boxes, values)
    return image


def _paint_usual_part(image: NDArray[Any], boxes: _Boxes, values: NDArray[Any]) -> tuple[_Boxes, NDArray[Any]]:
    """Paints as much of each box as a box of the mean size would cover, keeping the smaller value in each pixel.

    Returns (the boxes that are left to paint, their values).
    """
    if not len(values):
        return boxes, values
    (starts, widths, heights), pitch = boxes, image.shape[1]
    across, down = round(widths.mean()), round(heights.mean())
    # A box that is too small for a step paints its last pixel again, which costs less than leaving it out.
    rightward = [(starts + (widths - 1).clip(0, step)).astype(np.intp) for step in range(across)]
    for step in range(down):
        downward = ((heights - 1).clip(0, step) * pitch).astype(np.intp)
        for places in rightward:
            np.minimum.at(image.ravel(), places + downward, values)
    wider, taller = np.flatnonzero(widths > across), np.flatnonzero(heights > down)
    right = [starts[wider] + across, widths[wider] - across, heights[wider]]
    below = [starts[taller] + down * pitch, np.minimum(widths[taller], across), heights[taller] - down]
    return np.concatenate([right, below], axis=1), np.concatenate([values[wider], values[taller]])
