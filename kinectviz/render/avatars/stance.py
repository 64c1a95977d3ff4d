"""Works out the rotation of each part of a body, given only where its joints are.

A character's rest pose is measured by the same rules as a player, so the turn from one to the other holds for any
rest pose. A part's turn takes Y to its direction and Z to its front. In a T-pose with the palms down, every front
faces as the body does.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pyglm import glm

from kinectviz.model.bodies import Joint

Places = Mapping[Joint, glm.vec3]

UP = glm.vec3(0, 1, 0)
FRONT = glm.vec3(0, 0, 1)
_TINY = 1e-4
_TRUNK_BY_SHOULDERS = 1.45
_BENT = math.sin(math.radians(12)), math.sin(math.radians(40))
"""The sines of two bends of a knee or elbow.

At the first it begins to show which way its hinge lies, and at the second it is trusted.
"""


@dataclass(frozen=True)
class Limb:
    """The names, joints and limits of one arm or leg."""

    side: str
    parts: tuple[str, str, str]
    joints: tuple[Joint, ...]
    """The joints where the limb's three parts start, and where the last one ends."""
    in_t_pose: tuple[int, int, int]
    bends_to_front: bool
    most_twist: float

    @property
    def bones(self) -> list[str]:
        return [self.side + part for part in self.parts]


def _joints(names: str, side: str) -> tuple[Joint, ...]:
    return tuple(Joint[f"{name}_{side.upper()}"] for name in names.split())


ARMS = tuple(
    Limb(side, ("UpperArm", "LowerArm", "Hand"), _joints("SHOULDER ELBOW WRIST HAND", side), (x, 0, 0), True, 2.0)
    for side, x in (("left", 1), ("right", -1))
)
LEGS = tuple(
    Limb(side, ("UpperLeg", "LowerLeg", "Foot"), _joints("HIP KNEE ANKLE FOOT", side), (0, -1, 0), False, 0.9)
    for side in ("left", "right")
)


@dataclass(frozen=True)
class Stance:
    """The position, size and rotations of one body."""

    hips: glm.vec3
    """The point between the tops of the legs."""
    trunk_length: float
    leg_length: float | None
    turns: dict[str, glm.quat]
    """The rotation of the hips, the chest, the head and each limb's bones. A foot has that of its shin."""


def stance_of(places: Places, up: glm.vec3) -> Stance | None:
    """Returns a body's position, size and bone rotations from its joint positions, or None if a shoulder is
    missing.

    Any other missing part gets a default: an upper arm or thigh hangs down, and the rest continue their parent's
    direction.
    """
    shoulders, hips = ([places.get(limb.joints[0]) for limb in limbs] for limbs in (ARMS, LEGS))
    if shoulders[0] is None or shoulders[1] is None:
        return None
    top, chest_left = (shoulders[0] + shoulders[1]) / 2, shoulders[0] - shoulders[1]
    if hips[0] is not None and hips[1] is not None:
        bottom, hips_left = (hips[0] + hips[1]) / 2, hips[0] - hips[1]
    else:
        below = top - up * glm.length(chest_left) * _TRUNK_BY_SHOULDERS
        bottom = places.get(Joint.SPINE_BASE, below)
        hips_left = chest_left
    if not _TINY < (trunk_length := glm.distance(top, bottom)) < 1e9:
        return None
    waist = _waist(bottom, top, places.get(Joint.SPINE_MID))
    chest = turn_to(top - waist, glm.cross(chest_left, top - waist))
    turns = {"hips": turn_to(waist - bottom, glm.cross(hips_left, waist - bottom)), "chest": chest}
    neck = places.get(Joint.SPINE_SHOULDER, top)
    turns["head"] = aimed(chest, places.get(Joint.HEAD, neck) - neck)
    for limb in (*ARMS, *LEGS):
        base = turns["chest" if limb in ARMS else "hips"]
        turns |= zip(limb.bones, _limb_turns(limb, places, base, turns["hips"] * -UP), strict=True)
    legs = [[places[joint] for joint in leg.joints[:3]] for leg in LEGS if places.keys() >= set(leg.joints[:3])]
    lengths = [glm.distance(hip, knee) + glm.distance(knee, ankle) for hip, knee, ankle in legs]
    return Stance(bottom, trunk_length, sum(lengths) / len(lengths) if lengths else None, turns)


def turn_to(direction: glm.vec3, front: glm.vec3) -> glm.quat:
    """Returns the rotation that takes Y to `direction`, and Z as near as it can to `front`."""
    turn = aimed(glm.quat(), direction)
    return twisted(turn, twist_toward(turn, front))


def aimed(turn: glm.quat, direction: glm.vec3) -> glm.quat:
    """Returns `turn` after the smallest further rotation that takes its Y axis to `direction`."""
    if glm.length(direction) < _TINY * _TINY:
        return turn
    x, y, z = (glm.inverse(turn) * glm.normalize(direction)).to_tuple()
    axis = glm.vec3(z, 0, -x) / off_axis if (off_axis := math.hypot(x, z)) > _TINY else FRONT
    return turn * glm.angleAxis(math.atan2(off_axis, y), axis)


def twisted(turn: glm.quat, radians: float) -> glm.quat:
    """Returns `turn` after a twist about its own Y axis."""
    return turn * glm.angleAxis(radians, UP)


def twist_toward(turn: glm.quat, front: glm.vec3) -> float:
    """Returns the twist in radians about its Y axis that points a rotation's Z axis toward `front`."""
    own = glm.inverse(turn) * front
    return math.atan2(own.x, own.z)


def within_reach(twist: float, most: float) -> float:
    """Returns a twist angle limited to `most` radians in either direction.

    A larger twist is taken for a tracking error. The result then falls to 0 as the twist nears 180 degrees, so that
    it does not jump where the angle wraps around.
    """
    return math.copysign(min(abs(twist), most * (math.pi - abs(twist)) / (math.pi - most)), twist)


def _waist(bottom: glm.vec3, top: glm.vec3, spine: glm.vec3 | None) -> glm.vec3:
    """Returns the point where the back bends, between the hips (`bottom`) and the shoulders (`top`).

    That is the `spine` joint if it lies near the middle, and otherwise the midpoint. The Kinect v1's spine joint is
    just behind the hips, so it says nothing about the bend.
    """
    middle, trunk = (bottom + top) / 2, top - bottom
    if spine is None:
        return middle
    off_center = abs(glm.dot(spine - middle, trunk)) / glm.dot(trunk, trunk)
    return spine + (middle - spine) * glm.smoothstep(0.08, 0.14, off_center)


def _limb_turns(limb: Limb, places: Places, base: glm.quat, down: glm.vec3) -> list[glm.quat]:
    """Returns the rotations of a limb's upper bone, lower bone, and hand or foot, from the joint positions
    `places`.

    `base` is the rotation of the chest for an arm, or of the hips for a leg.
    """
    upper, lower, end = (
        places[last] - places[first] if first in places and last in places else glm.vec3()
        for first, last in zip(limb.joints, limb.joints[1:], strict=False)
    )
    turn = aimed(base * turn_to(glm.vec3(limb.in_t_pose), FRONT), upper if glm.length(upper) else down)
    if glm.length(lower) > _TINY * _TINY:
        bend = glm.length(glm.cross(turn * UP, glm.normalize(lower)))
        hinge = within_reach(twist_toward(turn, lower if limb.bends_to_front else -lower), limb.most_twist)
        turn = twisted(turn, hinge * glm.smoothstep(_BENT[0], _BENT[1], bend))
    second = aimed(turn, lower)
    return [turn, second, aimed(second, end) if limb in ARMS else second]
