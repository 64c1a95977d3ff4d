"""Finds the floor, from a source's own plane or from people's feet, and converts points into floor space.

In floor space, Y is the height above the floor, the origin lies under the sensor, and Z is the sensor's forward
direction, leveled. For a sensor that looks straight down, Z is toward the top of its picture.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.model.bodies import ANKLES, HIPS, KNEES, SHOULDERS, Body, Joint, Tracking, known_positions
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.rotations import turned, unit

log = logging.getLogger(__name__)

_FEET = [Joint.FOOT_LEFT, Joint.FOOT_RIGHT, Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]
_ABOVE_THE_SHINS = [*KNEES, *HIPS, *SHOULDERS, Joint.SPINE_BASE, Joint.HEAD]
_LEVEL = np.array([0.0, 1, 0])
STEEPEST_FORWARD = math.sin(math.radians(75))
"""The sine of the tilt past which the top of the picture counts as forward.

The forward direction of a sensor that looks nearly straight down swings wildly with the least lean to one side.
"""
_MAX_SAMPLES = 4096
_LEAST_SPREAD_METERS = 0.2
"""Footsteps must spread further than this before they say more about the floor's slope than posture does."""
_LEAST_SHARE_SEEN = 0.25
_STRAIGHT_KNEE = np.cos(np.radians(30))
"""The cosine of the bend under which a knee counts as straight.

Trackers read a seated person's knees as little as 50 degrees bent, and a standing one's as much as 25.
"""
_STRAIGHT_HIP = np.cos(np.radians(25))
"""The cosine of the bend under which a hip counts as straight."""
_STOOPING_HIP = np.cos(np.radians(50))
"""The cosine of the bend under which a hip counts as only stooping."""
_ENOUGH_STANDING = 15
"""How many standing bodies are enough to show which way is up. Fewer may be tracking errors."""
_LEAST_SHARE_STANDING = 0.03
"""The share of all bodies that is enough to show which way is up, if that is fewer than `_ENOUGH_STANDING`."""
_LEAST_UPRIGHT = 0.5
"""The cosine past which a body is taken to be lying down, and not seen by a tilted sensor."""
_EVIDENCE_SETS = 16
"""How many sets make new evidence of the floor. Fewer are no better than the first alone."""
_PLANE_JITTER = 0.03
"""How far a sensor's floor plane may stray while the floor stays put, in meters or in radians of tilt."""
_ESTIMATE_ERROR = 0.1
"""How far an estimated floor may stray while the floor stays put, in meters or in radians of tilt."""
_LOWEST_SENSOR, HIGHEST_SENSOR = -0.01, 30.0
_DEEPEST_FOOT = -0.3
"""The lowest height, in meters, at which a foot may be tracked if the floor is right."""
_DEEPEST_KNEE = -0.15
"""The lowest height, in meters, at which a knee may be tracked if the floor is right."""
_SENSOR_ON_THE_FLOOR = -0.15
"""An estimate down to this height is of a sensor that stands on the floor, or of data whose origin is on it."""

GIVE_THE_FLOOR = "State it with --floor HEIGHT,TILT, or take it from another take with --floor-from."


class NoFloorError(KinectVizError):
    """Raised when a source reports no plausible floor plane, and none can be estimated."""


