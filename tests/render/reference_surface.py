"""Measures a drawn cloud against a NumPy rasterization of the depth image's triangles. It shares no drawing
code.
"""

from typing import NamedTuple

import numpy as np

from kinectviz import Renderer

SURE_STEP = 0.02
"""Neighbors whose depths differ by less than this share surely lie on one surface."""
POSSIBLE_STEP = 0.05
"""Neighbors whose depths differ by more than this share surely do not."""
FARTHER = 1.1
OUTLINE_PIXELS = 3
DARKEST_GRAY = 0x18
BACKGROUND = (255, 0, 255)


class Flaws(NamedTuple):
    pinholes: float
    """The share of the sure surface where the background shows, or a surface 10 % farther from the sensor.

    The three pixels along the reference's outlines are left out, since drawing smooths those.
    """
    with_outlines: float
    """The same, with those pixels counted."""
    spill: float
    """The drawn pixels that are over three pixels from any point or possible surface, as a share of all drawn."""


def triangles(depth, largest_step):
    """The (N, 3) pixel numbers of the triangles between neighbors on one surface."""
    rows, columns = depth.shape
    first = np.arange(depth.size).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    corners = (first + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)
    a, b, c = depth.ravel()[corners.T].astype(float)
    nearest = np.minimum(a, np.minimum(b, c))
    return corners[np.maximum(a, np.maximum(b, c)) - nearest < largest_step * nearest]


def rasterized(places, distances, values, corners, size):
    """The interpolated value of the least distant triangle at each pixel's center, or infinity."""
    corners = corners[np.isfinite(places[:, 0])[corners].all(axis=1)]
    a, b, c = places[corners.T]
    low = np.ceil(np.minimum(a, np.minimum(b, c)) - 0.5).clip(0, size).astype(int)
    box = np.ceil(np.maximum(a, np.maximum(b, c)) - 0.5).clip(0, size).astype(int) - low
    counts = box[:, 0] * box[:, 1]
    owner = np.repeat(np.arange(len(corners)), counts)
    rows, columns = np.divmod(np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner], box[owner, 0])
    pixels = low[owner] + np.stack([columns, rows], axis=1)
    (ax, ay), (bx, by), (cx, cy) = ((corner[owner] - pixels - 0.5).T for corner in (a, b, c))
    weights = np.array([bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx])
    is_inside = (weights > 0).all(axis=0) | (weights < 0).all(axis=0)
    weights, (x, y) = weights[:, is_inside], pixels[is_inside].T
    weights, corners = weights / weights.sum(axis=0), corners[owner[is_inside]].T
    far_first = np.argsort(-(weights * distances[corners]).sum(axis=0))
    image = np.full(size[0] * size[1], np.inf)
    image[(y * size[0] + x)[far_first]] = (weights * values[corners]).sum(axis=0)[far_first]
    return image.reshape(size[::-1])[::-1]


def widened(mask, pixels):
    for axis in (0, 1):
        mask = np.any([np.roll(mask, shift, axis) for shift in range(-pixels, pixels + 1)], axis=0)
    return mask


def from_aside(frames, degrees):
    """The settings for a view of the scene's middle from so many degrees aside, and a little above."""
    depth = frames.depth.millimeters
    meters = float(np.median(depth[depth > 0])) / 1000
    return {"camera": (degrees, 10, meters, 0, 0, meters), "sensor_pose": (0,) * 6}


def flaws(frames, size, **settings):
    """Draws a set's cloud with its depth as gray, and returns how it differs from the reference."""
    depth = frames.depth.millimeters
    far = float(np.percentile(depth[depth > 0], 99.5)) / 1000
    gray = {"coloring": "depth", "colormap": "gray", "near": 0, "far": far, "background": (1, 0, 1)}
    with Renderer(
        size=size, lighting=False, grid=False, skeleton=False, legend=False, **gray, **settings
    ) as drawing:
        drawing.draw(frames)
        picture, pane = drawing.read(), drawing._compositor.panes[0]
    is_drawn = (picture != BACKGROUND).any(axis=2)
    shown = far * (picture[..., 1].astype(float) - DARKEST_GRAY) / (255 - DARKEST_GRAY)

    points = np.nan_to_num(frames.points().reshape(-1, 3)).astype(float)
    in_eye = points @ np.array(pane.eye_from_camera)[2, :3] + np.array(pane.eye_from_camera)[2, 3]
    places = np.where((in_eye[:, None] > 0.1) & (points[:, 2:] > 0), pane.project(points), np.nan)
    sure = rasterized(places, in_eye, points[:, 2], triangles(depth, SURE_STEP), size)
    is_sure = np.isfinite(sure)
    is_open = ~is_drawn | (shown > FARTHER * sure)
    is_step = np.any([np.roll(sure, shift, axis) > FARTHER * sure for shift in (-1, 1) for axis in (0, 1)], axis=0)
    is_inner = is_sure & ~widened(is_step, OUTLINE_PIXELS - 1)

    is_possible = np.isfinite(rasterized(places, in_eye, points[:, 2], triangles(depth, POSSIBLE_STEP), size))
    x, y = places[((places >= 0) & (places < size)).all(axis=1)].astype(int).T
    is_possible[size[1] - 1 - y, x] = True
    spilled = is_drawn & ~widened(is_possible, OUTLINE_PIXELS)
    return Flaws(is_open[is_inner].mean(), is_open[is_sure].mean(), spilled.sum() / is_drawn.sum())
