"""Finds the floor plane in depth images, for sources that do not report one."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array, read_only
from kinectviz.model.calibration import Calibration, rays_of
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, DepthFrame, Stream
from kinectviz.model.rotations import unit

FOUND_IN_DEPTH = "The floor was found in the depth images."

_SAMPLES = 3000
_TRIES = 64
_LEAST_UPRIGHT = 0.35
"""The least cosine between a floor's normal and the sensor's up, which lets the sensor look down by 70 degrees."""
_LEAST_SHARE = 0.03
_LEAST_DOMINANT_SHARE = 0.15
FEWEST_ON_PLANE = 0.08 * _SAMPLES
"""How many points a dominant plane needs, so that a person's chest is none where the background has no depth."""
_MOST_SHARE_BELOW = 0.03
"""The largest share of points that may lie below a floor.

A table has the room below it, but a floor has only reflections.
"""
_LEAST_SQUARE_METERS = 1.0
_SENSOR_HEIGHTS = 0.1, 10.0
_LOOK_NS = 2 * SECOND
_TREMBLE = 0.02
"""A newly found floor plane replaces the current one only if their coefficients differ by more than this."""
_AGREEMENT = 0.05
"""Floor planes from several frames agree if each coefficient varies by less than this."""


class FloorFinder:
    """Finds the floor plane in depth frames, searching every two seconds. It keeps the same plane until a search
    contradicts it, so that the floor does not tremble.
    """

    def __init__(self) -> None:
        self._floor: F64Array | None = None
        self._looked_ns: int | None = None

    def floor(self, depth: DepthFrame | None, calibration: Calibration) -> F32Array | None:
        """Returns the current floor plane (its unit normal, then the sensor's height above it), or None if none is
        known.

        It first searches this depth frame for the floor, if a search is due.
        """
        if depth is not None and (self._looked_ns is None or not 0 <= depth.time_ns - self._looked_ns < _LOOK_NS):
            self._looked_ns = depth.time_ns
            self._look(coarse_points(depth, calibration))
        return None if self._floor is None else self._floor.astype(np.float32)

    def _look(self, grid: F64Array) -> None:
        """Searches a grid of depth points for the floor, and updates the stored floor plane.

        The stored plane is dropped if many points lie below it, and replaced if a clearly different one is found.
        """
        points = grid[grid[..., 2] > 0]
        found = floor_in(grid)
        if self._floor is not None and is_undercut(self._floor, points):
            self._floor = None
        if found is not None and (self._floor is None or np.linalg.norm(found - self._floor) > _TREMBLE):
            self._floor = found


class FloorStage:
    """A processing stage that finds the floor plane in a live source's depth, and adds it to the frame sets that
    have no floor.
    """

    def __init__(self, fills_bodies: bool, is_bodiless: Callable[[], bool]) -> None:
        """Sets which frame sets are given the floor plane that is found in the depth image.

        If `fills_bodies` is true, that includes those whose skeleton data came without a floor. Those with no
        skeleton data at all get it as long as `is_bodiless()` returns true.
        """
        self._floor_finder = FloorFinder()
        self._fills_bodies = fills_bodies
        self._is_bodiless = is_bodiless

    def __call__(self, frames: FrameSet) -> FrameSet:
        """Returns the frame set with the floor from depth, or unchanged if it needs none or none is found."""
        own = frames.parts.get(Stream.BODIES)
        is_lacking = (
            (self._fills_bodies and own.floor is None) if isinstance(own, BodyFrame) else self._is_bodiless()
        )
        if not is_lacking or (floor := self._floor_finder.floor(frames.depth, frames.calibration)) is None:
            return frames
        return on_floor(frames, floor)


def on_floor(frames: FrameSet, floor: F32Array) -> FrameSet:
    """Returns the frame set with this floor in place of its own."""
    if isinstance(own := frames.parts.get(Stream.BODIES), BodyFrame):
        return replace(frames, parts={**frames.parts, Stream.BODIES: replace(own, floor=floor)})
    return replace(frames, floor_in_depth=read_only(floor))


