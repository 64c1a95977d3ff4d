"""Relates depth to color: the color of each depth pixel, and the depth image that the color camera would see."""

from collections.abc import Iterable, Iterator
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
    """A depth image's readings, numbered from near to far, and which of them each color pixel shows."""

    depths: U16Array
    """Each reading's distance along the color camera's axis, in millimeters."""
    sources: Places
    """Each reading's flat index in the depth image."""
    shown: Places
    """The (h, w) number of the reading that each color pixel shows, or NOWHERE."""


def color_pixels_of(
    millimeters: U16Array, calibration: Calibration, size: tuple[int, int], hidden: NDArray[np.bool_]
) -> F32Array:
    """Returns the (H, W, 2) column and row of each depth pixel in a color image of this width and height.

    A pixel gets NaN if it has no reading, is off that image, or is in the mask `hidden`.
    """
    pixels, projection = np.empty((millimeters.size, 2), np.float32), _through_centers(calibration)
    for strip, columns, rows, is_unseen in _sightings(millimeters, calibration, size, hidden, projection):
        columns[is_unseen] = rows[is_unseen] = np.nan
        pixels[strip, 0], pixels[strip, 1] = columns, rows
    return pixels.reshape(*millimeters.shape, 2)


def point_colors_of(
    millimeters: U16Array,
    calibration: Calibration,
    color: ColorFrame,
    hidden: NDArray[np.bool_],
    band: slice | None = None,
) -> U8Array:
    """Returns the (H, W, 3) RGB color of each depth pixel.

    A pixel gets UNSEEN_SHADE if it has no reading, is off the color image, or is in the mask `hidden`. With
    `band`, the result has only those rows, and the tables that make later frames quicker are neither made nor kept.
    """
    if band is None:
        projection = _through_centers(calibration)
    else:
        millimeters, hidden = millimeters[band], hidden[band]
        projection = ColorProjection(calibration, _with_unit_z(calibration.rays[band]))
    colors, size = np.empty((millimeters.size, 3), np.uint8), (color.width, color.height)
    for strip, columns, rows, is_unseen in _sightings(millimeters, calibration, size, hidden, projection):
        columns[is_unseen] = rows[is_unseen] = 0
        colors[strip] = colors_at(color, *(np.rint(each, out=each).astype(np.int32) for each in (columns, rows)))
        for component in range(3):
            colors[strip, component][is_unseen] = UNSEEN_SHADE
    return colors.reshape(*millimeters.shape, 3)


def depth_seen_by_color(millimeters: U16Array, calibration: Calibration, size: tuple[int, int]) -> U16Array:
    """Returns a depth image reprojected into the color camera's view, at the width and height in `size`.

    Each reading fills the area that its pixel covers in the color image, and the nearest wins where they overlap.
    No depth is interpolated, so what the depth camera cannot see stays 0.
    """
    if is_registered(calibration, size):
        return millimeters.copy()
    depths = _depths_from_color(millimeters, calibration)
    nearest = _painted(size, np.uint16, _patches(millimeters, calibration, size, depths > 0, depths - 1))
    nearest += 1  # which turns the empty pixels to 0
    return nearest


def seen_by_color(millimeters: U16Array, calibration: Calibration, size: tuple[int, int]) -> Readings:
    """Returns which of a depth image's readings each pixel shows in a color image of this width and height.

    Other images of the depth camera can then be laid over color too. For depth alone, `depth_seen_by_color` is
    quicker.
    """
    depths = _depths_from_color(millimeters, calibration)
    # Readings are numbered from near to far, so that the least number wins a pixel as the least depth would.
    order, numbers = np.argsort(depths, axis=None, kind="stable"), np.empty(depths.shape, np.uint32)
    numbers.ravel()[order] = np.arange(len(order), dtype=np.uint32)
    shown = _painted(size, np.uint32, _patches(millimeters, calibration, size, depths > 0, numbers))
    return Readings(depths.take(order), order, shown.view(np.int32))  # in which an empty pixel reads as NOWHERE


def is_registered(calibration: Calibration, size: tuple[int, int]) -> bool:
    """Returns whether the depth image already lines up, pixel for pixel, with a color image of this size."""
    has_one_lens = calibration.color.resized(*size) == calibration.depth and calibration.color_correction is None
    return has_one_lens and np.array_equal(calibration.color_from_depth, IDENTITY)


def _sightings(
    millimeters: U16Array,
    calibration: Calibration,
    size: tuple[int, int],
    hidden: NDArray[np.bool_],
    projection: ColorProjection,
) -> Iterator[tuple[slice, Floats, Floats, NDArray[np.bool_]]]:
    """Yields where the depth pixels lie in a color image of this width and height, a strip at a time.

    Each item is (the strip of the flattened depth image, its columns, its rows, a mask of its unseen pixels). A
    pixel is unseen if it has no reading, is off the color image, or is in the mask `hidden`. `projection` has the
    rays of these depth pixels.
    """
    (width, height), readings = size, millimeters.ravel()
    for strip in strips(readings.size, pixels=CACHED_PIXELS):
        columns, rows = _scaled(projection.pixels(in_meters(readings[strip]), strip), calibration, size)
        is_on_image = (columns > -0.5) & (columns < width - 0.5) & (rows > -0.5) & (rows < height - 0.5)
        yield strip, columns, rows, ~is_on_image | hidden.ravel()[strip]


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


