"""Computes clinical angles in degrees from (T, 25, 3) positions. Each is 0 in the anatomical position."""

from collections.abc import Iterator

import numpy as np

from kinectviz.model.arrays import F64Array, U8Array
from kinectviz.model.bodies import HIPS, SHOULDERS, Joint, Tracking

_SIDES = {"left": 1, "right": -1}
_LIMB_ANGLES = {
    "elbow_flexion": "ELBOW",
    "knee_flexion": "KNEE",
    "shoulder_flexion": "SHOULDER",
    "shoulder_abduction": "SHOULDER",
    "shoulder_elevation": "SHOULDER",
    "hip_flexion": "HIP",
    "hip_abduction": "HIP",
}
ANGLES = {
    **{f"{name}_{side}": Joint[f"{at}_{side.upper()}"] for name, at in _LIMB_ANGLES.items() for side in _SIDES},
    **dict.fromkeys(("trunk_lean", "trunk_side_lean", "trunk_rotation"), Joint.HEAD),
}
"""The name of each angle, and the joint beside which the viewer writes its value."""
ANGLE_KINDS = {
    **{kind: {side: f"{kind}_{side}" for side in _SIDES} for kind in _LIMB_ANGLES},
    **{name: {"": name} for name in ANGLES if name.startswith("trunk")},
}
"""The angles that share a chart: for each kind, its angles' names by side. The trunk's side is ""."""

_TINY = 1e-9


def measure(positions: F64Array, tracking: U8Array, up: F64Array) -> tuple[dict[str, F64Array], dict[str, U8Array]]:
    """Computes the clinical joint angles, and returns two dicts of (T,) arrays by angle name: (degrees, states).

    An angle's state in each frame is the worst `Tracking` value among the joints that it is computed from.
    """
    angles, states = {}, {}
    for name, radians, joints in _angles(positions, up):
        angles[name] = np.degrees(radians)
        states[name] = tracking[:, joints].min(axis=1) * ~np.isnan(radians)
        angles[name][states[name] == Tracking.NOT_TRACKED] = np.nan
    return {name: angles[name] for name in ANGLES}, {name: states[name] for name in ANGLES}


def direction(vectors: F64Array) -> F64Array:
    """Returns the vectors scaled to length 1, with NaN for a vector of no length."""
    lengths = np.sqrt(dot(vectors, vectors))
    return vectors / np.where(lengths > _TINY, lengths, np.nan)[..., None]


def dot(one: F64Array, other: F64Array) -> F64Array:
    """Returns the dot products of two arrays of vectors, along their last axis."""
    return np.asarray(np.einsum("...i,...i", one, other))


def leg_lengths(hips: F64Array, knees: F64Array, ankles: F64Array) -> F64Array:
    """Returns the leg's length (thigh plus shin) in meters in each of T frames, averaged over both legs.

    Each argument is the (T, 2, 3) positions of a left and a right joint.
    """
    return np.asarray(
        (np.linalg.norm(knees - hips, axis=-1) + np.linalg.norm(ankles - knees, axis=-1)).mean(axis=1)
    )


def _angles(positions: F64Array, up: F64Array) -> Iterator[tuple[str, F64Array, list[Joint]]]:
    """Yields each angle's name, its (T,) radians, and the joints that it is computed from."""

    def line(start: Joint, end: Joint) -> F64Array:
        """Returns the (T, 3) unit vectors from one joint to another."""
        return direction(positions[:, end] - positions[:, start])

    # The middle of a pair stands in for an end of the spine that the source lacks.
    ends = [
        pair if np.isnan(positions[:, joint, 0]).all() else [joint]
        for joint, pair in ((Joint.SPINE_BASE, HIPS), (Joint.SPINE_SHOULDER, SHOULDERS))
    ]
    spine = [*ends[0], *ends[1]]
    trunk = direction(positions[:, ends[1]].mean(axis=1) - positions[:, ends[0]].mean(axis=1))
    shoulders, hips = line(*SHOULDERS[::-1]), line(*HIPS[::-1])
    chest_front, pelvis_front = direction(np.cross(shoulders, trunk)), direction(np.cross(hips, trunk))
    chest_left, pelvis_up = np.cross(trunk, chest_front), np.cross(pelvis_front, hips)

    for side, outward in _SIDES.items():
        arm = [Joint[f"{name}_{side.upper()}"] for name in ("SHOULDER", "ELBOW", "WRIST")]
        leg = [Joint[f"{name}_{side.upper()}"] for name in ("HIP", "KNEE", "ANKLE")]
        upper_arm, thigh = line(*arm[:2]), line(*leg[:2])
        yield f"elbow_flexion_{side}", between(upper_arm, line(*arm[1:])), arm
        yield f"knee_flexion_{side}", between(thigh, line(*leg[1:])), leg

        # Angles in a plane would leap wherever an arm is level, so elevation is shared out between the two planes.
        elevation, joints = between(upper_arm, -trunk), [*spine, *SHOULDERS, arm[1]]
        plane = np.arctan2(dot(upper_arm, chest_front), outward * dot(upper_arm, chest_left))
        yield f"shoulder_elevation_{side}", elevation, [*spine, *arm[:2]]
        yield f"shoulder_flexion_{side}", elevation * np.sin(plane), joints
        yield f"shoulder_abduction_{side}", elevation * np.cos(plane), joints

        joints = [*spine, *HIPS, leg[1]]
        yield f"hip_flexion_{side}", np.arctan2(dot(thigh, pelvis_front), -dot(thigh, pelvis_up)), joints
        yield f"hip_abduction_{side}", np.arcsin((outward * dot(thigh, hips)).clip(-1, 1)), joints

    ahead, joints = direction(np.cross(hips, up)), [*spine, *HIPS]
    yield "trunk_lean", np.arctan2(dot(trunk, ahead), trunk @ up), joints
    yield "trunk_side_lean", np.arcsin(dot(trunk, np.cross(up, ahead)).clip(-1, 1)), joints
    turn = np.arctan2(dot(np.cross(pelvis_front, chest_front), trunk), dot(pelvis_front, chest_front))
    yield "trunk_rotation", turn, [*joints, *SHOULDERS]


def between(one: F64Array, other: F64Array) -> F64Array:
    """Returns the radians between two vectors."""
    return np.asarray(np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), dot(one, other)))
