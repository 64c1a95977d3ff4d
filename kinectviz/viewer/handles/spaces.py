"""Projects points of the room, of the picture and of the screen into the window, and finds the move that puts one
under the cursor.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array
from kinectviz.render.panes import Pane, Rect
from kinectviz.viewer.measuring import Measuring

_LONGEST_MOVE_METERS = 30.0
_PICTURE_MARGIN = 0.25
"""How far beyond the picture a flat thing is still drawn, as a share of the picture's width and height."""
_PIECES_OF_A_CURVE = 16
_NUDGE = 1e-3
"""A move that is small enough to measure a slope by, in meters or in pixels."""
_STEP_SHARES = np.append(0.5 ** np.arange(12), 0.0)
_MAX_STEPS = 40
_SETTLED_PIXELS = 1e-3


@dataclass(frozen=True, eq=False)
class Space:
    """A space of 3D points that is shown in the window. A flat space ignores the third coordinate.

    The window's pixels count from its bottom left.
    """

    name: str
    """What tells this space from the others in which the same thing is shown, such as a pane's view."""
    to_picture: Callable[[F64Array], F64Array]
    """Projects (..., 3) points to (..., 2) pixels, before flips, turn and corner pin."""
    to_window: Callable[[F64Array], F64Array]
    """Converts those (..., 2) pixels to the window's."""
    rect: tuple[float, float, float, float]
    """The (left, bottom, width, height) of the pixels of `to_picture` that are shown."""
    bounding_planes: F64Array
    """The (n, 4) planes on whose positive side points can be projected."""
    is_curved: bool = False
    """Whether a lens's distortion may bend straight lines."""
    longest_move: float = np.inf

    def project(self, points: ArrayLike) -> F64Array:
        """Returns the (..., 2) window positions of (..., 3) points. A point behind the eye gives NaN."""
        return self.to_window(self.to_picture(np.asarray(points, np.float64)))

    def shows(self, points: F64Array) -> np.ndarray:
        """Returns, for each of (n, 3) points, whether it falls inside the part of the space that is shown."""
        return np.asarray((_heights(self.to_picture(points), _sides_of(self.rect)) >= 0).all(axis=-1))

    def slopes(self, points: F64Array) -> F64Array:
        """Returns the (..., 3, 2) window pixels that (..., 3) points move by for one unit along each axis."""
        nudges = _NUDGE * np.eye(3)
        points = points[..., None, :]
        return (self.project(points + nudges) - self.project(points - nudges)) / (2 * _NUDGE)

    def lines(self, segments: F64Array) -> F64Array:
        """Returns the visible parts of (n, 2, 3) line segments, as (m, 2, 2) segments in the window."""
        segments = _clipped_segments(segments, self.bounding_planes)
        if self.is_curved:
            points = _subdivided(segments)
            segments = np.stack([points[:, :-1], points[:, 1:]], axis=2).reshape(-1, 2, 3)
        return self.to_window(_clipped_segments(self.to_picture(segments), _sides_of(self.rect)))

    def polygon(self, corners: F64Array) -> F64Array:
        """Returns the visible part of a flat polygon with (n, 3) corners, as (m, 2) corners in the window."""
        corners = _clipped_polygon(corners, self.bounding_planes)
        if self.is_curved:
            corners = _subdivided(sides(corners))[:, :-1].reshape(-1, 3)
        return self.to_window(_clipped_polygon(self.to_picture(corners), _sides_of(self.rect)))

    def amounts_to(self, target: F64Array, start: F64Array, axes: F64Array) -> F64Array:
        """Returns how far to move the point `start` along each of (k, 3) axes, to bring it nearest to a window
        position.

        It uses the Gauss-Newton method on `project`, so it holds for any lens, view and warp.
        """
        amounts = np.zeros(len(axes))
        for _ in range(_MAX_STEPS):
            point = start + amounts @ axes
            slopes = axes @ self.slopes(point)
            if not np.isfinite(slopes).all():
                break
            step = np.linalg.lstsq(slopes.T, target - self.project(point), rcond=None)[0]
            tried = amounts + _STEP_SHARES[:, None] * step  # under perspective, a whole step may overshoot
            misses = np.linalg.norm(self.project(start + tried @ axes) - target, axis=1)
            misses[np.isnan(misses) | (np.linalg.norm(tried, axis=1) > self.longest_move)] = np.inf
            amounts = tried[np.argmin(misses)]
            if not misses.min() < misses[-1] - _SETTLED_PIXELS:
                break
        return amounts


