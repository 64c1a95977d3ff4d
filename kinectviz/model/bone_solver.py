"""Computes each bone's rotation from the joints' positions: `solve(measure_rig(positions), positions)`.

At rest a person stands in a T and faces +Z, so their left is +X. Positions are (N, 25, 3), for N frames or people,
and a joint is NaN in all of them or in none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import JOINT_COUNT, NO_PARENT, PARENTS, Joint, existing_parents
from kinectviz.model.rotations import best_fit, swing, unit

_UP = np.array([0.0, 1.0, 0.0])
_LEFT_REST_DIRECTIONS = {
    **dict.fromkeys(("SHOULDER", "ELBOW", "WRIST", "HAND", "HAND_TIP", "HIP"), (1, 0, 0)),
    **dict.fromkeys(("KNEE", "ANKLE"), (0, -1, 0)),
    "THUMB": (1, 0, 1),
    "FOOT": (0, -1, 2),
}
_SIDES = [1 if joint.name.endswith("LEFT") else -1 if joint.name.endswith("RIGHT") else 0 for joint in Joint]
REST_DIRECTIONS = unit([_LEFT_REST_DIRECTIONS.get(joint.name.rpartition("_")[0], (0, 1, 0)) for joint in Joint])
"""The (25, 3) direction at rest of the bone that ends at each joint."""
REST_DIRECTIONS[:, 0] *= _SIDES


class _TwistSign(NamedTuple):
    """Says which joint reveals a bone's twist about its own length, as the wrist does for the upper arm."""

    joint: Joint
    forward: int
    """The sign of Z in which the joint points from an untwisted bone."""
    reach: int
    """The twist in degrees past which the joint is taken for a tracking error."""


_TWIST_SIGNS: dict[int, _TwistSign] = {
    Joint[f"{start}_{side}"]: _TwistSign(Joint[f"{shown_by}_{side}"], forward, reach)
    for start, shown_by, forward, reach in (
        ("SHOULDER", "WRIST", 1, 180),
        ("ELBOW", "THUMB", 1, 135),
        ("HIP", "ANKLE", -1, 110),
        ("KNEE", "FOOT", 1, 60),
    )
    for side in ("LEFT", "RIGHT")
}
_LEAST_BEND = np.sin(np.radians(20))


@dataclass(frozen=True, eq=False)
class RestPose:
    """A skeleton at rest: which joints hang from which, and the offset of each from its parent."""

    children: dict[int, list[int]]
    """The children of each joint that the skeleton has, parents first. The roots are children of NO_PARENT."""
    offsets: F64Array
    """The (N, 25, 3) or (1, 25, 3) offsets in meters from each joint's parent."""

    def rigid(self) -> "RestPose":
        """Returns a rest pose with fixed bones, in which each joint's offset is its median over all frames."""
        return RestPose(self.children, np.median(self.offsets, axis=0, keepdims=True))


def measure_rig(positions: F64Array) -> RestPose:
    """Measures the bones in (N, 25, 3) joint positions, and returns a skeleton of those sizes standing in a T pose.

    The result has a separate set of bone offsets for each of the N frames or people.
    """
    exists = np.isfinite(positions[0, :, 0]).tolist()
    parents = existing_parents(exists)
    bones = np.where(np.equal(parents, NO_PARENT)[:, None], 0, positions - positions[:, parents])
    rig = RestPose({}, REST_DIRECTIONS * np.linalg.norm(bones, axis=-1, keepdims=True))
    joints = [NO_PARENT]
    for joint in joints:
        rig.children[joint] = own = [each for each in range(JOINT_COUNT) if exists[each] and parents[each] == joint]
        joints += own
        if joint != NO_PARENT and _is_fork(own):
            left, right = (next(child for child in own if _SIDES[child] == side) for side in (1, -1))
            spine = next((each for each in (*own, joint) if not _SIDES[each] and parents[each] != NO_PARENT), None)
            across = unit(bones[:, left] - bones[:, right])
            forward = unit(np.cross(across, _UP if spine is None else bones[:, spine]))
            rig.offsets[:, own] = bones[:, own] @ np.stack([across, np.cross(forward, across), forward], axis=-1)
    return rig


def solve(rig: RestPose, positions: F64Array, twisting: bool = False) -> F64Array:
    """Returns the (N, 25, 3, 3) rotations that bend the rest pose `rig` into the (N, 25, 3) joint positions.

    Each joint's matrix turns the bones that start at it, and is in the positions' space, not relative to its
    parent. Bones get the person's directions, so joint angles are kept whatever the rig's bone lengths. A limb bone
    turns as little as possible from its parent bone. With `twisting`, the positions must be one person's frames in
    order, and limbs also twist about their length.
    """
    rotations = np.tile(np.eye(3), (len(positions), JOINT_COUNT, 1, 1))
    for joint, children in rig.children.items():
        if joint == NO_PARENT or not children:
            continue
        offsets, rotation = rig.offsets[:, children], rotations[:, joint]
        reaches = positions[:, children] - positions[:, joint, None]
        if _is_fork(children):
            rotation = best_fit(offsets, reaches)
        else:
            rotation = rotation @ swing(offsets[:, 0], (reaches[:, :1] @ rotation)[:, 0])
            if twisting and (sign := _TWIST_SIGNS.get(joint)) and children[0] == PARENTS[sign.joint]:
                pointer = positions[:, sign.joint, None] - positions[:, children[:1]]
                rotation = rotation @ _twist(REST_DIRECTIONS[children[0]], unit(pointer @ rotation)[:, 0], sign)
        rotations[:, [joint, *children]] = rotation[:, None]
    return rotations


def _twist(axis: F64Array, pointers: F64Array, sign: _TwistSign) -> F64Array:
    """Returns the (N, 3, 3) rotations that twist a bone about `axis`, its direction at rest, in each of N frames.

    The twist is read from `pointers`, the directions from the bone's end to the joint that `sign` names. Where they
    do not reveal it, as in a straight arm, it is interpolated from nearby frames.
    """
    ahead = np.array([0.0, 0, sign.forward])
    along, across = pointers @ ahead, pointers @ np.cross(axis, ahead)
    angles = np.arctan2(across, along)
    shown = np.flatnonzero((np.hypot(along, across) > _LEAST_BEND) & (np.abs(angles) <= np.radians(sign.reach)))
    if not len(shown):
        return np.eye(3)[None]
    angles = np.unwrap(angles[shown]) if sign.reach == 180 else angles[shown]
    steady = np.median(sliding_window_view(np.pad(angles, 2, "edge"), 5), axis=1)  # thumbs and feet flicker
    angles = np.interp(np.arange(len(pointers)), shown, steady)[:, None, None]
    crossing = np.cross(np.eye(3), axis)
    return np.asarray(np.eye(3) + np.sin(angles) * crossing + (1 - np.cos(angles)) * crossing @ crossing)


def _is_fork(children: list[int]) -> bool:
    """Returns whether a joint's children include both a left and a right joint, as at the hips and shoulders.

    Such a pair shows which way the joint faces.
    """
    return {1, -1} <= {_SIDES[child] for child in children}
