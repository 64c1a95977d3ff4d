"""Floor space: Y is the height above the floor, the origin lies under the sensor, and Z is its forward, leveled."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import Doubles, Floats
from kinectviz.model.bodies import Body, Joint, Tracking
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.outputs.rotations import unit

log = logging.getLogger(__name__)

_FEET = [Joint.FOOT_LEFT, Joint.FOOT_RIGHT, Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]
_ANKLES = [Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]
_SHOULDERS = [Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT]
_MAX_SAMPLES = 4096
_TELLING_SPREAD_METERS = 0.2
"""Footsteps must spread further than this before they say more about the floor's slope than posture does."""
_LEAST_UPRIGHT = 0.5
"""The cosine past which a body is taken to be lying or bending, and not seen by a tilted sensor."""


class NoFloorError(KinectVizError):
    pass


@dataclass(frozen=True, eq=False)
class FloorSpace:
    plane: Doubles
    """In camera space: the floor's unit normal, then the sensor's height."""

    @property
    def floor_from_camera(self) -> Doubles:
        up = self.plane[:3]
        looks_along_normal = abs(up[2]) > 0.999
        left = unit(np.cross(up, [0, -np.sign(up[2]), 0] if looks_along_normal else [0, 0, 1]))
        return np.array([left, up, np.cross(left, up)])

    def points(self, points: NDArray[Any]) -> Doubles:
        return np.asarray(points @ self.floor_from_camera.T + [0, self.plane[3], 0])

    def orientations(self, quaternions: Floats) -> Doubles:
        """(..., 4) as x, y, z, w. All zero, which means none, stays so."""
        m = self.floor_from_camera
        (x, y, z), trace = (m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]), np.trace(m)
        products = np.block([[m + m.T + (1 - trace) * np.eye(3), np.c_[[x, y, z]]], [np.r_[x, y, z, 1 + trace]]])
        x, y, z, w = unit(products[np.argmax(products.diagonal())])
        return np.asarray(quaternions @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]]))


def find_floor(sets: Iterable[FrameSet], name: str) -> FloorSpace:
    """One floor for a whole take: the median of the source's own, or else an estimate from the feet."""
    planes: list[Floats] = []
    bodies: list[Body] = []
    stride = 1
    for number, frames in enumerate(sets):
        if frames.floor is not None and np.isfinite(frames.floor).all() and frames.floor[:3].any():
            planes.append(frames.floor)
        if number % stride == 0:
            bodies += frames.bodies
        if len(bodies) > _MAX_SAMPLES:
            bodies, stride = bodies[::2], stride * 2
    if planes:
        plane = np.median(planes, axis=0).astype(np.float64)
        return FloorSpace(plane / np.linalg.norm(plane[:3]))
    for least in (Tracking.TRACKED, Tracking.INFERRED):
        standing = [body for body in bodies if body.tracking[_FEET].max() >= least]
        if standing:
            seen = np.array([body.tracking >= least for body in standing])
            floor = FloorSpace(_plane_under(np.array([body.positions for body in standing], np.float64), seen))
            log.info(
                "%s has no floor, so one was estimated from the %s feet: the sensor is %.2f m above it, "
                "%.0f degrees from level.",
                name,
                least.name.lower(),
                floor.plane[3],
                np.degrees(np.arccos(floor.plane[1])),
            )
            return floor
    raise NoFloorError(f"{name} has no floor plane, and no feet to estimate one from. Use --space camera.")


def _plane_under(positions: Doubles, seen: NDArray[np.bool_]) -> Doubles:
    """Starts from the way that people stand, then leans the plane to fit the lower foot of each body."""
    axes = FloorSpace(np.append(_usual_up(positions), 0)).floor_from_camera
    feet = positions[:, _FEET] @ axes.T
    lower = np.where(seen[:, _FEET], feet[..., 1], np.inf).argmin(axis=1)
    steps = feet[np.arange(len(feet)), lower]
    places, heights = steps[:, [0, 2]], steps[:, 1]
    slope, grounded = np.zeros(2), np.ones(len(steps), bool)
    for _ in range(5):
        spread = places[grounded] - places[grounded].mean(axis=0)
        stiffness = spread.T @ spread + len(spread) * _TELLING_SPREAD_METERS**2 * np.eye(2)
        slope = np.linalg.solve(stiffness, spread.T @ heights[grounded])
        level = np.median(heights - places @ slope)
        misses = np.abs(heights - places @ slope - level)
        grounded = misses <= 3 * np.median(misses)  # leaves out jumps and glitches
    normal = np.array([-slope[0], 1, -slope[1]]) @ axes
    return np.asarray(np.append(normal, -level) / np.linalg.norm(normal))


def _usual_up(positions: Doubles) -> Doubles:
    ups = unit(positions[:, _SHOULDERS].mean(axis=1) - positions[:, _ANKLES].mean(axis=1))
    ups = ups[ups[:, 1] > _LEAST_UPRIGHT]
    return unit(np.median(ups, axis=0)) if len(ups) else np.array([0.0, 1.0, 0.0])
