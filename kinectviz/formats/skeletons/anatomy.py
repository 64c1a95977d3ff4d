"""Compares joint positions with human proportions, to find a file's unit, axes and joint order.

Positions are arrays of shape (bodies, 25, 3).
"""

import numpy as np

from kinectviz.formats.skeletons.layouts import ORDERS, Order
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import JOINT_COUNT, PARENTS, Joint

WORST_MISFIT = 0.3
"""The largest value of `misfits` that still counts as a person."""
SMALLEST_PERSON = 0.25
"""A newborn's size on the scale of `size_of`, where an adult's is 1."""

_LIMBS = {"ELBOW": 0.26, "WRIST": 0.23, "HAND": 0.07, "KNEE": 0.37, "ANKLE": 0.36, "FOOT": 0.12, "HIP": 0.09}
_USUAL_METERS: dict[tuple[int, int], float] = {
    (Joint.SPINE_BASE, Joint.HEAD): 0.7,
    (Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT): 0.34,
    (Joint.HIP_LEFT, Joint.HIP_RIGHT): 0.15,
    (Joint.HIP_LEFT, Joint.SHOULDER_LEFT): 0.48,
    (Joint.HIP_RIGHT, Joint.SHOULDER_RIGHT): 0.48,
} | {
    (PARENTS[end], int(end)): meters
    for name, meters in _LIMBS.items()
    for end in (Joint[f"{name}_LEFT"], Joint[f"{name}_RIGHT"])
}
"""An adult's distances between joints that both Kinects have, for pairs that hardly change with the pose."""
_BONE_STARTS, _BONE_ENDS = np.array(list(_USUAL_METERS)).T
_BONE_METERS = np.array(list(_USUAL_METERS.values()))
_MAY_HAVE_NO_LENGTH = _BONE_METERS < 0.13
"""Which bones may have no length. Some character rigs put the hand on the wrist, the foot on the ankle, or the hips
on the spine's base.
"""
_NO_LENGTH = -20
"""The logarithm of a bone's ratio to its usual length, below which the bone counts as having no length."""
_FEWEST_BONES = 8
_DEEPEST_METERS = 0.4
_UPPER = [Joint.HEAD, Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT, Joint.HIP_LEFT, Joint.HIP_RIGHT]
_LOWER = [Joint.SPINE_BASE, Joint.HIP_LEFT, Joint.HIP_RIGHT, Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]


def misfits(positions: F64Array) -> F64Array:
    """Returns how far each body's proportions are from a person's, whatever its scale, with 0 for a perfect fit.

    The value is NaN where too few joints are known to tell.
    """
    ratios = np.log(np.maximum(_bone_ratios(positions), 1e-9))
    ratios[(ratios < _NO_LENGTH) & _MAY_HAVE_NO_LENGTH] = np.nan
    counts = np.isfinite(ratios).sum(axis=1)
    usual = np.take_along_axis(np.sort(ratios), (counts[:, None] - 1) // 2, axis=1)
    is_judged = (counts >= _FEWEST_BONES) & (ratios > _NO_LENGTH).any(axis=1)
    return np.asarray(np.nansum(np.abs(ratios - usual), axis=1) / np.where(is_judged, counts, np.nan))


def size_of(positions: F64Array) -> float:
    """Returns the bodies' median size, which is 1 for an adult measured in meters, or NaN if they have no bones."""
    ratios = _bone_ratios(positions)
    return median(ratios[ratios > 0])


def count_bones(positions: F64Array) -> int:
    """Returns how many of the skeleton's bones have both ends known in at least one of these bodies."""
    is_known = np.isfinite(positions[..., 0])
    return int((is_known[:, 1:] & is_known[:, PARENTS[1:]]).any(axis=0).sum())


def uprightness(positions: F64Array) -> float:
    """Returns a value from 1, for people who stand upright along Y, to -1, for people who are upside down.

    The legs count too, so that a bent back does not mislead it.
    """
    with np.errstate(all="ignore"):
        total = np.nansum(positions[:, _UPPER] - positions[:, _LOWER], axis=1)
        return median(total[:, 1] / np.linalg.norm(total, axis=1))


def begins_or_ends_upright(positions: F64Array) -> bool:
    """Returns whether people stand upright along Y in the first or the last three of these bodies.

    People who lie down or turn over during a recording usually stand at its start or its end.
    """
    return uprightness(positions[:3]) > 0.8 or uprightness(positions[-3:]) > 0.8


def depth_under_floor(positions: F64Array, floors: F64Array) -> float | None:
    """Returns the median distance in meters by which each body's lowest joint lies below its floor, or None if
    sensor error could explain it. `floors` has the four coefficients of a plane for each body.
    """
    with np.errstate(all="ignore"):
        heights = np.einsum("bjk,bk->bj", positions, floors[:, :3]) + floors[:, 3:]
    depth = -median(np.fmin.reduce(heights, axis=1))
    return depth if depth > _DEEPEST_METERS else None


def arranged(joints: F64Array, order: Order) -> F64Array:
    """Reorders an array of (bodies, joints in a file's order, values) to our joint order, with NaN for absent
    joints.
    """
    positions = np.full((len(joints), JOINT_COUNT, joints.shape[2]), np.nan)
    places = {joint: place for place, joint in enumerate(order) if joint is not None}
    positions[:, [*places]] = joints[:, [*places.values()]]
    return positions


def likeliest_order(joints: F64Array) -> tuple[float, str]:
    """Finds the known joint order in which a (bodies, joints, 3) array has the most human proportions.

    Returns (error, the order's name), where an error of 0 is a perfect fit, or (infinity, "") if no order fits.
    """
    fits = [
        (median(misfits(arranged(joints, order))), name)
        for name, order in ORDERS.items()
        if len(order) == joints.shape[1]
    ]
    return min((fit for fit in fits if fit[0] < WORST_MISFIT), default=(np.inf, ""))


def median(values: F64Array) -> float:
    """Returns the median of the finite values, or NaN if there are none."""
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def _bone_ratios(positions: F64Array) -> F64Array:
    """Returns the length of each body's bones, divided by an adult's usual length in meters."""
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(positions[:, _BONE_ENDS] - positions[:, _BONE_STARTS], axis=2)
        return np.asarray(lengths / _BONE_METERS)
