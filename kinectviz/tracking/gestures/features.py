"""Turns people's joints into features: the numbers by which a taught gesture is compared with what someone does.

The features are directions along the person's own right, up and forward axes, and how those change. So they do not
depend on the person's size, place or heading, or on how the sensor is tilted.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import Body, Joint, plausible_positions

RATE = 15
"""The ticks in a second. Joints are resampled to these ticks, whatever the source's frame rate."""

JOINTS = (
    Joint.SHOULDER_LEFT,
    Joint.SHOULDER_RIGHT,
    Joint.ELBOW_LEFT,
    Joint.ELBOW_RIGHT,
    Joint.WRIST_LEFT,
    Joint.WRIST_RIGHT,
    Joint.HAND_LEFT,
    Joint.HAND_RIGHT,
    Joint.HIP_LEFT,
    Joint.HIP_RIGHT,
    Joint.KNEE_LEFT,
    Joint.KNEE_RIGHT,
    Joint.ANKLE_LEFT,
    Joint.ANKLE_RIGHT,
)
"""The joints that gestures are made of, which every sensor has. A gesture file stores them in this order."""


class Feature(IntEnum):
    """The first row of each kind of feature. A row is a 3D vector, and a limb's feature has two: left and right."""

    UPPER_ARMS = 0
    FOREARMS = 2
    THIGHS = 4
    SHINS = 6
    LEAN = 8
    """Where the torso pointed a moment ago."""
    TWIST = 9
    """The direction of the line between the shoulders."""
    HAND_VELOCITIES = 10
    HAND_OFFSETS = 12
    """Where each hand is, from where it has lately been."""
    HAND_ACTIVITY = 14
    """How much each hand has lately moved along each axis."""
    LEG_ACTIVITY = 16
    TRAVEL = 18
    """The velocity of the hips."""


FEATURE_COUNT = Feature.TRAVEL + 1
ARMS = slice(Feature.UPPER_ARMS, Feature.THIGHS)
LEGS = slice(Feature.THIGHS, Feature.LEAN)
LIMBS = slice(ARMS.start, LEGS.stop)

_STANDING = np.array(
    [
        *((-0.15, -0.99, 0), (0.15, -0.99, 0)),  # upper arms
        *((-0.05, -0.97, 0.2), (0.05, -0.97, 0.2)),  # forearms
        *((0, -1, 0),) * 4,  # thighs and shins
        (0, 1, 0),  # lean
        (1, 0, 0),  # twist
    ]
)
"""The directions of someone who stands with their arms down. Their features are all zero."""

_TURNING_SECONDS = 0.3
"""The time constant with which a person's right axis follows their shoulders and hips."""
_LEAN_SECONDS = 1.5
_VELOCITY_SECONDS = 0.1
_OFFSET_SECONDS = 0.4
_ACTIVITY_SECONDS = 0.6
_BRISK_LIMB = 1.0
"""The speed, in limb lengths a second, above which only the direction of a limb's movement counts."""
_BRISK_TRAVEL = 0.6
"""The same for the hips, in torso lengths a second."""
_LARGE_OFFSET = 0.19
"""The offset of a hand, in arm lengths, above which only its direction counts."""
_SHORTEST_BONE = 0.01
"""A bone that is shorter than this many meters has no direction."""


def joints_of(bodies: list[Body]) -> F64Array:
    """Returns the (bodies, JOINTS, 3) positions that gestures are made of, with NaN for a missing joint."""
    positions = np.array([body.positions for body in bodies])
    tracking = np.array([body.tracking for body in bodies])
    return plausible_positions(positions, tracking).take(JOINTS, axis=1)


def features_of(examples: list[F64Array]) -> list[F32Array]:
    """Returns the (ticks, FEATURE_COUNT, 3) features of each example, which is (ticks, JOINTS, 3) joints."""
    stream = FeatureStream(len(examples))
    ticks = [
        stream.advance(np.array([each[min(tick, len(each) - 1)] for each in examples]))
        for tick in range(max(map(len, examples)))
    ]
    return [own[: len(each)] for own, each in zip(np.stack(ticks, axis=1), examples, strict=True)]


