"""Retargets a player's pose to a character, which keeps its proportions, takes the player's size and stands on the
floor.
"""

import cmath
import math
from collections.abc import Sequence

import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import Joint, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.hands import Hand
from kinectviz.model.players import Player
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.fingers import FOREARM_SHARE, MOST_TWIST, FingerPoser
from kinectviz.render.avatars.stance import (
    ARMS,
    FRONT,
    LEGS,
    UP,
    Limb,
    Places,
    Stance,
    stance_of,
    turn_to,
    twist_toward,
    twisted,
    within_reach,
)

_SIZING_SECONDS = 3.0
_FARTHEST = 100.0
_ANKLE_HEIGHT = 0.08
_PLANTED = 0.07, 0.2
"""Two heights above the floor, in meters.

Trackers put a standing foot anywhere up to the first, and by the second it is in the air.
"""
_MOST_STRETCH = 1.12
_MOST_TOE_OUT = 0.6
_SPINE = ("spine", "chest", "upperChest")
_STEADYING_SECONDS = 0.1
_LEAST_ALONG_BONE = 0.7
_QUARTER = math.pi / 2


class Puppet:
    """Poses a character's armature to follow one tracked player."""

    def __init__(self, armature: Armature) -> None:
        self._armature = armature
        self._twists = Twists()
        self._fingers = [FingerPoser(armature, arm.side) for arm in ARMS]
        self._scale = 1.0
        self._sizings = 0
        self._time_ns: int | None = None
        self.placed: dict[str, glm.mat4] = {}
        """Each bone's transform from the armature's space to camera space, as last posed."""

    def pose(
        self, player: Player, time_ns: int, floor: glm.vec4 | None, hands: Sequence[Hand] = ()
    ) -> F32Array | None:
        """Returns (joints, 3, 4) skinning matrices from the mesh to camera space, or None if too little of the
        player is known.

        `hands` are those of the player's hands whose fingers could be read.
        """
        is_known = (player.tracking != Tracking.NOT_TRACKED) & (np.abs(player.positions) < _FARTHEST).all(axis=1)
        places = {
            Joint(int(joint)): glm.vec3(*player.positions[joint].tolist()) for joint in np.flatnonzero(is_known)
        }
        if (stance := stance_of(places, UP if floor is None else floor.xyz)) is None:
            return None
        elapsed = math.inf if self._time_ns is None else abs(time_ns - self._time_ns) / SECOND
        self._time_ns = time_ns
        if elapsed:
            self._take_size(stance, elapsed)
        if player.body is not None:
            self._twists.apply(stance.turns, player.body.orientations, elapsed)
        turns = self._turns(stance)
        for fingers in self._fingers:
            fingers.apply(turns, hands, elapsed)
        if floor is None or stance.leg_length is None:
            self.placed = self._placed(turns, stance.hips, {})
        else:
            self.placed = self._standing(turns, stance, places, floor)
        bones = np.array([self.placed[bone] for bone in self._armature.bones])
        return np.asarray(bones[self._armature.drivers, :3] @ self._armature.figure.rest_from_mesh, np.float32)

    def _take_size(self, stance: Stance, elapsed: float) -> None:
        """Moves the character's scale toward the tracked player's size.

        The scale is a running average, because tracked bones change length in every frame.
        """
        rest = self._armature.stance
        size, rest_size = stance.trunk_length, rest.trunk_length
        if stance.leg_length and rest.leg_length:
            size, rest_size = size + stance.leg_length, rest_size + rest.leg_length
        self._sizings += 1
        self._scale += (size / rest_size - self._scale) * max(1 / self._sizings, min(elapsed / _SIZING_SECONDS, 1))

    def _turns(self, stance: Stance) -> dict[str, glm.quat]:
        """Returns a dict from bone name to the rotation away from the rest pose that puts the character in
        `stance`.

        Bones that simply follow their parent are left out.
        """
        armature = self._armature
        turns = {bone: turn * glm.inverse(armature.stance.turns[bone]) for bone, turn in stance.turns.items()}
        hips, chest = turns["hips"], turns["chest"]
        spine = [bone for bone in _SPINE if bone in armature.places]
        turns |= {bone: glm.slerp(hips, chest, number / len(spine)) for number, bone in enumerate(spine, 1)}
        turns["head"] = stance.turns["head"] * glm.inverse(armature.upright)
        turns["neck"] = glm.slerp(chest, turns["head"], 0.5)
        return turns

    def _standing(
        self, turns: dict[str, glm.quat], stance: Stance, places: Places, floor: glm.vec4
    ) -> dict[str, glm.mat4]:
        """Returns each bone's transform by name, adjusted so that the character stands on the floor as the tracked
        player does.

        The whole character moves up or down until its lower foot is as high as the player's. The legs keep their
        directions, and the other leg stretches to bring its foot to the right height.
        """
        up = floor.xyz
        heights = {}
        lifted = {}
        for leg in LEGS:
            if leg.joints[2] not in places:
                continue
            foot, ankle = leg.bones[2], places[leg.joints[2]]
            height = min(_above(floor, ankle) - _ANKLE_HEIGHT, _above(floor, places.get(leg.joints[3], ankle)))
            lifted[leg] = glm.smoothstep(_PLANTED[0], _PLANTED[1], abs(height))
            heights[leg] = height * lifted[leg]
            flat = _flat_foot(stance.turns["hips"], places.get(leg.joints[3], ankle) - ankle, up)
            turns[foot] = glm.slerp(flat * glm.inverse(self._armature.upright), turns[foot], lifted[leg])
        placed = self._placed(turns, stance.hips, {})
        soles = {leg: self._sole_height(placed, leg, floor) for leg in heights}
        lowest = min(heights, key=soles.__getitem__)
        drop = soles[lowest] - heights[lowest]
        stretches = dict[str, float]()
        for leg, sole in soles.items():
            top, _, bottom = (_above(floor, placed[bone] * self._armature.places[bone]) for bone in leg.bones)
            stretch = 1 + (sole - drop - heights[leg]) * (1 - lifted[leg]) / max(top - bottom, 0.2)
            stretches |= dict.fromkeys(leg.bones[:2], min(max(stretch, 1 / _MOST_STRETCH), _MOST_STRETCH))
        return self._placed(turns, stance.hips - up * drop, stretches)

    def _sole_height(self, placed: dict[str, glm.mat4], leg: Limb, floor: glm.vec4) -> float:
        """Returns the height above the floor of the lowest corner of a leg's sole."""
        return min(_above(floor, placed[leg.bones[2]] * corner) for corner in self._armature.soles[leg.bones[2]])

    def _placed(
        self, turns: dict[str, glm.quat], hips: glm.vec3, stretches: dict[str, float]
    ) -> dict[str, glm.mat4]:
        """Returns a dict from bone name to the transform that moves the bone from its rest pose into place.

        `turns` has the bones' rotations, `hips` is the hips' position, and `stretches` has the factors by which leg
        bones are lengthened.
        """
        armature = self._armature
        placed = dict[str, glm.mat4]()
        for bone in armature.bones:
            parent = armature.parents.get(bone)
            rest = armature.places[bone]
            if parent is not None and bone not in turns:
                placed[bone] = placed[parent]
                continue
            shape = glm.mat4_cast(turns[bone]) * glm.scale(glm.vec3(self._scale))
            if bone in stretches:
                axes = glm.mat4_cast(armature.stance.turns[bone])
                shape = shape * axes * glm.scale(glm.vec3(1, stretches[bone], 1)) * glm.transpose(axes)
            start = hips if parent is None else placed[parent] * rest
            placed[bone] = glm.translate(start) * shape * glm.translate(-rest)
        return placed


