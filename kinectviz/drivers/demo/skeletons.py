"""Simulates the sensor's body tracker, which reports a skeleton for each posed person."""

import numpy as np

from kinectviz.drivers.demo.meshes import lengths_of
from kinectviz.drivers.demo.mounting import Mounting, is_in_view
from kinectviz.drivers.demo.performance import Person
from kinectviz.drivers.demo.posing import HIP_X, PIVOTS, SHOULDER_X, Bone
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import PARENTS, Body, HandState, Joint, Tracking, facing, sides_swapped
from kinectviz.model.rotations import quaternions_of

_EXTREMITIES = ("WRIST", "HAND", "THUMB", "ANKLE", "FOOT")
_JITTER_METERS = np.array([[0.005 if joint.name.startswith(_EXTREMITIES) else 0.002] for joint in Joint])
_SEEN_FROM_BEHIND = -0.3
"""The `facing` below which left and right are swapped, as a Kinect takes a back for a front.

The default sensor is spared.
"""
_ON_THE_SPINE = {
    "SPINE_BASE": (Bone.PELVIS, 0.95),
    "SPINE_MID": (Bone.CHEST, 1.2),
    "SPINE_SHOULDER": (Bone.CHEST, 1.43),
    "NECK": (Bone.CHEST, 1.51),
    "HEAD": (Bone.HEAD, 1.65),
}
_ON_THE_RIGHT = {
    "SHOULDER": (Bone.UPPER_ARM, PIVOTS[Bone.UPPER_ARM.on(1)]),
    "ELBOW": (Bone.FOREARM, PIVOTS[Bone.FOREARM.on(1)]),
    "WRIST": (Bone.PALM, PIVOTS[Bone.PALM.on(1)]),
    "HAND": (Bone.PALM, (SHOULDER_X, 0.8, 0)),
    "HAND_TIP": (Bone.FINGERTIPS, (SHOULDER_X, 0.7, 0)),
    "THUMB": (Bone.THUMB, (SHOULDER_X, 0.77, -0.025)),
    "HIP": (Bone.THIGH, PIVOTS[Bone.THIGH.on(1)]),
    "KNEE": (Bone.SHIN, PIVOTS[Bone.SHIN.on(1)]),
    "ANKLE": (Bone.FOOT, PIVOTS[Bone.FOOT.on(1)]),
    "FOOT": (Bone.FOOT, (HIP_X, 0.03, -0.13)),
}
_END_JOINTS = [joint for joint in Joint if joint not in PARENTS]
_PARENT_ROWS = np.maximum(PARENTS, 0)


def _attachment(joint: Joint) -> tuple[int, tuple[float, ...]]:
    """Returns (number of the bone that carries a joint, the joint's position as (x, y, z, 1)) for a demo person in
    the standing pose.
    """
    if joint.name in _ON_THE_SPINE:
        bone, height = _ON_THE_SPINE[joint.name]
        return bone, (0, height, 0, 1)
    name, _, side_name = joint.name.rpartition("_")
    bone, (x, y, z) = _ON_THE_RIGHT[name]
    side = 1 if side_name == "RIGHT" else -1
    return bone.on(side), (side * x, y, z, 1)


_BONES, _PLACES = (np.array(column) for column in zip(*map(_attachment, Joint), strict=True))


def joints_in_room(person: Person) -> F64Array:
    """Returns a person's (25, 3) exact joints in the room's space."""
    return np.asarray(np.einsum("jab,jb->ja", person.pose.matrices[_BONES], _PLACES))


def body_of(mounting: Mounting, person: Person, rng: np.random.Generator) -> Body | None:
    """Returns the body that the sensor reports, with jitter, or None while the person's trunk is out of view."""
    joints = mounting.to_camera(joints_in_room(person))
    in_view = is_in_view(joints)
    if not in_view[Joint.SPINE_BASE]:
        return None
    left, right = map(_hand_state, person.pose.fists)
    body = Body(
        mounting.body_id(person.id),
        joints + rng.normal(0, _JITTER_METERS, joints.shape),
        tracking=np.where(in_view, Tracking.TRACKED, Tracking.INFERRED),
        orientations=_orientations(mounting, person, joints),
        left_hand=left if in_view[Joint.HAND_LEFT] else HandState.NOT_TRACKED,
        right_hand=right if in_view[Joint.HAND_RIGHT] else HandState.NOT_TRACKED,
        index=person.role,
    )
    return sides_swapped(body) if not mounting.is_usual and facing(body.positions) < _SEEN_FROM_BEHIND else body


def _hand_state(fist: float) -> HandState:
    """Returns the state that the sensor reports for a hand, where `fist` runs from 0 (open) to 1 (closed). A
    half-closed hand is UNKNOWN.
    """
    if fist < 0.4:
        return HandState.OPEN
    return HandState.CLOSED if fist > 0.6 else HandState.UNKNOWN


def _orientations(mounting: Mounting, person: Person, joints: F64Array) -> F64Array:
    """Returns the joints' orientations as the Kinect SDK gives them.

    Y runs along the bone from the parent, Z faces as the person does, and end joints have none.
    """
    frames = mounting.camera_from_room[:3, :3] @ person.pose.matrices[_BONES[_PARENT_ROWS], :, :3]
    y = joints - joints[_PARENT_ROWS]
    y[Joint.SPINE_BASE] = frames[Joint.SPINE_BASE, :, 1]
    y /= lengths_of(y)
    x = np.cross(frames[..., 2], y)
    x /= lengths_of(x)
    quaternions = quaternions_of(np.stack([x, y, np.cross(x, y)], axis=-1))
    quaternions[_END_JOINTS] = 0
    return quaternions
