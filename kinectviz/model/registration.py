"""Relates depth to color: the color of each depth pixel, and the depth image that the color camera would see."""

from functools import reduce
from typing import Any, NamedTuple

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
_BORDER = 2
"""How many more pixels a row of depth has once it is padded with one on each side."""


class Readings(NamedTuple):
    """The depth readings that are in the color camera's view, and which of them each color pixel shows."""

    depths: U16Array
    """Each reading's distance along the color camera's axis, in millimeters."""
    sources: Places
    """Each reading's flat index in the depth image."""
    shown: Places
    """The (h, w) number of the reading that each color pixel shows, or NOWHERE."""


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
    if is_registered(calibration, size):
        return millimeters.copy()
    boxes, depths, _ = _patches(millimeters, calibration, size)
    nearest = _painted(size, boxes, depths - 1)
    nearest += 1  # which turns the empty pixels to 0
    return nearest


def seen_by_color(millimeters: U16Array, calibration: Calibration, size: tuple[int, int]) -> Readings:
    """Returns which of a depth image's readings each pixel shows in a color image of this width and height.

    Other images of the depth camera can then be laid over color too. For depth alone, `depth_seen_by_color` is
    quicker.
    """
    boxes, depths, is_kept = _patches(millimeters, calibration, size)
    # Readings are numbered from near to far, so that the least number wins a pixel as the least depth would.
    order, numbers = np.argsort(depths, kind="stable"), np.empty(len(depths), np.uint32)
    numbers[order] = np.arange(len(order), dtype=np.uint32)
    shown = _painted(size, boxes, numbers).view(np.int32)  # in which an empty pixel reads as NOWHERE
    return Readings(depths.take(order), np.flatnonzero(is_kept).take(order), shown)


