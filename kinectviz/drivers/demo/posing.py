"""Poses a whole body, with its feet planted, from a path across the floor and a target for each wrist.

A bone's frame is the room's while the person stands facing the sensor with arms hanging: X to their right, Y up and
Z behind them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from math import cos, hypot, pi, sin, sqrt, tanh
from typing import NamedTuple

import numpy as np

from kinectviz.drivers.demo.moves import Arm, ease
from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import rotation


class Bone(IntEnum):
    """The bone numbers of the demo's people. The values for arm and leg bones are those of the left side; the
    method `on` gives the number for either side.
    """

    PELVIS = 0
    CHEST = 1
    HEAD = 2
    UPPER_ARM = 3
    FOREARM = 4
    PALM = 5
    FINGERS = 6
    FINGERTIPS = 7
    THUMB = 8
    INDEX = 9
    INDEX_TIP = 10
    THIGH = 11
    SHIN = 12
    FOOT = 13

    def on(self, side: int) -> int:
        """Returns this bone's number on a side, which is -1 for the left and 1 for the right."""
        return self + len(_LIMB_PIVOTS) if side > 0 and self > Bone.HEAD else self


SHOULDER_X = 0.18
"""The meters from the body's midline to a shoulder joint."""
HIP_X = 0.088
"""The meters from the body's midline to a hip joint."""
_LIMB_PIVOTS = [
    *((SHOULDER_X, y, 0) for y in (1.42, 1.13, 0.87, 0.78, 0.74)),
    (SHOULDER_X, 0.845, -0.025),
    *((SHOULDER_X, y, 0) for y in (0.78, 0.74)),
    *((HIP_X, y, 0) for y in (0.92, 0.5, 0.08)),
]
FINGERS = (
    (Bone.INDEX, Bone.INDEX_TIP, -0.03, 0.696),
    (Bone.FINGERS, Bone.FINGERTIPS, -0.01, 0.686),
    (Bone.FINGERS, Bone.FINGERTIPS, 0.01, 0.694),
    (Bone.FINGERS, Bone.FINGERTIPS, 0.03, 0.712),
)
"""From the index to the little finger of the standing figure: its two bones, its knuckle's Z and its tip's Y."""
PIVOTS = np.array(
    [(0, 0.95, 0), (0, 1.1, 0), (0, 1.55, 0), *((-x, y, z) for x, y, z in _LIMB_PIVOTS), *_LIMB_PIVOTS]
)
"""The point that each bone turns about, in the standing figure."""

STRIDE_SECONDS = 1.05
_SWING_PART = 0.4
_STANCE_X = 0.115
_ANKLE_Y = 0.08
"""The ankle's height above the sole, in meters."""
_TOE_Z = -0.14
"""The Z offset from the ankle to the ball of the foot, in meters."""
_LEG_REACH = 0.836
_STRAIGHT_CURL = 0.08
"""The radians by which each joint of an outstretched finger is bent."""
_PINCH_CURL = 1.1
_PINCH_THUMB = np.array([0.27, 0.88])
"""The thumb's pitch and roll, in radians, at which its tip meets that of a pinching index finger."""


def finger_z(knuckle_z: float, y: float) -> float:
    """Returns the Z of a finger of the standing figure at the height `y`. The fingers fan out from their
    knuckles.
    """
    return knuckle_z * (1 + 4 * (0.785 - y))


class Place(NamedTuple):
    """A person's position on the floor, and the way that they face."""

    x: float
    z: float
    heading: float
    """The angle about Y in radians, where 0 faces the sensor."""


@dataclass(frozen=True)
class Pose:
    """A posed body: its bones' transforms, and how far the left and the right hand are closed."""

    matrices: F64Array
    """The (bones, 3, 4) transforms from the standing figure to the room."""
    fists: tuple[float, float]


