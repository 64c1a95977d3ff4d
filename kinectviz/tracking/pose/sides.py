"""Corrects the network when it swaps a person's left and right.

It is overruled unless it keeps to the swap for a while.
"""

import math
from dataclasses import dataclass

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import HIPS, JOINT_COUNT, OTHER_SIDE, SHOULDERS, Joint, facing
from kinectviz.model.rotations import unit
from kinectviz.tracking.pose.lifting import TRUNK, Skeleton

_SETTLING_SECONDS = 0.2
_LONGEST_STEP_SECONDS = 0.7
_HEADING_SECONDS = 0.12
_TRUNK_PATIENCE_SECONDS = 0.4
"""How long the network is overruled when it swaps the left and right of the whole body."""
_LIMB_PATIENCE_SECONDS = 0.15
"""How long the network is overruled when it swaps a left limb with the right one."""
_MOST_CREDIT_SECONDS = 1.5
"""Nobody turns around without passing side-on. Time since then in which the network agreed adds to the patience."""
_HANGING_AHEAD = 0.02
"""Even hands that hang are this far before the body, which in depth tells its front from its back."""


def _joints(*names: str) -> list[int]:
    return [joint for joint in Joint if joint.name.partition("_")[0] in names]


_WRISTS = _joints("WRIST")


@dataclass
class _Limbs:
    """Detects and undoes the network's mix-ups of left and right for one pair of arms or legs. `telling` lists the
    joints that are compared to detect a mix-up.
    """

    joints: list[int]
    telling: list[int]
    overruled: float = 0.0

    def correct(self, new: Skeleton, old: F64Array, seconds: float) -> Skeleton:
        """Returns the skeleton `new`, with left and right exchanged for this pair of limbs if they seem to be mixed
        up.

        They seem so if exchanging them fits `old`, the previous joint positions, much better.
        """
        other = _swapped(new, self.joints)
        kept, crossed = (np.linalg.norm((each.joints - old)[self.telling], axis=1).mean() for each in (new, other))
        is_wrong = crossed + 0.03 < 0.6 * kept and self.overruled < _LIMB_PATIENCE_SECONDS
        self.overruled = self.overruled + seconds if is_wrong else 0.0
        return other if is_wrong else new


class Sides:
    """Keeps one person's left and right consistent from frame to frame."""

    def __init__(self) -> None:
        self._last = np.zeros((JOINT_COUNT, 3))
        self._across = np.zeros(3)
        self._age = self._overruled = self._credit = 0.0
        self._limbs = (
            _Limbs(_joints("ELBOW", "WRIST", "HAND", "THUMB"), _joints("ELBOW", "WRIST")),
            _Limbs(_joints("KNEE", "ANKLE", "FOOT"), _joints("KNEE", "ANKLE")),
        )

    def correct(self, skeleton: Skeleton, seconds: float, in_color: bool) -> Skeleton:
        """Returns the skeleton with any mix-up of left and right undone, whether of the whole body, the arms or the
        legs.

        `seconds` is the time since the previous skeleton. `in_color` says whether this one was found in the color
        image, and not in depth.
        """
        if not in_color and facing(skeleton.joints) < -0.5 and _hands_ahead(skeleton.joints) > -_HANGING_AHEAD:
            skeleton = _swapped(skeleton, list(Joint))  # depth shows no face, and most people turn to the sensor
        self._age = self._age + seconds if seconds < _LONGEST_STEP_SECONDS else 0.0
        if self._age < _SETTLING_SECONDS:
            self._across = _across(skeleton.joints)
            self._credit = 0.0
        else:
            skeleton = self._turned_as_before(skeleton, seconds, in_color)
            old = self._last + (skeleton.joints - self._last)[TRUNK].mean(axis=0)
            for limbs in self._limbs:
                skeleton = limbs.correct(skeleton, old, seconds)
        self._last = skeleton.joints
        return skeleton

    def _turned_as_before(self, skeleton: Skeleton, seconds: float, in_color: bool) -> Skeleton:
        """Returns the skeleton with its sides swapped if it seems to have turned around in an instant.

        It is compared with the last few frames, since the last alone may have had both shoulders in one place.
        """
        joints = skeleton.joints
        across = _across(skeleton.joints)
        if unit(across) @ unit(self._across) >= 0:
            self._overruled = 0.0
            self._credit = min(self._credit + seconds, _MOST_CREDIT_SECONDS) if abs(facing(joints)) > 0.5 else 0.0
        elif self._overruled < _TRUNK_PATIENCE_SECONDS + self._credit:
            is_credible = in_color or _hands_ahead(joints) > _HANGING_AHEAD
            self._overruled += seconds if is_credible and abs(facing(joints)) > 0.5 else 0
            skeleton = _swapped(skeleton, list(Joint))
            across = -across
        else:
            self._across = across
            self._credit = 0.0
        self._across = across + (self._across - across) * math.exp(-seconds / _HEADING_SECONDS)
        return skeleton


def _hands_ahead(joints: F64Array) -> float:
    """Returns how many meters nearer to the sensor the wrists are than the trunk."""
    return float(joints[TRUNK, 2].mean() - joints[_WRISTS, 2].mean())


def _across(joints: F64Array) -> F64Array:
    """Returns the vector from the left of the trunk to its right."""
    return np.asarray(np.subtract(*joints[SHOULDERS[::-1]]) + np.subtract(*joints[HIPS[::-1]]))


def _swapped(skeleton: Skeleton, joints: list[int]) -> Skeleton:
    """Returns the skeleton with each of these joints exchanged for its twin on the other side."""
    order = np.arange(JOINT_COUNT)
    order[joints] = np.take(OTHER_SIDE, joints)
    return Skeleton(skeleton.joints[order], skeleton.seen[order], skeleton.heat[order])
