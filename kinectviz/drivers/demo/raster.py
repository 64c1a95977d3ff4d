"""A software rasterizer that draws shaded triangles with NumPy, many at once.

A pixel is one 64-bit number: its depth in the top bits, then up to three channels in fixed point. One addition
steps them all along a row, and one minimum is both the depth test and the write.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.lens import Lens

Integers = NDArray[np.int64]

EMPTY = np.iinfo(np.int64).max
_FRACTION_BITS = 6
_CHANNEL_BITS = 8 + _FRACTION_BITS
_DEPTH_SHIFT = 3 * _CHANNEL_BITS
_DEPTH_FRACTION_BITS = 8
"""The bits of depth below a millimeter, which leave room for 8.19 m."""
_NEAREST, _FARTHEST = 0.3, 8.0
_BATCH = 1500
"""The number of triangles drawn at a time, so that their pixels stay in the processor's cache."""


@dataclass(frozen=True)
class Patch:
    """The result of rasterizing a mesh: the rectangle of the image that it may cover, and the pixels there. Each
    pixel is one integer that packs depth and color channels, or EMPTY if the mesh misses it.
    """

    region: tuple[slice, slice]
    pixels: Integers
    slack: F32Array | None
    """The outline's subpixel offsets, if asked for.

    At a run's first pixel it is how far before it the outline lies. Just past its last, it is the same but
    negative.
    """


def packed(millimeters: int, *channels: int) -> int:
    """Packs a pixel's depth and up to three 8-bit channel values into one 64-bit integer, with depth in the top
    bits.
    """
    levels = sum(level << (number * _CHANNEL_BITS + _FRACTION_BITS) for number, level in enumerate(channels))
    return millimeters << (_DEPTH_SHIFT + _DEPTH_FRACTION_BITS) | levels


def millimeters_of(pixels: Integers) -> NDArray[np.uint16]:
    """Extracts the depth in millimeters from pixels that each pack depth and color into one integer."""
    return (pixels >> (_DEPTH_SHIFT + _DEPTH_FRACTION_BITS)).astype(np.uint16)


def channel_of(pixels: Integers, channel: int) -> NDArray[np.uint8]:
    """Extracts one 8-bit channel from pixels that each pack depth and color into one integer."""
    return (pixels >> (channel * _CHANNEL_BITS + _FRACTION_BITS)).astype(np.uint8)


def rasterize(
    lens: Lens, points: F64Array, channels: F64Array, triangles: Integers, outline: bool = False
) -> Patch:
    """Draws the triangles that face the lens, and returns the rectangle of pixels that they cover.

    `points` are the (n, 3) vertices in camera space. `channels` are their (n, 1 to 3) values to interpolate, such
    as colors, which must stay a little above 0 and below 255.
    """
    if not (in_reach := (points[:, 2] > _NEAREST) & (points[:, 2] < _FARTHEST)).all():
        points = np.where(in_reach[:, None], points, (0, 0, 1))
        triangles = triangles[in_reach[triangles].all(axis=1)]
    projected = np.ascontiguousarray(lens.project(points).T)
    size = (lens.width, lens.height)
    left, top = np.floor(projected.min(axis=1)).clip(0, size).astype(int)
    right, bottom = np.ceil(projected.max(axis=1) + 1).clip(0, size).astype(int)
    shape = (bottom - top, right - left)
    slack = np.zeros(shape, np.float32) if outline else None
    patch = Patch((slice(top, bottom), slice(left, right)), np.full(shape, EMPTY), slack)
    if patch.pixels.size:
        x, y = projected[0] - left, projected[1] - top
        depth = (points[:, 2] * 1000 + 0.5) * 2**_DEPTH_FRACTION_BITS
        values = np.vstack([depth, (channels.T + 0.5) * 2**_FRACTION_BITS])
        corners = _facing_corners(x, y, triangles.T, lens.column_sign)
        for first in range(0, corners.shape[1], _BATCH):
            batch = corners[:, first : first + _BATCH]
            _fill(patch, x[batch], y[batch], values.take(batch, axis=1))
    return patch