def pose_at(time: float, path: Callable[[float], Place], arms: tuple[Arm, Arm], scale: float) -> Pose:
    """Returns the pose at a time of a person of this `scale`, who follows `path` and holds their arms as given."""

    def full_size_path(at: float) -> Place:
        x, z, heading = path(at)
        return Place(x / scale, z / scale, heading)

    skeleton = _Skeleton()
    place = full_size_path(time)
    feet = [_foot(time, full_size_path, side) for side in (-1, 1)]
    facing = rotation(place.heading)
    stride = float((feet[0][0] - feet[1][0]) @ facing[:, 2])  # how far the right foot is ahead
    left, right = arms
    reach, lift = right.out - left.out, right.up - left.up

    sway = 0.022 * sin(1.3 * time) + 0.07 * reach
    pelvis = np.array([place.x, 0, place.z]) + sway * facing[:, 0]
    hips = rotation(place.heading + 0.2 * stride, 0, 0.9 * sway)
    pelvis[1] = 0.03 + _hip_height(pelvis, hips, [ankle for ankle, _ in feet]) - 0.005 * (1 + sin(2.1 * time))
    skeleton.put(Bone.PELVIS, hips, pelvis)
    twist = 0.3 * (right.forward - left.forward) - 0.3 * reach - 0.15 * stride
    bow = 0.04 * (left.up + right.up) + 0.008 * sin(1.7 * time)
    chest = rotation(place.heading + twist, bow, 0.08 * lift - 0.14 * reach - 0.6 * sway)
    skeleton.hang(Bone.CHEST, Bone.PELVIS, chest)
    glance = place.heading - 0.2 * lift + 0.12 * sin(0.7 * time)
    skeleton.hang(Bone.HEAD, Bone.CHEST, rotation(glance, 0.12 * (left.up + right.up) + 0.03, 0.04 * sin(time)))

    for side, arm, (ankle, sole) in zip((-1, 1), arms, feet, strict=True):
        hanging = 1 - ease(arm.up, -0.5, -0.3)
        _pose_arm(skeleton, side, arm._replace(forward=arm.forward - 0.3 * side * stride * hanging), chest)
        skeleton.reach(Bone.THIGH.on(side), Bone.PELVIS, ankle, -sole[:, 2] - facing[:, 2], bends_back=True)
        skeleton.hang(Bone.FOOT.on(side), Bone.SHIN.on(side), sole)
    return Pose(skeleton.matrices * scale, (left.fist, right.fist))


class _Skeleton:
    """The bones' transforms while a pose is being built, from the pelvis outward."""

    def __init__(self) -> None:
        self.matrices = np.empty((len(PIVOTS), 3, 4))

    def put(self, bone: int, frame: F64Array, pivot: F64Array) -> None:
        """Gives a bone the rotation `frame`, with its pivot at a point of the room."""
        self.matrices[bone, :, :3] = frame
        self.matrices[bone, :, 3] = pivot - frame @ PIVOTS[bone]

    def pivot(self, bone: int, parent: int) -> F64Array:
        """Returns the position in the room of the joint that a bone turns about, given its parent bone's pose."""
        return np.asarray(self.matrices[parent, :, :3] @ PIVOTS[bone] + self.matrices[parent, :, 3])

    def hang(self, bone: int, parent: int, frame: F64Array) -> None:
        """Attaches a bone to its parent, with the rotation `frame` in the room's space."""
        self.put(bone, frame, self.pivot(bone, parent))

    def bend(self, bone: int, parent: int, turn: F64Array) -> None:
        """Attaches a bone to its parent, with the rotation `turn` relative to the parent."""
        self.hang(bone, parent, self.matrices[parent, :, :3] @ turn)

    def reach(self, upper: int, parent: int, target: F64Array, pole: F64Array, bends_back: bool = False) -> None:
        """Poses a limb's two bones to end at `target`, with the joint between them toward `pole`."""
        root = self.pivot(upper, parent)
        first, second = (PIVOTS[bone, 1] - PIVOTS[bone + 1, 1] for bone in (upper, upper + 1))
        distance = hypot(*(root - target))
        y = (root - target) / distance
        z = pole - (pole @ y) * y
        sign = -1 if bends_back else 1
        z *= sign / hypot(*z)
        x = y[[1, 2, 0]] * z[[2, 0, 1]] - y[[2, 0, 1]] * z[[1, 2, 0]]
        along = min((first**2 - second**2 + distance**2) / (2 * distance), first)
        aside = sign * sqrt(first**2 - along**2)
        for bone, above, down, back in (
            (upper, parent, along, aside),
            (upper + 1, upper, distance - along, -aside),
        ):
            c, s = down / hypot(down, back), back / hypot(down, back)
            self.hang(bone, above, np.array([x, c * y - s * z, c * z + s * y]).T)


