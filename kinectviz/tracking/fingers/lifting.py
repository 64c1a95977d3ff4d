"""Works out how far a hand is from the camera: from the depth image, or else from its apparent size."""

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.calibration import back_project
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import HAND_POINT_PARENTS, INDEX_TIP, KNUCKLES, THUMB_TIP, WRIST
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.hand_networks import HandLandmarks

HAND_METERS = 0.185
"""The length of an adult's usual hand, from the wrist to the tip of the middle finger."""
_BONES_METERS = 0.80
"""The sum of the 20 bones between the points of an adult's usual hand."""
_SIZES = (0.5, 1.5)
"""The smallest and the largest hand that is believed, against the usual one. Other depth is not the hand's."""
_WINDOW_STEPS = 32
"""About how many depth pixels are looked at along each side of the window around a hand."""
_ON_THE_HAND = 0.08
"""How near to one of its points a depth reading must be to count, as a share of the hand's length."""
_LEAST_READINGS = 4
_NEAR_PERCENTILE = 20
"""The readings at this percentile of distance are taken to be on the hand, and not on what is behind it."""
_THICKNESS_METERS = 0.05
"""How far from those readings another may be, and still be on the hand."""
_UNDER_THE_SKIN_METERS = 0.01
_NEAR_TIPS = (0.15, 0.3)
"""The gaps across the image, in lengths of the hand, at which two fingertips may be touching and surely are not."""
_RESTING_THUMB = (0.7, 0.85)
"""The thumb tip's distance from the index finger's middle joint, against that from its tip, at which the thumb
rests beside that finger and at which it reaches for its tip.
"""
_INDEX_MIDDLE_JOINT = INDEX_TIP - 2
_TOWARD_THE_TIP = np.linspace(0, 1, 4)
"""How much each of a finger's four points moves when its tip does."""


def length_in_pixels(marks: HandLandmarks) -> float:
    """Returns how many pixels long a hand would look if it were open and faced the camera."""
    shape = _of_usual_size(marks.shape)
    return float(HAND_METERS * _spread(marks.pixels) / _spread(shape))


def relief(marks: HandLandmarks) -> F64Array:
    """Returns how far each of a hand's points lies behind their mean, in lengths of that hand.

    The network gives depth twice. Its shape in meters has the truer bones, but puts the tips of a real pinch up to
    7 cm apart in depth. So where the thumb reaches for the index finger's tip and is near it in the image, their
    gap comes from the points in pixels.
    """
    away = _of_usual_size(marks.shape)[:, 2] / HAND_METERS
    gap = (marks.pixels[THUMB_TIP] - marks.pixels[INDEX_TIP]) / length_in_pixels(marks)
    to_joint, to_tip = np.linalg.norm(
        marks.shape[[_INDEX_MIDDLE_JOINT, INDEX_TIP]] - marks.shape[THUMB_TIP], axis=1
    )
    reaching = np.interp(to_joint, np.multiply(_RESTING_THUMB, to_tip), (0, 1))
    nearness = np.interp(np.hypot(*gap[:2]), _NEAR_TIPS, (1, 0))
    excess = (away[THUMB_TIP] - away[INDEX_TIP] - gap[2]) * reaching * nearness
    for tip, move in ((THUMB_TIP, -excess / 2), (INDEX_TIP, excess / 2)):
        away[tip + 1 - len(_TOWARD_THE_TIP) : tip + 1] += move * _TOWARD_THE_TIP
    return np.asarray(away - away.mean())


def distance_by_size(length: float, view: CameraView) -> float:
    """Returns the distance at which an adult's usual hand looks `length` pixels long."""
    return HAND_METERS * view.lens.fy / length


def distance_in_depth(marks: HandLandmarks, view: CameraView, frames: FrameSet) -> float | None:
    """Returns the mean distance of a hand's points by the frame set's depth, or None if that does not show it.

    Fingers are too thin for depth of their own, so all the readings on the hand give one distance.
    """
    lens = frames.calibration.depth
    if frames.depth is None or frames.depth.size != (lens.width, lens.height):
        return None
    length, pixels = length_in_pixels(marks), marks.pixels[:, :2]
    nearest, farthest = np.multiply(_SIZES, distance_by_size(length, view))
    box = np.array([pixels.min(axis=0), pixels.max(axis=0)])
    corners = view.points(np.tile(box, (2, 1)), np.repeat([nearest, farthest], 2))
    places = CameraView.of_depth(frames.calibration, 1).project(corners)
    low, high = (each.clip(0, frames.depth.size).astype(int) for each in (places.min(0), places.max(0) + 2))
    step = max(1, int(np.sqrt((high - low).prod()) // _WINDOW_STEPS))
    window = np.s_[low[1] : high[1] : step, low[0] : high[0] : step]
    points = back_project(frames.calibration.rays[window], frames.depth.millimeters[window]).reshape(-1, 3)
    points = points[(points[:, 2] > nearest) & (points[:, 2] < farthest)]
    if len(points) < _LEAST_READINGS:
        return None
    targets = np.column_stack([pixels, relief(marks)])
    targets = np.vstack([targets, (targets[list(KNUCKLES)] + targets[WRIST]) / 2])  # and the palm's middle
    gaps = np.linalg.norm(view.project(points)[:, None] - targets[:, :2], axis=2)
    behind = targets[gaps.argmin(axis=1), 2] * length / view.lens.fy
    distances = (points[:, 2] / (1 + behind))[gaps.min(axis=1) < _ON_THE_HAND * length]
    if len(distances) < _LEAST_READINGS:
        return None
    front = np.percentile(distances, _NEAR_PERCENTILE, method="nearest")
    return float(np.median(distances[np.abs(distances - front) < _THICKNESS_METERS])) + _UNDER_THE_SKIN_METERS


def _of_usual_size(shape: F64Array) -> F64Array:
    """Returns a hand's (21, 3) shape scaled to an adult's usual size, since the network's own scale wavers."""
    bones = np.linalg.norm(shape - shape[list(HAND_POINT_PARENTS)], axis=1)
    return np.asarray(shape * (_BONES_METERS / bones.sum()))


def _spread(points: F64Array) -> float:
    """Returns the root mean square distance of points from their mean, across the image."""
    return float(np.sqrt(points[:, :2].var(axis=0).sum()))
