"""Finds the ground, which is the floor, wall or table that a sensor looks at, and the `Surface` that covers it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.clock import SECOND
from kinectviz.model.floor import FloorSpace, holds_the_sensor
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.poses import moved
from kinectviz.model.rotations import unit
from kinectviz.model.surface import Surface
from kinectviz.settings.surface import AUTO
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.depth_floor import (
    FEWEST_ON_PLANE,
    FOUND_IN_DEPTH,
    coarse_points,
    dominant_plane,
    fitted_plane,
    floor_in,
    is_undercut,
    lies_on,
)
from kinectviz.tracking.touches.masks import counts_around, dilated
from kinectviz.tracking.touches.sensor import UNEVENNESS

_LOOK_NS = 2 * SECOND
_MOVED = 0.08
"""A source's own floor has moved once its plane's coefficients differ by more than this."""
_SAME_PLANE = 0.2
"""Two planes whose coefficients differ by less than this are estimates of one plane."""
_LEAST_SHARE_ON_PLANE = 0.01
_FEWEST_POINTS = 30
_USUAL_SENSOR_HEIGHT = 1.0
_NEAREST_PERSON = 0.8
"""How many meters from the sensor a person can first be seen."""
_USUAL_REACH = 4.5
"""How many meters a surface reaches from the sensor when no floor is in view."""
_LONGEST_REACH = 12.0
_TALLEST_PERSON = 2.0
_STRAY_PERCENT = 0.3
"""The percentage of points that may lie beyond each side of a surface."""
_SHORTEST_SIDE = 0.1
_LEAST_SHARE_LEFT = 0.25
"""The surface for touches is looked for again once less than this share of it is still in view."""
_LEAST_SHARE_ON_ROUGH = 0.8
_PATCH_OF_NINE = 8
_SIDEWAYS = 0.7
"""A plane whose normal has a larger X than this is seen by a sensor that lies on its side."""


@dataclass(frozen=True, eq=False)
class Ground:
    """A plane that people may stand on or touch, with the rectangle on it that a sensor sees."""

    floor: FloorSpace
    surface: Surface
    is_seen: bool
    """Whether the plane was found in depth. Otherwise it was stated, or assumed."""
    stated_floor: F64Array | None
    """The source's own floor plane at the time, if it had one."""
    had_depth: bool
    """Whether there was depth at the time, from which to take the surface's size."""

    @property
    def is_guessed(self) -> bool:
        """Whether the plane stands in for a floor that is neither stated nor in view."""
        return self.floor.is_assumed and not self.is_seen


class GroundFinder:
    """Finds the ground in frame sets, and keeps it unchanged until they show that the sensor has moved.

    `first_grounds` is called once, at the first use, for candidates that are known beforehand.
    """

    def __init__(self, first_grounds: Callable[[], list[Ground]] = list) -> None:
        self.candidates: list[Ground] = []
        """The planes that could be the ground, with the one in use first."""
        self._first_grounds = first_grounds
        self._looked_ns: int | None = None

    def ground(self, frames: FrameSet) -> Ground | None:
        """Returns the ground, or None if none is known yet. It is checked against the depth every two seconds."""
        if self._looked_ns is None:
            self.candidates = self._first_grounds()
        is_due = self._looked_ns is None or not 0 <= frames.time_ns - self._looked_ns < _LOOK_NS
        is_settled = bool(self.candidates) and (self.candidates[0].had_depth or frames.depth is None)
        if is_due or not is_settled:
            self._looked_ns = frames.time_ns
            if not (self.candidates and _still_holds(self.candidates[0], frames)):
                self.candidates = grounds_in(frames) or self.candidates
        return self.candidates[0] if self.candidates else None

    def prefer(self, ground: Ground) -> None:
        """Puts one of the candidates in use, as when people are seen to stand on it."""
        self.candidates = [ground, *(each for each in self.candidates if each is not ground)]