@dataclass(frozen=True, eq=False)
class FloorSpace:
    """A floor plane and a note of where it came from, with methods that convert camera space to floor space.

    In floor space, Y is the height above the floor and the origin lies under the sensor.
    """

    plane: F64Array
    """The floor in camera space: its unit normal, then the sensor's height."""
    origin: str = "The floor is the source's own."
    """How the floor is known, in a sentence for the user."""
    is_assumed: bool = False
    """Whether the floor was estimated or guessed, and not stated by the source or the user."""

    @classmethod
    def under_sensor(cls, height: float, tilt: float, roll: float = 0.0) -> "FloorSpace":
        """Returns the floor under a sensor that looks up by `tilt` degrees, its left side raised by `roll`."""
        up, left = math.radians(tilt), math.radians(roll)
        plane = math.cos(up) * math.sin(left), math.cos(up) * math.cos(left), math.sin(up), height
        return cls(np.array(plane), "The floor was stated.")

    @property
    def sensor(self) -> tuple[float, float, float]:
        """The sensor's height, tilt and roll, as `under_sensor` takes them."""
        x, y, z, height = self.plane.tolist()
        return height, math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(x, y))

    def describe(self) -> str:
        """Returns the sensor's height, tilt and roll in words, for use inside a message."""
        height, tilt, roll = self.sensor
        return f"the sensor is {height:z.2f} m high, with a tilt of {tilt:z.1f} and a roll of {roll:z.1f} degrees"

    @cached_property
    def floor_from_camera(self) -> F64Array:
        """The 3x3 rotation from camera space to floor space."""
        # In plain floats, since this is needed for every frame and np.cross is slow on three numbers.
        x, y, z = self.plane[:3].tolist()
        looks_along_normal = abs(z) > STEEPEST_FORWARD
        left = (abs(z), 0.0, -x * math.copysign(1, z)) if looks_along_normal else (y, -x, 0.0)
        length = math.hypot(*left) or 1.0
        a, b, c = (part / length for part in left)
        return np.array([(a, b, c), (x, y, z), (b * z - c * y, c * x - a * z, a * y - b * x)])

    def points(self, points: NDArray[Any]) -> F64Array:
        """Returns (..., 3) camera-space points in floor space."""
        return np.asarray(points @ self.floor_from_camera.T + [0, self.plane[3], 0])

    def orientations(self, quaternions: F32Array) -> F64Array:
        """Returns (..., 4) camera-space orientations in floor space."""
        return turned(quaternions, self.floor_from_camera)


class _Footsteps:
    """Collects an evenly spaced sample of bodies with feet from many frame sets, to test or estimate the floor."""

    def __init__(self, sets: Iterable[FrameSet] = ()) -> None:
        self.count = 0
        """How many of the sets had feet."""
        self._stride = 1
        self._samples: list[tuple[F32Array, NDArray[np.bool_]]] = []
        self._waiting: list[Body] = []
        """The newest bodies of the sample. They wait to be projected together, which is many times quicker."""
        self._calibration: Calibration | None = None
        for frames in sets:
            self.add(frames)

    def add(self, frames: FrameSet) -> None:
        """Adds the frame set's bodies that have feet to the sample.

        When the sample is full, every second body in it is dropped, and frame sets are then sampled half as often.
        """
        bodies = [body for body in frames.bodies if np.count_nonzero(body.tracking.take(_FEET))]
        if frames.calibration is not self._calibration:
            self._sample_waiting_bodies()
            self._calibration = frames.calibration
        if self.count % self._stride == 0:
            self._waiting += bodies
        if len(self._samples) + len(self._waiting) > _MAX_SAMPLES:
            self._sample_waiting_bodies()
            self._samples, self._stride = self._samples[::2], self._stride * 2
        self.count += bool(bodies)

    def objection_to(self, floor: FloorSpace) -> str | None:
        """Returns the reason why this floor plane is impossible, given the sampled bodies, or None if it is
        plausible.
        """
        if not holds_the_sensor(floor.plane):
            height = floor.plane[3]
            return f"it lies {abs(height):.2f} m {'above' if height < 0 else 'below'} the sensor"
        if not (self._samples or self._waiting):
            return None
        positions, seen = self._arrays()
        heights = np.nan_to_num(floor.points(positions)[..., 1], nan=np.inf)
        feet = np.where(seen, heights[:, _FEET], np.inf).min(axis=1)
        knees = heights[:, _ABOVE_THE_SHINS].min(axis=1)
        is_under = (feet < _DEEPEST_FOOT) | (knees < _DEEPEST_KNEE)
        return "its people would be under it" if is_under.mean() > 0.5 else None

    def estimate(self) -> tuple[FloorSpace | None, bool]:
        """Estimates the floor from the sampled bodies, and returns (floor, whether it is more than a guess).

        It finds which way is up from how people stand, then tilts the plane to fit the lower foot of each body. The
        likeliest plane that is physically possible wins. If none is, the result is (None, False).
        """
        positions, seen = self._arrays()
        for up, doubt in _up_directions(positions):
            plane, has_feet = _plane_through_feet(positions, seen, up)
            if _SENSOR_ON_THE_FLOOR < plane[3] < 0:
                plane[3] = 0
            if not has_feet:
                doubt = "guessed from feet that are out of view"
            how = doubt or "estimated from the feet"
            if self.objection_to(floor := FloorSpace(plane, f"The floor was {how}.", is_assumed=True)) is None:
                return floor, not doubt
        return None, False

    def _arrays(self) -> tuple[F64Array, NDArray[np.bool_]]:
        """Returns the sampled (N, 25, 3) positions, and (N, 4) flags for the feet and ankles that were seen."""
        self._sample_waiting_bodies()
        joints, seen = zip(*self._samples, strict=True)
        return np.array(joints, np.float64), np.array(seen)

    def _sample_waiting_bodies(self) -> None:
        """Moves the bodies that wait into the sample, each as (its positions, which of its feet were seen)."""
        if self._waiting and self._calibration is not None:
            positions = np.array([body.positions for body in self._waiting])
            tracking = np.array([body.tracking for body in self._waiting])
            seen = _feet_seen(positions, tracking, self._calibration)
            self._samples += zip(known_positions(positions, tracking), seen, strict=True)
            self._waiting = []