def _pose_arm(skeleton: _Skeleton, side: int, arm: Arm, chest: F64Array) -> None:
    """Poses one arm, from the shoulder to the fingers."""
    upper, forearm, palm, fingers, tips, thumb, index, index_tip = range(
        Bone.UPPER_ARM.on(side), Bone.THIGH.on(side)
    )
    offset = np.array([side * arm.out, arm.up, -arm.forward])
    # An elbow eases into being straight, and does not snap.
    length = hypot(*offset)
    offset *= min(length, 0.5 + 0.046 * tanh(max(length - 0.5, 0) / 0.046)) / length
    wrist = skeleton.pivot(upper, Bone.CHEST) + chest @ offset
    pole = np.array([side * (0.35 + 0.8 * max(arm.up, 0)), -0.8, 0.3 + 2 * max(-arm.up - 0.2, 0)])
    skeleton.reach(upper, Bone.CHEST, wrist, chest @ pole)
    skeleton.bend(palm, forearm, rotation(side * arm.twist, 0, side * 0.3 * (1 - 2 * min(arm.fist, 0.5))))
    closing = 1.4 * arm.fist**2
    index_curl = _STRAIGHT_CURL + closing * (1 - arm.point)
    index_curl += (_PINCH_CURL - index_curl) * arm.pinch
    for base, tip, angle in ((fingers, tips, _STRAIGHT_CURL + closing), (index, index_tip, index_curl)):
        curl = rotation(roll=-side * angle)
        skeleton.bend(base, palm, curl)
        skeleton.bend(tip, base, curl)
    # The thumb swings aside while the fingers close past it. It would otherwise pass through a pinch.
    aside = ease(arm.fist, 0.5, 0.75) - ease(arm.fist, 0.85, 1)
    thumb_angles = np.array([0.65 - 0.6 * arm.fist + 0.6 * aside, 0.1 + 0.5 * arm.fist])
    pitch, roll = thumb_angles + (_PINCH_THUMB - thumb_angles) * arm.pinch
    skeleton.bend(thumb, palm, rotation(0, pitch, -side * roll))


def _foot(time: float, path: Callable[[float], Place], side: int) -> tuple[F64Array, F64Array]:
    """Returns (ankle position, rotation of the sole) at a time, for one foot of a person who walks along `path`.
    The foot lands where the body will pass, and stays there until its next step.
    """
    stride, phase = divmod(time / STRIDE_SECONDS + side / 4, 1)
    over = (stride - side / 4 + (1 + _SWING_PART) / 2 - 0.06) * STRIDE_SECONDS
    old = _footprint(path(over - STRIDE_SECONDS), side)
    new = _footprint(path(over), side)
    x, z, heading = (a + (b - a) * ease(phase, 0, _SWING_PART) for a, b in zip(old, new, strict=True))
    travel = hypot(new.x - old.x, new.z - old.z) + 0.15 * abs(new.heading - old.heading)
    lift = 0.055 * tanh(5 * travel) * sin(pi * min(phase / _SWING_PART, 1)) ** 2
    body = path(time)
    behind = (x - body.x) * sin(heading) + (z - body.z) * cos(heading)
    heel = 0.7 * ease(behind, 0.06, 0.42)
    sole = rotation(heading, -heel)
    ball = np.array([x + _TOE_Z * sin(heading), lift, z + _TOE_Z * cos(heading)])
    return ball + sole @ np.array([0, _ANKLE_Y, -_TOE_Z]), sole


def _footprint(place: Place, side: int) -> Place:
    """Returns the place of one foot of a person who stands at `place`."""
    across = side * _STANCE_X
    return Place(
        place.x + across * cos(place.heading), place.z - across * sin(place.heading), place.heading - 0.12 * side
    )


def _hip_height(pelvis: F64Array, hips: F64Array, ankles: list[F64Array]) -> float:
    """Returns the greatest height of the hips that both legs allow, passing smoothly from one leg's limit to the
    other's.
    """
    limits = []
    for side, ankle in zip((-1, 1), ankles, strict=True):
        x, y, z = ankle - pelvis - side * HIP_X * hips[:, 0]
        limits.append(y + sqrt(_LEG_REACH**2 - x * x - z * z))
    return float(sum(limits) - hypot(limits[0] - limits[1], 0.004)) / 2
