"""Speaks the Virtual Motion Capture protocol: one player's bones, as rotations of a humanoid that rests in a T."""

from collections.abc import Iterator, Sequence

import numpy as np

from kinectviz.model.bodies import Joint, known_positions
from kinectviz.model.bone_solver import measure_rig, solve
from kinectviz.model.floor import FloorSpace, objection_to
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.players import Player
from kinectviz.model.rotations import quaternions_of, swing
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
            x, y, z, w = quaternions_of(turn[None])[0].tolist()
            yield "/VMC/Ext/Bone/Pos", (name, *(offset * _TO_UNITY).tolist(), x, -y, -z, w)


def _with_ancestors(bones: set[str]) -> set[str]:
    """Returns these bones' names, and those of all the bones that they hang from."""
    found = set(bones)
    for name, parent, _ in reversed(BONES):
        if name in found and parent is not None:
            found.add(parent)
    return found