def assumed_with(floor: FloorSpace | None, assumed: Mapping[str, str]) -> dict[str, str]:
    """Returns a copy of `assumed`, a dict from a topic to a sentence on what had to be assumed about a source.

    If this floor is an estimate, the copy also has a "floor" entry that says how it was found.
    """
    return {**assumed, "floor": floor.origin} if floor is not None and floor.is_assumed else dict(assumed)


def holds_the_sensor(planes: NDArray[Any]) -> NDArray[np.bool_]:
    """Returns for each floor plane whether it puts the sensor at a plausible height, from about 0 to 30 meters."""
    return np.asarray((planes[..., 3] >= _LOWEST_SENSOR) & (planes[..., 3] <= HIGHEST_SENSOR))


def objection_to(floor: FloorSpace, sets: Iterable[FrameSet]) -> str | None:
    """Checks a floor plane against the people in these frame sets, and returns why it is impossible, or None.

    The reason is a clause for use inside a message.
    """
    return _Footsteps(sets).objection_to(floor)


def find_floor(sets: Iterable[FrameSet], name: str) -> FloorSpace:
    """Returns one floor for a whole recording: the median of the floor planes that its frame sets report.

    If they report none, or an impossible one, the floor is estimated from people's feet and the user is told.
    Raises NoFloorError if that fails too. `name` names the recording in messages.
    """
    planes = []
    footsteps = _Footsteps()
    objection = None
    for frames in sets:
        footsteps.add(frames)
        if frames.floor is not None:
            planes.append(frames.floor)
    if planes:
        own = np.array(planes)
        plane = np.median(own[sound] if (sound := holds_the_sensor(own)).any() else own, axis=0).astype(np.float64)
        stated = FloorSpace(plane / np.linalg.norm(plane[:3]))
        if (objection := footsteps.objection_to(stated)) is None:
            return stated
    lack = f"an impossible floor ({objection})" if objection else "no floor plane"
    floor, is_trusted = footsteps.estimate() if footsteps.count else (None, False)
    if floor is None:
        feet = "its feet show none that is possible" if footsteps.count else "no feet to estimate one from"
        raise NoFloorError(f"{name} has {lack}, and {feet}.")
    is_plain = is_trusted and not objection
    log.log(
        logging.INFO if is_plain else logging.WARNING,
        "%s has %s. %s: %s.%s",
        name,
        lack if objection else "no floor",
        floor.origin.rstrip("."),
        floor.describe(),
        "" if is_plain else f" {GIVE_THE_FLOOR}",
    )
    return replace(floor, origin=f"The source has {lack}. {floor.origin}") if objection else floor


