"""Twists a player's limbs as the sensor's orientations say, which positions alone cannot show."""

import cmath
import math

from pyglm import glm

from kinectviz.model.arrays import F32Array
from kinectviz.render.avatars.stance import ARMS, FRONT, LEGS, UP, twist_toward, twisted, within_reach

_STEADYING_SECONDS = 0.1
_MOST_TWIST = math.radians(110)
_LEAST_ALONG_BONE = 0.7
_FOREARM_SHARE = 0.6
"""The rest of the wrist's twist is left to the hand, so that neither elbow nor wrist is wrung thin."""
_QUARTER = math.pi / 2


class Twists:
    """One person's. An angle is held as a complex number, so that it can be averaged.

    Sources agree that Y runs along the bone, but not on where the front is: a Kinect v2 has it at X on the left,
    and at -X on the right. So the quarter turn is learned from each limb's upper bone, whose front is known.
    """

    def __init__(self) -> None:
        self._offsets: dict[str, complex] = {}
        self._steadied: dict[str, complex] = {}

    def apply(self, turns: dict[str, glm.quat], orientations: F32Array, elapsed: float) -> None:
        kept, rows = math.exp(-elapsed / _STEADYING_SECONDS), orientations.tolist()
        for limb in (*ARMS, *LEGS):
            upper, twist = limb.bones[0], 0.0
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
                    twist = within_reach(cmath.phase(self._steadied[bone]), _MOST_TWIST)
                turns[bone] = twisted(turns[bone], twist * (_FOREARM_SHARE if bone.endswith("LowerArm") else 1))


def _seen(turn: glm.quat, orientation: list[float]) -> complex:
    """Zero where there is none, or none that runs along the bone."""
    x, y, z, w = orientation
    sensed = glm.quat(w, x, y, z)
    if not 0.5 < glm.length(sensed) < 2 or glm.dot(glm.normalize(sensed) * UP, turn * UP) < _LEAST_ALONG_BONE:
        return 0
    return cmath.rect(1, twist_toward(turn, glm.normalize(sensed) * FRONT))