class FeatureStream:
    """Computes the features of several people at once, tick by tick. A missing bone keeps its last direction."""

    def __init__(self, count: int) -> None:
        self._is_new = np.ones((count, 1, 1), bool)
        self._up = np.zeros((count, 1, 3))
        self._earlier_up = np.zeros((count, 1, 3))
        self._across = np.zeros((count, 1, 3))
        self._hips = np.zeros((count, 1, 3))
        self._directions = np.zeros((count, *_STANDING.shape))
        self._limbs = np.zeros((count, 4, 3))
        """The direction of each whole arm, and of each thigh."""
        self._earlier_hands = np.zeros((count, 2, 3))
        self._velocities = np.zeros((count, 4, 3))
        self._activity = np.zeros((count, 4, 3))
        self._travel = np.zeros((count, 1, 3))
        self.forget(np.arange(count))

    def forget(self, rows: NDArray[np.intp] | int) -> None:
        """Makes these rows start again, with a person who is at rest."""
        self._is_new[rows] = True
        self._up[rows] = (0, 1, 0)
        self._across[rows] = (1, 0, 0)
        self._hips[rows] = np.nan
        self._directions[rows] = _STANDING
        self._velocities[rows] = self._activity[rows] = self._travel[rows] = 0

    def advance(self, joints: F64Array) -> F32Array:
        """Takes the next tick's (people, JOINTS, 3) joints, and returns (people, FEATURE_COUNT, 3) features."""
        shoulders, elbows, wrists, hands, hips, knees, ankles = joints.reshape(len(joints), -1, 2, 3).swapaxes(0, 1)
        ends = (np.fmin(wrists, hands) + np.fmax(wrists, hands)) / 2  # the mean of those that are not NaN
        middle = (hips[:, :1] + hips[:, 1:]) / 2
        torso = (shoulders[:, :1] + shoulders[:, 1:]) / 2 - middle
        limbs = elbows - shoulders, ends - elbows, knees - hips, ankles - knees
        lines = torso, shoulders[:, 1:] - shoulders[:, :1], hips[:, 1:] - hips[:, :1]
        bones = np.concatenate((*limbs, *lines), axis=1)
        lengths = _lengths(bones)
        bones /= np.where(lengths > _SHORTEST_BONE, lengths, np.nan)
        up, shoulder_line, hip_line = bones[:, -3:-2], bones[:, -2:-1], bones[:, -1:]

        axes = self._follow_axes(up, shoulder_line, hip_line)
        directions = np.concatenate((bones[:, LIMBS], self._earlier_up, shoulder_line), axis=1) @ axes
        self._directions = _or_else(directions, self._directions)
        travel = (middle - self._hips) @ axes * RATE / np.maximum(lengths[:, -3:-2], _SHORTEST_BONE)
        self._travel += (_or_else(travel, 0.0) - self._travel) * _share(_VELOCITY_SECONDS)
        self._hips = middle

        parts = self._directions - _STANDING, *self._follow_limbs(), _limited(self._travel, _BRISK_TRAVEL)
        self._is_new[:] = False
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _follow_axes(self, up: F64Array, shoulder_line: F64Array, hip_line: F64Array) -> F64Array:
        """Returns (people, 3, 3) matrices whose columns are each person's right, up and forward in camera space."""
        self._up = _or_else(up, self._up)
        across = _or_else((shoulder_line + _or_else(hip_line, shoulder_line)) / 2, self._across)
        self._across = self._smoothed(self._across, across, _TURNING_SECONDS)
        self._earlier_up = self._smoothed(self._earlier_up, self._up, _LEAN_SECONDS)
        right = self._across - self._up * (self._across * self._up).sum(axis=-1, keepdims=True)
        right /= np.maximum(_lengths(right), _SHORTEST_BONE)
        return np.concatenate((right, self._up, np.cross(self._up, right)), axis=1).swapaxes(1, 2)

    def _follow_limbs(self) -> tuple[F64Array, F64Array, F64Array]:
        """Returns the features of movement: (hands' velocities, hands' offsets, hands' and legs' activity)."""
        arms = self._directions[:, ARMS]
        hands = (arms[:, :2] + arms[:, 2:]) / 2
        limbs = np.concatenate((hands, self._directions[:, Feature.THIGHS : Feature.SHINS]), axis=1)
        velocities = np.where(self._is_new, 0, (limbs - self._limbs) * RATE)
        self._limbs = limbs
        self._velocities += (velocities - self._velocities) * _share(_VELOCITY_SECONDS)
        headings = _limited(self._velocities, _BRISK_LIMB)
        self._activity += (np.abs(headings) - self._activity) * _share(_ACTIVITY_SECONDS)
        self._earlier_hands = self._smoothed(self._earlier_hands, hands, _OFFSET_SECONDS)
        return headings[:, :2], _limited(hands - self._earlier_hands, _LARGE_OFFSET), self._activity

    def _smoothed(self, before: F64Array, now: F64Array, seconds: float) -> F64Array:
        """Returns the next value of a low-pass filter, which starts at a new person's first value."""
        return np.where(self._is_new, now, before + (now - before) * _share(seconds))


def _share(seconds: float) -> float:
    """Returns the share of the way that a low-pass filter with this time constant goes in one tick."""
    return float(1 - np.e ** (-1 / (RATE * seconds)))


def _or_else(values: F64Array, others: F64Array | float) -> F64Array:
    """Returns `values`, with `others` in place of NaN."""
    return np.where(np.isnan(values), others, values)


def _lengths(vectors: F64Array) -> F64Array:
    return np.asarray(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)))


def _limited(vectors: F64Array, knee: float) -> F64Array:
    """Returns vectors in the same directions, whose lengths level off toward 1 for those longer than `knee`."""
    return np.asarray(vectors / np.hypot(_lengths(vectors), knee))
