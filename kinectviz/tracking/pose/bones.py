"""Learns how long a person's bones are, and holds their skeleton to that."""

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import HIPS, JOINT_COUNT, SHOULDERS, Joint
from kinectviz.model.rotations import unit
from kinectviz.tracking.pose.lifting import CARRIERS, LIMBS, Skeleton, usual_lengths

_REMEMBERED = 300
"""How many frames' measurements a length is the median of."""
_FIRST_GUESS = 0.3
"""The weight of the usual proportions, where one clear view of a bone has a weight of about 1."""
_STEPS = 3
_GIVE = 0.05
"""The damping of each step of `with_lengths`, in the units of `_MOBILITY`."""
_CHAINS = LIMBS[:, :3]
"""The three joints of each limb's two long bones."""
_MOBILITY = np.array([[0.3, 1.0, 0.8]] * 2 + [[1.5, 1.0, 0.3]] * 2)
"""How readily each joint of `_CHAINS` gives way. A landmark shows a hip least well, and an ankle best."""


def _followers() -> F64Array:
    """Returns a (25, 12) matrix that turns shifts of the 12 main limb joints into shifts of all 25 joints, so that
    hands, feet and spine move with the joints that they are attached to.
    """
    shares = np.eye(JOINT_COUNT)[CARRIERS]
    shares[Joint.SPINE_BASE], shares[Joint.SPINE_SHOULDER] = shares[HIPS].mean(0), shares[SHOULDERS].mean(0)
    shares[Joint.SPINE_MID] = shares[[Joint.SPINE_BASE, Joint.SPINE_SHOULDER]].mean(axis=0)
    return shares[:, _CHAINS.ravel()]


_FOLLOWERS = _followers()


class BoneLengths:
    """One person's limb lengths, as weighted medians of recent measurements."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.lengths = usual_lengths(skeleton.joints)
        """The (25,) lengths in meters, from each joint of a limb to the one before it. Left and right are alike."""
        self._samples, self._weights = np.zeros((2, 2, 3, 2 * _REMEMBERED))
        """The recent measurements and their weights, by arm or leg and by bone."""
        self._samples[..., -1] = self.lengths[LIMBS[::2, 1:]]
        self._weights[..., -1] = _FIRST_GUESS
        self._next = 0
        self.learn(skeleton)

    def learn(self, skeleton: Skeleton) -> None:
        """Measures the limb bones of one more skeleton, and updates the estimated bone lengths in `lengths`."""
        trust = skeleton.trust[LIMBS]
        bones = np.diff(skeleton.joints[LIMBS], axis=1)
        measured = np.linalg.norm(bones, axis=2)
        # A bone that points at the camera, as a seated person's thigh does, hides its own far end.
        weights = np.minimum(trust[:, 1:], trust[:, :-1]) * np.square(1 - np.square(unit(bones)[..., 2])) + 0.01
        for kept, new in ((self._samples, measured), (self._weights, weights)):
            kept[..., self._next : self._next + 2] = new.reshape(2, 2, 3).swapaxes(1, 2)
        self._next = (self._next + 2) % (2 * _REMEMBERED)
        self.lengths = self.lengths.copy()
        self.lengths[LIMBS[:, 1:]] = _weighted_medians(self._samples, self._weights).repeat(2, axis=0)


def with_lengths(joints: F64Array, lengths: F64Array, trust: F64Array, depth_doubt: float) -> F64Array:
    """Returns the joints, moved as little as possible to give the arm and leg bones these lengths. Joints with low
    `trust` move most.

    `depth_doubt` is the variance of a joint's distance from the camera, divided by the variance of its position
    across the camera's view.
    """
    start = points = joints[_CHAINS]
    rays = unit(start)
    spreads = np.eye(3) + (depth_doubt - 1) * rays[..., :, None] * rays[..., None, :]
    spreads *= (_MOBILITY / (0.2 + trust[_CHAINS]))[..., None, None]
    for _ in range(_STEPS):
        bones = np.diff(points, axis=1)
        slopes = np.diff(np.eye(3), axis=0)[:, :, None] * unit(bones)[:, :, None]  # by limb, bone, joint and axis
        moves = np.einsum("ljab,lnjb->lnja", spreads, slopes)
        stiffness = np.einsum("lmja,lnja->lmn", slopes, moves) + _GIVE * np.eye(2)
        errors = lengths[_CHAINS[:, 1:]] - np.linalg.norm(bones, axis=2)
        points = points + np.einsum("ln,lnja->lja", np.linalg.solve(stiffness, errors[..., None])[..., 0], moves)
    return np.asarray(joints + _FOLLOWERS @ (points - start).reshape(-1, 3))


def _weighted_medians(values: F64Array, weights: F64Array) -> NDArray[np.float64]:
    order = values.argsort(axis=-1)
    totals = np.take_along_axis(weights, order, axis=-1).cumsum(axis=-1)
    middles = np.take_along_axis(order, (totals < totals[..., -1:] / 2).sum(axis=-1, keepdims=True), axis=-1)
    return np.take_along_axis(values, middles, axis=-1)[..., 0]