class AimedSurfaceFinder:
    """Finds the wall, table or floor that a sensor is aimed at, and keeps it until most of it is out of view.

    `first_sets` is called at the first use, for frame sets to look at before the one in hand.
    """

    def __init__(self, first_sets: Callable[[], list[FrameSet]] = list) -> None:
        self._first_sets = first_sets
        self._surface: Surface | None = None
        self._first_count = 0
        """How many points of a coarse grid lay on the surface when it was found."""
        self._slack = 0.0
        """How many meters a point may lie from the surface's plane beyond the depth noise, as on sand."""
        self._looked_ns: int | None = None

    def surface(self, frames: FrameSet) -> Surface | None:
        """Returns the surface, or None if none has been seen. It is checked against the depth every two seconds."""
        for earlier in self._first_sets() if self._looked_ns is None else ():
            self._look(earlier)
        if self._looked_ns is None or self._surface is None or not 0 <= frames.time_ns - self._looked_ns < _LOOK_NS:
            self._looked_ns = frames.time_ns
            self._look(frames)
        return self._surface

    def _is_still_there(self, frames: FrameSet) -> bool:
        """Returns whether enough of the surface shows in the part of the picture that people do not hide."""
        if self._surface is None:
            return False
        is_open = self._surface.height_of(_points_of(frames)) < UNEVENNESS
        expected = self._first_count * np.count_nonzero(is_open) / max(len(is_open), 1)
        count = len(_patches_on(self._surface.plane, frames, self._slack))
        return bool(count > max(_LEAST_SHARE_LEFT * expected, _FEWEST_POINTS))

    def _look(self, frames: FrameSet) -> None:
        """Takes the largest plane in the middle of the first sensor's picture, unless the last one still holds."""
        if frames.depth is None or self._is_still_there(frames):
            return
        grid = _grid_of(frames)
        rows, columns = (side // 4 for side in grid.shape[:2])
        middle = grid[rows : len(grid) - rows, columns : grid.shape[1] - columns]
        points = middle[(middle[..., 2] > 0) & (middle[..., 2] < _LONGEST_REACH)]
        if len(points) < _FEWEST_POINTS:
            return
        plane, slack = dominant_plane(points, may_be_raised=True), 0.0
        if plane is None:
            plane, slack = _rough_plane(points), UNEVENNESS
        if plane is not None and len(covered := _patches_on(plane, frames, slack)) >= _FEWEST_POINTS:
            self._surface, self._first_count, self._slack = _rectangle_around(covered, plane), len(covered), slack


class SurfaceStage:
    """A processing stage that gives a frame set its `surface`.

    That is the one in the settings, or for touches the one that the sensor is aimed at, or else the ground's. It
    looks only while blobs or touches are wanted, or the `surface` setting is "auto".
    """

    def __init__(
        self, finder: GroundFinder, aimed: AimedSurfaceFinder, options: Callable[[], TrackingOptions]
    ) -> None:
        self._finder = finder
        self._aimed = aimed
        self._options = options

    def __call__(self, frames: FrameSet) -> FrameSet:
        options = self._options()
        if isinstance(options.surface, tuple):
            return replace(frames, surface=_surface_with(options.surface))
        has_blobs = frames.demand.should_run("blobs", options.blobs)
        has_touches = frames.demand.should_run("touches", options.touches)
        # Merely reading touches must not take the floor away from blobs that the user asked for.
        is_for_touches = has_touches and (options.touches or not options.blobs)
        aimed = self._aimed.surface(frames) if is_for_touches else None
        is_ground_wanted = has_blobs or (aimed is None and (has_touches or options.surface == AUTO))
        ground = self._finder.ground(frames) if is_ground_wanted else None
        if aimed and (ground is None or np.linalg.norm(aimed.plane - ground.floor.plane) > _SAME_PLANE):
            return replace(frames, surface=aimed)
        return frames if ground is None else replace(frames, surface=ground.surface)


@lru_cache(maxsize=4)
def _surface_with(corners: tuple[float, ...]) -> Surface:
    """Returns the surface with these corners. It is the same object each time, since it caches its matrices."""
    return Surface(corners)


def grounds_in(frames: FrameSet) -> list[Ground]:
    """Returns the planes that could be the ground in one frame set, with the likeliest first.

    Depth alone cannot tell a wall before a level sensor from the floor under one that looks down, so there may be
    several. They are the set's own floor or one that faces up, the largest plane, and a guess at an unseen floor.
    """
    points, stated = _points_of(frames), _stated_floor(frames)
    has_depth = len(points) >= _FEWEST_POINTS
    grounds: list[Ground] = []

    def add(floor: FloorSpace, covered: F64Array, is_seen: bool) -> None:
        grounds.append(Ground(floor, _rectangle_around(covered, floor.plane), is_seen, stated, has_depth))

    if stated is not None:
        add(FloorSpace(stated), _reach_of(frames, points, stated), is_seen=False)
    elif has_depth and (plane := floor_in(_grid_of(frames))) is not None:
        add(FloorSpace(plane, FOUND_IN_DEPTH, is_assumed=True), _reach_of(frames, points, plane), is_seen=True)
    if not has_depth:
        return grounds
    has_floor = bool(grounds)
    plane = dominant_plane(points)
    if plane is not None and all(np.linalg.norm(plane - each.floor.plane) > _SAME_PLANE for each in grounds):
        add(FloorSpace(plane, FOUND_IN_DEPTH, is_assumed=True), points[lies_on(plane, points)], is_seen=True)
    if not has_floor:
        height = max(-np.percentile(points[:, 1], _STRAY_PERCENT), _USUAL_SENSOR_HEIGHT)
        plane = np.array([0, 1, 0, height])
        origin = f"No floor is in view, so the sensor was taken as level and {height:.2f} m above it."
        add(FloorSpace(plane, origin, is_assumed=True), _reach_of(frames, points, plane), is_seen=False)
    return grounds


def _still_holds(ground: Ground, frames: FrameSet) -> bool:
    """Returns whether a ground that was found earlier agrees with a frame set's own floor and with its depth."""
    plane = ground.floor.plane
    if (stated := _stated_floor(frames)) is not None:
        before = plane if ground.stated_floor is None else ground.stated_floor
        if np.linalg.norm(stated - before) > _MOVED:
            return False
    points = _points_of(frames)
    if len(points) < _FEWEST_POINTS:
        return True
    if ground.is_seen:
        return not is_undercut(plane, points) and lies_on(plane, points).mean() > _LEAST_SHARE_ON_PLANE
    if ground.is_guessed:
        return not is_undercut(plane, points) and floor_in(_grid_of(frames)) is None
    return ground.had_depth


def _stated_floor(frames: FrameSet) -> F64Array | None:
    """Returns a frame set's own floor plane, or None if it has none that is possible."""
    floor = frames.floor
    return floor.astype(np.float64) if floor is not None and holds_the_sensor(floor) else None


def _grid_of(frames: FrameSet) -> F64Array:
    """Returns a coarse grid of a frame set's own depth points, with zeros where there is no reading."""
    return np.zeros((2, 2, 3)) if frames.depth is None else coarse_points(frames.depth, frames.calibration)


def _points_of(frames: FrameSet) -> F64Array:
    """Returns an (N, 3) sample of the depth points of all of a frame set's sensors, in the first one's space."""
    clouds = []
    for view in frames.views.values() or [frames]:
        grid, pose = _grid_of(view), view.first_from_camera
        points = grid[(grid[..., 2] > 0) & (grid[..., 2] < _LONGEST_REACH)]
        clouds.append(points @ pose[:3, :3].T + pose[:3, 3])
    return np.concatenate(clouds)


def _rough_plane(points: F64Array) -> F64Array | None:
    """Returns the mean plane of (N, 3) points on hilly ground such as sand, or None if they are not so flat."""
    near = points
    for _ in range(2):  # the second time without a hand that was over the ground
        plane = fitted_plane(near)
        near = points[np.abs(points @ plane[:3] + plane[3]) < UNEVENNESS]
        if len(near) < _LEAST_SHARE_ON_ROUGH * len(points):
            return None
    return plane if len(near) >= FEWEST_ON_PLANE else None


def _patches_on(plane: F64Array, frames: FrameSet, slack: float) -> F64Array:
    """Returns an (N, 3) sample of all sensors' points on a plane, or within `slack` meters of it.

    The lines along which the plane only cuts through a thing are left out.
    """
    clouds = []
    for view in frames.views.values() or [frames]:
        grid = _grid_of(view)
        points = moved(grid, view.first_from_camera)
        is_on = lies_on(plane, points.reshape(-1, 3)).reshape(grid.shape[:2])
        is_on = (is_on | (np.abs(points @ plane[:3] + plane[3]) < slack)) & (grid[..., 2] > 0)
        clouds.append(points[is_on & dilated(counts_around(is_on) >= _PATCH_OF_NINE)])
    return np.concatenate(clouds)


def _reach_of(frames: FrameSet, points: F64Array, floor: F64Array) -> F64Array:
    """Returns (N, 3) points that outline where a person could be seen standing on a floor.

    They are the depth `points`, and points close before the sensor, where it sees a body but not the floor. If the
    floor is out of view, they also go out to the usual reach of a sensor.
    """
    shows_floor = len(points) >= _FEWEST_POINTS and lies_on(floor, points).mean() > _LEAST_SHARE_ON_PLANE
    lens = frames.calibration.depth
    columns, rows = np.meshgrid(np.linspace(0, lens.width - 1, 16), np.linspace(0, lens.height - 1, 16))
    rays = np.column_stack([lens.unproject(columns.ravel(), rows.ravel()), np.ones(columns.size)])
    depths = [_NEAREST_PERSON] if shows_floor else np.linspace(_NEAREST_PERSON, _USUAL_REACH, 8)
    in_view = np.concatenate([rays * depth for depth in depths])
    heights = in_view @ floor[:3] + floor[3]
    covered = np.concatenate([points, in_view[(heights > 0) & (heights < _TALLEST_PERSON)]])
    return covered if len(covered) else in_view[np.isfinite(heights)]


def _rectangle_around(points: F64Array, plane: F64Array) -> Surface:
    """Returns the rectangle on a plane that lies under all but a few of some (N, 3) points.

    Its right is the sensor's right. Its top is the far end of a floor, or the top of a wall.
    """
    normal = plane[:3]
    left = FloorSpace(plane).floor_from_camera[0]
    if abs(normal[0]) < _SIDEWAYS:
        left = unit(np.array([1.0, 0, 0]) - normal * normal[0])
    axes = np.array([-left, np.cross(normal, left)])
    low, high = np.percentile(points @ axes.T, [_STRAY_PERCENT, 100 - _STRAY_PERCENT], axis=0)
    high = np.maximum(high, low + _SHORTEST_SIDE)
    corners = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    return Surface(corners @ axes - normal * plane[3], is_found=True)