def room_space(measuring: Measuring, pane: Pane) -> Space:
    """Returns camera space, in meters, as one pane shows it."""
    is_curved = pane.view != "cloud"
    return Space(
        pane.view,
        pane.project,
        measuring.from_panes,
        pane.rect,
        pane.bounding_planes,
        is_curved,
        _LONGEST_MOVE_METERS,
    )


def picture_space(measuring: Measuring, rect: Rect) -> Space:
    """Returns the space of a rectangle of the upright picture, in pixels from that rectangle's top left corner."""
    return _flat_space("picture", rect, measuring.from_panes)


def screen_space(measuring: Measuring) -> Space:
    """Returns the space of the finished picture, in pixels from its top left corner."""
    placement = measuring.placement
    return _flat_space("screen", (0, 0, *placement.picture_size), placement.to_window)


def sides(corners: F64Array) -> F64Array:
    """Returns the sides of a polygon with (n, d) corners, as (n, 2, d) line segments."""
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)


def _flat_space(name: str, rect: Rect, to_window: Callable[[F64Array], F64Array]) -> Space:
    left, bottom, width, height = rect
    across, up = _PICTURE_MARGIN * width, _PICTURE_MARGIN * height
    shown = left - across, bottom - up, width + 2 * across, height + 2 * up

    def to_picture(points: F64Array) -> F64Array:
        return np.asarray(points[..., :2] * (1, -1) + (left, bottom + height))

    return Space(name, to_picture, to_window, shown, np.empty((0, 4)))


def _sides_of(rect: tuple[float, float, float, float]) -> F64Array:
    """Returns the four lines on whose positive side a rectangle lies, as (4, 3) coefficients."""
    left, bottom, width, height = rect
    lines = np.array([(1, 0, -left), (-1, 0, left + width), (0, 1, -bottom), (0, -1, bottom + height)], np.float64)
    lines[:, 2] += 0.5  # a corner that lies on the edge must not flicker in and out
    return lines


def _heights(points: F64Array, planes: F64Array) -> F64Array:
    """Returns the (..., n) values of n planes' equations at (..., d) points."""
    return np.asarray(points @ planes[:, :-1].T + planes[:, -1])


def _subdivided(segments: F64Array) -> F64Array:
    """Returns (n, m, 3) points along (n, 2, 3) camera-space segments, evenly spaced as the sensor sees them."""
    shares = np.linspace(0, 1, _PIECES_OF_A_CURVE + 1)
    weights = np.stack([1 - shares, shares], axis=1) / segments[:, None, :, 2]
    return np.asarray(weights / weights.sum(axis=2, keepdims=True) @ segments)


def _clipped_segments(segments: F64Array, planes: F64Array) -> F64Array:
    """Returns the parts of (n, 2, d) line segments that lie on the positive side of every plane."""
    start, end = _heights(segments[:, 0], planes), _heights(segments[:, 1], planes)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = start / (start - end)
    first = np.where(start < 0, crossings, 0.0).max(axis=1, initial=0.0)
    last = np.where(end < 0, crossings, 1.0).min(axis=1, initial=1.0)
    is_kept = (first < last) & ((start >= 0) | (end >= 0)).all(axis=1) & np.isfinite(segments).all(axis=(1, 2))
    shares = np.stack([first, last], axis=1)[is_kept, :, None]
    return np.asarray(segments[is_kept, :1] * (1 - shares) + segments[is_kept, 1:] * shares)


def _clipped_polygon(corners: F64Array, planes: F64Array) -> F64Array:
    """Returns the corners of the part of a polygon that lies on the positive side of every plane."""
    for plane in planes:
        heights = corners @ plane[:-1] + plane[-1]
        if (heights >= 0).all():
            continue
        kept = []
        for at, (corner, height) in enumerate(zip(corners, heights, strict=True)):
            if (height >= 0) != (heights[at - 1] >= 0):
                kept.append(corner + (corners[at - 1] - corner) * height / (height - heights[at - 1]))
            if height >= 0:
                kept.append(corner)
        corners = np.reshape(kept, (-1, corners.shape[1]))
    return corners