def is_registered(calibration: Calibration, size: tuple[int, int]) -> bool:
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
    color image. The corners are numbered row by row, in (H + 1) rows of (W + 2), of which the last is spare.
    """
    rays = np.pad(calibration.rays, ((1, 1), (1, _BORDER), (0, 0)), "reflect", reflect_type="odd")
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
) -> tuple[_Boxes, U16Array, NDArray[np.bool_]]:
    """Finds the boxes that depth pixels cover in a color image of this width and height.

    Returns (the boxes, their depths along the color camera's axis, an (H, W) mask of the pixels that have a box).
    """
    lens, (height, width) = calibration.color.resized(*size), millimeters.shape
    usual = (lens.fx / calibration.depth.fx + 1, lens.fy / calibration.depth.fy + 1)
    padded, along_axis = np.pad(millimeters, 1, "edge"), _along_color_axis(calibration)
    has_box = np.zeros((height, width + _BORDER), bool)
    all_boxes, all_depths = [], []
    for strip in strips(height, width, CACHED_PIXELS):
        depths = np.rint(millimeters[strip] * along_axis[strip] + 1000 * calibration.color_from_depth[2, 3])
        has_box[strip, :width] = (millimeters[strip] > 0) & (depths > 0) & (depths < 2**16)
        extents = _extents(in_meters(padded[strip.start : strip.stop + _BORDER]), strip.start, calibration, size)
        is_kept, spans = has_box[strip].ravel()[:-_BORDER], []
        with np.errstate(invalid="ignore"):
            for extent, side, length in zip(extents, size, usual, strict=True):
                is_kept &= extent[1] - extent[0] < length * _MOST_STRETCH
                first, end = np.ceil(extent, out=extent).clip(0, side, out=extent).astype(np.int32)
                is_kept &= end > first
                spans += [first, end - first]
            all_depths.append(depths.astype(np.uint16)[has_box[strip, :width]])
        left, widths, top, heights = spans
        all_boxes.append(np.stack([each[is_kept] for each in (top * size[0] + left, widths, heights)]))
    return np.concatenate(all_boxes, axis=1), np.concatenate(all_depths), has_box[:, :width]


def _extents(padded: F32Array, top: int, calibration: Calibration, size: tuple[int, int]) -> F32Array:
    """Returns the columns and the rows that some depth pixels span in a color image of this width and height, as a
    (2, 2, N) array: [[least columns, greatest columns], [least rows, greatest rows]].

    `padded` has their depths in meters, from row `top` on, with one more pixel on each side. The results are in
    rows of that padded length, run together, so there are two meaningless ones between each row and the next.
    Neighbors on one surface share their corners, so that no gap opens between them.
    """
    projection, pitch, meters = _through_corners(calibration), padded.shape[1], padded.ravel()
    near, far, first = _of_four(np.fmin, meters, pitch), _of_four(np.fmax, meters, pitch), top * pitch
    shared = _scaled(projection.pixels((near + far) / 2, slice(first, first + near.size)), calibration, size)
    # At an edge between surfaces, each pixel has the corner at its own depth.
    is_edge = far > near * _SAME_SURFACE
    at_edge = np.flatnonzero(_of_four(np.logical_or, is_edge, pitch))
    corners = at_edge + np.array([[0], [1], [pitch], [pitch + 1]])
    own = _scaled(projection.pixels(meters.take(corners[-1]), first + corners), calibration, size)
    is_own, extents = is_edge.take(corners), np.empty((2, 2, near.size - pitch - 1), np.float32)
    for extent, on_surfaces, on_edges in zip(extents, shared, own, strict=True):
        places = np.where(is_own, on_edges, on_surfaces.take(corners))
        for bound, pick in zip(extent, (np.minimum, np.maximum), strict=True):
            _of_four(pick, on_surfaces, pitch, out=bound)
            bound[at_edge] = pick.reduce(places)
    return extents


def _of_four(combine: np.ufunc, values: NDArray[Any], pitch: int, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """Returns each 2 by 2 block of a flattened image, whose rows are `pitch` long, combined into one value.

    NumPy is several times as quick along one flat array as along the rows of a slice.
    """
    pairs = combine(values[:-1], values[1:])
    return np.asarray(combine(pairs[:-pitch], pairs[pitch:], out=out))


def _painted(size: tuple[int, int], boxes: _Boxes, values: NDArray[Any]) -> NDArray[Any]:
    """Returns an image of this width and height in which each box is filled with its value.

    The smallest value wins where boxes overlap, and uncovered pixels have the largest value of their type.
    Writing to scattered pixels is slow, so each box is covered with squares, of which only the top left pixels are
    written. The largest squares come first, and the whole image is smeared by a pixel before each smaller size.
    """
    width, height = size
    image = np.full(width * height, np.iinfo(values.dtype).max, values.dtype)
    sides = np.minimum(boxes[1], boxes[2])
    largest = round(sides.mean()) if len(sides) else 1
    sides.clip(1, largest, out=sides)
    for side in range(largest, 0, -1):
        if side < largest:
            _smear(image, width)
        chosen = np.flatnonzero(sides == side)
        _mark_squares(image, width, side, boxes.take(chosen, axis=1), values.take(chosen))
    return image.reshape(height, width)


def _mark_squares(image: NDArray[Any], pitch: int, side: int, boxes: _Boxes, values: NDArray[Any]) -> None:
    """Covers each box with squares of this `side`, which may overlap, and writes the box's value to the top left
    pixel of each square, unless that has a smaller one. `image` is flattened, with rows that are `pitch` long.
    """
    while len(values):
        np.minimum.at(image, boxes[0], values)
        wider, taller = np.flatnonzero(boxes[1] > side), np.flatnonzero(boxes[2] > side)
        rest = np.concatenate([wider, taller])
        boxes, values = boxes.take(rest, axis=1), values.take(rest)
        right, below = boxes[:, : len(wider)], boxes[:, len(wider) :]
        below[1] = side
        for starts, lengths, stride in ((right[0], right[1], 1), (below[0], below[2], pitch)):
            steps = (lengths - side).clip(1, side)
            starts += steps * stride
            lengths -= steps


def _smear(image: NDArray[Any], pitch: int) -> None:
    """Gives each pixel of a flattened image, whose rows are `pitch` long, the least value among itself and its
    neighbors to the left, above, and above to the left.
    """
    rightward = np.empty_like(image)
    rightward[0] = image[0]
    np.minimum(image[1:], image[:-1], out=rightward[1:])
    image[:pitch] = rightward[:pitch]
    np.minimum(rightward[pitch:], rightward[:-pitch], out=image[pitch:])