class FloorFollower:
    """Tracks the floor as frame sets arrive one by one. Its `floor` changes only when they show it to be wrong."""

    def __init__(self) -> None:
        self.floor: FloorSpace | None = None
        self._is_measured = False
        self._footsteps = _Footsteps()
        self._estimate_at = 1
        self._last_ns: int | None = None
        self._sets = 0
        self._objections = 0
        """How many checks in a row found the source's own floor impossible."""

    def see(self, frames: FrameSet) -> None:
        """Updates `floor` from one more frame set, using the floor plane that it reports if that is plausible.

        As long as no reported plane is accepted, the floor is estimated from people's feet.
        """
        if frames.floor is not None:
            self._see_stated(FloorSpace(frames.floor.astype(np.float64)), frames)
        if frames.bodies and not self._is_measured and frames.time_ns != self._last_ns:
            self._last_ns = frames.time_ns  # a paused picture is no new evidence
            self._footsteps.add(frames)
            if (count := self._footsteps.count) >= self._estimate_at:
                floor, is_trusted = self._footsteps.estimate()
                # A guess is tried again soon, as somebody may stand up at any moment.
                self._estimate_at = max(2 * count, _EVIDENCE_SETS) if is_trusted else count + 8 + count // 8
                if floor is not None:
                    self._move_to(floor, _ESTIMATE_ERROR)

    def _see_stated(self, floor: FloorSpace, frames: FrameSet) -> None:
        """Adopts the floor that the source reports, unless the sensor's height or the bodies show it to be
        impossible.

        A floor that was adopted earlier is dropped if it keeps failing that test.
        """
        self._sets += 1
        is_settled = self._is_measured and not self._objections and self._is_near(floor, _PLANE_JITTER)
        if is_settled and self._sets % _EVIDENCE_SETS:
            return
        if objection_to(floor, [frames]) is not None:
            self._objections += 1
            # One bad frame of a skeleton does not unseat a floor that has served.
            if self._is_measured and self._objections > _EVIDENCE_SETS and self._is_near(floor, _PLANE_JITTER):
                self.floor, self._is_measured, self._estimate_at = None, False, 0
        elif frames.bodies or not self._objections or self._is_measured:  # an empty room clears no doubt
            self._move_to(floor, _PLANE_JITTER if self._is_measured else 0)
            self._is_measured, self._objections = True, 0

    def _is_near(self, floor: FloorSpace, tolerance: float) -> bool:
        return self.floor is not None and math.dist(floor.plane.tolist(), self.floor.plane.tolist()) <= tolerance

    def _move_to(self, floor: FloorSpace, tolerance: float) -> None:
        """Sets `self.floor` to this floor, unless the current plane is already within `tolerance` of it."""
        if not self._is_near(floor, tolerance):
            self.floor = floor


def _feet_seen(positions: F32Array, tracking: U8Array, calibration: Calibration) -> NDArray[np.bool_]:
    """Returns (N, 4) flags for the feet and ankles of N bodies: whether each is tracked and in the depth image.

    A tracker also places feet that are out of view, and not every file says that those are guesses.
    """
    pixels = calibration.project_to_depth(positions[:, _FEET])
    in_view = ((pixels >= 0) & (pixels < (calibration.depth.width, calibration.depth.height))).all(axis=-1)
    return np.asarray(in_view & (tracking[:, _FEET] == Tracking.TRACKED))


