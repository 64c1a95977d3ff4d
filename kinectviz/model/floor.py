"""Floor space: Y is the height above the floor, the origin lies under the sensor, and Z is its forward, leveled."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import Doubles, Floats
from kinectviz.model.bodies import HIPS, SHOULDERS, Body, Joint, Tracking, known_positions
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.rotations import turned, unit

log = logging.getLogger(__name__)

_FEET = [Joint.FOOT_LEFT, Joint.FOOT_RIGHT, Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]
_ANKLES = [Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]
_MAX_SAMPLES = 4096
_TELLING_SPREAD_METERS = 0.2
"""Footsteps must spread further than this before they say more about the floor's slope than posture does."""
_LEAST_SHARE_SEEN = 0.25
_LEAST_STRAIGHT = 0.9
"""The cosine between the legs and the trunk."""
_LEAST_UPRIGHT = 0.5
"""The cosine past which a body is taken to be lying down, and not seen by a tilted sensor."""
_TELLING_SETS = 16
"""Fewer are no better evidence than the first alone."""
_TREMBLE, _ESTIMATE_ERROR = 0.03, 0.1
"""How far a sensor's plane, and an estimate, may stray with the floor staying put: meters, or radians of tilt."""


class NoFloorError(KinectVizError):
    pass


@dataclass(frozen=True, eq=False)
class FloorSpace:
    plane: Doubles
    """In camera space: the floor's unit normal, then the sensor's height."""

    @cached_property
    def floor_from_camera(self) -> Doubles:
        up = self.plane[:3]
        looks_along_normal = abs(up[2]) > 0.999
        left = unit(np.cross(up, [0, -np.sign(up[2]), 0] if looks_along_normal else [0, 0, 1]))
        return np.array([left, up, np.cross(left, up)])

    def points(self, points: NDArray[Any]) -> Doubles:
        return np.asarray(points @ self.floor_from_camera.T + [0, self.plane[3], 0])

    def orientations(self, quaternions: Floats) -> Doubles:
        return turned(quaternions, self.floor_from_camera)


class _Footsteps:
    """An even sample of the bodies with feet in a run of sets, and the floor that they stand on."""

    def __init__(self) -> None:
        self.count = 0
        """Of the sets with feet."""
        self._stride = 1
        self._samples: list[tuple[Floats, NDArray[np.bool_]]] = []

    def add(self, frames: FrameSet) -> None:
        bodies = [body for body in frames.bodies if body.tracking[_FEET].any()]
        if self.count % self._stride == 0:
            self._samples += [
                (known_positions(body.positions, body.tracking), _feet_seen(body, frames.calibration))
                for body in bodies
            ]
        if len(self._samples) > _MAX_SAMPLES:
            self._samples, self._stride = self._samples[::2], self._stride * 2
        self.count += bool(bodies)

    def estimate(self) -> tuple[FloorSpace, bool]:
        """Starts from the way that people stand, then leans the plane to fit the lower foot of each body.

        Also says whether enough of those feet were in view to be trusted.
        """
        positions = np.array([joints for joints, _ in self._samples], np.float64)
        axes = FloorSpace(np.append(_usual_up(positions), 0)).floor_from_camera
        feet = positions[:, _FEET] @ axes.T
        lower = np.arange(len(feet)), np.nanargmin(feet[..., 1], axis=1)
        steps, seen = feet[lower], np.array([seen for _, seen in self._samples])[lower]
        if trusted := seen.mean() >= _LEAST_SHARE_SEEN:
            steps = steps[seen]
        slope = _slope_of(steps) if trusted else np.zeros(2)
        level = np.median(steps[:, 1] - steps[:, [0, 2]] @ slope)
        normal = np.array([-slope[0], 1, -slope[1]]) @ axes
        return FloorSpace(np.append(normal, -level) / np.linalg.norm(normal)), trusted


