"""Defines `Body` and its skeleton. Every sensor's bodies are given the Kinect v2's 25 joints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F32Array, F64Array, U8Array, as_numbers, as_whole_number, check_type, read_only
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_JOINT_METERS
from kinectviz.model.pickling import ReadOnlyFields


class Joint(IntEnum):
    """The joints, whose values are the rows of a body's arrays, in the SDK's order.

    Left and right are the person's own.
    """

    SPINE_BASE = 0
    SPINE_MID = 1
    NECK = 2
    HEAD = 3
    SHOULDER_LEFT = 4
    ELBOW_LEFT = 5
    WRIST_LEFT = 6
    HAND_LEFT = 7
    SHOULDER_RIGHT = 8
    ELBOW_RIGHT = 9
    WRIST_RIGHT = 10
    HAND_RIGHT = 11
    HIP_LEFT = 12
    KNEE_LEFT = 13
    ANKLE_LEFT = 14
    FOOT_LEFT = 15
    HIP_RIGHT = 16
    KNEE_RIGHT = 17
    ANKLE_RIGHT = 18
    FOOT_RIGHT = 19
    SPINE_SHOULDER = 20
    HAND_TIP_LEFT = 21
    THUMB_LEFT = 22
    HAND_TIP_RIGHT = 23
    THUMB_RIGHT = 24


class Tracking(IntEnum):
    """How well a joint is known: not at all, guessed by the tracker, or seen."""

    NOT_TRACKED = 0
    INFERRED = 1
    TRACKED = 2


class HandState(IntEnum):
    """The shape of a hand. LASSO is a fist with two fingers pointing."""

    UNKNOWN = 0
    NOT_TRACKED = 1
    OPEN = 2
    CLOSED = 3
    LASSO = 4


JOINT_COUNT = len(Joint)
HANDS = (Joint.HAND_LEFT, Joint.HAND_RIGHT)
HIPS, SHOULDERS = [Joint.HIP_LEFT, Joint.HIP_RIGHT], [Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT]
KNEES, ANKLES = [Joint.KNEE_LEFT, Joint.KNEE_RIGHT], [Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]
JOINT_NAMES = tuple(joint.name.lower() for joint in Joint)
NO_PARENT = -1
PARENTS = (NO_PARENT, 0, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 1, 7, 6, 11, 10)
OTHER_SIDE = [
    Joint[joint.name.replace("LEFT", "*").replace("RIGHT", "LEFT").replace("*", "RIGHT")] for joint in Joint
]
_IS_CENTRAL = np.equal(OTHER_SIDE, range(JOINT_COUNT))[:, None]


def existing_parents(exists: Sequence[bool]) -> list[int]:
    """Returns each joint's nearest ancestor among the joints that exist, or NO_PARENT."""
    parents = []
    for ancestor in PARENTS:
        while ancestor != NO_PARENT and not exists[ancestor]:
            ancestor = PARENTS[ancestor]
        parents.append(ancestor)
    return parents


def known_positions(positions: F32Array, tracking: U8Array) -> F32Array:
    """Returns the positions with NaN for each untracked joint, since a sensor may report coordinates even for
    those.
    """
    return np.where(tracking[..., None] == Tracking.NOT_TRACKED, np.float32("nan"), positions)


def plausible_positions(positions: F32Array, tracking: U8Array, least: Tracking = Tracking.INFERRED) -> F64Array:
    """Returns joint positions as float64, with NaN for each joint that is not believable.

    Such a joint has a tracking state worse than `least`, or a coordinate that is NaN or beyond `MAX_JOINT_METERS`.
    """
    is_plausible = (tracking >= least) & (np.abs(positions) <= MAX_JOINT_METERS).all(axis=-1)
    return np.where(is_plausible[..., None], positions, np.nan).astype(np.float64)