def _above(floor: glm.vec4, point: glm.vec3) -> float:
    """Returns a point's height above the floor plane."""
    return glm.dot(floor.xyz, point) + floor.w


def _flat_foot(hips: glm.quat, to_toes: glm.vec3, up: glm.vec3) -> glm.quat:
    """Returns the rotation of a foot that is flat on the floor.

    It faces as the hips do, unless the toes clearly point aside.
    """
    level = turn_to(up, glm.cross(hips * glm.cross(UP, FRONT), up))
    trust = glm.smoothstep(0.03, 0.1, glm.length(glm.cross(to_toes, up)))
    return twisted(level, trust * within_reach(twist_toward(level, to_toes), _MOST_TOE_OUT))


class Twists:
    """Rolls one tracked player's limb bones about their own axes, as the sensor's joint orientations say. Joint
    positions alone cannot show that roll.

    Angles are held as complex numbers, so that they can be averaged. All sources have Y along the bone, but they
    differ in which axis is its front: a Kinect v2 uses X on the left side, and -X on the right. That offset, a
    multiple of 90 degrees, is learned from each limb's upper bone, whose front is known from the positions.
    """

    def __init__(self) -> None:
        self._offsets: dict[str, complex] = {}
        self._steadied: dict[str, complex] = {}

    def apply(self, turns: dict[str, glm.quat], orientations: F32Array, elapsed: float) -> None:
        """Adds each limb bone's smoothed twist to its rotation in `turns`."""
        kept = math.exp(-elapsed / _STEADYING_SECONDS)
        rows = orientations.tolist()
        for limb in (*ARMS, *LEGS):
            upper = limb.bones[0]
            twist = 0.0
            # An orientation belongs to the bone that ends at its joint.
            seen = [
                _seen(turns[bone], rows[joint]) for bone, joint in zip(limb.bones, limb.joints[1:], strict=True)
            ]
            self._offsets[upper] = self._offsets.get(upper, 0) + seen[0]
            offset = cmath.rect(1, _QUARTER * round(cmath.phase(self._offsets[upper]) / _QUARTER))
            for bone, angle in zip(limb.bones, seen, strict=True):
                if angle:
                    own = angle / offset
                    self._steadied[bone] = own + (self._steadied.get(bone, own) - own) * kept
                    twist = within_reach(cmath.phase(self._steadied[bone]), MOST_TWIST)
                turns[bone] = twisted(turns[bone], twist * (FOREARM_SHARE if bone.endswith("LowerArm") else 1))


def _seen(turn: glm.quat, orientation: list[float]) -> complex:
    """Returns the angle about a bone's own axis from `turn` to the sensor's `orientation`, as a unit complex
    number.

    It returns 0 if the orientation is missing or does not point along the bone.
    """
    x, y, z, w = orientation
    sensed = glm.quat(w, x, y, z)
    if not 0.5 < glm.length(sensed) < 2 or glm.dot(glm.normalize(sensed) * UP, turn * UP) < _LEAST_ALONG_BONE:
        return 0
    return cmath.rect(1, twist_toward(turn, glm.normalize(sensed) * FRONT))
