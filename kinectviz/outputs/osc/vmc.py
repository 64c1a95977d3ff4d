"""Speaks the Virtual Motion Capture protocol: one player's bones, as rotations of a humanoid that rests in a T."""

from collections.abc import Iterator, Sequence

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import Joint, known_positions
from kinectviz.model.bone_solver import measure_rig, solve
from kinectviz.model.floor import FloorSpace, objection_to
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import KNUCKLES, MIDDLE_KNUCKLE, WRIST
from kinectviz.model.players import Player, Side
from kinectviz.model.rotations import quaternions_of, swing, unit
from kinectviz.outputs.osc.packets import Message

_LIMBS = (
    # Unity's bone, its parent, and the joint where it begins.
    ("{}Shoulder", "UpperChest", None),
    ("{}UpperArm", "{}Shoulder", "SHOULDER"),
    ("{}LowerArm", "{}UpperArm", "ELBOW"),
    ("{}Hand", "{}LowerArm", "WRIST"),
    ("{}UpperLeg", "Hips", "HIP"),
    ("{}LowerLeg", "{}UpperLeg", "KNEE"),
    ("{}Foot", "{}LowerLeg", "ANKLE"),
)
BONES = (
    ("Hips", None, Joint.SPINE_BASE),
    ("Spine", "Hips", Joint.SPINE_MID),
    ("Chest", "Spine", Joint.SPINE_SHOULDER),
    ("UpperChest", "Chest", None),
    ("Neck", "UpperChest", Joint.NECK),
    ("Head", "Neck", Joint.HEAD),
    *(
        (name.format(side), parent.format(side), Joint[f"{joint}_{side.upper()}"] if joint else None)
        for side in ("Left", "Right")
        for name, parent, joint in _LIMBS
    ),
)
"""Every bone between the hips and the limbs' ends, with None for one that the skeleton has no joint for."""
_FINGERS = ("Thumb", "Index", "Middle", "Ring", "Little")
_FINGER_PARTS = ("Proximal", "Intermediate", "Distal")
_OUTWARD = {"left": 1.0, "right": -1.0}
"""The way along X in which each arm points at rest."""
_WITHOUT_EFFECT = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
_FACING_THE_SENSOR = np.diag([-1.0, 1.0, -1.0])
_TO_UNITY = np.array([-1.0, 1.0, 1.0])
"""The factors from our axes to Unity's, which are left-handed: a humanoid that faces +Z has its left at -X."""


class Vmc:
    """Makes the OSC messages of the Virtual Motion Capture (VMC) protocol, which drives an avatar.

    It follows one tracked player for as long as they stay. The place where they first stood is the origin.
    """

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._id: int | None = None
        self._upright, self._origin = _FACING_THE_SENSOR, np.zeros(3)

    def messages(self, frames: FrameSet) -> Iterator[Message]:
        whole = [player for player in frames.players if player.tracking[Joint.SPINE_BASE]]
        player = min(whole, key=lambda each: (each.id != self._id, each.slot), default=None)
        yield "/VMC/Ext/OK", (1,)
        yield "/VMC/Ext/T", (float(frames.time),)
        if player is not None:
            yield "/VMC/Ext/Root/Pos", ("root", *_WITHOUT_EFFECT)
            yield from self._bones(player, frames)

    def _bones(self, player: Player, frames: FrameSet) -> Iterator[Message]:
        """Yields a message for each bone of the player, with its offset and rotation from its parent."""
        seen = known_positions(player.positions, player.tracking)
        if player.id != self._id:
            self._id = player.id
            floor = frames.floor
            if floor is not None and objection_to(FloorSpace(floor.astype(np.float64)), [frames]):
                floor = None
            up = (0.0, 1.0, 0.0) if floor is None else floor[:3]
            self._upright = _FACING_THE_SENSOR @ swing(np.array([up], np.float64), np.array([[0.0, 1.0, 0.0]]))[0]
            placed = seen @ self._upright.T
            self._origin = placed[Joint.SPINE_BASE].copy()
            self._origin[1] = np.nanmin(placed[:, 1]) if floor is None else -floor[3]
        places = seen @ self._upright.T - self._origin
        turns = solve(measure_rig(places[None]), places[None])[0]
        fingers: list[Message] = []
        for hand in frames.found_hands:
            if hand.body == player.id:
                wrist, points = (
                    Joint[f"WRIST_{hand.side.upper()}"],
                    hand.points.astype(np.float64) @ self._upright.T,
                )
                turns[wrist] = _palm_turn(points, hand.side)
                fingers += [] if np.isnan(places[wrist, 0]) else _fingers(points, hand.side, turns[wrist])
        joints: dict[str | None, Joint | None] = {None: None}
        known = {name for name, _, joint in BONES if joint is not None and not np.isnan(places[joint, 0])}
        carriers = _with_ancestors(known)
        for name, parent, joint in BONES:
            above = joints[parent]
            if joint is None or name not in known:
                joints[name] = above
                # Offsets count from the nearest known bone. The avatar's own offset for this one would add to them.
                if name in carriers:
                    yield "/VMC/Ext/Bone/Pos", (name, *_WITHOUT_EFFECT)
                continue
            joints[name] = joint
            turn, offset = turns[joint], places[joint]
            if above is not None:
                turn, offset = turns[above].T @ turn, turns[above].T @ (offset - places[above])
            yield _bone(name, offset, turn)
        yield from fingers


def _bone(name: str, offset: F64Array, turn: F64Array) -> Message:
    """Returns the message for a bone with this offset and (3, 3) rotation from its parent."""
    x, y, z, w = quaternions_of(turn[None])[0].tolist()
    return "/VMC/Ext/Bone/Pos", (name, *(offset * _TO_UNITY).tolist(), x, -y, -z, w)


def _palm_turn(points: F64Array, side: Side) -> F64Array:
    """Returns the rotation of a hand with these (21, 3) points from its rest: palm down, and thumb toward +Z."""
    outward = _OUTWARD[side] * unit(points[MIDDLE_KNUCKLE] - points[WRIST])
    up = unit(np.cross(points[KNUCKLES[0]] - points[KNUCKLES[-1]], outward))
    return np.column_stack([outward, up, np.cross(outward, up)])


def _fingers(points: F64Array, side: Side, palm_turn: F64Array) -> Iterator[Message]:
    """Yields a message for each of the 15 bones of a hand's fingers."""
    for number, finger in enumerate(_FINGERS):
        rest = unit([_OUTWARD[side], 0, finger == "Thumb"])
        above, above_at = palm_turn, points[WRIST]
        for point, part in enumerate(_FINGER_PARTS, start=1 + number * (len(_FINGER_PARTS) + 1)):
            turn = swing(rest[None], unit((points[point + 1] - points[point]) @ above)[None])[0]
            yield _bone(f"{side.title()}{finger}{part}", (points[point] - above_at) @ above, turn)
            above, above_at = above @ turn, points[point]


def _with_ancestors(bones: set[str]) -> set[str]:
    """Returns these bones' names, and those of all the bones that they hang from."""
    found = set(bones)
    for name, parent, _ in reversed(BONES):
        if name in found and parent is not None:
            found.add(parent)
    return found