def _facing_corners(x: F64Array, y: F64Array, corners: Integers, winding: float) -> Integers:
    """Returns the (3, m) vertex indices of the triangles that face the lens and cross a row of pixels. Each
    triangle's vertices are sorted from the top of the image down.
    """
    (x0, x1, x2), (y0, y1, y2) = x[corners], y[corners]
    area = ((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)) * winding
    row = np.ceil(y0)
    a, b, c = corners.compress((area > 1e-4) & ((row != np.ceil(y1)) | (row != np.ceil(y2))), axis=1)

    def ordered(one: Integers, other: Integers) -> tuple[Integers, Integers]:
        upper = np.where(y[one] <= y[other], one, other)
        return upper, one + other - upper

    a, b = ordered(a, b)
    b, c = ordered(b, c)
    return np.array([*ordered(a, b), c])


def _fill(patch: Patch, x: F64Array, y: F64Array, values: F64Array) -> None:
    """Draws a batch of triangles into a patch, with a depth test."""
    height, width = patch.pixels.shape
    triangle, row, ends = _spans(x, y, height)
    ends.clip(0, width, out=ends)
    rounded = np.ceil(ends)
    whole = rounded.astype(np.int64)
    if patch.slack is not None:
        # Where two triangles meet, their shares cancel.
        shares = (rounded - ends).astype(np.float32)
        shares[1] *= -1
        np.add.at(patch.slack.reshape(-1), (np.minimum(whole, width - 1) + row * width).ravel(), shares.ravel())

    at_origin, per_column, per_row = (plane.take(triangle) for plane in _planes(x, y, values))
    span, column_shift = _expanded(*whole)
    places = np.arange(len(span))
    fragments = per_column.take(span)
    fragments *= places
    fragments += (at_origin + per_row * row + per_column * column_shift).take(span)
    places += (row * width + column_shift).take(span)
    np.minimum.at(patch.pixels.reshape(-1), places, fragments)


def _spans(x: F64Array, y: F64Array, height: int) -> tuple[Integers, Integers, F64Array]:
    """Cuts triangles into horizontal spans, one for each pixel row. Returns three arrays: each span's triangle
    index, its row, and the (2, n) x coordinates of its left and right ends.
    """
    # The middle corner's row cuts a triangle in two. Both halves lie between the long edge and a short one.
    corner_rows = np.ceil(y).clip(0, height).astype(np.int64)
    half, row_shift = _expanded(corner_rows[:2].ravel(), corner_rows[1:].ravel())
    triangle = np.tile(np.arange(x.shape[1]), 2).take(half)
    row = np.arange(len(half)) + row_shift.take(half)
    level = row.astype(np.float64)
    short_slope = (x[1:] - x[:2]) / np.maximum(y[1:] - y[:2], 1e-9)
    long_slope = (x[2] - x[0]) / (y[2] - y[0])
    short = (x[:2] - short_slope * y[:2]).take(half) + short_slope.take(half) * level
    long = (x[0] - long_slope * y[0]).take(triangle) + long_slope.take(triangle) * level
    return triangle, row, np.array([np.minimum(short, long), np.maximum(short, long)])


def _planes(x: F64Array, y: F64Array, values: F64Array) -> tuple[Integers, Integers, Integers]:
    """Returns the terms that interpolate depth and color across each triangle: (value at pixel (0, 0), change per
    column, change per row).

    Each term packs depth and color into one integer. A term may overflow, but that cancels out for pixels inside
    the triangle.
    """
    (x1, x2), (y1, y2) = x[1:] - x[0], y[1:] - y[0]
    change1, change2 = values[:, 1] - values[:, 0], values[:, 2] - values[:, 0]
    area = x1 * y2 - x2 * y1
    across, down = (change1 * y2 - change2 * y1) / area, (change2 * x1 - change1 * x2) / area
    # Rounding errors grow from the pixel at which the plane is pinned, so that is the central one.
    column, row = np.rint(x.sum(axis=0) / 3), np.rint(y.sum(axis=0) / 3)
    central = values[:, 0] + across * (column - x[0]) + down * (row - y[0])
    shifts = np.array([_DEPTH_SHIFT, 0, _CHANNEL_BITS, 2 * _CHANNEL_BITS])[: len(values), None]
    pinned, per_column, per_row = (np.rint([central, across, down]).astype(np.int64) << shifts).sum(axis=1)
    return pinned - per_column * column.astype(np.int64) - per_row * row.astype(np.int64), per_column, per_row


def _expanded(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Describes the concatenation of the integer ranges from `starts` to `stops`, as (range index of each item,
    offset of each range). An item's value is its position in the concatenation plus its range's offset.
    """
    counts = stops - starts
    return np.arange(len(counts)).repeat(counts), stops - counts.cumsum()