def _plane_through_feet(positions: F64Array, seen: NDArray[np.bool_], up: F64Array) -> tuple[F64Array, bool]:
    """Fits a floor plane to the lower foot of each body, and returns (plane, whether enough feet were in view).

    `up` is a first guess at the plane's normal, and `seen` flags the feet and ankles that were in view.
    """
    axes = FloorSpace(np.append(up, 0)).floor_from_camera
    feet = positions[:, _FEET] @ axes.T
    lower = np.arange(len(feet)), np.nanargmin(feet[..., 1], axis=1)
    steps, seen = feet[lower], seen[lower]
    # In a lunge or a crouch a foot is often hidden, and a tracker then puts it under the floor.
    reliable = seen & _straight_legs(positions).any(axis=1)
    slope = _slope_of(steps[reliable]) if reliable.mean() >= _LEAST_SHARE_SEEN else np.zeros(2)
    if has_feet := bool(seen.mean() >= _LEAST_SHARE_SEEN):
        steps = steps[seen]
    level = np.median(steps[:, 1] - steps[:, [0, 2]] @ slope)
    normal = np.array([-slope[0], 1, -slope[1]]) @ axes
    return np.append(normal, -level) / np.linalg.norm(normal), has_feet


def _slope_of(steps: F64Array) -> F64Array:
    """Returns the floor's rise per meter along X and along Z, fitted to the (N, 3) foot positions in `steps`.

    The least-squares fit leaves out outliers, such as jumps and tracking glitches.
    """
    places, heights = steps[:, [0, 2]], steps[:, 1]
    slope = np.zeros(2)
    for _ in range(5):
        misses = np.abs(heights - places @ slope - np.median(heights - places @ slope))
        grounded = misses <= 3 * np.median(misses)
        spread = places[grounded] - places[grounded].mean(axis=0)
        # Feet that only shuffle say nothing: a tracker's errors in their height and depth go together.
        variance = spread.T @ spread / len(spread)
        stiffness = variance @ variance + _LEAST_SPREAD_METERS**4 * np.eye(2)
        slope = np.linalg.solve(stiffness, variance @ spread.T @ heights[grounded] / len(spread))
    return slope


def _straight_legs(positions: F64Array) -> NDArray[np.bool_]:
    """Returns (N, 2): whether each body's left and right knee are straight."""
    thighs, shins = positions[:, HIPS] - positions[:, KNEES], positions[:, KNEES] - positions[:, ANKLES]
    return np.asarray((unit(thighs) * unit(shins)).sum(axis=-1) > _STRAIGHT_KNEE)


def _up_directions(positions: F64Array) -> Iterator[tuple[F64Array, str]]:
    """Yields guesses at which way is up, judged by the bodies' posture, with the likeliest first.

    Each is (unit vector, a phrase that says why it is doubtful). The phrase is empty for a reliable guess.
    """
    pairs = ANKLES, KNEES, HIPS, SHOULDERS
    ankles, knees, hips, shoulders = (positions[:, pair].mean(axis=1) for pair in pairs)
    has_straight_legs = _straight_legs(positions).all(axis=1)
    at_hips = (unit(shoulders - hips) * unit(hips - knees)).sum(axis=1)
    head = positions[:, Joint.HEAD]
    top = np.where(np.isnan(head), shoulders, (shoulders + head) / 2)
    doubt = "guessed from people who never stand upright"
    # Someone who stoops still has the middle of the trunk over the feet.
    for least, over_feet, why in ((_STRAIGHT_HIP, top, ""), (_STOOPING_HIP, (hips + shoulders) / 2, doubt)):
        ups = unit(over_feet - ankles)
        ups = ups[has_straight_legs & (at_hips > least) & (ups[:, 1] > _LEAST_UPRIGHT)]
        if len(ups) >= min(_ENOUGH_STANDING, _LEAST_SHARE_STANDING * len(positions)):
            yield unit(np.median(ups, axis=0)), why
    yield _LEVEL, f"{doubt}, with the sensor taken as level"
    trunks = unit(shoulders - hips)
    if len(trunks := trunks[trunks[:, 1] > _LEAST_UPRIGHT]):
        yield unit(np.median(trunks, axis=0)), f"{doubt}, with their trunks taken as vertical"
