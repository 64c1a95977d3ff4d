"""Turns a character's hand and finger bones to follow a tracked hand's 21 points."""

import math
from collections.abc import Sequence
from itertools import pairwise

from pyglm import glm

from kinectviz.model.hands import WRIST, Hand
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.stance import FRONT, aimed, turn_to, twist_toward, twisted, within_reach
from kinectviz.settings.bones import FINGERS

FOREARM_SHARE = 0.6
"""The share of the wrist's twist that the forearm takes.

The hand takes the rest, so that neither elbow nor wrist is wrung thin.
"""
MOST_TWIST = math.radians(110)

_BLEND_SECONDS = 0.15
_POINTS_IN_A_FINGER = 4
_KNUCKLES = [5, 9, 13, 17]


class FingerPoser:
    """Poses one hand of a character, and eases it back to its rest shape when the fingers are lost."""

    def __init__(self, armature: Armature, side: str) -> None:
        self._side = side
        self._parents = armature.parents
        self._forearm, self._hand = f"{side}LowerArm", f"{side}Hand"
        self._forearm_at_rest = armature.stance.turns[self._forearm]
        self._bones: dict[str, tuple[int, int, glm.vec3]] = {}
        """For each finger bone, the hand's points at which it starts and ends, and its direction at rest."""
        knuckles: dict[int, glm.vec3] = {}
        for number, parts in enumerate(FINGERS):
            first = 1 + number * _POINTS_IN_A_FINGER
            chain = {first + step: side + part for step, part in enumerate(parts) if side + part in armature.places}
            if not chain:
                continue
            places = [armature.places[bone] for bone in (self._hand, *chain.values())]
            # A file does not say where the last bone ends, so it is taken to continue the one before.
            ways = [end - start for start, end in pairwise(places)]
            spans = pairwise([*chain, first + len(parts)])
            for (start, end), way in zip(spans, [*ways[1:], ways[-1]], strict=True):
                self._bones[chain[start]] = start, end, way
            if number and first in chain:
                knuckles[first] = places[1]
        self._knuckles = list(knuckles) if len(knuckles) > 1 else _KNUCKLES
        self._palm_at_rest = armature.stance.turns[self._hand]
        if len(knuckles) > 1:
            self._palm_at_rest = _palm_turn(armature.places[self._hand], list(knuckles.values()))
        self._weight = 0.0
        self._twist = 0.0
        self._bends: dict[str, glm.quat] = {}
        """The rotation of the hand and of each finger bone against its parent, when the fingers were last seen."""

    def apply(self, turns: dict[str, glm.quat], hands: Sequence[Hand], elapsed: float) -> None:
        """Changes `turns`, the bones' rotations from the rest pose, to follow this side's hand among `hands`.

        `elapsed` is the seconds since the last call.
        """
        hand = next((hand for hand in hands if hand.side == self._side), None)
        step = elapsed / _BLEND_SECONDS
        self._weight = min(self._weight + step, 1.0) if hand else max(self._weight - step, 0.0)
        if hand is not None:
            self._measure(turns[self._forearm], [glm.vec3(point) for point in hand.points.tolist()])
        if not self._weight:
            return
        forearm = turns[self._forearm]
        turns[self._hand] = glm.slerp(turns[self._hand], forearm * self._bends[self._hand], self._weight)
        for bone in self._bones:
            turns[bone] = turns[self._parents[bone]] * glm.slerp(glm.quat(), self._bends[bone], self._weight)
        rest = self._forearm_at_rest
        turns[self._forearm] = twisted(forearm * rest, self._twist * self._weight) * glm.inverse(rest)

    def _measure(self, forearm: glm.quat, points: list[glm.vec3]) -> None:
        """Stores how the forearm twists and how each bone bends, for the hand to lie as these 21 points do."""
        palm = _palm_turn(points[WRIST], [points[knuckle] for knuckle in self._knuckles])
        turns = {self._hand: palm * glm.inverse(self._palm_at_rest)}
        self._bends[self._hand] = glm.inverse(forearm) * turns[self._hand]
        # The forearm as it would lie with a straight wrist, of which only the twist is taken.
        front = turns[self._hand] * self._forearm_at_rest * FRONT
        self._twist = FOREARM_SHARE * within_reach(twist_toward(forearm * self._forearm_at_rest, front), MOST_TWIST)
        for bone, (start, end, way) in self._bones.items():
            parent = turns[self._parents[bone]]
            along = aimed(glm.quat(), way)
            turns[bone] = aimed(parent * along, points[end] - points[start]) * glm.inverse(along)
            self._bends[bone] = glm.inverse(parent) * turns[bone]


def _palm_turn(wrist: glm.vec3, knuckles: list[glm.vec3]) -> glm.quat:
    """Returns the rotation that takes Y along a palm, and Z to its thumb's side. `knuckles` start at that side."""
    middle = sum(knuckles, glm.vec3()) / len(knuckles)
    return turn_to(middle - wrist, knuckles[0] - knuckles[-1])
