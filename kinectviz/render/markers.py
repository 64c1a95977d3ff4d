"""Works out the strokes that show a frame set's fingers, blobs and touches along with its skeletons.

A stroke is a row of 12 floats: its start and end in camera space, its RGB color, and its `_Size`. One that ends
where it starts is a dot.
"""

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import HAND_POINT_PARENTS, INDEX_TIP, THUMB_TIP, Hand
from kinectviz.model.rotations import unit
from kinectviz.render.colormaps import PERSON_COLORS
from kinectviz.render.found_buffer import color_of_id, disk_radius, fingered_hands, floor_axes
from kinectviz.render.skeleton_buffer import BYSTANDER_COLOR

_Size = tuple[float, float, float]
"""A stroke's radius in meters, then the least and the most that it is drawn with, in radii of a skeleton's bone."""

_FINGER: _Size = (0.002, 0.4, 1.1)
_KNUCKLE: _Size = (0.0035, 0.4, 1.9)
_FINGERTIP: _Size = (0.005, 0.75, 2.5)
_GESTURE_DOT: _Size = (0.009, 1.9, 4.5)
_RING: _Size = (0.0, 0.8, 0.8)
_STEM: _Size = (0.0, 0.45, 0.45)
_CENTER: _Size = (0.0, 2.0, 2.0)
_PINCH_COLOR = (1.0, 0.9, 0.2)
_POINT_COLOR = (0.4, 0.55, 1.0)
_TOUCH_COLOR = (1.0, 1.0, 1.0)
_DOT_WHITENESS = 0.55
_FINGER_BONES = np.array([*enumerate(HAND_POINT_PARENTS)][1:])
_PALM_RAYS = (9, 13)
"""The knuckles whose bones from the wrist are left out, so that the palm is an outline."""
_HAND_LINES = np.vstack([_FINGER_BONES[~np.isin(_FINGER_BONES[:, 0], _PALM_RAYS)], [(5, 9), (9, 13), (13, 17)]])
_ANGLES = np.linspace(0, 2 * np.pi, 33)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_LEAST_RING_METERS = 0.04
_HEADING_SECONDS = 0.4
"""A line from a blob's place shows where it will be after this long."""


def marker_strokes(frames: FrameSet) -> F32Array:
    """Returns the (n, 12) strokes that show a frame set's blobs, touches and fingers, in the order to draw them."""
    strokes = []
    if frames.found_blobs:
        axes = floor_axes(frames)
        strokes += [part for blob in frames.found_blobs for part in _blob_strokes(blob, axes)]
    if frames.found_touches:
        axes = _surface_axes(frames)
        strokes += [part for touch in frames.found_touches for part in _touch_strokes(touch, axes)]
    colors = {player.id: PERSON_COLORS[player.slot] for player in frames.players}
    for hand in fingered_hands(frames):
        color = color_of_id(hand.id) if hand.body is None else colors.get(hand.body, BYSTANDER_COLOR)
        strokes += _hand_strokes(hand, color)
    return np.concatenate(strokes) if strokes else np.empty((0, 12), np.float32)


def _hand_strokes(hand: Hand, color: tuple[float, float, float]) -> list[F32Array]:
    """Returns the strokes of a hand's bones and joints, with a yellow dot in a pinch or a blue one if it points."""
    points = hand.points
    tips = points[THUMB_TIP::4]
    strokes = [
        _strokes(points[_HAND_LINES[:, 0]], points[_HAND_LINES[:, 1]], color, _FINGER),
        _strokes(points, points, _whitened(color), _KNUCKLE),
        _strokes(tips, tips, _whitened(color), _FINGERTIP),
    ]
    if hand.is_pinching:
        grip = (points[THUMB_TIP] + points[INDEX_TIP]) / 2
        strokes.append(_strokes(grip, grip, _PINCH_COLOR, _GESTURE_DOT))
    elif hand.is_pointing:
        strokes.append(_strokes(points[INDEX_TIP], points[INDEX_TIP], _POINT_COLOR, _GESTURE_DOT))
    return strokes


def _blob_strokes(blob: Blob, axes: F64Array) -> list[F32Array]:
    """Returns the strokes of a ring on the floor, a line for the blob's heading, and a stem up to a dot at its top.

    `axes` are floor space's X, Y and Z in camera space.
    """
    color = color_of_id(blob.id)
    foot = blob.top - axes[1] * blob.height
    return [
        _ring(foot, blob.area, axes[::2], color),
        _strokes(foot, foot + _HEADING_SECONDS * blob.velocity @ axes[::2], color, _RING),
        _strokes(foot, blob.top, color, _STEM),
        _strokes(blob.top, blob.top, _whitened(color), _CENTER),
    ]


def _touch_strokes(touch: Touch, axes: F64Array) -> list[F32Array]:
    """Returns the strokes of a dot and a ring around it, in the plane of the two unit vectors `axes`."""
    dot = _strokes(touch.point, touch.point, color_of_id(touch.id), _CENTER)
    return [_ring(touch.point, touch.area, axes, _TOUCH_COLOR), dot]


def _surface_axes(frames: FrameSet) -> F64Array:
    """Returns two perpendicular unit vectors in a frame set's surface, or else the sensor's X and Y."""
    if (surface := frames.surface) is None:
        return np.eye(3)[:2]
    across = unit(surface.corners[1] - surface.corners[0])
    return np.array([across, np.cross(surface.plane[:3], across)])


def _ring(center: ArrayLike, area: float, axes: F64Array, color: ArrayLike) -> F32Array:
    """Returns the strokes of a circle of this area, in the plane of the two unit vectors `axes`."""
    points = center + max(disk_radius(area), _LEAST_RING_METERS) * _CIRCLE @ axes
    return _strokes(points[:-1], points[1:], color, _RING)


def _strokes(starts: ArrayLike, ends: ArrayLike, color: ArrayLike, size: _Size) -> F32Array:
    """Returns strokes of one color and size, from (3,) or (n, 3) starts to their ends."""
    rows = np.empty((np.size(starts) // 3, 4, 3), np.float32)
    rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3] = starts, ends, color, size
    return rows.reshape(-1, 12)


def _whitened(color: tuple[float, float, float]) -> list[float]:
    return [part + (1 - part) * _DOT_WHITENESS for part in color]