@dataclass(frozen=True, eq=False, init=False)
class Body(ReadOnlyFields):
    """One person's skeleton and hand states in one frame, as the sensor gave them."""

    id: int
    """The source's id for this person."""
    positions: F32Array
    """(25, 3) meters in camera space; NaN for a joint that the source lacks."""
    tracking: U8Array
    """(25,) values of `Tracking`."""
    orientations: F32Array
    """(25, 4) quaternions as x, y, z, w; all zero where there is none."""
    left_hand: HandState
    """The shape of the person's own left hand."""
    right_hand: HandState
    """The shape of the person's own right hand."""
    left_hand_confident: bool
    """Whether the sensor is sure of `left_hand`."""
    right_hand_confident: bool
    """Whether the sensor is sure of `right_hand`."""
    index: int | None
    """This person's value in the body-index image, if known."""

    def __init__(
        self,
        id: int,
        positions: ArrayLike,
        *,
        tracking: ArrayLike | None = None,
        orientations: ArrayLike | None = None,
        left_hand: int = HandState.UNKNOWN,
        right_hand: int = HandState.UNKNOWN,
        left_hand_confident: bool = True,
        right_hand_confident: bool = True,
        index: int | None = None,
    ) -> None:
        points = _per_joint(positions, (JOINT_COUNT, 3), "positions")
        states = np.full(JOINT_COUNT, Tracking.TRACKED, np.uint8) if tracking is None else _states(tracking)
        if not (is_finite := np.isfinite(points)).all():
            missing = ~is_finite.all(axis=1)
            points[missing] = np.nan
            states[missing] = Tracking.NOT_TRACKED
        if orientations is None:
            orientations = np.zeros((JOINT_COUNT, 4), np.float32)
        for confident in (left_hand_confident, right_hand_confident):
            check_type(confident, (bool, np.bool_, Real), "A hand's confidence", "True or False")
        vars(self).update(
            id=as_whole_number(id, "A body's id", -(2**63), 2**64 - 1),
            positions=read_only(points),
            tracking=read_only(states),
            orientations=read_only(_per_joint(orientations, (JOINT_COUNT, 4), "orientations")),
            left_hand=_hand_state(left_hand),
            right_hand=_hand_state(right_hand),
            left_hand_confident=bool(left_hand_confident),
            right_hand_confident=bool(right_hand_confident),
            index=None if index is None else as_whole_number(index, "A body's index", 0, 254),
        )

    def __repr__(self) -> str:
        tracked = np.count_nonzero(self.tracking == Tracking.TRACKED)
        return f"<Body {self.id}: {tracked} of {JOINT_COUNT} joints tracked>"


def sides_swapped(body: Body) -> Body:
    """Returns the body with left and right exchanged, as if the same points were someone facing the other way."""
    x, y, z, w = body.orientations[OTHER_SIDE].T
    return replace(
        body,
        positions=body.positions[OTHER_SIDE],
        tracking=body.tracking[OTHER_SIDE],
        # The spine turns half round. A Kinect's left and right limbs already have their axes opposite.
        orientations=np.where(_IS_CENTRAL, np.stack([-z, w, x, -y], axis=-1), body.orientations[OTHER_SIDE]),
        left_hand=body.right_hand,
        right_hand=body.left_hand,
        left_hand_confident=body.right_hand_confident,
        right_hand_confident=body.left_hand_confident,
    )


def facing(positions: F32Array | F64Array) -> float:
    """Returns how directly a person faces the origin, judged by their shoulders: 1 is toward it and -1 is away.

    The result is 0 if they stand sideways, or if the shoulders are missing.
    """
    left, right = positions[Joint.SHOULDER_LEFT], positions[Joint.SHOULDER_RIGHT]
    (across_x, _, across_z), (x, _, z) = (right - left).tolist(), (right + left).tolist()
    scale = math.hypot(across_x, across_z) * math.hypot(x, z)
    return (across_x * z - across_z * x) / scale if scale > 0 else 0.0


def _per_joint(values: ArrayLike, shape: tuple[int, ...], name: str) -> F32Array:
    """Returns a caller's values as a float32 array of this shape, which has a row for each joint."""
    if _is_array_of(values, np.float32, shape):
        return np.array(values)
    with np.errstate(over="ignore", invalid="ignore"):
        return as_numbers(values, f"A body's {name}, with a row for each Joint,", shape).astype(np.float32)


def _states(tracking: ArrayLike) -> U8Array:
    """Returns a caller's tracking states as a checked (25,) array."""
    shape = (JOINT_COUNT,)
    states = (
        np.asarray(tracking)
        if _is_array_of(tracking, np.uint8, shape)
        else _per_joint(tracking, shape, "tracking states")
    )
    if not set(states.tolist()) <= {0, 1, 2}:
        raise KinectVizError("A joint's tracking state must be 0 (not tracked), 1 (inferred) or 2 (tracked).")
    return states.astype(np.uint8)


def _is_array_of(values: ArrayLike, dtype: type, shape: tuple[int, ...]) -> bool:
    """Returns whether the values are an array of this type and shape, as those of files and drivers are.

    Such an array needs no conversion, which would be half the cost of making a body.
    """
    return type(values) is np.ndarray and values.dtype == dtype and values.shape == shape


def _hand_state(value: int) -> HandState:
    return HandState(as_whole_number(value, "A hand state", 0, HandState.LASSO))