def _depths_from_color(millimeters: U16Array, calibration: Calibration) -> U16Array:
    """Returns each depth pixel's distance along the color camera's axis in millimeters, or 0 if it has no reading,
    or if that distance does not fit in 16 bits.
    """
    depths, along_axis = np.empty(millimeters.shape, np.uint16), _along_color_axis(calibration)
    for strip in strips(len(millimeters), millimeters.shape[1], CACHED_PIXELS):
        exact = np.rint(millimeters[strip] * along_axis[strip] + 1000 * calibration.color_from_depth[2, 3])
        is_valid = (millimeters[strip] > 0) & (exact < 2**16)
        np.multiply(exact.clip(0, 2**16 - 1, out=exact).astype(np.uint16), is_valid, out=depths[strip])
    return depths


def _patches(
    millimeters: U16Array,
    calibration: Calibration,
    size: tuple[int, int],
    is_wanted: NDArray[np.bool_],
    values: NDArray[Any],
) -> Iterator[tuple[_Boxes, NDArray[Any]]]:
    """Yields the boxes that the depth pixels in the mask `is_wanted` cover in a color image of this width and
    height, a strip at a time.

    Each item is (the boxes, their pixels' entries in the (H, W) array `values`).
    """
    lens, (height, width) = calibration.color.resized(*size), millimeters.shape
    usual = (lens.fx / calibration.depth.fx + 1, lens.fy / calibration.depth.fy + 1)
    padded, has_box = np.pad(millimeters, 1, "edge"), np.pad(is_wanted, ((0, 0), (0, _BORDER)))
    for strip in strips(height, width, 2 * CACHED_PIXELS):
        extents = _extents(in_meters(padded[strip.start : strip.stop + _BORDER]), strip.start, calibration, size)
        is_kept, spans = has_box[strip].ravel()[:-_BORDER], []
        with np.errstate(invalid="ignore"):
            for extent, side, length in zip(extents, size, usual, strict=True):
                is_kept &= extent[1] - extent[0] < length * _MOST_STRETCH
                first, end = np.ceil(extent, out=extent).clip(0, side, out=extent).astype(np.int32)
                is_kept &= end > first
                spans += [first, end - first]
        left, widths, top, heights = spans
        boxes = np.stack([each[is_kept] for each in (top * size[0] + left, widths, heights)])
        yield boxes, values[strip][has_box[strip, :width]]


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


def _painted(size: tuple[int, int], dtype: Any, batches: Iterable[tuple[_Boxes, NDArray[Any]]]) -> NDArray[Any]:
    """Paints batches of (boxes, their values) into an image of this width and height, and returns the image.

    The smallest value wins where boxes overlap, and uncovered pixels have the largest value of the `dtype`.
    """
    image = np.full(size[::-1], np.iinfo(dtype).max, dtype)
    for boxes, values in batches:
        if len(values):
            _paint(image.ravel(), size[0], boxes, values)
    return image


def _paint(image: NDArray[Any], pitch: int, boxes: _Boxes, values: NDArray[Any]) -> None:
    """Paints boxes into a flattened image whose rows are `pitch` long, keeping the smaller value in each pixel.

    Writing to scattered pixels is slow, so each box is covered with squares, of which only the top left pixels are
    written. The largest squares come first, and what is written so far is smeared by a pixel before each smaller
    size. That is done on a blank band of the image, which holds just these boxes.
    """
    starts, widths, heights = boxes
    first, sides = starts.min(), np.minimum(widths, heights)
    target = image[first : (starts + heights * pitch).max() + widths.max()]
    band, spare = np.empty((2, len(target)), image.dtype)
    band.fill(np.iinfo(image.dtype).max)
    largest = round(sides.sum() / len(sides))
    sides.clip(np.int32(1), np.int32(largest), out=sides)
    for side in range(largest, 0, -1):
        chosen = np.flatnonzero(sides == side)
        squares = boxes.take(chosen, axis=1)
        squares[0] -= first
        _mark_squares(band, pitch, side, squares, values.take(chosen))
        if side > 1:
            _smear(band, 1, spare)
            _smear(spare, pitch, band)
    np.minimum(target, band, out=target)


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


def _smear(values: NDArray[Any], step: int, out: NDArray[Any]) -> None:
    """Writes to `out` the smaller of each value of a flat array and the value `step` places before it."""
    out[:step] = values[:step]
    np.minimum(values[step:], values[:-step], out=out[step:])