def find_floor(sets: Iterable[FrameSet], name: str) -> FloorSpace:
    """One floor for a whole take: the median of the source's own, or else an estimate from the feet."""
    planes, footsteps = [], _Footsteps()
    for frames in sets:
        if frames.floor is not None:
            planes.append(frames.floor)
        elif not planes:
            footsteps.add(frames)
    if planes:
        plane = np.median(planes, axis=0).astype(np.float64)
        return FloorSpace(plane / np.linalg.norm(plane[:3]))
    if not footsteps.count:
        raise NoFloorError(f"{name} has no floor plane, and no feet to estimate one from.")
    floor, trusted = footsteps.estimate()
    log.log(
        logging.INFO if trusted else logging.WARNING,
        "%s has no floor, so one was %s: the sensor is %.2f m above it, %.0f degrees from level.",
        name,
        "estimated from the feet" if trusted else "guessed from feet that are out of view",
        floor.plane[3],
        np.degrees(np.arccos(floor.plane[1].clip(-1, 1))),
    )
    return floor


class FloorFollower:
    """The same floor for sets that come one by one, held still until they show it to be wrong."""

    def __init__(self) -> None:
        self.floor: FloorSpace | None = None
        self._is_measured = False
        self._footsteps = _Footsteps()
        self._estimate_at = 1
        self._last_ns: int | None = None

    def see(self, frames: FrameSet) -> None:
        if frames.floor is not None:
            self._move_to(FloorSpace(frames.floor.astype(np.float64)), _TREMBLE if self._is_measured else 0)
            self._is_measured = True
        elif frames.bodies and not self._is_measured and frames.time_ns != self._last_ns:
            self._last_ns = frames.time_ns  # a paused picture is no new evidence
            self._footsteps.add(frames)
            if self._footsteps.count >= self._estimate_at:
                self._estimate_at = max(2 * self._estimate_at, _TELLING_SETS)
                self._move_to(self._footsteps.estimate()[0], _ESTIMATE_ERROR)

    def _move_to(self, floor: FloorSpace, tolerance: float) -> None:
        if self.floor is None or math.dist(floor.plane.tolist(), self.floor.plane.tolist()) > tolerance:
            self.floor = floor


def _feet_seen(body: Body, calibration: Calibration) -> NDArray[np.bool_]:
    """A tracker also places feet that are out of view, and not every file says that those are guesses."""
    pixels = calibration.project_to_depth(body.positions[_FEET])
    in_view = ((pixels >= 0) & (pixels < (calibration.depth.width, calibration.depth.height))).all(axis=1)
    return np.asarray(in_view & (body.tracking[_FEET] == Tracking.TRACKED))


def _slope_of(steps: Doubles) -> Doubles:
    """Height for each meter along X and Z, by least squares that leave out jumps and glitches."""
    places, heights = steps[:, [0, 2]], steps[:, 1]
    slope = np.zeros(2)
    for _ in range(5):
        misses = np.abs(heights - places @ slope - np.median(heights - places @ slope))
        grounded = misses <= 3 * np.median(misses)
        spread = places[grounded] - places[grounded].mean(axis=0)
        stiffness = spread.T @ spread + len(spread) * _TELLING_SPREAD_METERS**2 * np.eye(2)
        slope = np.linalg.solve(stiffness, spread.T @ heights[grounded])
    return slope


def _usual_up(positions: Doubles) -> Doubles:
    """From the ankles to the shoulders of those who stand straight. If few do, the sensor is taken as level."""
    ankles, hips, shoulders = (positions[:, pair].mean(axis=1) for pair in (_ANKLES, HIPS, SHOULDERS))
    ups = unit(shoulders - ankles)
    straight = (unit(shoulders - hips) * unit(hips - ankles)).sum(axis=1) > _LEAST_STRAIGHT
    ups = ups[straight & (ups[:, 1] > _LEAST_UPRIGHT)]
    return unit(np.median(ups, axis=0)) if len(ups) >= _LEAST_SHARE_SEEN * len(positions) else np.array([0.0, 1, 0])