def steady_floor(depths: Iterable[tuple[DepthFrame, Calibration]]) -> F32Array | None:
    """Finds the floor plane in each depth frame, and returns the middle frame's if they all agree, or else None.

    It stops reading at the first frame that shows no floor.
    """
    floors = []
    for depth, calibration in depths:
        if (floor := FloorFinder().floor(depth, calibration)) is None:
            return None
        floors.append(floor)
    return floors[len(floors) // 2] if floors and np.ptp(floors, axis=0).max() < _AGREEMENT else None


def coarse_points(depth: DepthFrame, calibration: Calibration) -> F64Array:
    """Returns a coarse grid of points in camera space, with zeros where there is no reading."""
    if depth.size != (calibration.depth.width, calibration.depth.height):
        return np.zeros((2, 2, 3))
    step = math.ceil(math.sqrt(depth.millimeters.size / _SAMPLES))
    z = depth.millimeters[::step, ::step, None] / 1000
    return np.concatenate([rays_of(calibration, step) * z, z], axis=-1)


def floor_in(grid: F64Array) -> F64Array | None:
    """Returns the floor plane in a grid of depth points, or None if there is none.

    The floor is the widest plane that faces up and has nothing below it, and is found by RANSAC.
    """
    points = grid[grid[..., 2] > 0]
    seen = grid[..., 2] > 0
    corners = grid[:-1, :-1]
    normals = unit(np.cross(grid[1:, :-1] - corners, grid[:-1, 1:] - corners))
    normals *= -np.sign((normals * corners).sum(axis=-1, keepdims=True))
    level = corners[seen[:-1, :-1] & seen[1:, :-1] & seen[:-1, 1:] & (normals[..., 1] > _LEAST_UPRIGHT)]
    if len(level) < max(10, _LEAST_SHARE * len(points) / 2):
        return None
    a, b, c = level[np.random.default_rng(0).integers(len(level), size=(3, 4 * _TRIES))]
    ups = unit(np.cross(b - a, c - a))
    ups *= np.sign(ups[:, 1:2])
    planes = np.column_stack([ups, -(ups * a).sum(axis=1)])
    planes = planes[_is_plausible(planes)]
    few = level[:: len(level) // 200 + 1]
    support = (np.abs(_heights(planes, few)) < 1).sum(axis=-1)
    planes = planes[np.argsort(-support, kind="stable")[:_TRIES]]
    plane = next((each for each in planes if not is_undercut(each, points)), None)
    if plane is None:
        return None
    for tolerance in (1.0, 1.0, 0.5):
        if len(on := level[np.abs(_heights(plane, level)) < tolerance]) < 10:
            return None
        spreads, axes = np.linalg.eigh(np.cov(on.T))
        up = axes[:, 0] * np.sign(axes[1, 0])
        plane = np.append(up, -up @ on.mean(axis=0))
    # Points spread evenly over a length have a twelfth of its square as their variance.
    is_wide = 12 * math.sqrt(max(0, spreads[1] * spreads[2])) >= _LEAST_SQUARE_METERS
    is_common = (np.abs(_heights(plane, level)) < 1).sum() >= _LEAST_SHARE * len(points)
    return plane if is_wide and is_common and _is_plausible(plane) and not is_undercut(plane, points) else None


def dominant_plane(points: F64Array, may_be_raised: bool = False) -> F64Array | None:
    """Returns the plane, facing any way, that holds most of some (N, 3) points and has next to none behind it.

    The plane is its unit normal, toward the sensor, then its distance. It is None if there is no large plane.
    If it `may_be_raised`, as a table is, points behind it do not matter.
    """
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, 8 * _TRIES))]
    normals = unit(np.cross(b - a, c - a))
    planes = np.column_stack([normals, -(normals * a).sum(axis=1)])
    planes *= np.sign(planes[:, 3:])
    planes = planes[planes[:, 3] > _SENSOR_HEIGHTS[0]]
    heights = _heights(planes, points[:: len(points) // 200 + 1])
    # Points behind a plane count against it, or the shoulders of a dense crowd would outvote the floor.
    support = (np.abs(heights) < 1).sum(axis=-1) - (0 if may_be_raised else 2 * (heights < -3).sum(axis=-1))
    if not len(planes):
        return None
    plane = planes[support.argmax()]
    for tolerance in (1.0, 1.0, 0.5):
        if len(on := points[np.abs(_heights(plane, points)) < tolerance]) < 10:
            return None
        plane = fitted_plane(on)
    is_large = lies_on(plane, points).sum() >= max(_LEAST_DOMINANT_SHARE * len(points), FEWEST_ON_PLANE)
    return plane if is_large and (may_be_raised or not is_undercut(plane, points)) else None


def fitted_plane(points: F64Array) -> F64Array:
    """Returns the least-squares plane of (N, 3) points: its unit normal, toward the sensor, then its distance."""
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    plane = np.append(normal, -normal @ points.mean(axis=0))
    return np.asarray(plane * np.sign(plane[3]))


def lies_on(plane: F64Array, points: F64Array) -> NDArray[np.bool_]:
    """Returns, for each of some (N, 3) points, whether it is on a plane, to within the depth noise."""
    return np.asarray(np.abs(_heights(plane, points)) < 1)


def _is_plausible(planes: F64Array) -> NDArray[np.bool_]:
    """Returns, for each plane, whether it is level enough and far enough below the sensor to be a floor."""
    heights = planes[..., 3]
    low, high = _SENSOR_HEIGHTS
    return np.asarray((planes[..., 1] > _LEAST_UPRIGHT) & (heights > low) & (heights < high))


def is_undercut(plane: F64Array, points: F64Array) -> bool:
    """Returns whether too many points lie below a plane for it to be the floor."""
    return bool((_heights(plane, points) < -3).sum() > _MOST_SHARE_BELOW * len(points))


def _heights(planes: F64Array, points: F64Array) -> F64Array:
    """Returns the points' heights above each plane, in units of the depth noise, which grows with distance."""
    return np.asarray((planes[..., :3] @ points.T + planes[..., 3:]) / (0.01 + 0.006 * points[:, 2]))
